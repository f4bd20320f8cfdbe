"""Nightly release candidates, from IREE's page of links."""

import os
import tempfile
from dataclasses import dataclass
from functools import cache as once
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from packaging.version import Version

from matgate.errors import NoVerdict
from matgate.packages import installer, sites
from matgate.packages.messages import PackageMissing, without_credentials
from matgate.packages.sites import Component, Components
from matgate.packages.specs import NIGHTLY_VERSION
from matgate.packages.toolchain import Found
from matgate.packages.wheels import iree_wheels
from matgate.streams import tell

DEFAULT_PAGE = "https://iree.dev/pip-release-links.html"


@dataclass(frozen=True)
class Night:
    date: str  # YYYYMMDD
    version: str  # Also a spec for this night.
    wheels: dict[Component, str]  # Addresses.


def find(which: str, parts: Components, cache: Path) -> Found:
    """`which` is a night, or a nightly's full version, or empty for the newest."""

    @once
    def night() -> Night:
        return _choose(which)

    pattern = which if "rc" in which else f"[0-9]*rc{which}"
    version = (which and installer.cached_name(cache, pattern, parts)) or night().version
    homes = installer.obtain(cache, version, parts, lambda part, site: _install(night(), part, site))
    return sites.found_in(homes, pin=version)


def list_nights() -> list[Night]:
    """The nights that have both a compiler and a runtime for this Python, oldest first."""
    from matgate.packages import web

    page = web.require_success(web.get(_page_address()))
    links = _Links()
    links.feed(page.text)
    addresses = {_file_name(link): urljoin(page.url, link) for link in links.found}
    wheels = iree_wheels(addresses)
    if not wheels:
        raise NoVerdict(f"{without_credentials(page.url)} links to none of IREE's wheels")

    nights: dict[str, Night] = {}
    for wheel in wheels:
        if wheel.fits and (match := NIGHTLY_VERSION.fullmatch(str(wheel.version))):
            night = nights.setdefault(match[0], Night(match["night"], match[0], {}))
            night.wheels[wheel.part] = addresses[wheel.name]
    complete = [night for night in nights.values() if len(night.wheels) == len(Component)]
    return sorted(complete, key=lambda night: (night.date, Version(night.version)))


def require_reachable() -> None:
    from matgate.packages import web

    web.require_reachable(_page_address())


def _choose(which: str) -> Night:
    nights = list_nights()
    if matching := [night for night in nights if which in ("", night.date, night.version)]:
        return matching[-1]
    date = which[-8:]
    before = [night.version for night in nights if night.date <= date]
    nearest = before[-1:] + [night.version for night in nights if night.date > date][:1]
    raise PackageMissing(
        f"{without_credentials(_page_address())} has no {f'nightly {which}'.strip()} with both a compiler "
        f"and a runtime for {installer.PYTHON}" + (f". Nearest: {', '.join(nearest)}" if nearest else "")
    )


def _install(night: Night, part: Component, site: Path) -> None:
    from matgate.packages import web

    address = night.wheels[part]
    tell(f"installing {part.package} {night.version}")
    # IREE's page has no digests, but a mirror's may.
    sha256 = urlsplit(address).fragment.partition("sha256=")[2]
    with tempfile.TemporaryDirectory(dir=site) as scratch:
        wheel = Path(scratch, _file_name(address))
        web.download(lambda: web.get(address, stream=True), wheel, sha256)
        installer.install_wheel(wheel, site)


def _page_address() -> str:
    return os.environ.get("MATGATE_NIGHTLY_URL") or DEFAULT_PAGE


def _file_name(address: str) -> str:
    return unquote(urlsplit(address).path).rpartition("/")[2]


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a" and (link := dict(attrs).get("href")):
            self.found.append(link)
