"""Timing, and the statistics that tell a slowdown from noise."""
