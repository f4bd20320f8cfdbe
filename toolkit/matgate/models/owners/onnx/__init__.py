"""ONNX's evaluator and ONNX Runtime run a model node by node, and each checks the other.

Start at `owner.py`. It converts each node to one opset (`rewriting.py`), gets its values (`opinions.py`), and
records it with its kind (`kinds.py`). `from_mlir.py` makes a model of ONNX ops in MLIR.
"""
