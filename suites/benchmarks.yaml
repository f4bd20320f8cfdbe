# Each is verified, and then timed. Its id is its name in every report, so changing an axis starts a new history.
format: 1
benchmarks:
  - {shapes: [3456x1024x2048, 2560x2560x2560, 128x256x8192], types: [f16_f16, f32_f32]}
  - {shapes: 128x256x8192, types: [f16_f16, f32_f32], variants: split_k}

  # A compiler that falls back to a bad configuration shows here, against the aligned shape in the first place.
  - shapes: [2560x2560x2560, 2564x2564x2564, 2562x2564x2562, 2562x2561x2561, 128x2560x2560, 123x2561x2561]
    types: f32_f32
    init: acc

  # A language model's layers: decoding one token, a small batch, and reading a prompt.
  - {shapes: [1x4096x4096, 8x4096x4096, 512x4096x4096], types: [f16_f32, bf16_f32, i8_i32], layout: nt}

  # The other families, with shapes from language models, BERT, ResNet and MobileNet.
  - {op: linear, batch: 4, shapes: 128x3072x768, types: f32_f32, after: bias.gelu}
  - {op: einsum, equation: bmhk_bnhk_bhmn, shapes: 4x256x12x64x256, types: f16_f32}
  - {op: [gated_mlp, qkv], shapes: 64x1536x576, types: f16_f32, layout: nt}
  - {shapes: 1x4096x4096, types: f16_ui4_f32, layout: nt, scales: group128, zeropoints: group128}
  - {shapes: 128x3072x768, types: i8_i32, layout: nt, scales: tensor_channel, init: bias, after: quantize}
  - {op: conv, shapes: 1x56x56x64x64, types: [f32_f32, f16_f32], padding: 1}
  - {op: conv, shapes: 1x56x56x144x144, types: f32_f32, groups: depthwise, padding: 1}
  - {op: attention, shapes: [1x12x256x256x64, 1x32x1x2048x128], types: f16_f16}
