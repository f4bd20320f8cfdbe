# What AMD GPUs share.
format: 1
extends: shared/all
driver: hip
hardware: gpu
benchmark_repeat: 256
# Some unaligned i8 shapes, such as 127x511x63, take minutes.
compile_timeout: 1200
flags:
  - --iree-hal-target-device=hip
variants:
  no_igemm:
    flags: --iree-codegen-llvmgpu-use-igemm=false
