"""An owner runs a program with the implementation that defines its dialect, and records it on a trace.

ONNX, PyTorch and XLA own their dialects. Linalg has no implementation but IREE, so matgate's graph owns it.
"""
