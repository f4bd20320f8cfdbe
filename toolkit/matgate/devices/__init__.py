"""Ways to call a compiled function: buffers in, buffers out."""
