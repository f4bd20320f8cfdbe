# IREE's known faults on this runner. docs/expectations.md explains the rules.
# Rules without `cpu_features` hold on x86-64, with or without AVX-512, and on Arm.
format: 1
include: shared/frontends
rules:
  # Wrong answers.
  - match: {epilogue: tril, variants: [dt, dt_uk]}
    stage: compare
    message: wrong values
    iree: ">=3.9, <3.11"
    reason: Data tiling gives `linalg.index` the indices within a tile.
    answers:
      32x32x24-f32_f32-epilogue_tril-dt: [84debb2e8372, 408415244fac]  # Tiles of 16 with AVX-512, else of 8.
  - match: {op: einsum, equation: kal_nka_nla, dialect: torch, variants: [dt, dt_uk, dt_nouk, generic, avx2, avx512]}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: Data tiling leaves out part of a batch matmul between transposes.
    answers:
      einsum-2x2x3x4-f32_f32-equation_kal_nka_nla-dialect_torch-avx2: 3819b0a2e972
  - match: {steps: stridedslice, variants: vmvx_uk}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: VMVX with microkernels ignores the stride of a slice.
    answers:
      1x1x2-f32_f32-right_stridedslice2-vmvx_uk: 1f0209c4427c
  - match: {variants: vmvx_uk, types: f32_f32, k: ">64"}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: Too few workgroups pack VMVX's operands, so only the start of K is summed.
    answers:
      2x3x65-f32_f32-dynamic-vmvx_uk: 4ea57d10d1e5
      21x19x65-f32_f32-dynamic-vmvx_uk: d81611b691b9
      21x19x127-f32_f32-dynamic-vmvx_uk: 3a80804f4ac6
      21x19x128-f32_f32-dynamic-vmvx_uk: bd4e6a551064
      21x19x129-f32_f32-dynamic-vmvx_uk: 6b2c98593161
      123x89x456-f32_f32-dynamic-init_acc-vmvx_uk-with_vmvx.mmt4d: 08d09850bd5e
  - match: {variants: vmvx_uk, types: i8_i32, k: ">128"}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    cpu_features: x86_64
    reason: Too few workgroups pack VMVX's operands, so only the start of K is summed.
    answers:
      21x19x129-i8_i32-dynamic-vmvx_uk: 4a7f7b4d8277
      123x89x456-i8_i32-dynamic-init_acc-vmvx_uk-with_vmvx.mmt4d: 2733f5e0b462
  - match: {init: acc, check: inputs, epilogue: none, weights: argument, variants: [default, O3]}
    stage: inputs
    message: "changed its argument: acc$"
    iree: ">=3.8"
    reason: The result is accumulated in the caller's buffer.
  - match: {op: vecmat, init: bias, check: inputs, epilogue: none, weights: argument, variants: [default, O3]}
    stage: inputs
    message: "changed its argument: acc$"
    iree: ">=3.12"
    reason: A bias of the result's own shape is overwritten as an accumulator is.
  - match: {types: [f16_f64, bf16_f64], epilogue: narrow}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: f64 is rounded to 16 bits twice, by way of f32.
    answers:
      8x8x8-f16_f64-epilogue_narrow-avx2: 7cf0592aba4c
      8x8x8-bf16_f64-epilogue_narrow-avx2: 58818fe67ddc
  - match: {lhs: f8E4M3FN, epilogue: relu, data: special}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: The NaN of f8E4M3FN that has its sign bit set is read as -480.
    answers:
      8x8x8-f8E4M3FN_f32-epilogue_relu-data_special: d2a2f21c21a7

  # Flags and shapes.
  - match: {variants: dt_late, op: matmul, dynamic: dynamic, init: acc, epilogue: none}
    stage: compile
    message: large vector sizes
    iree: ">=3.12"
    cpu_features: x86_64
    reason: The older data tiling with late materialisation vectorises a whole workgroup's tile.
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
  - match: {op: vecmat, shapes: 1x6x7, acc: cf32, dynamic: dynamic, init: constant}
    stage: compile
    message: restricted to workgroup distributed contexts
    iree: ">=3.12"
    reason: A small constant accumulator of complex numbers is copied outside any workgroup.
  - match: {op: matvec, shapes: 1x1x2, init: acc, variants: dt_late}
    stage: compile
    message: restricted to workgroup distributed contexts
    iree: ">=3.12"
    reason: The accumulator is written outside any workgroup.
  - match: {op: batch_matmul, shapes: 1x1x1, lhs: f8E4M3FNUZ, dynamic: m, variants: dt_uk}
    stage: compile
    message: SIGSEGV
    iree: ">=3.12"
    cpu_features: x86_64
    reason: Data tiling with microkernels crashes on a dynamic batch matmul of 8-bit floats.
  - match: {types: i8_i32, layout: [tn, tnt], dynamic: dynamic, others: default}
    stage: compile
    message: SIGSEGV
    iree: ">=3.12"
    cpu_features: [aarch64, i8mm]
    reason: The lowering to Arm's i8mm instructions crashes on a transposed LHS of dynamic shape.

  # Inner tiles.
  - match: {op: batch_matmul, batch: 2, variants: inner_tiled}
    stage: compile
    message: failed to legalize operation 'linalg.(batch_matmul|generic)'
    iree: ">=3.12"
    reason: A batch is not lowered to inner tiles.
  - match: {op: matvec, shapes: 1x1x2, variants: inner_tiled}
    stage: compile
    message: shape does not match iteration bounds
    iree: ">=3.12"
    reason: A vector operand gets inner tiles of the wrong shape.
  - match: {shapes: 1x1x1, dynamic: m, epilogue: tril, variants: inner_tiled}
    stage: compile
    message: stack allocations need to be hoisted
    iree: ">=3.12"
    reason: An epilogue that uses its indices needs a buffer of dynamic size.
  - match: {types: ui4_i8, weights: constant, variants: inner_tiled}
    stage: compile
    message: SIGABRT
    iree: ">=3.12"
    reason: The compiler aborts on constant 4-bit weights.

  # VMVX.
  - match: {types: [f16_f16, bf16_bf16], init: acc, variants: vmvx}
    stage: compile
    message: "'vm.mul.f32' op operand"
    iree: ">=3.12"
    reason: VMVX has no 16-bit floats.
  - match: {shapes: 1x1x2, types: f16_f16, variants: vmvx_uk}
    stage: run
    message: unhandled flags
    iree: ">=3.12"
    reason: The compiler calls a microkernel with a type that the runtime does not have.
  - match: {types: f32_f32, dynamic: dynamic, epilogue: bias, variants: vmvx_uk}
    stage: compile
    message: "'vm.mul.i64' op operand"
    iree: ">=3.12"
    reason: An index is left unconverted in a dynamic broadcast.

  # Types narrower than a byte, or of an odd width.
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
  - match: {op: matmul, lhs: f4E2M1FN, variants: dt, shapes: 19x20x44}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.12"
    reason: Padding a 4-bit operand needs a masked load that cannot be emulated.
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
  - match: {lhs: f8E4M3FN, acc: [f16, f64]}
    stage: compile
    message: failed to legalize operation 'arith.extf'
    iree: ">=3.12"
    reason: 8-bit floats cannot be widened to f16 or f64.
  - match: {shapes: 1x4x2, lhs: i4, dynamic: k}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.12"
    reason: A masked load of 4-bit integers cannot be emulated.
  - match: {types: [i4_i32, ui4_i32], shapes: [19x20x44, 5x8x4096], dynamic: dynamic, init: acc, variants: default}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.12"
    cpu_features: not avx512f
    reason: A masked load of 4-bit integers cannot be emulated.

  # Convolution and attention.
  - match: {op: conv, init: acc, stride: 1, dilation: 1, variants: winograd}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: Winograd drops the accumulator.
    answers:
      conv-2x13x11x5x7-f32_f32-init_acc-winograd: d90b2f1e547e
      conv-2x13x11x5x7-f32_f32-layout_nchw-init_acc-winograd: a99776655e87
  - match: {op: attention, dynamic: [dynamic, d], form: named, dialect: [linalg, torch]}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: A dynamic head size is tiled, and each tile gets a softmax of its own.
    answers:
      attention-1x4x19x37x24-f32_f32-scale_0.5-dynamic: [3b959e178c02, b57dc1863760]
  - match: {op: attention, shapes: 2x2x17x33x16, dynamic: [dynamic, d], form: named, dialect: linalg}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    cpu_features: not avx512f
    reason: A dynamic head size is tiled, by 8 without AVX-512, and each tile gets a softmax of its own.
    answers:
      attention-2x2x17x33x16-f32_f32-scale_0.5-dynamic: 805b5c5a83c7
      attention-2x2x17x33x16-f32_f32-scale_0.5-dynamic_d: 731ab7380d70
  - match: {op: attention, mask: inline}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: Dropping a dimension of size 1 does not renumber the indices in attention's region.
    answers:
      attention-1x2x4x4x4-f32_f32-mask_inline-scale_0.5: afdda47af120
      attention-1x2x64x64x32-f32_f32-mask_inline-scale_0.5: [43f8767c8ac1, 3863f3e88829]
  - match: {op: attention, shapes: 2x2x4x4x4, mask: inline}
    stage: compile
    message: expected dim .* to be lower than the number of loops
    iree: ">=3.12"
    reason: Joining two dimensions does not renumber the indices in attention's region.
  - match: {op: attention, shapes: 1x4x19x37x24, dynamic: d}
    stage: compile
    message: "'vector.mask' op expects a"
    iree: ">=3.12"
    reason: A dynamic head size beside unaligned static lengths gets a mask of the wrong shape.

  # Fusions.
  - match: {op: conv, shapes: 1x18x18x32x64, layout: nchw, variants: fused_padding}
    stage: compile
    message: failed to run translation of source executable
    iree: ">=3.14"
    cpu_features: [x86_64, not avx512f]
    reason: Padding that is fused into an NCHW convolution fails to compile, without a message.
  - match: {shapes: 21x20x64, rhs: ui4, layout: nn, scales: group32}
    stage: compile
    message: failed to legalize operation 'vector.maskedload'
    iree: ">=3.12"
    reason: A masked load of 4-bit integers cannot be emulated.
