# A shape is NxHxWxCxF in every layout, with one to three sizes of the image. The kernel is 3 unless it is given.
format: 1
cases:
  - &plain {op: conv, shapes: images, types: [f32_f32, f16_f32, i8_i32], layout: [nhwc, nchw]}
  - {<<: *plain, types: f32_f32, layout: [nhwc, nchw, nhwc_fhwc], dynamic: dynamic, padding: 1}
  - {<<: *plain, shapes: [2x17x5x7, 1x64x32x32, 1x5x6x7x3x4, 1x6x6x10x16x16], types: f32_f32, dynamic: [static, dynamic]}

  # Each way to place the windows.
  - &windows {op: conv, shapes: 2x13x11x5x7, types: f32_f32, layout: [nhwc, nchw]}
  - {<<: *windows, kernel: [1, 2, 5x1], stride: [1, 2]}
  - {<<: *windows, stride: [2x1, 3], dilation: [1, 2], padding: same}
  - {<<: *windows, dilation: [2, 1x3], padding: [0, 0x2], types: bf16_f32}
  - {<<: *windows, shapes: [2x17x5x7, 1x5x6x7x3x4], kernel: 2, stride: 2, dilation: 2, padding: 1, init: bias}
  # An accumulator, with a width that is no multiple of a tile.
  - {op: conv, shapes: [2x12x19x64x64, 2x12x16x64x64], types: [bf16_f32, i8_i32], kernel: [5x1, 3], layout: nhwc_fhwc, init: acc}

  # Groups.
  - &groups {op: conv, shapes: [2x13x11x6x12, 1x18x18x32x32], types: f32_f32, groups: [2, depthwise], layout: [nhwc, nchw, nhwc_fhwc]}
  - {<<: *groups, shapes: 1x18x18x32x32, types: [f16_f32, i8_i32], layout: nhwc, stride: 2, padding: 1, dynamic: [static, dynamic]}
  - {<<: *groups, shapes: [2x17x6x6, 1x5x6x7x4x4], layout: [nhwc, nchw], dilation: 2}

  # Quantised.
  - &quantised {op: conv, shapes: 2x13x11x6x6, types: i8_i32, zeropoints: tensor, padding: 1, groups: [1, 2, depthwise], layout: [nhwc, nchw]}
  - {<<: *quantised, types: [i8_i32, ui8_i8_i32], zeropoints: tensor_none, scales: tensor_channel, init: bias, after: quantize, layout: nhwc}
  - {<<: *quantised, types: [i8_f32, f32_i8_f32], zeropoints: none_channel, scales: none_channel, groups: 1}

  # With what models put around them.
  - {op: conv, shapes: 2x13x11x5x7, types: f32_f32, padding: 1, init: bias, weights: [argument, constant], after: [relu, residual.silu, transpose.flatten], variants: [default, O3]}
  - {op: conv, shapes: 2x13x11x5x7, types: f32_f32, left: [transpose, concat, upcast], right: [none, reverse3]}
  - {op: conv, shapes: 2x13x11x5x7, types: [f32_f32, i8_i32], layout: [nhwc, nchw], check: bounds}

  # The paths.
  - &paths {op: conv, shapes: [2x13x11x5x7, 1x18x18x32x64], types: f32_f32, layout: [nhwc, nchw], runners: cpu}
  - {<<: *paths, evidence: [_conv_, not _matmul_]}
  - {<<: *paths, runners: all, types: [f32_f32, i8_i32], variants: im2col, evidence: not _conv_}
  - {<<: *paths, runners: all, variants: winograd, evidence: winograd}
  - {<<: *paths, runners: all, padding: 1, variants: dt}
  - {<<: *paths, runners: all, padding: 1, variants: fused_padding, evidence: not slow_memcpy}
  - {<<: *paths, runners: all, shapes: 2x13x11x5x7, stride: [1, 2], dilation: [1, 2], init: acc, variants: [im2col, winograd]}
  - &implicit {op: conv, shapes: 2x18x18x64x64, types: f16_f32, layout: [nhwc, nhwc_fhwc], runners: [sm_80, gfx942, gfx950, gfx1100, gfx1201], evidence: use_igemm_convolution=true}
  - {<<: *implicit, variants: no_igemm, evidence: not use_igemm_convolution=true}

  # From ResNet-18, MobileNet, ViT and Whisper.
  - {op: conv, shapes: 1x112x112x3x64, types: f32_f32, kernel: 7, stride: 2, padding: 3, layout: nchw}
  - {op: conv, shapes: [1x28x28x128x128, 1x7x7x512x512], types: f16_f32, padding: 1, after: bias.relu}
  - {op: conv, shapes: 1x56x56x96x96, types: f32_f32, groups: depthwise, stride: 2, padding: same}
  - {op: conv, shapes: 1x224x224x3x192, types: f32_f32, kernel: 16, stride: 16, layout: nchw, after: flatten.transpose}
  - {op: conv, shapes: 1x300x80x384, types: f32_f32, padding: 1, layout: nchw, init: bias, after: gelu}
