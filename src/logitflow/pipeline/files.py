"""Small files that processes share: each appears whole, and a damaged one counts as absent."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from logitflow.errors import Refusal

DRAFTS = ".logitflow-*.partial"


def draft_of(path: Path) -> Path:
    """A name beside the path that no other process has, on any machine."""
    return path.with_name(DRAFTS.replace("*", os.urandom(8).hex()))


def require_closed(path: Path) -> None:
    """Windows neither moves nor deletes a file that a program holds open."""
    if sys.platform == "win32" and path.is_file():
        try:
            path.rename(path)
        except PermissionError:
            raise Refusal(
                f"'{path}' must be replaced, but another program, such as Excel, has it open. "
                "Close it, and run snakemake again."
            ) from None


def read_json(path: Path, kind: type = dict) -> Any:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return kind()
    return content if isinstance(content, kind) else kind()


def write_json(content: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    draft.write_text(json.dumps(content, indent=1), encoding="utf-8")
    draft.replace(path)
