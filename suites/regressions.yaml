# Real faults of IREE's, each in a small form. docs/iree-faults.md describes them.
format: 1
cases:
  # Wrong answers.
  - {shapes: 32x32x24, types: f32_f32, epilogue: tril, variants: [default, dt]}
  - {shapes: 12x20x9, types: f32_f32, init: acc, check: [result, inputs], runners: cpu}
  - {op: vecmat, shapes: 1x20x9, types: f32_f32, init: bias, check: inputs, runners: cpu}
  - {shapes: [2x3x64, 2x3x65], types: f32_f32, dynamic: dynamic, variants: vmvx_uk}
  - {shapes: 8x8x8, types: [f16_f64, bf16_f64], epilogue: narrow, variants: avx2}
  - {shapes: 8x8x8, types: f8E4M3FN_f32, epilogue: relu, data: special, runners: cpu}
  - {op: einsum, shapes: 2x2x3x4, types: f32_f32, equation: kal_nka_nla, dialect: [linalg, torch], variants: avx2}
  - {shapes: 1x1x2, types: f32_f32, right: stridedslice2, variants: vmvx_uk}
  - {op: batch_matmul, batch: 2, shapes: 2x3x4, types: ui8_i32, scales: tensor, zeropoints: tensor, after: quantize,
     dialect: onnx, runners: cpu}

  # Failures to compile or to run.
  - {shapes: 64x64x128, types: [f16_f16, bf16_bf16]}
  - {shapes: 16x16x16, types: tf32_f32}
  - {shapes: 16x24x64, types: f32_f32, dynamic: [static, m], variants: split_k}
  - {op: vecmat, shapes: 1x6x7, types: cf32_cf32, dynamic: dynamic, init: constant, runners: cpu}
  - {op: matvec, shapes: 1x1x2, types: f32_f32, init: acc, variants: dt_late}
  - {op: batch_matmul, batch: 1, shapes: 1x1x1, types: f8E4M3FNUZ_f32, dynamic: m, variants: dt_uk, runners: cpu}
  - {shapes: 2x2x2, types: [f8E4M3FN_f64, f8E4M3FN_f16], runners: cpu}
  - {shapes: 1x4x2, types: i4_i16, dynamic: k, runners: cpu}
  - {op: [batch_matmul, matvec], batch: 2, shapes: 1x1x2, types: f32_f32, variants: inner_tiled}
  - {shapes: 1x1x1, types: f32_f32, dynamic: m, epilogue: tril, variants: inner_tiled}
  - {shapes: 1x2x2, types: ui4_i8, weights: constant, variants: inner_tiled}
  - {shapes: 1x1x1, types: [f16_f16, bf16_bf16], init: acc, variants: vmvx}
  - {shapes: 1x1x2, types: f16_f16, variants: vmvx_uk}
  - {shapes: 1x1x1, types: f32_f32, dynamic: dynamic, epilogue: bias, variants: vmvx_uk}
