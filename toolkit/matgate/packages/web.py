"""HTTP with retries, and with errors that never quote a token or a signed address."""

import hashlib
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from matgate.errors import NoVerdict
from matgate.packages.messages import without_credentials

ATTEMPTS = 4
BACKOFF_SECONDS = 0.5
_TIMEOUT_SECONDS = (15, 60)  # To connect, and between two bytes.
_GLANCE_SECONDS = 5

Authorize = Callable[[requests.PreparedRequest], requests.PreparedRequest]


class BrokenDownload(NoVerdict):
    """The bytes did not all arrive, or are not the right ones. Another attempt may work."""


def get(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    auth: Authorize | None = None,
    redirects: bool = True,
    stream: bool = False,
) -> requests.Response:
    """Retries lost connections and server errors. Any other status is for the caller to judge."""
    retry = Retry(
        total=ATTEMPTS - 1,
        backoff_factor=BACKOFF_SECONDS,
        status_forcelist=(500, 502, 503, 504),
        raise_on_status=False,
        respect_retry_after_header=False,  # It would sleep for as long as the server likes, and silently.
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            return session.get(
                url,
                headers=headers,
                auth=auth,
                allow_redirects=redirects,
                stream=stream,
                timeout=_TIMEOUT_SECONDS,
            )
        except requests.RequestException as error:
            raise _unreachable(url, error) from None


def require_reachable(url: str) -> None:
    """One short try, for a caller that can do without the service. Any answer will do."""
    try:
        requests.head(url, timeout=_GLANCE_SECONDS)
    except requests.RequestException as error:
        raise _unreachable(url, error) from None


def _unreachable(url: str, error: Exception) -> NoVerdict:
    # The error's own text has the whole address in it.
    return NoVerdict(f"cannot reach {without_credentials(url)}: {type(error).__name__}")


def require_success(response: requests.Response) -> requests.Response:
    if response.status_code != requests.codes.ok:
        raise NoVerdict(f"{without_credentials(response.url)} answered HTTP {response.status_code}")
    return response


def download(request: Callable[[], requests.Response], path: Path, sha256: str | None = None) -> None:
    """`request` is called for each attempt, because a signed address is valid for only a minute."""
    for attempt in range(ATTEMPTS):
        try:
            return _save(request(), path, sha256)
        except BrokenDownload:
            if attempt == ATTEMPTS - 1:
                raise
            time.sleep(BACKOFF_SECONDS * 2**attempt)
    return None


def _save(response: requests.Response, path: Path, sha256: str | None) -> None:
    address = without_credentials(response.url)
    digest = hashlib.sha256()
    with response, path.open("wb") as file:
        try:
            for chunk in require_success(response).iter_content(1 << 20):
                digest.update(chunk)
                file.write(chunk)
        except requests.RequestException:
            raise BrokenDownload(f"the download of {address} broke off") from None
    if sha256 and digest.hexdigest() != sha256.lower():
        raise BrokenDownload(
            f"{address} has the SHA-256 digest {digest.hexdigest()}, and should have {sha256}"
        )
