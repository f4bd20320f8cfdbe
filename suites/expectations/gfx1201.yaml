# IREE's known faults on this runner, all from compiling: nothing has run on this hardware.
format: 1
include: [shared/frontends, shared/gpu, shared/amd]
rules:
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
  - match: {lhs: [f6E2M3FN, f6E3M2FN], dynamic: static, variants: default}
    stage: compile
    message: failed to legalize operation 'vector.load'
    iree: ">=3.12"
    reason: There is no support for 6-bit floats, so their loads are not emulated.
  - match: {lhs: [f6E2M3FN, f6E3M2FN], variants: dt}
    stage: compile
    message: does not have integral number of total bytes
    iree: ">=3.12"
    reason: There is no support for 6-bit floats, so data tiling cannot size them.
  - match: {acc: cf32, dynamic: dynamic}
    stage: compile
    message: SIGSEGV
    iree: ">=3.12"
    reason: The compiler crashes on a complex matmul of dynamic shape.
  - match: {op: [matvec, vecmat], variants: dt}
    stage: compile
    message: "'tensor.collapse_shape' op expected collapsed rank"
    iree: ">=3.12"
    reason: Data tiling mishandles an operand that is a vector.
  - match: {types: i8_i8, dynamic: dynamic}
    stage: compile
    message: Do not know how to promote this operator
    iree: ">=3.12"
    reason: LLVM's AMDGPU backend aborts on a dynamic matmul into i8.
  - match: {op: matmul, lhs: [f8E5M2FNUZ, f8E4M3FNUZ], variants: default}
    stage: compile
    message: F8E5M2FNUZ and F8E4M3FNUZ types are not supported
    iree: ">=3.12"
    reason: The hardware lacks these types, and emulation is off by default.
  - match: {op: scaled_matmul, lhs: [f8E5M2, f8E4M3FN], variants: default}
    stage: compile
    message: builtin.unrealized_conversion_cast
    iree: ">=3.12"
    reason: MX-scaled 8-bit floats are not lowered for this target.
  - match: {lhs: [i4, ui4], dynamic: dynamic}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.12"
    reason: A masked load of 4-bit integers cannot be emulated.
  - match: {variants: dt}
    unless:
      - {types: [f16_f16, f16_f32, bf16_bf16, bf16_f32, i8_i32, cf32_cf32]}
      - {op: matmul, lhs: [f8E5M2, f8E4M3FN]}
      - {op: [dot, conv, attention]}
      - {scales: group32, lhs: f16}
      - {shapes: empty, dynamic: static}
    stage: compile
    message: failed to legalize operation 'linalg.(matmul|batch_matmul|matvec|vecmat|generic)'
    iree: ">=3.12"
    reason: Data tiling has no fallback for types without a matrix instruction.
  - match: {types: [f8E5M2FNUZ_f8E4M3FNUZ_f32, f8E4M3FNUZ_f8E5M2FNUZ_f32, i16_i8_i32, i8_i4_i32], init: zero, variants: default, scales: none}
    stage: compile
    message: lhs and rhs have same element type
    iree: ">=3.12"
    reason: Operands of two types are folded into one `vector.contract`.
  - match: {types: [f8E5M2_f8E4M3FN_f32, f8E4M3FN_f8E5M2_f32], init: zero, variants: default, shapes: 19x20x44}
    stage: compile
    message: lhs and rhs have same element type
    iree: ">=3.12"
    reason: Operands of two types are folded into one `vector.contract`.
  - match: {op: matmul, types: f32_f32, variants: dt_fused}
    stage: compile
    message: failed to legalize operation 'linalg.matmul'
    iree: ">=3.14"
    reason: Data tiling has no fallback for types without a matrix instruction.
  - match: {op: conv, shapes: 2x12x16x64x64, kernel: 3, layout: nhwc_fhwc, init: acc}
    stage: compile
    message: "'iree_linalg_ext.map_load' op write affecting operations on shared resources"
    iree: ">=3.14"
    reason: A convolution's accumulator is loaded outside the threads' distribution.
