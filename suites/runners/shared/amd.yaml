# What AMD GPUs share.
format: 1
extends: shared/all
driver: hip
benchmark_repeat: 100
flags:
  - --iree-hal-target-device=hip
