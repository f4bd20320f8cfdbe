# IREE's known faults on this runner, all from compiling: nothing has run on this hardware.
format: 1
rules:
  - match: {variants: split_k, dynamic: m}
    stage: compile
    message: "'tensor.empty' op incorrect number of dynamic sizes"
    iree: ">=3.14"
    reason: Split-K makes its partial result without the dynamic sizes.
  - match: {shapes: 21x19x0, dynamic: static}
    stage: compile
    message: SIGFPE
    iree: ">=3.14"
    reason: The compiler divides by a static K of 0.
  - match: {lhs: [f4E2M1FN, f6E2M3FN, f6E3M2FN], dynamic: dynamic, layout: nn}
    stage: compile
    message: Unsupported tensor type unable to pack to bytes
    iree: ">=3.14"
    reason: A float narrower than a byte cannot have a dynamic last dimension.
  - match: {lhs: tf32}
    stage: compile
    message: Unsupported tensor type unable to pack to bytes
    iree: ">=3.14"
    reason: There is no support for tf32.
  - match: {lhs: [f6E2M3FN, f6E3M2FN], dynamic: static, variants: default}
    stage: compile
    message: failed to legalize operation 'vector.load'
    iree: ">=3.14"
    reason: Loads of 6-bit floats are not emulated.
  - match: {lhs: i6, dynamic: static}
    stage: compile
    message: invalid Read access range
    iree: ">=3.14"
    reason: A bitcast to i6 is accepted, but its result is sized as one byte for each element.
  - match: {acc: cf32, dynamic: dynamic}
    stage: compile
    message: SIGSEGV
    iree: ">=3.14"
    reason: The compiler crashes on a complex matmul of dynamic shape.
  - match: {init: acc, variants: dt}
    unless: {dynamic: static}
    stage: compile
    message: failed to bufferize op
    iree: ">=3.14"
    reason: Data tiling fails on an accumulator argument when any dimension is dynamic.
  - match: {lhs: [f8E5M2, f8E4M3FN, f8E5M2FNUZ, f8E4M3FNUZ, f4E2M1FN]}
    stage: compile
    message: builtin.unrealized_conversion_cast
    iree: ">=3.14"
    reason: Conversions from 8-bit and 4-bit floats are not lowered for this target.
  - match: {op: batch_matmul, shapes: 1x19x37, types: f16_f32, dynamic: static, weights: argument}
    stage: compile
    message: builtin.unrealized_conversion_cast
    iree: ">=3.14"
    reason: A batch of single rows leaves a cast that is not lowered.
  - match: {types: [f8E5M2_f8E4M3FN_f32, f8E4M3FN_f8E5M2_f32, f8E5M2FNUZ_f8E4M3FNUZ_f32, f8E4M3FNUZ_f8E5M2FNUZ_f32,
      i16_i8_i32, i8_i4_i32], init: zero}
    stage: compile
    message: lhs and rhs have same element type
    iree: ">=3.14"
    reason: Operands of two types are folded into one `vector.contract`.
  - match: {rhs: [i4, ui4, f4E2M1FN, f6E2M3FN, f6E3M2FN], variants: dt, weights: argument}
    stage: compile
    message: invalid Read access range
    iree: ">=3.14"
    reason: Data tiling sizes a tensor narrower than a byte as if it were not packed.
  - match: {rhs: [i4, ui4], dynamic: dynamic}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.14"
    reason: A masked load of 4-bit integers cannot be emulated.
  - match: {types: bf16_bf16, shapes: 64x64x128}
    stage: compile
    message: failed to distribute
    iree: ">=3.14"
    reason: Vector distribution fails for some shapes when the accumulator has 16 bits.
