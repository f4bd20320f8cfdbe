"""PyTorch runs a function of the torch dialect, in which `torch.aten.X.Y` is `torch.ops.aten.X.Y`.

`owner.py` follows the MLIR. `recording.py` runs each op, and records the simple ops that PyTorch decomposes
it into, each with its kind (`kinds.py`).
"""
