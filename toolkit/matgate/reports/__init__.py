"""Reports, each made from results files alone."""
