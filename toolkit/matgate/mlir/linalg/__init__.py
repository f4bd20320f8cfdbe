"""A graph in linalg, and the dialects that go with it."""
