"""Lets uv use pip's index where it has none of its own, since uv reads none of pip's settings."""

import configparser
import os
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

_UV_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX")
_UV_KEYS = {"index", "index-url", "no-index"}


def uv_environment() -> dict[str, str]:
    environment = dict(os.environ)
    if not _uv_has_index() and (index := _pip_index()):
        # Not an argument: the address may hold a password, and anyone can read a command line.
        environment["UV_DEFAULT_INDEX"] = index
    return environment


def _uv_has_index() -> bool:
    if any(os.environ.get(name) for name in _UV_VARIABLES):
        return True
    for path in _uv_files():
        try:
            settings = tomllib.loads(path.read_text(encoding="utf-8"))
        except (OSError, ValueError):
            continue  # uv reports a bad file itself.
        if path.name == "pyproject.toml":
            settings = settings.get("tool", {}).get("uv", {})
        if _UV_KEYS & {*settings, *settings.get("pip", {})}:
            return True
    return False


def _uv_files() -> Iterator[Path]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield Path(chosen)
    elif not os.environ.get("UV_NO_CONFIG"):
        for folder in (Path.cwd(), *Path.cwd().parents):
            yield from (folder / "uv.toml", folder / "pyproject.toml")
        yield from (folder / "uv/uv.toml" for folder in (_user_settings(), *_system_settings(), Path("/etc")))


def _pip_index() -> str | None:
    if index := os.environ.get("PIP_INDEX_URL"):
        return index
    chosen = os.environ.get("PIP_CONFIG_FILE", "")
    if chosen == os.devnull:
        return None
    # In pip's order: a later file wins.
    files = [*(folder / "pip/pip.conf" for folder in _system_settings()), Path("/etc/pip.conf")]
    files += [Path("~/.pip/pip.conf").expanduser(), _user_settings() / "pip/pip.conf"]
    files += [Path(sys.prefix, "pip.conf"), Path(chosen)]
    settings = configparser.RawConfigParser(strict=False)
    try:
        settings.read(files, encoding="utf-8")
    except (configparser.Error, UnicodeDecodeError):
        return None
    places = [(section, key) for section in ("install", "global") for key in ("index-url", "index_url")]
    return next((settings.get(*place) for place in places if settings.has_option(*place)), None)


def _user_settings() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()


def _system_settings() -> list[Path]:
    return [Path(folder) for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)]
