"""Each frontend's owner comes with one of matgate's extras."""

import importlib.util

_MODULES = {"onnx": ("onnx", "onnxruntime"), "torch": ("torch",), "stablehlo": ("jax", "jaxlib")}


def is_installed(extra: str) -> bool:
    return all(map(importlib.util.find_spec, _MODULES[extra]))


def missing_extra(extra: str) -> str:
    needed = " and ".join(_MODULES[extra])
    return (
        f"its reference needs {needed}. To install that, run in matgate's checkout: pip install '.[{extra}]'"
    )
