import pytest

from support.builds import lay_out_build


def test_doctor_runs_a_matmul(matgate):
    done = matgate("doctor", "--runner", "cpu")
    assert (done.code, "cpu: a tiny matmul is right on local-task" in done.stdout) == (0, True), done.output


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("--device", "nonsense"), "use --compile-only"),
        (("--runner", "cpu", "--iree", "build"), "built with this target"),
        (("--iree", "unbuilt"), "choose with --iree"),
    ],
)
def test_doctor_says_what_to_do(matgate, write, tmp_path, arguments, advice):
    lay_out_build(tmp_path / "build", before_compiling="echo 'error: no such backend' >&2; exit 1")
    write("unbuilt/CMakeCache.txt", "")
    done = matgate("doctor", *arguments)
    assert (done.code, "PROBLEM" in done.stdout, advice in done.stdout) == (3, True, True), done.output
