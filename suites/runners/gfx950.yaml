# AMD CDNA4: MI350 and MI355.
format: 1
extends: shared/cdna
flags:
  - {iree: "<3.11", flags: --iree-hip-target=gfx950}
  - {iree: ">=3.11", flags: --iree-rocm-target=gfx950}
