# IREE's known faults on this runner. Each wrong answer was seen on two devices, Mesa's and SwiftShader.
# Their values depend on the device and on what its memory held, so no digest can pin them.
format: 1
include: shared/frontends
rules:
  - match: {op: matmul, layout: [nnt, ntt, tnt, ttt]}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: Only some elements of a transposed result are written.
    answers:
      21x19x37-f32_f32-layout_nnt: any
      21x19x37-f32_f32-layout_nnt-dt: any
      21x19x37-f32_f32-layout_ntt: any
      21x19x37-f32_f32-layout_ntt-dt: any
      21x19x37-f32_f32-layout_tnt: any
      21x19x37-f32_f32-layout_tnt-dt: any
      21x19x37-f32_f32-layout_ttt: any
      21x19x37-f32_f32-layout_ttt-dt: any
      21x19x37-f32_f32-layout_nnt-init_bias-weights_constant: any
      21x19x37-f32_f32-layout_nnt-init_bias-weights_constant-dt: any
      21x19x37-f32_f32-layout_nnt-init_constant-weights_constant: any
      21x19x37-f32_f32-layout_nnt-init_constant-weights_constant-dt: any
  - match: {op: matmul, after: broadcast}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: Only some elements of a broadcast result are written.
    answers:
      21x20x36-f32_f32-after_broadcast: any
      21x20x36-f32_f32-dynamic-after_broadcast: any
  - match: {op: conv, layout: nchw, groups: [2, depthwise]}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: Only some elements of a convolution in groups are written.
    answers:
      conv-1x18x18x32x32-f32_f32-groups_depthwise-layout_nchw: any
      conv-2x17x6x6-f32_f32-dilation_2-groups_depthwise-layout_nchw: any
      conv-1x5x6x7x4x4-f32_f32-dilation_2-groups_depthwise-layout_nchw: any
      conv-2x9x8x4x8-f32_f32-stride_1x2-dilation_2x1-groups_2-layout_nchw-init_bias-dialect_stablehlo: any
  - match: {init: acc}
    stage: compare
    message: wrong values
    iree: ">=3.14"
    reason: Some products that accumulate in place add their terms several times.
    answers:
      123x789x456-f32_f32-init_acc: any
      conv-2x13x11x5x7-f32_f32-dilation_2-init_acc-im2col: any
      conv-2x13x11x5x7-f32_f32-dilation_2-layout_nchw-init_acc-winograd: any
      conv-2x13x11x5x7-f32_f32-stride_2-init_acc-im2col: any
      conv-2x13x11x5x7-f32_f32-stride_2-init_acc-winograd: any
      conv-2x13x11x5x7-f32_f32-stride_2-layout_nchw-init_acc-im2col: any
      conv-2x13x11x5x7-f32_f32-stride_2-layout_nchw-init_acc-winograd: any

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
