import subprocess
import tempfile
from pathlib import Path

import pytest

from matgate.bundles.sameness import code_digest
from matgate.packages.resolve import resolve

# With this one, the debug information names the source's folder by itself.
PRODUCT = """
!square = !torch.vtensor<[4,4],f32>
func.func @f(%a: !square, %b: !square) -> !square {
  %0 = torch.aten.mm %a, %b : !square, !square -> !square
  return %0 : !square
}
"""
FLAGS = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]


@pytest.fixture
def digest_of(tmp_path):
    compiler = resolve("installed", tmp_path).compiler.executable

    def compiled(text):
        source = Path(tempfile.mkdtemp(prefix="matgate-", dir=tmp_path), "source.mlir")
        source.write_text(text)
        module = source.with_suffix(".vmfb")
        subprocess.run([compiler, source, "-o", module, *FLAGS], capture_output=True, check=True)
        return code_digest(module.read_bytes())

    return compiled


def test_the_digest_follows_the_code_and_not_its_scratch_folder(digest_of):
    digests = {digest_of(PRODUCT) for _ in range(8)}
    assert len(digests) == 1
    assert digest_of(PRODUCT.replace("mm %a, %b", "mm %b, %b")) not in digests
