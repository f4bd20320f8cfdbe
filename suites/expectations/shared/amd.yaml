# IREE's known faults for all of AMD's GPUs.
format: 1
rules:
  - match: {op: matmul, types: i8_i32, variants: dt, zeropoints: [tensor, none_tensor]}
    stage: compile
    message: failed to legalize operation 'linalg.generic'
    iree: ">=3.14"
    reason: Data tiling cannot lower a product that subtracts a zero point in its body.
  - match: {op: matmul, types: i8_i32, variants: dt, zeropoints: channel}
    stage: compile
    message: failed to legalize operation 'linalg.matmul'
    iree: ">=3.14"
    reason: Zero points for each channel make it a product of i32, for which data tiling has no fallback.
  - match: {op: matmul, types: [i8_i32, bf16_f32], variants: [dt, dt_fused], after: [bias2.relu, transpose.bias]}
    unless: {m: 1}
    stage: compile
    message: failed to legalize operation 'linalg.generic'
    iree: ">=3.14"
    reason: Data tiling cannot lower some consumers with a bias.
  - match: {op: conv, shapes: 2x12x19x64x64, layout: nhwc_fhwc, init: acc}
    stage: compile
    message: "'vector.transfer_write' op write affecting operations on global resources"
    iree: ">=3.14"
    reason: An unaligned convolution into an accumulator writes outside the workgroups' distribution.
