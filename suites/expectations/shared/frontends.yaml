# IREE's known faults in its frontends, which come before any target is looked at.
format: 1
rules:
  # Wrong answers.
  - match: {dialect: onnx, lhs: ui8, acc: i32, zeropoints: none}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: MatMulInteger without zero points reads unsigned operands as signed.
    answers:
      1x1x1-ui8_i32-dynamic-dialect_onnx: cdfb6423851a
      21x19x37-ui8_i32-dynamic-dialect_onnx: ae8e5b20030a
      64x128x96-ui8_i32-dynamic-dialect_onnx: 174f454c6de3
  - match: {dialect: stablehlo, lhs: ui8, zeropoints: none}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: StableHLO's products read unsigned operands as signed, even after a conversion.
    answers:
      1x1x1-ui8_i32-dynamic-dialect_stablehlo: 1a1426ce79e8
      1x1x1-ui8_i8_i32-dynamic-dialect_stablehlo: 5088f0e4bf6d
      21x19x37-ui8_i32-dynamic-dialect_stablehlo: f367c332a9e7
      21x19x37-ui8_i8_i32-dynamic-dialect_stablehlo: 497e2d8c98be
      64x128x96-ui8_i32-dynamic-dialect_stablehlo: e7d803578491
      64x128x96-ui8_i8_i32-dynamic-dialect_stablehlo: 4b85fe743dbd
      conv-2x9x8x4x8-ui8_i32-padding_1-layout_nchw-dialect_stablehlo: 45d89d3a5f5f
  - match: {dialect: onnx, op: conv, scales: [tensor_channel], init: bias, steps: quantize}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: QLinearConv with a scale for each filter adds its bias without scaling it.
    answers:
      conv-2x9x8x4x8-ui8_i32-padding_1-layout_nchw-init_bias-scales_tensor_channel-zeropoints_tensor_none-after_quantize-dialect_onnx: cafaa0e7371c
      conv-2x9x8x4x8-ui8_i32-padding_1-groups_depthwise-layout_nchw-init_bias-scales_tensor_channel-zeropoints_tensor_none-after_quantize-dialect_onnx: c6450583250a
      conv-2x9x8x4x8-ui8_i8_i32-padding_1-layout_nchw-init_bias-scales_tensor_channel-zeropoints_tensor_none-after_quantize-dialect_onnx: 5f21c09a8743
      conv-2x9x8x4x8-ui8_i8_i32-padding_1-groups_depthwise-layout_nchw-init_bias-scales_tensor_channel-zeropoints_tensor_none-after_quantize-dialect_onnx: 5d02f07fd773
  - match: {dialect: onnx, op: batch_matmul, zeropoints: tensor, steps: quantize}
    stage: compare
    message: wrong values
    iree: ">=3.12"
    reason: QLinearMatMul with a batch ignores its zero points.
    answers:
      batch_matmul-2x3x4-ui8_i32-batch_2-scales_tensor-zeropoints_tensor-after_quantize-dialect_onnx: 8c777c1c2e54

  # Failures to compile.
  - match: {dialect: torch, op: conv, kernel: [2, 1x4, 2x3x1], padding: same, stride: 1, dilation: 1, form: named}
    stage: compile
    message: are cast incompatible
    iree: ">=3.12"
    reason: The padding "same" leaves out the odd one that an even kernel needs.
  - match: {dialect: torch, op: attention, mask: boolean, form: [named, explicit]}
    stage: compile
    message: to have a higher .or same. rank than the collapsed type
    iree: ">=3.12"
    reason: A mask of two dimensions is not broadcast over the batch and the heads.

  # What the frontends do not have.
  - match: {dialect: onnx, op: attention, form: [named, explicit]}
    stage: compile
    message: failed to legalize operation 'torch.operator'.*onnx.Attention
    iree: ">=3.12"
    reason: ONNX's Attention is not supported.
  - match: {dialect: onnx, scales: group32, acc: [f32, f16], form: [named, explicit]}
    stage: compile
    message: failed to legalize operation 'torch.operator'.*onnx.DequantizeLinear
    iree: ">=3.12"
    reason: DequantizeLinear in blocks is not supported.
  - match: {dialect: stablehlo, op: conv, dynamic: [dynamic, w, nhwcf]}
    stage: compile
    message: failed to legalize operation 'stablehlo.convolution'
    iree: ">=3.12"
    reason: StableHLO's convolution is not supported for an image of dynamic size.
  - match: {dialect: stablehlo, op: conv, dynamic: n, groups: [2, 3, depthwise]}
    stage: compile
    message: failed to legalize operation 'stablehlo.convolution'
    iree: ">=3.12"
    reason: StableHLO's convolution is not supported in groups, with a dynamic batch.
  - match: {dialect: stablehlo, dynamic: dynamic, steps: gather}
    stage: compile
    message: failed to legalize operation 'stablehlo.dynamic_gather'
    iree: ">=3.12"
    reason: StableHLO's dynamic_gather is not supported.
  - match: {dialect: stablehlo, dynamic: dynamic, steps: [reshape, flatten]}
    stage: compile
    message: failed to legalize operation 'stablehlo.dynamic_reshape'
    iree: ">=3.12"
    reason: StableHLO's dynamic_reshape is not supported.
  - match: {dialect: stablehlo, dynamic: dynamic, op: linear}
    stage: compile
    message: failed to legalize operation 'stablehlo.dynamic_reshape'
    iree: ">=3.12"
    reason: A dot_general with several dynamic dimensions of one kind is made into a dynamic_reshape, which is not supported.
  - match: {dialect: stablehlo, dynamic: dynamic, equation: kmj_jnk_nm}
    stage: compile
    message: failed to legalize operation 'stablehlo.dynamic_reshape'
    iree: ">=3.12"
    reason: A dot_general with several dynamic dimensions of one kind is made into a dynamic_reshape, which is not supported.
