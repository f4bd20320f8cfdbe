"""Judging what was observed."""
