"""Flags that make the installed compiler go wrong, for real."""

ROUNDS_F32 = "--iree-global-opt-demote-contraction-inputs-operations=matmul"
BREAKS_DYNAMIC_M = "--iree-dispatch-creation-split-matmul-reduction=4"
INTERPRETS = "--iree-hal-local-target-device-backends=vmvx"


def options(*flags):
    return [f"--flag={flag}" for flag in flags]
