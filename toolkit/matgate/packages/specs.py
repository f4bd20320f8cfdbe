"""The forms of `--iree` and `--runtime`."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from packaging.version import Version

from matgate.errors import UsageError

OLDEST_RELEASE = Version("3.0.0")
RELEASE = re.compile(r"\d+\.\d+(\.\d+)?")
NIGHTLY_VERSION = re.compile(r"\d+\.\d+\.\d+rc(?P<night>\d{8})")
DEV_VERSION = re.compile(r".*\.dev\d*\+(?P<commit>[0-9a-f]{40})")
_FORMS = (
    "installed, stable, X.Y, X.Y.Z, nightly, nightly:YYYYMMDD, X.Y.ZrcYYYYMMDD, dev, dev:COMMIT, "
    "a folder of wheels, or an IREE build folder"
)


@dataclass(frozen=True)
class Spec:
    channel: Literal["installed", "release", "nightly", "dev", "folder"]
    which: str = ""  # A version, a night, a commit or an absolute path. Empty means the newest.


def parse_spec(text: str) -> Spec:
    if text == "installed":
        return Spec("installed")
    if text == "stable":
        return Spec("release")
    if RELEASE.fullmatch(text):
        if Version(text) < OLDEST_RELEASE:
            raise UsageError(f"IREE {text} is too old: matgate tests releases from {OLDEST_RELEASE} on")
        return Spec("release", str(Version(text)))
    if NIGHTLY_VERSION.fullmatch(text):
        return Spec("nightly", text)
    if match := DEV_VERSION.fullmatch(text):
        return Spec("dev", match["commit"])

    channel, colon, which = text.partition(":")
    if channel == "nightly":
        if colon and not _is_night(which):
            raise UsageError(f"{text!r} names no night. Write nightly:YYYYMMDD")
        return Spec("nightly", which)
    if channel == "dev":
        if colon and not re.fullmatch(r"[0-9a-fA-F]{7,40}", which):
            raise UsageError(f"{text!r} names no commit. Write dev: and 7 to 40 hexadecimal digits")
        return Spec("dev", which.lower())

    folder = Path(text).expanduser()
    if text and folder.is_dir():
        return Spec("folder", str(folder.absolute()))
    raise UsageError(f"{text!r} is neither an IREE package nor a folder. Use {_FORMS}")


def _is_night(text: str) -> bool:
    try:
        return date.fromisoformat(text).strftime("%Y%m%d") == text
    except ValueError:
        return False
