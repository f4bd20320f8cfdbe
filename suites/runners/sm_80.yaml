# NVIDIA Ampere. The driver compiles its PTX for newer cards too.
format: 1
extends: shared/all
driver: cuda
hardware: gpu
benchmark_repeat: 256
flags:
  - --iree-hal-target-device=cuda
  - --iree-cuda-target=sm_80
variants:
  no_igemm:
    flags: --iree-codegen-llvmgpu-use-igemm=false
  mma_f16_f32_fuse:
    schedule: tile_and_fuse_nvidia
    schedule_values:
      intrinsic: mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>
      workgroup: [32, 16]
      subgroups: [2, 2]
      reduction: 2
      threads: [64, 2]
      subgroup_size: 32
  mma_f16_f32_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<NV_MMA_SYNC_F32_16x8x16_F16>
      workgroup: [32, 16]
      subgroups: [2, 2]
      reduction: 32
      threads: [64, 2]
      subgroup_size: 32
  mma_f16_f16_fuse:
    schedule: tile_and_fuse_nvidia
    schedule_values:
      intrinsic: mma_layout<NV_MMA_SYNC_F16_16x8x16_F16>
      workgroup: [32, 16]
      subgroups: [2, 2]
      reduction: 2
      threads: [64, 2]
      subgroup_size: 32
  mma_f16_f16_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<NV_MMA_SYNC_F16_16x8x16_F16>
      workgroup: [32, 16]
      subgroups: [2, 2]
      reduction: 32
      threads: [64, 2]
      subgroup_size: 32
  mma_bf16_f32_fuse:
    schedule: tile_and_fuse_nvidia
    schedule_values:
      intrinsic: mma_layout<NV_MMA_SYNC_F32_16x8x16_BF16>
      workgroup: [32, 16]
      subgroups: [2, 2]
      reduction: 2
      threads: [64, 2]
      subgroup_size: 32
  mma_bf16_f32_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<NV_MMA_SYNC_F32_16x8x16_BF16>
      workgroup: [32, 16]
      subgroups: [2, 2]
      reduction: 32
      threads: [64, 2]
      subgroup_size: 32
