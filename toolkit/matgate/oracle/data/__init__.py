"""A program's inputs, from its seed alone."""
