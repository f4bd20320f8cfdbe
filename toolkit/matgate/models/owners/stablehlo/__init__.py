"""XLA runs a StableHLO function op by op, through JAX's packages.

`owner.py` follows the MLIR, `xla.py` compiles each op for f64, and `kinds.py` says what kind of step it is.
"""
