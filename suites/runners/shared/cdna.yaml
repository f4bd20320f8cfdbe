# What AMD's data-centre GPUs share.
format: 1
extends: shared/amd
variants:
  pad:
    iree: ">=3.11"
    flags:
      - --iree-dispatch-creation-data-tiling
      - --iree-dispatch-creation-set-encoding-strategy=padding
      - --iree-rocm-encoding-layout-resolver=pad
  direct_load:
    iree: ">=3.5"
    flags: --iree-llvmgpu-use-direct-load

  mfma_f32_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_16x16x4_F32>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 2
      threads: [128, 2]
      subgroup_size: 64
  mfma_f32_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_16x16x4_F32>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 8
      threads: [128, 2]
      subgroup_size: 64
  mfma_f16_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_16x16x16_F16>
      workgroup: [64, 32]
      subgroups: [2, 2]
      reduction: 2
      threads: [128, 2]
      subgroup_size: 64
  mfma_f16_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_16x16x16_F16>
      workgroup: [64, 32]
      subgroups: [2, 2]
      reduction: 32
      threads: [128, 2]
      subgroup_size: 64
  mfma_f16_32x32_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_32x32x8_F16>
      workgroup: [64, 64]
      subgroups: [2, 2]
      reduction: 2
      threads: [128, 2]
      subgroup_size: 64
  mfma_f16_32x32_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_32x32x8_F16>
      workgroup: [64, 64]
      subgroups: [2, 2]
      reduction: 16
      threads: [128, 2]
      subgroup_size: 64
  mfma_bf16_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_16x16x16_BF16>
      workgroup: [32, 64]
      subgroups: [2, 2]
      reduction: 2
      threads: [128, 2]
      subgroup_size: 64
  mfma_bf16_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_16x16x16_BF16>
      workgroup: [32, 64]
      subgroups: [2, 2]
      reduction: 32
      threads: [128, 2]
      subgroup_size: 64
  mfma_i8_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<MFMA_I32_16x16x32_I8>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 2
      threads: [128, 2]
      subgroup_size: 64
  mfma_i8_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<MFMA_I32_16x16x32_I8>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 64
      threads: [128, 2]
      subgroup_size: 64
  mfma_i8_32x32_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<MFMA_I32_32x32x16_I8>
      workgroup: [64, 64]
      subgroups: [2, 2]
      reduction: 2
      threads: [128, 2]
      subgroup_size: 64
  mfma_i8_32x32_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<MFMA_I32_32x32x16_I8>
      workgroup: [64, 64]
      subgroups: [2, 2]
      reduction: 32
      threads: [128, 2]
      subgroup_size: 64
