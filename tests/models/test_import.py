import json

import pytest
import yaml

from matgate.errors import NoVerdict
from matgate.models.lowering import Lowering
from matgate.packages.resolve import resolve
from support.faults import ROUNDS_F32
from support.programs import SUMMING_UP, TWO_LAYERS, save_onnx_model

WRONG = f"--flag={ROUNDS_F32}"


@pytest.fixture
def model(tmp_path):
    return save_onnx_model(tmp_path / "model.onnx")


def test_an_onnx_model_becomes_its_distinct_pieces_without_its_weights(matgate, model, tmp_path):
    done = matgate("import", model, "--input=5x24", "--out", "pieces")
    assert done.code == 0, done.output
    suite = yaml.safe_load((tmp_path / "pieces/model.yaml").read_text())
    assert [(piece["file"], piece["at"], piece["times"]) for piece in suite["cases"]] == [
        ("model-1-matmul.onnx", "layer0/MatMul0", 2),
        ("model-2-attention.onnx", "layer0/MatMul3", 2),
    ]
    assert all(path.stat().st_size < 4 * 24 * 24 for path in (tmp_path / "pieces").iterdir())
    assert list(matgate("run", "pieces/model.yaml").outcomes.values()) == [("pass", None)] * 2

    timed = matgate("bench", "pieces/model.yaml", "--samples=2")
    shares = [float(line.split()[-1].rstrip("%")) for line in timed.stdout.splitlines()[1:3]]
    assert (sum(shares), shares) == (pytest.approx(100, abs=0.2), sorted(shares, reverse=True))
    assert matgate("report", "matgate-out/bench").code == 0
    assert f"{shares[0]:.1f}%" in (timed.out / "report/report.html").read_text()


def test_an_mlir_model_is_cut_through_its_calls(matgate, write, tmp_path):
    done = matgate("import", write("layers.mlir", TWO_LAYERS), "--out", "pieces")
    assert "2 x linalg.matmul, math.tanh, at line 6" in done.stdout, done.output
    assert "dense_resource" not in (tmp_path / "pieces/layers-1-matmul.mlir").read_text()
    assert matgate("run", "pieces/layers.yaml").code == 0


def test_a_wrong_model_leads_to_its_first_wrong_piece(matgate, model):
    assert matgate("run", model, "--input=5x24").code == 0
    wrong = matgate("run", model, "--input=5x24", WRONG)
    [case] = json.loads((wrong.out / "results.json").read_text())["cases"]
    *_, lead, command = case["message"].splitlines()
    assert "The first wrong piece is at layer0/MatMul0" in lead
    assert "model-1-matmul.onnx" in command
    assert matgate(*command.split()[1:]).code == 1


def test_an_onnx_model_shrinks_as_onnx(matgate, tmp_path):
    model = save_onnx_model(tmp_path / "model.onnx", layers=1)
    done = matgate(
        "repro", model, "--input=5x24", WRONG, "--shrink", "--shrink-seconds=600", "--out", "small"
    )
    assert done.code == 0, done.output
    text = (tmp_path / "small/case.mlir").read_text()
    assert (text.count("torch.operator"), "onnx.MatMul" in text, "24" in text) == (1, True, False)
    assert matgate("run", "small/case.onnx", WRONG).code == 1


def test_what_cannot_be_cut_is_refused(matgate, model, write):
    refusals = {
        "give each argument with --input": model,
        "no contraction": write("scan.mlir", SUMMING_UP),
        "no valid ONNX model": write("text.onnx", "not a model"),
    }
    for words, file in refusals.items():
        done = matgate("import", file, "--out", "pieces")
        assert (done.code, words in done.stderr) == (2, True), done.output


def test_an_importer_that_cannot_write_is_not_held_against_iree(model, tmp_path):
    lowering = Lowering(resolve("installed", tmp_path).compiler, scratch=tmp_path / "deleted")
    with pytest.raises(NoVerdict, match="FileNotFoundError"):
        lowering.imported(model)
