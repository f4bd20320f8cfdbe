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
