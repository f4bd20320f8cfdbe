format: 1
cases:
  - shapes: large
    types: [i8_i32, f32_f32]
    init: acc
    dynamic: [dynamic, static]
