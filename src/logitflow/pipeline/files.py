"""Small files that processes share: each appears whole, and a damaged one counts as absent."""

import json
import os
from pathlib import Path
from typing import Any

DRAFTS = ".logitflow-*.partial"


def draft_of(path: Path) -> Path:
    """A name beside the path that no other process has, on any machine."""
    return path.with_name(DRAFTS.replace("*", os.urandom(8).hex()))


def read_json(path: Path, kind: type = dict) -> Any:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return kind()
    return content if isinstance(content, kind) else kind()


def write_json(content: Any, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    draft.write_text(json.dumps(content, indent=1))
    draft.replace(path)
