# Every element type that IREE could support, with every kind of data.
format: 1
cases:
  - &types
    # Even sizes, so that rows of packed types fill whole bytes.
    shapes: [19x20x44, 64x64x128]
    types: [
      f64_f64, f64_f32, f32_f32, f16_f16, f16_f32, bf16_bf16, bf16_f32, complex<f32>_complex<f32>,
      f8E5M2_f32, f8E4M3FN_f32, f8E5M2FNUZ_f32, f8E4M3FNUZ_f32,
      f8E5M2_f8E4M3FN_f32, f8E4M3FN_f8E5M2_f32, f8E5M2FNUZ_f8E4M3FNUZ_f32, f8E4M3FNUZ_f8E5M2FNUZ_f32,
      f4E2M1FN_f32,
      i32_i32, i16_i32, i16_i16, i8_i32, i8_i16, i8_i8, ui8_i32, i4_i32, ui4_i32,
      ui8_i8_i32, i8_ui8_i32, i16_i8_i32, i8_i4_i32, i16_ui4_i32, f16_i8_f32]
    data: [exact, real, special]
    variants: [default, dt]
  # A long K makes sums leave a narrow accumulator, and makes the data sparse.
  - {<<: *types, shapes: [19x20x44, 5x8x4096], dynamic: dynamic, init: acc, variants: default}
  # Widths that are no power of two.
  - shapes: 19x20x44
    types: [tf32_f32, f6E2M3FN_f32, f6E3M2FN_f32, i6_i32]
    dynamic: [static, dynamic]
  - op: scaled_matmul
    shapes: [19x20x96, 64x64x256]
    types: [f4E2M1FN_f32, f6E2M3FN_f32, f6E3M2FN_f32, f8E5M2_f32, f8E4M3FN_f32, f8E4M3FN_f4E2M1FN_f32]
    layout: nt
    data: [exact, real, special]
    variants: [default, dt]
  - op: scaled_matmul
    shapes: 19x20x96
    types: [f4E2M1FN_f32, f8E4M3FN_f32]
    layout: [nn, nt]
    dynamic: [static, dynamic]
    init: acc
