"""A graph in the dialects that IREE's frontends take."""
