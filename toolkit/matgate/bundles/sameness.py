"""Telling whether two modules hold the same code."""

import hashlib
import io
import re
import zipfile

_SCRATCH_NAME = re.compile(rb"matgate-\w{8}")


def code_digest(module: bytes) -> str:
    """A module is a zip file, whose members name the scratch folder that their source lay in."""
    try:
        with zipfile.ZipFile(io.BytesIO(module)) as archive:
            content = b"".join(map(archive.read, archive.namelist()))
    except zipfile.BadZipFile:  # A flag can choose another container.
        content = module
    return hashlib.sha256(_SCRATCH_NAME.sub(b"", content)).hexdigest()
