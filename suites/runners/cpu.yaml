format: 1
extends: shared/all
driver: local-task
hardware: cpu
flags:
  - --iree-hal-target-device=local
  - --iree-hal-local-target-device-backends=llvm-cpu
  - --iree-llvmcpu-target-cpu=host
variants:
  dt_uk:
    flags: &microkernels [--iree-opt-data-tiling, --iree-llvmcpu-enable-ukernels=all]
  dt_nouk:
    flags: [--iree-opt-data-tiling, --iree-llvmcpu-enable-ukernels=none]

  # The older data tiling, which starts before dispatches are formed.
  dt_early:
    iree: ">=3.9"
    flags: --iree-global-opt-data-tiling
  dt_late:
    iree: ">=3.9"
    flags: [--iree-global-opt-data-tiling, --iree-global-opt-enable-early-materialization=false]

  inner_tiled:
    iree: ">=3.12"
    flags: [--iree-opt-data-tiling, --iree-llvmcpu-enable-inner-tiled]

  vmvx:
    flags: --iree-hal-local-target-device-backends=vmvx
  vmvx_uk:
    flags: [--iree-hal-local-target-device-backends=vmvx, --iree-opt-data-tiling, --iree-vmvx-enable-microkernels]

  # Feature levels, with data tiling and microkernels. A CPU that lacks the features only compiles them.
  generic:
    flags:
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu=generic
  avx2:
    cpu_features: [x86_64, avx2, fma, f16c]
    flags:
      - flags: &x86 [--iree-llvmcpu-target-triple=x86_64-unknown-linux-gnu, --iree-llvmcpu-target-cpu=generic]
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu-features=+avx,+avx2,+fma,+f16c
  avx512:
    cpu_features: [x86_64, avx512f, avx512vl, avx512cd, avx512bw, avx512dq]
    flags:
      - flags: *x86
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu=x86-64-v4
  avx512vnni:
    cpu_features: [x86_64, avx512vnni]
    flags:
      - flags: *x86
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu=x86-64-v4
      - --iree-llvmcpu-target-cpu-features=+avx512vnni
  avx512bf16:
    cpu_features: [x86_64, avx512bf16]
    flags:
      - flags: *x86
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu=x86-64-v4
      - --iree-llvmcpu-target-cpu-features=+avx512bf16
  arm_dotprod:
    cpu_features: [aarch64, dotprod]
    flags:
      - flags: &arm [--iree-llvmcpu-target-triple=aarch64-unknown-linux-gnu, --iree-llvmcpu-target-cpu=generic]
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu-features=+dotprod
  arm_i8mm:
    cpu_features: [aarch64, i8mm]
    flags:
      - flags: *arm
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu-features=+i8mm
  arm_fp16:
    cpu_features: [aarch64, fullfp16, fp16fml]
    flags:
      - flags: *arm
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu-features=+fullfp16,+fp16fml
  arm_bf16:
    cpu_features: [aarch64, bf16]
    flags:
      - flags: *arm
      - flags: *microkernels
      - --iree-llvmcpu-target-cpu-features=+bf16
