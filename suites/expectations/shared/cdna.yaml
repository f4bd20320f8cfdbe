# IREE's known faults for gfx942 and gfx950.
format: 1
rules:
  - match: {op: matmul, types: f32_f32, variants: dt, after: transpose.bias}
    unless: {m: 1}
    stage: compile
    message: failed to legalize operation 'linalg.generic'
    iree: ">=3.14"
    reason: Data tiling cannot lower some consumers with a bias.
  - match: {op: conv, shapes: 2x13x11x5x7, types: f32_f32, kernel: 2, others: default}
    stage: compile
    message: SIGSEGV
    iree: ">=3.14"
    reason: The compiler crashes on some small, unaligned convolutions.
  - match: {op: conv, shapes: 2x13x11x6x12, types: f32_f32, groups: 2, layout: nchw, others: default}
    stage: compile
    message: SIGSEGV
    iree: ">=3.14"
    reason: The compiler crashes on some small, unaligned convolutions.
  - match: {op: conv, shapes: [2x13x11x5x7, 1x5x6x7x3x4], types: f32_f32, kernel: 2, stride: 2, layout: nhwc}
    stage: compile
    message: "'tensor.pad' op padding must be non-negative"
    iree: ">=3.14"
    reason: A strided convolution that leaves some of its image unread gets a negative padding.
  - match: {op: conv, shapes: 2x12x16x64x64, kernel: 3, layout: nhwc_fhwc, init: acc}
    stage: compile
    message: "'iree_linalg_ext.map_load' op write affecting operations on shared resources"
    iree: ">=3.14"
    reason: A convolution's accumulator is loaded outside the threads' distribution.
  - match: {op: conv, shapes: 2x13x11x5x7, layout: nhwc, init: acc, variants: winograd}
    unless: {stride: 1, dilation: 1}
    stage: compile
    message: "'iree_linalg_ext.map_load' op write affecting operations on shared resources"
    iree: ">=3.14"
    reason: A convolution's accumulator is loaded outside the threads' distribution.
  - match: {op: conv, shapes: 2x9x8x4x8, types: f32_f32, stride: 1x2, dilation: 2x1, groups: depthwise, dynamic: static, dialect: [onnx, torch]}
    stage: compile
    message: "'linalg.copy' op expected type of operand"
    iree: ">=3.14"
    reason: A strided and dilated depthwise convolution gets a copy between tensors of two shapes.
