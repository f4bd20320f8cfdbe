# The ways to write a matmul and what surrounds it. Each group crosses a few axes, so that every two meet.
format: 1
cases:
  # Ops, against each other axis in turn.
  - &ops
    op: [batch_matmul, matvec, vecmat, dot]
    batch: 3
    shapes: [21x19x37, 21x1x37, 1x19x37, 1x1x37]
    types: f32_f32
    dynamic: dynamic
    layout: [nn, nt, tn, tt, nnt]
    variants: [default, dt]
  - {<<: *ops, types: [f16_f32, i8_i32], dynamic: [static, mixed], layout: nn}
  - {<<: *ops, layout: nn, variants: default, init: [acc, bias], form: [named, generic]}
  - {<<: *ops, layout: nn, variants: default, types: f16_f32, epilogue: [bias, relu, narrow, tril]}
  - {<<: *ops, layout: nn, variants: default, dynamic: static, weights: constant, init: [zero, constant]}
  - {op: batch_matmul, batch: [1, 4], shapes: 64x64x128, types: [f32_f32, f16_f32, i8_i32], dynamic: [static, b]}

  # Layouts.
  - &layouts
    shapes: 21x19x37
    types: [f32_f32, i8_i32]
    layout: [nn, nt, tn, tt, nnt, ntt, tnt, ttt]
    dynamic: [static, dynamic]
    variants: [default, dt]
  - {<<: *layouts, shapes: 64x128x96, types: f16_f32, dynamic: static, init: acc}
  - {<<: *layouts, types: bf16_f32, dynamic: mixed, form: generic, variants: O3}
  - {<<: *layouts, types: f16_f32, layout: [nt, tn, nnt], dynamic: m, variants: dt, epilogue: [bias, relu, narrow, tril]}
  - {<<: *layouts, types: f32_f32, layout: [nt, tn, nnt], dynamic: static, init: [bias, constant], weights: constant}

  # Each set of dynamic dimensions.
  - shapes: 21x19x37
    types: f32_f32
    dynamic: [m, n, k, mn, mk, nk]
    init: [zero, acc]
    variants: [default, dt]

  # Accumulators, weights and epilogues.
  - shapes: 21x19x37
    types: f16_f32
    init: [zero, acc, bias, constant]
    epilogue: [none, bias, relu, narrow, tril]
    variants: [default, dt]
  - shapes: 64x128x96
    types: [i8_i32, bf16_f32]
    epilogue: [bias, relu, narrow, tril]
    data: [exact, real, special]
    dynamic: [static, dynamic]
    form: generic
    variants: [O3, dt_uk]
  - shapes: 21x20x36
    types: [f16_f32, i8_i32, i8_i4_i32]
    weights: constant
    dynamic: [static, m]
    epilogue: [none, relu]
    variants: [default, dt]

  # A call must leave its arguments alone.
  - shapes: 21x19x37
    types: [f32_f32, i8_i32]
    init: [zero, bias]
    dynamic: [static, dynamic]
    check: inputs
    variants: [default, dt]
