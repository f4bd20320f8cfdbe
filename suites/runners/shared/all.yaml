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
  dt_fused:
    flags:
      - --iree-opt-data-tiling=false
      - {iree: "<3.7", flags: --iree-dispatch-creation-experimental-data-tiling}
      - {iree: ">=3.7", flags: --iree-dispatch-creation-data-tiling}

  # Fusions that are off by default.
  fused:
    flags:
      - --iree-dispatch-creation-enable-aggressive-fusion
      - --iree-dispatch-creation-enable-fuse-horizontal-contractions
  fused_padding:
    flags: --iree-dispatch-creation-enable-fuse-padding-into-linalg-consumer-ops

  # Without the rewriting of a frontend's dequantised products as integer ones.
  no_qdq:
    iree: ">=3.13"
    flags: --iree-global-opt-enable-qdq-to-integer-math=false

  # Convolutions.
  im2col:
    flags:
      - {iree: "<3.11", flags: "--iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-preprocessing-convert-conv2d-to-img2col))"}
      - {iree: ">=3.11", flags: --iree-global-opt-use-im2col-for-convs}
  winograd:
    flags: --iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-linalg-ext-convert-conv2d-to-winograd{replace-all-convs=true}))
    # Its transforms are inexact.
    rounding_units: {f32_f32: 64}
