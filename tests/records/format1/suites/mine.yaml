format: 1
cases:
  - {shapes: tiny, types: f32_f32, data: [exact, {lhs: identity, acc: zero}]}
  - {op: batch_matmul, batch: 2, shapes: {m: 2, n: 3, k: 4}, types: complex<f32>_complex<f32>, layout: nt, dynamic: mk}
  - {shapes: 2x2x2, types: f32_f32, flags: --iree-global-opt-demote-contraction-inputs-operations=matmul}
  - {shapes: 3x3x3, types: i4_i32}
  - {shapes: 21x19x0, types: f32_f32, variants: quick}
  - {shapes: 2x2x2, types: i8_i32, init: acc, check: inputs, evidence: not zzz}
benchmarks:
  - {shapes: 16x16x16, types: f32_f32}
