# Writes outside the result, on each code path. The sizes leave a part of a tile at every edge.
format: 1
cases:
  - &ragged
    shapes: [37x41x52, 1x67x20, 67x1x20]
    types: [f32_f32, f16_f32, bf16_bf16, i8_i32]
    dynamic: [static, dynamic]
    check: bounds
  - {<<: *ragged, shapes: 37x41x52, types: f16_f32, layout: [nt, nnt], epilogue: [none, bias, narrow]}
  - {<<: *ragged, op: batch_matmul, batch: 3, shapes: 37x41x52, types: f32_f32}
  - {<<: *ragged, op: [matvec, vecmat], shapes: [67x1x20, 1x67x20], types: f32_f32}
  - {<<: *ragged, shapes: 37x41x52, types: [f32_f32, i8_i32], variants: O3}

  # Split-K needs a long K that divides.
  - {shapes: 17x33x1024, types: [f32_f32, i8_i32], variants: split_k, check: bounds}
  - {shapes: 5x7x32768, types: f32_f32, variants: split_reduction, check: bounds}

  # Fused consumers, and the paths of convolutions.
  - {shapes: 37x41x52, types: f32_f32, after: bias.gelu, variants: [fused, dt_fused], check: bounds}
  - {shapes: 37x41x52, types: i8_f32, scales: tensor, variants: no_qdq, check: bounds}
  - {op: conv, shapes: 1x13x11x8x12, types: f32_f32, variants: [default, im2col, winograd, no_igemm, fused_padding], check: bounds}

  # Data tiling pads the result, and must cut it back.
  - &tiled
    shapes: 37x41x52
    types: [f32_f32, i8_i32]
    dynamic: [static, dynamic]
    check: bounds
    variants: dt
  - {<<: *tiled, types: f16_f32, epilogue: [relu, narrow]}
  - {<<: *tiled, runners: cpu, variants: [dt_uk, dt_nouk, dt_early, dt_late, inner_tiled, vmvx, vmvx_uk, generic, avx2, avx512]}
  - {<<: *tiled, types: i8_i32, variants: [avx512vnni, arm_dotprod, arm_i8mm]}
  - {<<: *tiled, types: bf16_f32, variants: [avx512bf16, arm_bf16]}
  - {<<: *tiled, types: f16_f32, variants: arm_fp16}

  # GPUs' own paths, most of which take only whole tiles.
  - {shapes: aligned, types: [f16_f32, i8_i32], check: bounds, runners: [sm_80, gfx942, gfx950, gfx1100, gfx1201]}
  - {shapes: 123x89x456, types: i8_i32, variants: dt_uk, check: bounds, runners: gfx942}
  - {shapes: 1024x32832x1024, types: f16_f32, variants: dt_tensor_uk, check: bounds, runners: gfx942}
  - {shapes: 1024x1024x1024, types: f16_f32, layout: nt, variants: tensor_uk, check: bounds, runners: gfx942}
  - {shapes: 2048x2048x2048, types: f16_f32, variants: pad, check: bounds}
  - {shapes: [65x64x121, 133x97x65], types: f32_f32, variants: direct_load, check: bounds}
  - shapes: aligned
    types: f16_f32
    variants: [mma_f16_f32_fuse, mma_f16_f32_distribute, mfma_f16_fuse, mfma_f16_distribute, wmma_f16_fuse, wmma_f16_distribute]
    check: bounds
