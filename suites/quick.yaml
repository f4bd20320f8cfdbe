# A little of every family and dialect, for pull requests.
format: 1
cases:
  - {shapes: [1x1x1, 15x7x37, 123x89x456], types: [f32_f32, f16_f32, i8_i32], dynamic: dynamic, variants: [default, dt]}
  - {op: linear, batch: 2, shapes: 7x19x24, types: f32_f32, init: bias, dialect: &dialects [linalg, onnx, torch, stablehlo]}
  - {op: einsum, equation: bhmk_bnhk_bmhn, shapes: 2x3x5x8x7, types: f32_f32, dialect: *dialects}

  # Producers and consumers.
  - {shapes: [4x4x4, 21x19x37], types: f32_f32, left: [transpose.tril, slice.reverse, gather.scale]}
  - {shapes: 21x19x37, types: f32_f32, right: [concat, pad.transpose, upcast], dynamic: dynamic}
  - {shapes: 2x4x3, types: f32_f32, after: [broadcast.residual, tril], variants: [default, dt]}
  - {shapes: 21x19x37, types: f16_f32, after: [bias.gelu.downcast, keep.silu, reshape.transpose2], dialect: *dialects}

  # Quantised.
  - {shapes: 2x3x4, types: [ui8_i32, i8_i32], zeropoints: tensor, dialect: *dialects}
  - {shapes: 21x19x64, types: ui8_i8_i32, scales: tensor_channel, zeropoints: tensor_none, after: quantize, dialect: *dialects}
  - {shapes: 5x16x64, types: [f16_ui4_f32, i8_i32], layout: nt, scales: group32}

  # Layers.
  - {op: [gated_mlp, qkv], shapes: 5x24x16, types: f32_f32, layout: nt, dynamic: m, dialect: [linalg, torch]}

  # Convolutions.
  - {op: conv, shapes: 1x4x4x2x4, types: f32_f32, padding: 1, dialect: *dialects}
  - {op: conv, shapes: 2x9x8x4x8, types: f32_f32, layout: [nhwc, nchw], stride: 2, padding: same, groups: [2, depthwise]}
  - {op: conv, shapes: [2x11x3x5, 1x5x6x7x2x3], types: f16_f32, dilation: 2, dynamic: dynamic}
  - {op: conv, shapes: 1x8x8x4x8, types: ui8_i8_i32, layout: nchw, padding: 1, scales: tensor, zeropoints: tensor, after: quantize, dialect: [linalg, onnx]}

  # Attention.
  - {op: attention, shapes: 1x1x4x4x16, types: f32_f32, scale: [default, 1], dialect: [linalg, torch, stablehlo]}
  - {op: attention, shapes: 1x4x19x37x16, types: f16_f16, gqa: 2, mask: causal, dialect: [linalg, torch]}
  - {op: attention, shapes: 1x2x3x5x4x6, types: f32_f32, scale: 0.5, dynamic: dynamic}
  - {op: attention, shapes: 2x2x1x33x16, types: f32_f32, mask: additive, form: generic, dialect: onnx}
