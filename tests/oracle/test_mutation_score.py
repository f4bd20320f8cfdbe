import os
import subprocess
import sys
from pathlib import Path


def test_the_default_data_catches_the_mutants():
    """The first of the mutants of `nox -s mutation`."""
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[2] / "tools"),
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [sys.executable, "-m", "mutation", "--mutants", "700", "--sample", "10"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| through IREE |" in done.stdout
