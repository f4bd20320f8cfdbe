# IREE's known faults on this runner. Each wrong answer was seen on two devices, Mesa's and SwiftShader.
# The digests are those of Mesa's.
format: 1
include: shared/frontends
rules:
  - match: {op: matmul, layout: [nnt, ntt, tnt, ttt]}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: Only some elements of a transposed result are written.
    answers:
      21x19x37-f32_f32-layout_nnt: 48d027aa8f34
      21x19x37-f32_f32-layout_nnt-dt: 48d027aa8f34
      21x19x37-f32_f32-layout_ntt: 48d027aa8f34
      21x19x37-f32_f32-layout_ntt-dt: 48d027aa8f34
      21x19x37-f32_f32-layout_tnt: 48d027aa8f34
      21x19x37-f32_f32-layout_tnt-dt: 48d027aa8f34
      21x19x37-f32_f32-layout_ttt: 48d027aa8f34
      21x19x37-f32_f32-layout_ttt-dt: 48d027aa8f34
      21x19x37-f32_f32-layout_nnt-init_bias-weights_constant: 18216cab35d6
      21x19x37-f32_f32-layout_nnt-init_bias-weights_constant-dt: 904ded77d5df
      21x19x37-f32_f32-layout_nnt-init_constant-weights_constant: a8664af647e7
      21x19x37-f32_f32-layout_nnt-init_constant-weights_constant-dt: c1f54bc1046b
  - match: {op: conv, layout: nchw, groups: [2, depthwise]}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: Only some elements of a convolution in groups are written.
    answers:
      conv-1x18x18x32x32-f32_f32-groups_depthwise-layout_nchw: 1ce311f2567b
      conv-2x17x6x6-f32_f32-dilation_2-groups_depthwise-layout_nchw: 24ef2f3643fd
      conv-1x5x6x7x4x4-f32_f32-dilation_2-groups_depthwise-layout_nchw: c9f5efb0f1b2
      conv-2x9x8x4x8-f32_f32-stride_1x2-dilation_2x1-groups_2-layout_nchw-init_bias-dialect_stablehlo: 6aa94ab91ac0
  - match: {init: acc}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: Some products that accumulate in place add their terms several times.
    answers:
      conv-2x13x11x5x7-f32_f32-dilation_2-init_acc-im2col: bba7b1e5c07c
      conv-2x13x11x5x7-f32_f32-dilation_2-layout_nchw-init_acc-winograd: 369311b4c83b
      conv-2x13x11x5x7-f32_f32-stride_2-init_acc-im2col: ff0e9e877d0b
      conv-2x13x11x5x7-f32_f32-stride_2-init_acc-winograd: 6b4766f425f7
      conv-2x13x11x5x7-f32_f32-stride_2-layout_nchw-init_acc-im2col: 03589f25dc40
      conv-2x13x11x5x7-f32_f32-stride_2-layout_nchw-init_acc-winograd: a1aac44993f7

  - match: {shapes: empty, dynamic: dynamic, init: acc}
    stage: run
    message: resolved to an empty buffer range
    iree: ">=3.14"
    reason: The Vulkan driver refuses to bind an empty tensor.

  - match: {op: attention, dialect: [linalg, torch], form: [named, explicit]}
    stage: compile
    message: "'iree_linalg_ext.online_attention' op result"
    iree: ">=3.14"
    reason: The SPIR-V backend has no lowering for attention.
  - match: {op: conv, variants: winograd, kernel: 3, stride: 1, dilation: 1}
    stage: compile
    message: failed to run translation of source executable
    iree: ">=3.14"
    reason: The SPIR-V backend fails on Winograd's transforms, and does not say why.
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
