"""Cutting a model into pieces that can be checked alone."""
