# Products of more dimensions, what stands before and after a product, and layers of several.
format: 1
cases:
  # [batch, seq, hidden], and other contractions.
  - {op: linear, batch: [1, 3], shapes: [1x19x37, 21x19x37, 64x128x96], types: [f32_f32, i8_i32], layout: nt, dynamic: dynamic, variants: [default, dt]}
  - {op: linear, batch: 3, shapes: three, types: f16_f32, init: bias}
  - &einsums
    op: einsum
    equation: [abmk_abkn_abmn, bhmk_bnhk_bmhn, lmjk_jkn_lmn, mk_nok_mno, kmj_jnk_nm, bm_bn_bmn]
    shapes: [1x3x1, 7x5x19, 1x8x1x9, 17x16x8x9, 2x1x17x32x1, 2x3x17x8x19]
    types: f32_f32
    dynamic: [static, dynamic]
  - {<<: *einsums, shapes: [17x16x8x9, 2x4x32x16x64], types: f16_f32, dynamic: static, variants: [default, dt]}

  # Each step alone, along each dimension that it can take.
  - &left
    shapes: 21x20x36
    types: f32_f32
    dynamic: [static, dynamic]
    left: &producers [
      transpose, slice, stridedslice2, reverse, reverse2, pad, pad2, concat, concat2, broadcast, reshape, flatten,
      gather, gather1, tril, upcast, scale2, residual, gelu]
  - {<<: *left, types: f16_f32, shapes: 64x128x96, dynamic: static, left: none, right: [transpose, slice2, reverse, pad, concat, broadcast1, gather, downcast, scale], variants: [default, dt]}
  - {<<: *left, left: none, after: [
      transpose, slice, stridedslice2, reverse, pad, concat2, broadcast, broadcast1, reshape, flatten, gather,
      tril, downcast, scale, residual, gelu, silu, softmax, sum, sum2]}
  - {shapes: 21x20x36, types: i8_i32, after: [transpose, slice, pad2, broadcast.residual, tril.downcast, bias2.relu, sum], variants: [dt, O3]}
  - {shapes: 1x1x1, types: f32_f32, left: [transpose, reverse, broadcast, gather], after: [bias.gelu, broadcast1]}

  # Chains, in which one step's indices must be carried through another.
  - &chains
    shapes: three
    types: f32_f32
    left: [transpose.tril, tril.transpose, reverse.transpose, slice.transpose.tril, transpose.gather, concat.reverse2]
  - {<<: *chains, shapes: 21x19x37, variants: [O3, dt]}
  - &consumers
    shapes: [2x4x3, 64x128x96]
    types: f32_f32
    after: [broadcast.residual, broadcast1.scale2, transpose.bias, tril.residual, reshape.transpose2.bias, bias.gelu.residual]
    variants: [default, dt]
  - {<<: *consumers, shapes: 21x19x37, types: bf16_f32, dynamic: m, variants: [O3, dt_fused]}
  - {shapes: 21x20x36, types: f16_f32, weights: constant, right: [transpose, upcast.downcast, pad.reverse, scale.concat], after: bias.silu, variants: [default, dt]}

  # A value that is used twice, and several results.
  - {shapes: [21x19x37, 64x128x96], types: f32_f32, after: [square, keep.relu, keep.transpose, keep.sum, bias.keep.downcast], variants: [default, dt]}
  - {shapes: 21x19x37, types: f32_f32, left: [relu.keep, transpose.keep, square], dynamic: [static, dynamic], variants: fused}

  # Writes outside the result, and into arguments.
  - {shapes: 37x41x52, types: f16_f32, after: [transpose, bias.gelu.downcast, broadcast.residual], check: bounds, variants: [default, dt]}
  - {shapes: 21x19x37, types: f32_f32, left: [pad, concat], after: [residual, concat], check: inputs}

  # Layers. M counts the tokens, K is the model's width, and N that of the projections.
  - &layers {op: [gated_mlp, qkv], shapes: [1x1x1, 7x45x19, 32x128x64], types: [f32_f32, f16_f32], layout: nt}
  - {<<: *layers, shapes: 32x128x64, types: bf16_f32, dynamic: [static, m], init: bias, variants: [dt, fused]}
  - {<<: *layers, op: qkv, shapes: 32x128x64, types: f16_f32, variants: fused, evidence: horizontal_multi_contract}
  - {op: gated_mlp, shapes: 7x45x19, types: f32_f32, activation: [gelu, relu], after: residual, variants: O3}
  # MiniLM's and GPT-2's projections, and the layers of SmolLM2-135M.
  - {op: linear, batch: 1, shapes: [128x1536x384, 8x3072x768], types: f32_f32, after: bias.gelu}
  - {op: [gated_mlp, qkv], shapes: 8x1536x576, types: bf16_f32, layout: nt}
