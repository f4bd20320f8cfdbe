"""The few calls to GitHub's REST API that dev packages need."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode, urljoin, urlsplit

import msgspec
import requests

from matgate.errors import NoVerdict, UsageError
from matgate.packages import web
from matgate.packages.messages import PackageMissing, without_credentials
from matgate.streams import tell

DEFAULT_API = "https://api.github.com"
REPOSITORY = "iree-org/iree"
TOKEN_VARIABLES = ("MATGATE_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")
LONGEST_WAIT_SECONDS = 300
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_SET_A_TOKEN = "Set GH_TOKEN to a token that may read GitHub Actions"

Item = TypeVar("Item")


class NotFound(NoVerdict):
    """The thing does not exist, or the token may not see it: GitHub does not say which."""


class WorkflowRun(msgspec.Struct, frozen=True):
    id: int
    head_sha: str
    created_at: str = ""
    event: str = "push"
    status: str | None = "completed"


class Artifact(msgspec.Struct, frozen=True):
    id: int
    name: str
    expired: bool = False
    digest: str | None = None


class Commit(msgspec.Struct, frozen=True):
    sha: str


def require_reachable() -> None:
    web.require_reachable(_address("commits"))


def workflow_runs(workflow: str, **filters: str) -> list[WorkflowRun]:
    """Newest first. GitHub promises no order, so every page is read."""
    runs = _listing(f"actions/workflows/{workflow}/runs", "workflow_runs", WorkflowRun, filters)
    return sorted(runs, key=lambda run: (run.created_at, run.id), reverse=True)


def artifacts(run: WorkflowRun, name: str) -> list[Artifact]:
    listed = _listing(f"actions/runs/{run.id}/artifacts", "artifacts", Artifact, {"name": name})
    return sorted((artifact for artifact in listed if artifact.name == name), key=lambda one: -one.id)


def full_commit(abbreviation: str) -> str:
    try:
        return _decode(_get(_address(f"commits/{abbreviation}")), Commit).sha
    except NotFound:
        raise PackageMissing(f"{REPOSITORY} has no commit {abbreviation}, or several that start so") from None


def commits_between(older: str, newer: str) -> list[str]:
    """Oldest first, without `older` itself."""
    return [commit.sha for commit in _listing(f"compare/{older}...{newer}", "commits", Commit, {})]


def download(artifact: Artifact, path: Path) -> None:
    if not _token():
        raise NoVerdict(f"GitHub hands out dev packages only with a token. {_SET_A_TOKEN}")

    def request() -> requests.Response:
        response = _get(_address(f"actions/artifacts/{artifact.id}/zip"), download=True)
        if response.is_redirect:  # To a storage service, which must not see the token.
            return web.get(urljoin(response.url, response.headers["Location"]), stream=True)
        return response

    web.download(request, path, artifact.digest and artifact.digest.removeprefix("sha256:"))


def _listing(path: str, key: str, kind: type[Item], filters: dict[str, str]) -> Iterator[Item]:
    address: str | None = f"{_address(path)}?{urlencode(filters | {'per_page': '100'})}"
    page: Any = msgspec.defstruct("Page", [(key, list[kind])])  # type: ignore[valid-type]
    while address:
        response = _get(address)
        yield from getattr(_decode(response, page), key)
        address = response.links.get("next", {}).get("url")


def _decode(response: requests.Response, kind: type[Item]) -> Item:
    try:
        return msgspec.json.decode(response.content, type=kind)
    except msgspec.DecodeError as error:
        raise NoVerdict(
            f"{without_credentials(response.url)} did not answer as GitHub does: {error}"
        ) from None


def _get(address: str, *, download: bool = False) -> requests.Response:
    for attempt in range(web.ATTEMPTS):
        response = web.get(
            address, headers=_HEADERS, auth=_authorize, redirects=not download, stream=download
        )
        wait = _rate_limit_wait(response, attempt)
        if wait is None:
            break
        if wait > LONGEST_WAIT_SECONDS or attempt == web.ATTEMPTS - 1:
            advice = "" if _token() else f" The limit is far higher with a token. {_SET_A_TOKEN}"
            raise NoVerdict(f"GitHub's rate limit is used up. Try again in {wait:.0f} s.{advice}")
        tell(f"waiting {wait:.0f} s for GitHub's rate limit")
        time.sleep(wait)

    # GitHub's own explanation is left out of these: a proxy's may quote the request, token and all.
    answer = f"{without_credentials(address)} answered HTTP {response.status_code}"
    match response.status_code:
        case 401 | 403:
            raise NoVerdict(f"{answer}: the token is missing, has expired or lacks a right. {_SET_A_TOKEN}")
        case 404 | 422:
            raise NotFound(answer)
        case 410 if download:
            raise PackageMissing(f"the dev package has expired: {answer}")
    return response if response.is_redirect else web.require_success(response)


def _rate_limit_wait(response: requests.Response, attempt: int) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return float(60 * 2**attempt)
    return None


def _authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
    # The address of a next page comes from the server, and could lead anywhere.
    if (token := _token()) and _origin(request.url or "") == _origin(_address("")):
        request.headers["Authorization"] = f"Bearer {token}"
    return request


def _origin(address: str) -> tuple[str, str]:
    parts = urlsplit(address)
    return parts.scheme, parts.netloc.lower()


def _address(path: str) -> str:
    api = os.environ.get("MATGATE_GITHUB_API") or DEFAULT_API
    return f"{api.rstrip('/')}/repos/{REPOSITORY}/{path}"


def _token() -> str | None:
    for name in TOKEN_VARIABLES:
        if token := os.environ.get(name, "").strip():
            if not re.fullmatch(r"[!-~]+", token):  # The HTTP library's complaint would quote it.
                raise UsageError(f"{name} has a character in it that no token has")
            return token
    return None
