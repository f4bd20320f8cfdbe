# IREE's known faults on this runner. docs/expectations.md explains the rules.
format: 1
rules:
  # Wrong answers.
  - match: {epilogue: tril, variants: [dt, dt_uk], shapes: 32x32x24}
    stage: compare
    message: wrong values
    iree: ">=3.9, <3.11"
    reason: Data tiling gives `linalg.index` the indices within a tile.
  - match: {variants: vmvx_uk, op: matmul, types: [f32_f32, i8_i32], dynamic: dynamic, k: ">64"}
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
  - match: {init: acc, check: inputs, epilogue: none, weights: argument, variants: [default, O3]}
    stage: inputs
    message: "changed its argument: acc$"
    iree: ">=3.8"
    reason: The result is accumulated in the caller's buffer.
  - match: {op: vecmat, init: bias, check: inputs, epilogue: none, weights: argument, variants: [default, O3]}
    stage: inputs
    message: "changed its argument: acc$"
    iree: ">=3.14"
    reason: A bias of the result's own shape is overwritten as an accumulator is.
  - match: {shapes: 512x512x8, types: f16_f64, epilogue: narrow, variants: avx2}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: f64 is rounded to f16 twice, by way of f32.

  # Flags and shapes.
  - match: {variants: dt_late, op: matmul, dynamic: dynamic, init: acc, epilogue: none}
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
  - match: {op: vecmat, shapes: 1x6x7, acc: cf32, dynamic: dynamic, init: constant}
    stage: compile
    message: restricted to workgroup distributed contexts
    iree: ">=3.14"
    reason: A small constant accumulator is copied outside any workgroup.
  - match: {op: matvec, shapes: 1x1x2, init: acc, variants: dt_late}
    stage: compile
    message: restricted to workgroup distributed contexts
    iree: ">=3.14"
    reason: The accumulator is written outside any workgroup.
  - match: {op: batch_matmul, shapes: 1x1x1, lhs: f8E4M3FNUZ, dynamic: m, variants: dt_uk}
    stage: compile
    message: SIGSEGV
    iree: ">=3.14"
    reason: Data tiling crashes on a dynamic batch matmul of 8-bit floats.

  # Inner tiles.
  - match: {op: batch_matmul, batch: 2, variants: inner_tiled}
    stage: compile
    message: failed to legalize operation 'linalg.(batch_matmul|generic)'
    iree: ">=3.14"
    reason: A batch is not lowered to inner tiles.
  - match: {op: matvec, shapes: 1x1x2, variants: inner_tiled}
    stage: compile
    message: shape does not match iteration bounds
    iree: ">=3.14"
    reason: A vector operand gets inner tiles of the wrong shape.
  - match: {shapes: 1x1x1, dynamic: m, epilogue: tril, variants: inner_tiled}
    stage: compile
    message: stack allocations need to be hoisted
    iree: ">=3.14"
    reason: An epilogue that uses its indices needs a buffer of dynamic size.
  - match: {types: ui4_i8, weights: constant, variants: inner_tiled}
    stage: compile
    message: SIGABRT
    iree: ">=3.14"
    reason: The compiler aborts on constant 4-bit weights.

  # VMVX.
  - match: {types: [f16_f16, bf16_bf16], init: acc, variants: vmvx}
    stage: compile
    message: "'vm.mul.f32' op operand"
    iree: ">=3.14"
    reason: VMVX has no 16-bit floats.
  - match: {shapes: 1x1x2, types: f16_f16, variants: vmvx_uk}
    stage: run
    message: unhandled flags
    iree: ">=3.14"
    reason: The compiler calls a microkernel with a type that the runtime does not have.
  - match: {types: f32_f32, dynamic: dynamic, epilogue: bias, variants: vmvx_uk}
    stage: compile
    message: "'vm.mul.i64' op operand"
    iree: ">=3.14"
    reason: An index is left unconverted in a dynamic broadcast.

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
  - match: {lhs: f8E4M3FN, acc: [f16, f64]}
    stage: compile
    message: failed to legalize operation 'arith.extf'
    iree: ">=3.14"
    reason: 8-bit floats are widened only to f32.
  - match: {shapes: 1x4x2, lhs: i4, dynamic: k}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.14"
    reason: A masked load of 4-bit integers cannot be emulated.
