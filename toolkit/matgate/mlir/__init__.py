"""From a graph to MLIR text."""
