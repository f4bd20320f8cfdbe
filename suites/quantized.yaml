# Scales and zero points. With a float accumulator the operands are dequantised, and else the sum is rescaled.
format: 1
cases:
  # Zero points alone.
  - {shapes: [1x1x1, 21x19x37, 64x128x96], types: [i8_i32, ui8_i8_i32], zeropoints: [tensor, channel], dynamic: dynamic, variants: [default, dt]}
  - {shapes: [21x19x37, 64x128x96], types: i8_i32, zeropoints: [tensor, tensor_none, none_tensor], variants: [default, dt]}
  - {op: [batch_matmul, matvec], batch: 3, shapes: [21x19x37, 21x1x37], types: [i8_i32, ui8_i32], zeropoints: tensor}

  # Dequantised before the product: both sides, and the weights alone.
  - &before
    shapes: 21x20x64
    types: [i8_f32, ui8_i8_f32]
    scales: [tensor, channel, group32]
    zeropoints: [none, tensor]
    layout: nt
  - &rewritten {<<: *before, types: i8_f32, scales: tensor, zeropoints: tensor, dialect: onnx, evidence: i8xi8xi32}
  - {<<: *rewritten, variants: no_qdq, evidence: not i8xi8xi32}
  - &weights
    shapes: [1x128x256, 21x20x64]
    types: [f32_i8_f32, f16_i4_f32, bf16_ui4_f32]
    scales: [channel, group32]
    layout: nt
  - {<<: *weights, types: [f32_ui4_f32, f16_ui8_f16], scales: group32, zeropoints: group32, layout: [nn, nt], variants: [default, dt]}
  - {<<: *weights, shapes: 21x20x64, types: [f32_i8_f32, f16_ui4_f32], zeropoints: channel, weights: constant, dynamic: m, variants: [default, O3]}
  - {shapes: 21x20x64, types: [i8_f32_f32, i4_f16_f32], scales: [channel, group8], zeropoints: channel}
  - {shapes: 21x20x64, types: f32_f32, right: [dequantize.transpose, dequantize.pad], left: [none, dequantize.reshape]}

  # Rescaled after it.
  - &after
    shapes: [1x1x32, 21x20x64, 64x128x96]
    types: [i8_i32, ui8_i4_i32]
    scales: [channel, group32]
    layout: nt
  - {<<: *after, shapes: 21x20x64, types: i8_i32, zeropoints: [channel, none_group32], dynamic: [static, dynamic]}
  - {<<: *after, shapes: [21x20x64, 10x128x8192], types: i8_i32, scales: [group32, channel_group32], variants: [default, dt]}
  - {shapes: 21x20x64, types: [f8E4M3FN_f32, f8E4M3FNUZ_f32], scales: tensor_channel, layout: nt}

  # Requantised, with a bias.
  - &requantised
    shapes: [1x1x1, 21x19x37, 64x128x96]
    types: [i8_i32, ui8_i8_i32]
    scales: tensor_channel
    zeropoints: tensor_none
    init: bias
    after: [quantize, relu.quantize]
  - {<<: *requantised, shapes: 21x19x37, after: quantize, dynamic: m, weights: [argument, constant], variants: [default, dt]}
  - {shapes: 21x19x37, types: i8_i32, left: quantize, scales: none_channel, after: bias.gelu, dynamic: [static, dynamic]}
  - {op: [gated_mlp, qkv], shapes: 5x64x96, types: [f16_ui4_f32, f32_i8_f32], layout: nt, scales: group32, zeropoints: group32}

  # One token against a language model's weights.
  - {shapes: 1x1536x576, types: [f16_ui4_f32, i8_i4_i32], layout: nt, scales: group32, variants: [default, dt]}
