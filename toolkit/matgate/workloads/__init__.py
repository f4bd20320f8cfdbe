"""From what the user asked for to the cases and benchmarks of one IREE."""
