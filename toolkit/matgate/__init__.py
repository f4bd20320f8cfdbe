"""Tells whether an IREE package's matmuls are right, and no slower than before."""
