"""Checksums of data and code. Snakemake misses an older file put in place, and an edited module."""

import hashlib
import json
import os
import time
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_CACHE = Path(".snakemake/logitflow")
_SETTLED_NS = 50_000_000  # a file this fresh could change again within one tick of its clock


@cache
def of_file(path: str) -> str:
    """The file's SHA-256, read again only when the file system says that it was touched."""
    stat = Path(path).stat()
    signature = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino]
    entry = _CACHE / hashlib.sha256(path.encode()).hexdigest()
    if entry.exists() and (known := json.loads(entry.read_text()))["signature"] == signature:
        return known["sha256"]
    with Path(path).open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if time.time_ns() - stat.st_ctime_ns > _SETTLED_NS:
        _CACHE.mkdir(parents=True, exist_ok=True)
        draft = entry.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps({"signature": signature, "sha256": checksum}))
        draft.replace(entry)
    return checksum


@cache
def of_code(*parts: str) -> str:
    """Of these modules and subpackages."""
    digest = hashlib.sha256()
    for part in (_PACKAGE / name for name in parts):
        for path in sorted(part.rglob("*")) if part.is_dir() else [part]:
            if path.suffix in (".py", ".po", ".html", ".css", ".js", ".tex"):
                digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
