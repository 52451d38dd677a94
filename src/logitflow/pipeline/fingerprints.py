"""Checksums of files and code, and versions of libraries. A file's date proves nothing."""

import hashlib
import sys
import time
from functools import cache
from pathlib import Path

from logitflow.pipeline.files import read_json, write_json

_PACKAGE = Path(__file__).parents[1]
_CACHE = Path(".snakemake/logitflow")
_SMALL = 250_000  # bytes, which are quicker to read again than to look up
_SECOND = 10**9


def checksum(path: str | Path) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_file(path: str | Path) -> str:
    """The file's SHA-256, read again only when the file system says that it was touched."""
    stat = Path(path).stat()
    # On Windows ctime is the time of creation, so nothing shows every change.
    if stat.st_size < _SMALL or sys.platform == "win32":
        return checksum(path)
    signature = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}"
    entry = _CACHE / hashlib.sha256(bytes(Path(path))).hexdigest()
    if known := read_json(entry).get(signature):
        return known
    # A fresh file could change again within one tick of its clock, which may count whole seconds.
    tick = _SECOND // 20 if stat.st_ctime_ns % _SECOND else 2 * _SECOND
    settled = time.time_ns() - stat.st_ctime_ns > tick
    found = checksum(path)
    if settled:
        write_json({signature: found}, entry)
    return found


@cache
def of_code(*parts: str | Path) -> str:
    """Of these modules and subpackages."""
    return hashlib.sha256(b"".join(map(_source, parts))).hexdigest()[:16]


@cache
def _source(name: str | Path) -> bytes:
    part = _PACKAGE / name
    paths = sorted(part.rglob("*")) if part.is_dir() else [part]
    suffixes = (".py", ".po", ".html", ".css", ".js", ".tex")
    return b"".join(path.read_bytes() for path in paths if path.suffix in suffixes)


def of_libraries(*names: str) -> dict[str, str]:
    # A cluster's nodes may differ in Python's patch level.
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return {"python": python} | {name: _version(name) for name in names}


@cache
def _version(library: str) -> str:
    from importlib.metadata import version  # which jobs need not pay for

    return version(library)
