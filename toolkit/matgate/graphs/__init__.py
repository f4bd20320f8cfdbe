"""What a case computes, as plain data."""
