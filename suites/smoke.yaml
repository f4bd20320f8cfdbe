# A little of everything that every release can do. It runs in seconds.
format: 1
cases:
  - shapes: [1x1x1, 15x7x37, 64x64x64, 123x89x456]
    types: [f32_f32, f16_f32, bf16_f32, i32_i32, i8_i32]
    dynamic: dynamic
  - shapes: 64x64x128
    types: [f32_f32, f16_f32]
    init: acc
  - shapes: 15x7x37
    types: [f64_f64, bf16_f32, i8_i32]
    init: acc
  - shapes: 31x32x33
    types: f32_f32
    layout: [nn, nt, tn, tt]
  - shapes: 25x35x41
    types: i8_i32
    dynamic: mixed
    init: acc
  - shapes: 9x9x9
    types: f32_f32
    dynamic: dynamic
    init: acc
    data: [{lhs: identity, rhs: identity, acc: zero}, {lhs: random, rhs: identity, acc: zero}, real]
  - shapes: [15x7x37, 123x89x456]
    types: [f32_f32, i8_i32]
    dynamic: dynamic
    variants: [dt, dt_uk]
    runners: cpu
