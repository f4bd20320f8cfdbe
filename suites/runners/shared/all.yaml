# What every runner has. A runner file takes it in with `extends`.
format: 1
flags:
  # Or f64 cases would be computed in f32.
  - --iree-input-demote-f64-to-f32=false
variants:
  O3:
    iree: ">=3.3"
    flags: --iree-opt-level=O3
  dt:
    flags: --iree-opt-data-tiling
  split_k:
    flags: --iree-dispatch-creation-split-matmul-reduction=4
  split_reduction:
    iree: ">=3.8"
    flags: --iree-dispatch-creation-enable-split-reduction
