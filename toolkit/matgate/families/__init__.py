"""The kinds of case. Each owns its axes, and turns a case into a graph."""
