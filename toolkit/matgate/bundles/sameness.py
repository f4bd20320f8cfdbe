"""Telling whether two modules hold the same code."""

import hashlib
import io
import re
import struct
import zipfile

_SCRATCH_NAME = re.compile(rb"matgate-\w{8}")
_ELF_MAGIC = b"\x7fELF\x02\x01"  # Of 64 bits, and little-endian.
_ELF_HEADER = struct.Struct("<40xQ12xH")  # Where the table of sections starts, and how many it has.
_SECTION = struct.Struct("<4xIQ8xQQ24x")  # Its kind, its flags, its offset and its size.
_IS_LOADED = 2  # A flag.
_ONLY_ZEROS = 8  # A kind, which has no bytes in the file.


def code_digest(module: bytes) -> str:
    """A module is a zip file, whose members name the scratch folder that their source lay in."""
    try:
        with zipfile.ZipFile(io.BytesIO(module)) as archive:
            members = [archive.read(name) for name in archive.namelist()]
    except zipfile.BadZipFile:  # A flag can choose another container.
        members = [module]
    content = b"".join(map(_without_debug_information, members))
    return hashlib.sha256(_SCRATCH_NAME.sub(b"", content)).hexdigest()


def _without_debug_information(member: bytes) -> bytes:
    """The linker orders its strings by their hashes, so the folder's name moves all the others."""
    if not member.startswith(_ELF_MAGIC):
        return member
    start, count = _ELF_HEADER.unpack_from(member)
    sections = _SECTION.iter_unpack(member[start : start + count * _SECTION.size])
    loaded = [
        member[offset : offset + size]
        for kind, flags, offset, size in sections
        if flags & _IS_LOADED and kind != _ONLY_ZEROS
    ]
    return b"".join(loaded) or member
