# Many small shapes. The simple patterns make a failure easy to read.
format: 1
cases:
  - shapes: small
    types: [i8_i32, f32_f32]
    init: acc
    dynamic: dynamic
    data:
      - {lhs: identity, rhs: identity, acc: zero}
      - {lhs: random, rhs: identity, acc: zero}
      - {lhs: identity, rhs: random, acc: zero}
      - {lhs: identity, rhs: identity, acc: random}
  - shapes: small
    types: [i8_i32, f32_f32]
    init: acc
    dynamic: [dynamic, static, mixed]
