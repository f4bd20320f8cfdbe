# AMD RDNA4: Radeon RX 9070 and AI Pro R9700.
format: 1
extends: shared/amd
flags:
  - {iree: "<3.11", flags: --iree-hip-target=gfx1201}
  - {iree: ">=3.11", flags: --iree-rocm-target=gfx1201}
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
