"""`import` and `repro` keep what users have made, and take along all that a model needs."""

import shutil
import subprocess

import onnx
import pytest

from support.faults import ROUNDS_F32
from support.programs import save_onnx_model

WRONG = f"--flag={ROUNDS_F32}"


@pytest.fixture
def external(tmp_path):
    """A model whose weights are in a file of their own."""
    (tmp_path / "net").mkdir()
    path = save_onnx_model(tmp_path / "net/model.onnx", layers=1)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    return path


@pytest.mark.parametrize("name", ["model.yaml", "model-1-matmul.onnx"])
def test_import_replaces_nothing_that_was_edited(matgate, external, tmp_path, name):
    importing = ["import", external, "--input=5x24", "--out", "pieces"]
    assert [matgate(*importing).code for _ in range(2)] == [0, 0]
    edited = tmp_path / "pieces" / name
    content = edited.read_bytes() + b"# Mine.\n"
    edited.write_bytes(content)
    assert (matgate(*importing).code, edited.read_bytes()) == (2, content)


def test_an_id_follows_external_weights(matgate, external):
    before = matgate("list", external).stdout
    weights = external.with_name("weights")
    weights.write_bytes(bytes(4) + weights.read_bytes()[4:])
    assert matgate("list", external).stdout not in (before, "")


def test_a_repro_stands_alone_and_overwrites_nothing(matgate, external, tmp_path):
    done = matgate("repro", external, "--input=5x24", WRONG, "--out", "report")
    assert done.code == 0, done.output
    shutil.rmtree(external.parent)
    assert matgate("run", "report/case.onnx", "--input=5x24").code == 0
    notes = tmp_path / "report/result.txt"
    notes.write_text("Mine.")
    script = subprocess.run(["bash", "repro.sh"], cwd=notes.parent, capture_output=True, text=True)
    assert ("FAILED at compare" in script.stdout, notes.read_text()) == (True, "Mine."), script.stderr
