import os

import pytest

from matgate.packages import github as github_api
from matgate.packages import web
from packages import samples, servers


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def no_live_services(monkeypatch):
    """Addresses that requests refuses before it opens a socket, until a test starts its own server."""
    monkeypatch.setenv("MATGATE_NIGHTLY_URL", "none://nightly")
    monkeypatch.setenv("MATGATE_GITHUB_API", "none://github")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in github_api.TOKEN_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(web, "BACKOFF_SECONDS", 0)


@pytest.fixture
def page(monkeypatch):
    server = servers.NightlyPage()
    monkeypatch.setenv("MATGATE_NIGHTLY_URL", server.url + server.PATH)
    yield server
    server.stop()


@pytest.fixture
def github(monkeypatch):
    server = servers.GitHub()
    monkeypatch.setenv("MATGATE_GITHUB_API", server.url)
    monkeypatch.setenv("GH_TOKEN", servers.TOKEN)
    yield server
    server.stop()


@pytest.fixture
def index(monkeypatch, tmp_path):
    """A package index on loopback, which only pip's settings name. It has no runtime 3.7.1."""
    server = servers.Server()
    releases = {"compiler": ["2.9.0", "3.0.0", "3.7.0", "3.7.1", "3.10.0", "3.11.0rc20300101"]}
    releases["runtime"] = [version for version in releases["compiler"] if version != "3.7.1"]
    for part, versions in releases.items():
        names = {samples.wheel_name(part, version): version for version in versions}
        server.files |= {f"/{name}": samples.wheel(part, version) for name, version in names.items()}
        server.files[f"/simple/iree-base-{part}/"] = "".join(
            f'<a href="/{n}">{n}</a>' for n in names
        ).encode()
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
    yield server
    server.stop()
