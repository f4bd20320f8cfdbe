"""Prints the nightly's matrix: each of the packages in CHANNELS, with a name that an artifact can have."""

import json
import os
import re

DEFAULT = '["nightly", "dev", "stable"]'


def matrix(text: str) -> list[dict[str, str]]:
    try:
        channels = json.loads(text)
    except ValueError:
        channels = None
    if not isinstance(channels, list) or not channels or not all(isinstance(each, str) for each in channels):
        raise SystemExit(f"channels must be a JSON list of strings such as {DEFAULT}, not {text!r}")
    by_name: dict[str, str] = {}
    for channel in channels:
        name = re.sub(r"[^\w.-]+", "-", channel, flags=re.ASCII).strip(".-")
        if by_name.setdefault(name, channel) != channel:
            raise SystemExit(f"the channels {by_name[name]!r} and {channel!r} would both be named {name!r}")
    return [{"channel": channel, "name": name} for name, channel in by_name.items()]


if __name__ == "__main__":
    print(f"channels={json.dumps(matrix(os.environ.get('CHANNELS') or DEFAULT))}")
