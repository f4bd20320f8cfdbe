format: 1
extends: shared/all
driver: local-sync
flags:
  - --iree-hal-target-device=local
  - --iree-hal-local-target-device-backends=llvm-cpu
  - --iree-llvmcpu-target-cpu=generic
rounding_units: {f16_f32: 2}
variants:
  quick: {iree: ">=3.3", flags: --iree-opt-level=O1}
