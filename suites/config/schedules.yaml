# Pinned schedules: `compilation_info` attributes, whose syntax changes between releases.
# A variant names one and fills its $holes from `schedule_values`. A list is joined with commas.
# With an IREE that no entry is for, the variant's cases are skipped.
format: 1
schedules:
  tile_and_fuse:
    - iree: ">=3.12"
      attribute: >
        #iree_codegen.compilation_info<
          lowering_config = #iree_gpu.lowering_config<{
            mma_kind = #iree_gpu.$intrinsic, promote_operands = [0, 1],
            workgroup = [$workgroup, 0], subgroup = [$subgroups, 0], reduction = [0, 0, $reduction]}>,
          translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse>
            workgroup_size = [$threads, 1] subgroup_size = $subgroup_size>>
  tile_and_fuse_nvidia:
    - iree: ">=3.12"
      attribute: >
        #iree_codegen.compilation_info<
          lowering_config = #iree_gpu.lowering_config<{
            mma_kind = #iree_gpu.$intrinsic, promote_operands = [0, 1], convert_acc_gemm,
            workgroup = [$workgroup, 0], subgroup = [$subgroups, 0], reduction = [0, 0, $reduction]}>,
          translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse>
            workgroup_size = [$threads, 1] subgroup_size = $subgroup_size>>
  vector_distribute:
    - iree: ">=3.12"
      attribute: >
        #iree_codegen.compilation_info<
          lowering_config = #iree_gpu.lowering_config<{
            mma_kind = #iree_gpu.$intrinsic, subgroup_basis = [[$subgroups, 1], [0, 1, 2]],
            workgroup = [$workgroup, 0], reduction = [0, 0, $reduction]}>,
          translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
            workgroup_size = [$threads, 1] subgroup_size = $subgroup_size>>
