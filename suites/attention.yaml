# A shape is BxHxLxSxD: the batch, the query's heads, the lengths of the query and the key, and a head's size.
format: 1
cases:
  - &heads {op: attention, shapes: heads, types: [f32_f32, f16_f16, bf16_f32]}
  - {<<: *heads, types: f32_f32, mask: [causal, boolean, additive]}
  # A dynamic length can take a GPU's compiler most of a minute, so it gets only a few.
  - {<<: *heads, types: f16_f16, mask: [none, causal, boolean], dynamic: bls, runners: cpu}
  - {<<: *heads, shapes: 1x4x19x37x24, types: f16_f16, mask: [none, causal], dynamic: bls}
  - {<<: *heads, shapes: [1x2x3x5x4x6, 2x2x17x33x16, 1x4x19x37x24], types: f32_f32, scale: 0.5, dynamic: [dynamic, s, d]}

  # Lengths around a tile.
  - {op: attention, shapes: [1x2x15x17x32, 1x2x33x31x32, 1x2x65x63x32, 1x2x64x129x32], types: f16_f16, mask: [none, causal]}

  # Grouped queries, scales and layouts.
  - {op: attention, shapes: [2x4x1x77x64, 1x4x19x37x24], types: [f32_f32, f16_f16], gqa: [2, 4], mask: [none, causal]}
  - {op: attention, shapes: 1x2x32x48x16x40, types: [f32_f32, f16_f32], scale: [1, 0.03, 2.5]}
  - {op: attention, shapes: [1x4x19x37x24, 1x2x128x128x64], types: f16_f16, layout: [bshd, bhds]}
  - {op: attention, shapes: 1x4x19x37x24, types: f16_f16, layout: [bshd, bhds], dynamic: s, runners: cpu}

  # A causal mask from the op's own indices.
  - {op: attention, shapes: [1x2x4x4x4, 2x2x4x4x4, 1x2x64x64x32], types: f32_f32, mask: inline, scale: 0.5}

  # Spelt out, as two products and a softmax.
  - {op: attention, shapes: [2x4x1x77x64, 1x4x19x37x24], types: [f32_f32, f16_f16], mask: [none, causal], form: generic}

  # With a cache that grows, and the heads joined again.
  - {op: attention, shapes: 1x2x32x64x32, types: f16_f16, left: [none, transpose2], right: [concat2, gather2], after: [none, transpose2.flatten], variants: O3}
  - {op: attention, shapes: 1x4x19x37x24, types: f32_f32, check: [inputs, bounds], variants: [default, dt]}

  # From MiniLM, ViT and SmolLM2-135M, which decodes one token here.
  - {op: attention, shapes: 1x12x128x128x32, types: f32_f32, mask: additive}
  - {op: attention, shapes: 1x3x197x197x64, types: f16_f16}
  - {op: attention, shapes: 1x9x1x1000x64, types: bf16_bf16, gqa: 3}
