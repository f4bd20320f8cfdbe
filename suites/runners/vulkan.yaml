# Any Vulkan device, such as Mesa's software one. A vendor's target assumes that vendor's subgroup size.
format: 1
extends: shared/all
driver: vulkan
hardware: gpu
benchmark_repeat: 256
flags:
  - --iree-hal-target-device=vulkan
  - --iree-vulkan-target=vp_android_baseline_2022
# That target has only 32-bit types. IREE compiles most others for it all the same, and gives wrong answers.
lacks: [
  f64, f16, bf16, tf32, i64, i16, i8, i6, i4, ui64, ui16, ui8, ui6, ui4,
  f8E5M2, f8E4M3FN, f8E5M2FNUZ, f8E4M3FNUZ, f6E2M3FN, f6E3M2FN, f4E2M1FN]
# A race gives another wrong answer each time, so a rule for one would have to excuse them all.
skips:
  21x20x36-f32_f32-after_broadcast: &overwritten IREE's workgroups race to write the same elements
  21x20x36-f32_f32-dynamic-after_broadcast: *overwritten
  123x789x456-f32_f32-init_acc: IREE's workgroups race to add to the same elements
