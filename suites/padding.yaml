# Sizes around each tile size, where data tiling pads. Poison after each operand shows a read past its end.
format: 1
cases:
  # Dynamic cases share one function, so every path can have all the shapes.
  - shapes: padding
    types: [f32_f32, f16_f32, bf16_f32, i8_i32]
    dynamic: dynamic
    init: acc
    variants: [default, O3, dt, dt_uk, dt_nouk, dt_early, dt_late, inner_tiled, pad, generic, avx2, avx512]
  - shapes: padding
    types: [f32_f32, i8_i32]
    dynamic: dynamic
    variants: [vmvx, vmvx_uk]
  - shapes: padding
    types: f32_f32
    variants: [default, dt]
  - shapes: tile_edges
    types: i8_i32
    init: acc
    variants: dt_uk
