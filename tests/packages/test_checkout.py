import shutil
import subprocess

import pytest

from matgate.errors import NoVerdict, UsageError
from matgate.packages.checkout import _split, checkout_suites
from matgate.packages.messages import without_credentials
from packages.servers import Server


def git(folder, *arguments):
    settings = ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", "-C", folder, *settings, *arguments], text=True).strip()


def commit(repository, text):
    (repository / "suites/smoke.yaml").write_text(text)
    git(repository, "add", ".")
    git(repository, "commit", "-qm", text)
    return git(repository, "rev-parse", "HEAD")


def smoke(checked_out):
    return (checked_out.folder / "smoke.yaml").read_text()


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "our@suites"
    (folder / "suites").mkdir(parents=True)
    git(folder, "init", "-qb", "main")
    return folder


def test_a_branch_a_tag_and_a_commit(repository, cache):
    first = commit(repository, "first")
    git(repository, "tag", "-am", "a tag", "v1")
    git(repository, "branch", "users/me/topic")
    second = commit(repository, "second")
    for ref in ("v1", "users/me/topic", first, first[:8]):
        found = checkout_suites(f"file://{repository}@{ref}", cache)
        assert (smoke(found), found.commit) == ("first", first)
    assert checkout_suites(f"file://{repository}", cache).commit == second


def test_a_branch_is_fetched_afresh_and_a_commit_is_not(repository, cache):
    first = commit(repository, "first")
    earlier = checkout_suites(f"{repository}@main", cache)
    commit(repository, "second")
    assert smoke(checkout_suites(f"{repository}@main", cache)) == "second"
    assert smoke(earlier) == "first"  # A run that is still going keeps its files.
    shutil.rmtree(repository / ".git")
    assert smoke(checkout_suites(f"{repository}@{first}", cache)) == "first"
    with pytest.raises(NoVerdict, match="cannot fetch"):
        checkout_suites(f"{repository}@main", cache)


def test_a_bare_repository_with_suites_at_its_root(repository, cache, tmp_path):
    commit(repository, "first")
    git(repository, "mv", "suites/smoke.yaml", ".")
    git(repository, "commit", "-qm", "move")
    git(tmp_path, "clone", "-q", "--bare", repository, "bare.git")
    assert smoke(checkout_suites(str(tmp_path / "bare.git"), cache)) == "first"


def test_a_plain_folder_is_used_in_place(repository, cache, tmp_path):
    head = commit(repository, "first")
    for source in (repository, repository / "suites"):
        found = checkout_suites(str(source), cache)
        assert (found.folder, found.commit) == (repository / "suites", head)
    assert checkout_suites(str(tmp_path), cache).commit is None


@pytest.mark.parametrize("suffix", ["@nowhere", "@", "@--upload-pack=x", "@main:x", "/missing"])
def test_a_bad_source_is_wrong_usage(repository, cache, suffix):
    commit(repository, "first")
    with pytest.raises(UsageError):
        checkout_suites(f"{repository}{suffix}", cache)


@pytest.mark.parametrize(
    "url", ["git@host:org/repo.git", "host:repo", "ssh://git@host:22/repo", "https://me:p@ss@host/repo"]
)
def test_only_an_at_sign_after_the_host_starts_the_ref(url):
    assert _split(url) == (url, "HEAD")
    assert _split(f"{url}@users/me@2") == (url, "users/me@2")


def test_an_ssh_user_is_kept():
    assert without_credentials("ssh://git@host/repo@v1") == "ssh://git@host/repo@v1"
    assert without_credentials("ssh://git:s3cret@host/repo") == "ssh://host/repo"


def test_credentials_reach_neither_the_record_nor_an_error(repository, cache):
    head = commit(repository, "first")
    git(repository, "update-server-info")
    server = Server()
    files = [path for path in (repository / ".git").rglob("*") if path.is_file()]
    server.files = {f"/repo/{path.relative_to(repository / '.git')}": path.read_bytes() for path in files}
    url = server.url.replace("//", "//me:s3cret@") + "/repo"
    found = checkout_suites(url, cache)
    assert (found.source, found.commit) == (f"{server.url}/repo", head)
    server.stop()
    for source in (url, url.replace("s3cret", "s3cret/more")):
        with pytest.raises((NoVerdict, UsageError)) as caught:
            checkout_suites(source, cache)
        assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "is_changed"), [("smoke.yaml", True), ("new.yaml", True), ("out.json", False)]
)
def test_a_folder_that_differs_from_its_commit_says_so(repository, cache, name, is_changed):
    head = commit(repository, "first")
    (repository / "suites" / name).write_text("edited")
    assert checkout_suites(str(repository), cache).commit == (f"{head}-dirty" if is_changed else head)
