"""What the analysis jobs hand to the checks, the figures and the report, with its types intact."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any


def as_json(content: Mapping[str, Any]) -> str:
    return json.dumps(content, default=lambda array: array.tolist())


def write_bundle(content: Mapping[str, Any], path: str | Path) -> None:
    Path(path).write_text(as_json(content), "utf-8")


def read_bundles(paths: Iterable[str | Path]) -> dict[str, Any]:
    return {
        key: value for path in paths for key, value in json.loads(Path(path).read_bytes()).items()
    }
