# AMD RDNA3: Radeon RX 7900 and Pro W7900.
format: 1
extends: shared/amd
flags:
  - {iree: "<3.11", flags: --iree-hip-target=gfx1100}
  - {iree: ">=3.11", flags: --iree-rocm-target=gfx1100}
# Its matrix units are inexact, even on small whole numbers.
rounding_units: {f16_f32: 4, f16_f16: 4, bf16_f32: 4, bf16_bf16: 4}
variants:
  wmma_f16_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<WMMAR3_F32_16x16x16_F16>
      workgroup: [64, 32]
      subgroups: [2, 2]
      reduction: 2
      threads: [64, 2]
      subgroup_size: 32
  wmma_f16_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<WMMAR3_F32_16x16x16_F16>
      workgroup: [64, 32]
      subgroups: [2, 2]
      reduction: 32
      threads: [64, 2]
      subgroup_size: 32
  wmma_bf16_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<WMMAR3_F32_16x16x16_BF16>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 2
      threads: [64, 2]
      subgroup_size: 32
  wmma_bf16_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<WMMAR3_F32_16x16x16_BF16>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 32
      threads: [64, 2]
      subgroup_size: 32
  wmma_i8_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<WMMAR3_I32_16x16x16_I8>
      workgroup: [32, 64]
      subgroups: [2, 2]
      reduction: 2
      threads: [64, 2]
      subgroup_size: 32
  wmma_i8_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<WMMAR3_I32_16x16x16_I8>
      workgroup: [32, 64]
      subgroups: [2, 2]
      reduction: 32
      threads: [64, 2]
      subgroup_size: 32
