"""Convolutions in one to three dimensions."""
