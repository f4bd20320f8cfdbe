# AMD CDNA3: MI300 and MI325.
format: 1
extends: shared/cdna
flags:
  - {iree: "<3.11", flags: --iree-hip-target=gfx942}
  - {iree: ">=3.11", flags: --iree-rocm-target=gfx942}
variants:
  dt_uk:
    flags:
      - --iree-opt-data-tiling
      - {iree: "<3.11", flags: --iree-hip-enable-ukernels=multi_mma}
      - {iree: ">=3.11", flags: --iree-rocm-enable-ukernels=multi_mma}
  dt_tensor_uk:
    iree: ">=3.11"
    flags: [--iree-opt-data-tiling, --iree-rocm-enable-tensor-ukernels]
  tensor_uk:
    iree: ">=3.11"
    flags: [--iree-rocm-enable-tensor-ukernels, --iree-rocm-specialize-dispatches]

  mfma_f8fnuz_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_16x16x32_F8E4M3FNUZ>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 2
      threads: [128, 2]
      subgroup_size: 64
  mfma_f8fnuz_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: mma_layout<MFMA_F32_16x16x32_F8E4M3FNUZ>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 64
      threads: [128, 2]
      subgroup_size: 64
  vmfma_f16_fuse:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: virtual_mma_layout<VMFMA_F32_16x16x32_F16>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 2
      threads: [128, 2]
      subgroup_size: 64
  vmfma_f16_distribute:
    schedule: vector_distribute
    schedule_values:
      intrinsic: virtual_mma_layout<VMFMA_F32_16x16x32_F16>
      workgroup: [32, 32]
      subgroups: [2, 2]
      reduction: 64
      threads: [128, 2]
      subgroup_size: 64
  vdmfma_f16:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: virtual_mma_layout<VDMFMA_F32_8x16x64x2_F16>
      workgroup: [8, 32]
      subgroups: [1, 2]
      reduction: 2
      threads: [128, 1]
      subgroup_size: 64
  vdmfma_bf16:
    schedule: tile_and_fuse
    schedule_values:
      intrinsic: virtual_mma_layout<VDMFMA_F32_8x16x64x2_BF16>
      workgroup: [8, 32]
      subgroups: [1, 2]
      reduction: 2
      threads: [128, 1]
      subgroup_size: 64
