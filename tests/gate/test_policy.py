import pytest

from matgate.cases.folder import SuitesFolder
from matgate.errors import UsageError
from matgate.gate.policy import read_policy


def test_a_suites_folder_changes_only_what_it_names(tmp_path):
    (tmp_path / "config").mkdir()
    (tmp_path / "config/gate.yaml").write_text("slowdown: {catch: 10%}\nmust_run: gfx942\n")
    own, shipped = read_policy(SuitesFolder(tmp_path)), read_policy(SuitesFolder())
    assert (own.slowdown.catch, own.slowdown.ignore) == (0.1, shipped.slowdown.ignore)
    assert (own.must_run, own.must_compile) == (("gfx942",), ())
    assert own.module_size == shipped.module_size


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("slowdown: {catch: 0.05}", "must be a percentage"),
        ("slowdown: {catch: 1%}", "must be more than 'ignore'"),
        ("slowdown: {false_pass: 0%}", "must be above 0%"),
        ("slowdown: {max_pairs: 5000}", "the limit is 1000"),
        ("slowdown: {cach: 5%}", "Did you mean 'catch'"),
        ("module_size: {growth: nan%}", "must be a number"),
        ("must_run: gfx94", "Did you mean 'gfx942'"),
        ("waivers: {id: x, kind: slowdown}", "'reason' is missing"),
        ("waivers: {id: x, kind: slowdown, reason: ''}", "a value is missing"),
        ("waivers: {id: x, kind: noise, reason: y}", "unknown kind 'noise'"),
    ],
)
def test_a_mistake_is_pointed_at(tmp_path, line, message):
    path = tmp_path / "gate.yaml"
    path.write_text(f"# ours\n{line}\n")
    with pytest.raises(UsageError, match=rf"gate\.yaml:2: .*{message}"):
        read_policy(SuitesFolder(), path)
