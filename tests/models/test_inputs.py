"""`--input` means what it means to iree-run-module."""

import random
import subprocess

import ml_dtypes
import numpy as np
import pytest

from matgate.models.reading.arguments import parse_arguments
from matgate.models.reading.attributes import parse_type
from matgate.packages.resolve import resolve

TYPES = ["i8", "i32", "i64", "f16", "bf16", "f32"]


def values_of(spec, element, size=4):
    [argument] = parse_arguments([parse_type(f"tensor<{size}x{element}>")], [spec])
    return argument.values_or_zeros()


def random_spec(chance, element):
    def number():
        whole = chance.randint(-100, 100)
        spellings = [f"{whole}", f"{whole:#x}", f"0{abs(whole) % 64:o}"]
        if element.startswith("i"):
            return chance.choice(spellings)
        return chance.choice([*spellings, f"{whole / 8}", f"{whole}e0", (whole / 4).hex(), "-inf"])

    words = [number() for _ in range(chance.choice([0, 1, 4, 4]))]
    listed = chance.choice([" ", ",", ", "]).join(words)
    return f"4x{element}={listed}" if words else f"4x{element}"


def test_random_spellings_give_what_iree_run_module_gives(cache, write, tmp_path):
    chance = random.Random(0)
    elements = TYPES * 30
    specs = [random_spec(chance, element) for element in elements]
    names = [f"%a{number}" for number in range(len(specs))]
    types = [f"tensor<4x{element}>" for element in elements]
    arguments = ", ".join(map("{}: {}".format, names, types))
    returned = f"return {', '.join(names)} : {', '.join(types)}"
    file = write("same.mlir", f"func.func @main({arguments}) -> ({', '.join(types)}) {{ {returned} }}")
    iree = resolve("installed", cache)
    target = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx"]
    subprocess.run([iree.compiler.executable, file, *target, "-o", "same.vmfb"], cwd=tmp_path, check=True)
    inputs = [f"--input={spec}" for spec in specs]
    outputs = [f"--output=@{number}.bin" for number in range(len(specs))]
    running = [iree.runtime.run_module, "--module=same.vmfb", "--function=main", *inputs, *outputs]
    subprocess.run(running, cwd=tmp_path, check=True)
    for number, (spec, element) in enumerate(zip(specs, elements, strict=True)):
        assert values_of(spec, element).tobytes() == (tmp_path / f"{number}.bin").read_bytes(), spec


def test_a_number_must_fit_its_type():
    with pytest.raises(ValueError, match="300 does not fit i8"):
        values_of("4xi8=300", "i8")


def test_a_raw_file_must_have_the_right_size(tmp_path):
    (tmp_path / "long.bin").write_bytes(bytes(20))
    with pytest.raises(ValueError, match="20 bytes, and not 16"):
        values_of(f"4xf32=@{tmp_path}/long.bin", "f32")


def test_bf16_that_was_saved_as_integers_keeps_its_bits(tmp_path):
    values = np.array([1, -2.5, 3, 0.25], ml_dtypes.bfloat16)
    np.save(tmp_path / "bits.npy", values.view(np.uint16))
    assert values_of(f"{tmp_path}/bits.npy", "bf16").tolist() == values.tolist()
