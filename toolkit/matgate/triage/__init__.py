"""From a red case to a bug report: reproducing, shrinking, bisecting and exploring."""
