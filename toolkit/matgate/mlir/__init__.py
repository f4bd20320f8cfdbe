"""From a case to MLIR text."""
