# The cases of the other suites, in each dialect's own ops. `form: explicit` gives every optional attribute.
# Groups that vary only what a frontend reads are for the CPU alone.
format: 1
cases:
  # Products.
  - &products {shapes: 21x19x37, types: f32_f32, dialect: &dialects [onnx, torch, stablehlo]}
  - {<<: *products, layout: [nn, nt, tn], init: [zero, bias], form: [named, explicit], runners: cpu}
  - {<<: *products, shapes: [1x1x1, 21x19x37, 64x128x96], types: [f16_f16, bf16_f32, i8_i32, ui8_i32, ui8_i8_i32], dynamic: dynamic}
  - {<<: *products, op: [batch_matmul, linear, matvec, vecmat], batch: 3, shapes: [21x1x37, 1x19x37], init: acc, dynamic: dynamic, runners: cpu}
  - {<<: *products, op: einsum, equation: [bhmk_bnhk_bmhn, kmj_jnk_nm], shapes: [2x3x17x8x19, 17x16x8x9], dynamic: [static, dynamic], runners: cpu}
  - {<<: *products, op: [gated_mlp, qkv], shapes: 7x45x19, layout: nt, weights: constant, dynamic: m}

  # Steps, a few at a time.
  - &steps
    <<: *products
    shapes: 21x20x36
    left: [transpose.tril, slice.reverse2, stridedslice.pad2, concat.gather, broadcast.scale, reshape.relu, flatten.upcast]
  - {<<: *steps, dynamic: dynamic, form: explicit, runners: cpu}
  - {<<: *steps, left: none, runners: cpu, after: [bias.gelu, keep.silu.downcast, softmax, sum2, broadcast.residual]}

  # Quantised.
  - &integers {shapes: [2x3x4, 21x19x37], types: [ui8_i32, i8_i32, ui8_i8_i32], zeropoints: [tensor, tensor_none, none_channel], dialect: onnx}
  - {<<: *integers, shapes: 21x19x37, zeropoints: [none, channel], form: explicit, runners: cpu}
  - {<<: *integers, op: batch_matmul, batch: 2, shapes: 21x19x37, zeropoints: tensor}
  - {<<: *integers, shapes: 21x19x37, scales: [tensor, tensor_channel], zeropoints: [none, tensor], weights: [argument, constant], after: quantize}
  - {<<: *products, types: ui8_i8_f32, scales: [tensor, tensor_channel], zeropoints: [none, tensor], weights: constant, after: [none, quantize], runners: cpu}
  - {<<: *products, shapes: 5x20x64, types: [f32_i8_f32, f16_ui8_f16], scales: [channel, group32], layout: nt, form: explicit, runners: cpu}

  # Convolutions.
  - &conv {op: conv, shapes: 2x9x8x4x8, types: f32_f32, layout: nchw, dialect: *dialects}
  - {<<: *conv, shapes: 1x4x4x2x4, layout: [nhwc, nchw], padding: [0, 1], form: [named, explicit], runners: cpu}
  - {<<: *conv, kernel: [2, 3x1], stride: [1, 2], padding: same, runners: cpu}
  - {<<: *conv, groups: [2, depthwise], dilation: 2x1, stride: 1x2, init: bias, dynamic: [static, n]}
  - {<<: *conv, shapes: [2x17x5x7, 2x9x8x4x8, 1x5x6x7x3x4], types: f16_f16, padding: 1, dynamic: [static, dynamic], runners: cpu}
  - {<<: *conv, types: [ui8_i32, i8_i32], zeropoints: [none, tensor], padding: 1, dialect: [onnx, stablehlo]}
  - {<<: *conv, types: [ui8_i32, ui8_i8_i32], scales: [tensor, tensor_channel], zeropoints: tensor_none, padding: 1, groups: [1, depthwise], init: bias, after: quantize, dialect: onnx}

  # Attention. ONNX has an op for it, and its exporters spell it out.
  - &attention {op: attention, shapes: [1x1x4x4x16, 2x4x19x37x24], types: f32_f32, dialect: torch}
  - {<<: *attention, scale: [default, 1, 0.3], mask: [none, causal]}
  - {<<: *attention, shapes: [2x4x1x77x64, 2x4x32x32x32], types: f16_f16, gqa: [1, 2], mask: [causal, boolean, additive]}
  - {<<: *attention, shapes: 2x4x19x37x24, layout: [bhsd, bshd], dynamic: [static, bls], form: explicit, runners: cpu}
  - {<<: *attention, shapes: 2x4x19x37x24, gqa: 2, mask: [none, causal], form: [named, explicit], dialect: onnx}
  - {<<: *attention, shapes: 2x4x19x37x24, mask: [causal, additive], dynamic: [static, s], form: generic, dialect: *dialects, runners: cpu}
