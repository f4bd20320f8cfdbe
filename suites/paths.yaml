# Each variant that selects a code path, on shapes that reach it, with evidence that it did.
format: 1
cases:
  # Split-K needs a long K that divides.
  - {shapes: [128x256x8192, 17x33x1024], types: [f32_f32, f16_f32, i8_i32], variants: split_k, evidence: dispatch_1_reduction}
  - {shapes: [16x16x65536, 4x8x32768], types: [f32_f32, f16_f32], variants: split_reduction, evidence: dispatch_1_reduce}

  # Data tiling.
  - &tiled
    shapes: 123x89x456
    types: [f32_f32, f16_f32, i8_i32]
    dynamic: [static, dynamic]
    init: acc
    variants: dt
    evidence: _encode_
    runners: [cpu, gfx942, gfx950, gfx1100, gfx1201]

  # CPU.
  - {<<: *tiled, runners: cpu, variants: dt_uk, evidence: [_encode_, iree_uk_mmt4d]}
  - {<<: *tiled, runners: cpu, variants: dt_nouk, evidence: [_encode_, not iree_uk_]}
  - {<<: *tiled, variants: dt_early, evidence: [_pack_, _mmt4d_, _unpack_]}
  - {<<: *tiled, shapes: 16x16x32, dynamic: static, init: [zero, acc], variants: dt_late}
  - {<<: *tiled, variants: inner_tiled, evidence: iree_codegen.inner_tiled}
  - {<<: *tiled, types: [f32_f32, i8_i32], variants: vmvx, evidence: vmvx}
  - {<<: *tiled, types: [f32_f32, i8_i32], variants: vmvx_uk, evidence: vmvx.mmt4d}
  - {<<: *tiled, variants: generic, evidence: [_encode_, not ymm, not zmm]}
  - {<<: *tiled, variants: avx2, evidence: [iree_uk_mmt4d, ymm, not zmm]}
  - {<<: *tiled, variants: avx512, evidence: [iree_uk_mmt4d, zmm]}
  - {<<: *tiled, types: [i8_i32, i16_i32], variants: avx512vnni, evidence: vpdpwssd}
  - {<<: *tiled, types: [bf16_f32, bf16_bf16], variants: avx512bf16, evidence: vdpbf16ps}
  - {<<: *tiled, types: [i8_i32, i8_i4_i32], shapes: 88x124x456, variants: arm_dotprod, evidence: sdot}
  - {<<: *tiled, types: [i8_i32, i8_i4_i32], shapes: 88x124x456, variants: arm_i8mm, evidence: smmla}
  - {<<: *tiled, types: f16_f32, variants: arm_fp16, evidence: fmlal}
  - {<<: *tiled, types: f16_f16, variants: arm_fp16, evidence: [fmla, .8h]}
  - {<<: *tiled, types: [bf16_f32, bf16_bf16], variants: arm_bf16, evidence: bfmmla}

  # Matrix units, as the compiler chooses them.
  - &aligned {shapes: aligned, init: [zero, acc], types: f16_f32, runners: sm_80, evidence: mma.sync}
  - {<<: *aligned, types: [f32_f32, f16_f32, bf16_f32, i8_i32], runners: [gfx942, gfx950], evidence: v_mfma_}
  - {<<: *aligned, types: [f16_f32, bf16_f32, i8_i32], runners: [gfx1100, gfx1201], evidence: v_wmma_}

  # AMD's microkernels, padding and direct loads.
  - {shapes: [123x89x456, 512x512x128], types: i8_i32, variants: dt_uk, runners: gfx942, evidence: iree_uk_amdgpu_multi_mma}
  - {shapes: 1024x32832x1024, types: [f16_f32, f8E4M3FNUZ_f32], variants: dt_tensor_uk, runners: gfx942, evidence: pingpong}
  - {shapes: 1024x1024x1024, types: [f16_f32, bf16_f32], layout: nt, variants: tensor_uk, runners: gfx942, evidence: pingpong}
  - {shapes: 1152x1024x1024, types: [f16_f32, bf16_f32, f8E4M3FNUZ_f32], layout: nt, dynamic: m, variants: tensor_uk, runners: gfx942, evidence: pingpong}
  # Only an operand that another dispatch made is padded, so these flags put a transpose in front.
  - shapes: 2048x2048x2048
    types: f16_f32
    variants: pad
    flags:
      - --iree-preprocessing-pass-pipeline=builtin.module(util.func(iree-preprocessing-transpose-matmul-pass{input=rhs}))
      - --iree-global-opt-propagate-transposes=false
    evidence: 2048x2112xf16
  - {shapes: [32x32x64, 128x256x512, 1024x1024x1024, 65x64x121, 133x97x65], types: f32_f32, variants: direct_load}
  - {shapes: 4096x4096x4096, types: f16_f32, layout: nt, variants: direct_load, evidence: use_global_load_dma}

  # Pinned schedules.
  - &pinned {shapes: aligned, init: [zero, acc], types: f16_f32, variants: [mma_f16_f32_fuse, mma_f16_f32_distribute], evidence: m16n8k16.row.col.f32.f16.f16.f32}
  - {<<: *pinned, types: f16_f16, variants: [mma_f16_f16_fuse, mma_f16_f16_distribute], evidence: m16n8k16.row.col.f16.f16.f16.f16}
  - {<<: *pinned, types: bf16_f32, variants: [mma_bf16_f32_fuse, mma_bf16_f32_distribute], evidence: m16n8k16.row.col.f32.bf16.bf16.f32}
  - {<<: *pinned, types: f32_f32, variants: [mfma_f32_fuse, mfma_f32_distribute], evidence: v_mfma_f32_16x16x4_f32}
  - {<<: *pinned, variants: [mfma_f16_fuse, mfma_f16_distribute, vmfma_f16_fuse, vmfma_f16_distribute], evidence: v_mfma_f32_16x16x16_f16}
  - {<<: *pinned, variants: [mfma_f16_32x32_fuse, mfma_f16_32x32_distribute], evidence: v_mfma_f32_32x32x8_f16}
  - {<<: *pinned, types: bf16_f32, variants: [mfma_bf16_fuse, mfma_bf16_distribute], evidence: v_mfma_f32_16x16x16_bf16}
  - {<<: *pinned, types: i8_i32, variants: [mfma_i8_fuse, mfma_i8_distribute], evidence: v_mfma_i32_16x16x32_i8}
  - {<<: *pinned, types: i8_i32, variants: [mfma_i8_32x32_fuse, mfma_i8_32x32_distribute], evidence: v_mfma_i32_32x32x16_i8}
  - {<<: *pinned, types: f8E4M3FNUZ_f32, variants: [mfma_f8fnuz_fuse, mfma_f8fnuz_distribute], evidence: v_mfma_f32_16x16x32_fp8_fp8}
  - {<<: *pinned, shapes: 8x128x512, variants: vdmfma_f16, evidence: v_smfmac_f32_16x16x32_f16}
  - {<<: *pinned, shapes: 8x128x512, types: bf16_f32, variants: vdmfma_bf16, evidence: v_smfmac_f32_16x16x32_bf16}
  - {<<: *pinned, variants: [wmma_f16_fuse, wmma_f16_distribute], evidence: v_wmma_f32_16x16x16_f16}
  - {<<: *pinned, types: bf16_f32, variants: [wmma_bf16_fuse, wmma_bf16_distribute], evidence: v_wmma_f32_16x16x16_bf16}
  - {<<: *pinned, types: i8_i32, variants: [wmma_i8_fuse, wmma_i8_distribute], evidence: v_wmma_i32_16x16x16_iu8}

  # Data tiling while dispatches are formed, also of a vector.
  - {<<: *tiled, types: f16_f32, dynamic: static, variants: dt_fused}
  - {op: [matmul, matvec, vecmat], shapes: [3x1x4, 1x3x4, 21x19x37], types: [i8_i32, f32_f32], init: [zero, acc], variants: dt_fused, runners: cpu}

  # MX products of whole tiles, which reach the scaled matrix instructions.
  - {op: scaled_matmul, shapes: [256x256x128, 512x512x1024], types: [f4E2M1FN_f32, f8E4M3FN_f32], layout: nt, init: [zero, acc], runners: gfx950}
