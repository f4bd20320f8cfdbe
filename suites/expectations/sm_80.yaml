# IREE's known faults on this runner. It has run on an H100, with 3.14.0. Other versions were only compiled.
format: 1
include: [shared/frontends, shared/gpu]
rules:
  - match: {shapes: [0x19x23, 21x0x23, 0x0x0], dynamic: dynamic, init: acc, variants: [default, O3]}
    stage: run
    message: CUDA_ERROR_INVALID_VALUE
    iree: ">=3.12"
    reason: A kernel is launched for an empty result, on a grid that the driver refuses.
  - match: {variants: split_k, dynamic: m}
    stage: compile
    message: "'tensor.empty' op incorrect number of dynamic sizes"
    iree: ">=3.12"
    reason: Split-K makes its partial result without the dynamic sizes.
  - match: {shapes: 21x19x0, dynamic: static}
    stage: compile
    message: SIGFPE
    iree: ">=3.12"
    reason: The cost estimate that names a dispatch divides by a static K of 0.
  - match: {lhs: [f4E2M1FN, f6E2M3FN, f6E3M2FN], dynamic: dynamic, layout: nn}
    stage: compile
    message: Unsupported tensor type unable to pack to bytes
    iree: ">=3.12"
    reason: A float narrower than a byte cannot have a dynamic last dimension.
  - match: {lhs: tf32, shapes: 19x20x44}
    stage: compile
    message: Unsupported tensor type unable to pack to bytes
    iree: ">=3.12"
    reason: There is no support for tf32.
  - match: {lhs: tf32, shapes: 16x16x16}
    stage: compile
    message: SIGSEGV
    iree: ">=3.12"
    reason: The compiler crashes on tf32, where it should refuse it, if the elements fill whole bytes.
  - match: {lhs: [f6E2M3FN, f6E3M2FN], dynamic: static}
    stage: compile
    message: failed to legalize operation 'vector.load'
    iree: ">=3.12"
    reason: There is no support for 6-bit floats, so their loads are not emulated.
  - match: {acc: cf32, dynamic: dynamic}
    stage: compile
    message: SIGSEGV
    iree: ">=3.12"
    reason: The compiler crashes on a complex matmul of dynamic shape.
  - match: {init: acc, variants: dt}
    unless: {dynamic: static}
    stage: compile
    message: failed to bufferize op
    iree: ">=3.12"
    reason: Data tiling, which is not offered for CUDA, fails on a dynamic accumulator argument.
  - match: {lhs: [f8E5M2, f8E4M3FN, f8E5M2FNUZ, f8E4M3FNUZ, f4E2M1FN]}
    stage: compile
    message: builtin.unrealized_conversion_cast
    iree: ">=3.12"
    reason: Conversions from 8-bit and 4-bit floats are not lowered for this target.
  - match: {op: batch_matmul, shapes: 1x19x37, types: f16_f32, dynamic: static, weights: argument}
    stage: compile
    message: builtin.unrealized_conversion_cast
    iree: ">=3.12"
    reason: A batch of single rows leaves a cast that is not lowered.
  - match: {types: [f8E5M2_f8E4M3FN_f32, f8E4M3FN_f8E5M2_f32, f8E5M2FNUZ_f8E4M3FNUZ_f32, f8E4M3FNUZ_f8E5M2FNUZ_f32,
      i16_i8_i32, i8_i4_i32], init: zero, scales: none}
    stage: compile
    message: lhs and rhs have same element type
    iree: ">=3.12"
    reason: Operands of two types are folded into one `vector.contract`.
  - match: {rhs: [i4, ui4, f4E2M1FN], variants: dt, weights: argument}
    unless: {scales: group32, rhs: ui4}
    stage: compile
    message: invalid Read access range
    iree: ">=3.12"
    reason: Data tiling, which is not offered for CUDA, sizes a packed tensor as if it were not packed.
  - match: {rhs: [i4, ui4], dynamic: dynamic}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.12"
    reason: A masked load of 4-bit integers cannot be emulated.
  - match: {types: bf16_bf16, shapes: 64x64x128}
    stage: compile
    message: failed to distribute
    iree: ">=3.12"
    reason: Vector distribution fails for some shapes when the accumulator has 16 bits.
  - match: {shapes: 21x19x64, types: ui8_i8_i32, scales: tensor_channel, zeropoints: tensor_none, after: quantize, dialect: torch}
    stage: compile
    message: failed to distribute
    iree: ">=3.14"
    reason: Vector distribution fails for a requantised product of mixed signs.
  - match: {op: conv, shapes: [2x12x19x64x64, 2x12x16x64x64], types: bf16_f32, layout: nhwc_fhwc, init: acc, m: ">=280"}
    stage: compile
    message: failed to bufferize op
    iree: ">=3.14"
    reason: A convolution of bf16 into an accumulator cannot be bufferised.
  - match: {op: conv, shapes: 1x18x18x32x32, types: f16_f32, stride: 2, padding: 1, groups: 2, dynamic: static}
    stage: compile
    message: "'tensor.pad' op padding must be non-negative"
    iree: ">=3.14"
    reason: A strided convolution that leaves some of its image unread gets a negative padding.
