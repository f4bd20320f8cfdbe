"""One product of matrices or vectors, with what it starts from and what follows it."""
