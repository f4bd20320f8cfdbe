# Real faults of IREE's, each in its smallest known form. docs/iree-faults.md describes them.
format: 1
cases:
  # Data tiling gave a masked epilogue the wrong indices in 3.9 and 3.10.
  - {shapes: 32x32x24, types: f32_f32, epilogue: tril, variants: [default, dt]}
  # The caller's accumulator is overwritten.
  - {shapes: 12x20x9, types: f32_f32, init: acc, check: [result, inputs], runners: cpu}
  # A narrow accumulator fails to distribute on GPUs.
  - {shapes: 64x64x128, types: [f16_f16, bf16_bf16]}
  # Split-K forgets a dynamic M.
  - {shapes: 16x24x64, types: f32_f32, dynamic: [static, m], variants: split_k}
  # VMVX's microkernels stop after the first 64 of a dynamic K.
  - {shapes: [2x3x64, 2x3x65], types: f32_f32, dynamic: dynamic, variants: vmvx_uk}
  # A small constant accumulator is copied outside any workgroup.
  - {op: vecmat, shapes: 1x6x7, types: f32_f32, dynamic: dynamic, init: constant, runners: cpu}
