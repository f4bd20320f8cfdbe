# AMD RDNA4: Radeon RX 9070 and AI Pro R9700.
format: 1
extends: shared/amd
flags:
  - {iree: "<3.11", flags: --iree-hip-target=gfx1201}
  - {iree: ">=3.11", flags: --iree-rocm-target=gfx1201}
# IREE's own tests do not ask RDNA4's matrix units for exact float results either.
rounding_units: {f16_f32: 4, f16_f16: 4, bf16_f32: 4, bf16_bf16: 4, f8E4M3FN_f32: 4}
variants:
  wmma_f16_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<WMMAR4_F32_16x16x16_F16>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 2
      threads: [64, 2]
      subgroup_size: 32
  wmma_f16_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<WMMAR4_F32_16x16x16_F16>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 32
      threads: [64, 2]
      subgroup_size: 32
