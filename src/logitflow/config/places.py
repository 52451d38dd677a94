"""The line of the config that a refusal is about."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from logitflow.config.loader import compose
from logitflow.errors import Refusal

_WIDEST = 100


def cite(message: str, paths: Sequence[str | Path], overrides: Mapping[str, Any]) -> str | None:
    """A refusal starts with its key or its model. Keys that it names later are only advice."""
    message = message.removeprefix(f"{', '.join(map(str, paths))}: ")
    message = re.sub(r"^model '(.+?)'(?=[:,])", r"models.\1.formula", message)
    lines: dict[str, str | None] = {}
    for path in paths:
        with suppress(Refusal, UnicodeError):
            root, text = compose(Path(path)), Path(path).read_text("utf-8-sig").split("\n")
            for key, number in _keys(root):
                lines[key] = f"{path}, line {number + 1}: {text[number].strip()[:_WIDEST]}"
    lines |= dict.fromkeys(_overridden(overrides))
    named = [key for key in lines if re.match(rf"{re.escape(key)}([.:,]| is | takes )", message)]
    return lines[max(named, key=len)] if named else None


def _keys(node: yaml.Node | None, prefix: str = "") -> Iterator[tuple[str, int]]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield f"{prefix}{key.value}", key.start_mark.line
            yield from _keys(value, f"{prefix}{key.value}.")


def _overridden(overrides: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in overrides.items():
        if isinstance(value, Mapping):
            yield from _overridden(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"
