"""Compiling cases into a bundle."""
