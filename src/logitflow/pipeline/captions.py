"""Captions for `snakemake --report`, which reads each from a file of its own."""

import hashlib
from functools import cache
from pathlib import Path

from logitflow.pipeline.files import draft_of

_FOLDER = Path(".snakemake/logitflow/captions")


@cache
def caption(text: str) -> str:
    """The path of a file that holds the text."""
    content = f"{text}\n".encode()
    path = _FOLDER / f"{hashlib.sha256(content).hexdigest()[:16]}.rst"
    if not path.is_file() or path.read_bytes() != content:
        _FOLDER.mkdir(parents=True, exist_ok=True)
        draft = draft_of(path)
        draft.write_bytes(content)
        draft.replace(path)
    return str(path.resolve())
