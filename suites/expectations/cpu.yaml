# IREE's known faults on this runner. docs/expectations.md explains the rules.
format: 1
rules:
  # Wrong answers.
  - match: {epilogue: tril, variants: [dt, dt_uk], shapes: 32x32x24}
    stage: compare
    message: wrong values
    iree: ">=3.9, <3.11"
    reason: Data tiling gives `linalg.index` the indices within a tile.
  - match: {variants: vmvx_uk, dynamic: dynamic, k: ">64"}
    unless: {types: i8_i32, k: "<=128"}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: VMVX's microkernels sum only the first 64 (f32) or 128 (i8) of a dynamic K.
  - match: {lhs: i6, dynamic: dynamic}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: A bitcast to i6 is accepted, but its result is read as one byte for each element.
  - match: {init: acc, check: inputs}
    stage: inputs
    message: "changed its argument: acc$"
    iree: ">=3.8"
    reason: The result is accumulated in the caller's buffer.

  # Flags and shapes.
  - match: {variants: dt_late, dynamic: dynamic}
    stage: compile
    message: large vector sizes
    iree: ">=3.14"
    reason: The older data tiling with late materialisation vectorises a whole workgroup's tile.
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

  # Types narrower than a byte, or of an odd width.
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
  - match: {op: matmul, lhs: f4E2M1FN, variants: dt, shapes: 19x20x44}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.14"
    reason: Padding a 4-bit operand needs a masked load that cannot be emulated.
  - match: {lhs: [f6E2M3FN, f6E3M2FN], dynamic: static, variants: default}
    stage: compile
    message: failed to legalize operation 'vector.load'
    iree: ">=3.14"
    reason: Loads of 6-bit floats are not emulated.
  - match: {lhs: [f6E2M3FN, f6E3M2FN], variants: dt}
    stage: compile
    message: does not have integral number of total bytes
    iree: ">=3.14"
    reason: Data tiling cannot size a 6-bit tensor.
  - match: {lhs: i6, dynamic: static}
    stage: compile
    message: invalid Read access range
    iree: ">=3.14"
    reason: A bitcast to i6 is accepted, but its result is sized as one byte for each element.
