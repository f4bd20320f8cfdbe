# IREE's known faults for CUDA and for AMD's GPUs alike.
format: 1
rules:
  - match: {op: attention, dialect: linalg, form: named, dynamic: [dynamic, d], types: f32_f32}
    stage: compile
    message: SIGFPE
    iree: ">=3.14"
    reason: The compiler crashes on attention whose head size is dynamic.
  - match: {op: attention, dialect: linalg, form: named, dynamic: bls, types: f16_f16, mask: none}
    stage: compile
    message: Padding OnlineAttention without existing mask is not yet supported
    iree: ">=3.14"
    reason: Attention of dynamic length is padded, which needs a mask.
  - match: {op: attention, dialect: linalg, form: named, dynamic: bls, types: f16_f16, mask: causal}
    stage: compile
    message: "'tensor.empty' op incorrect number of dynamic sizes"
    iree: ">=3.14"
    reason: Padding attention of dynamic length makes a tensor without its dynamic sizes.
  - match: {op: attention, shapes: 2x2x4x4x4, mask: inline}
    stage: compile
    message: "'linalg.index' op expected dim"
    iree: ">=3.14"
    reason: An index in attention's region keeps its number when the loops are renumbered.
