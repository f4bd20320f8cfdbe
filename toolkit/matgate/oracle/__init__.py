"""Inputs, the reference result, and the comparison."""
