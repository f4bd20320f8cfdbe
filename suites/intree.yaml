# The shapes and type pairs of IREE's own tests/e2e/matmul.
format: 1
cases:
  - &group
    shapes: intree_acc
    init: acc
    types: [i8_i32, f32_f32, f16_f16, f16_f32, bf16_bf16, bf16_f32]
    dynamic: [static, dynamic]
    variants: dt_uk
    runners: cpu
  - {<<: *group, shapes: intree_zero, init: zero}
  - {<<: *group, variants: default, runners: all}
  - {<<: *group, variants: default, runners: all, shapes: intree_zero, init: zero}
