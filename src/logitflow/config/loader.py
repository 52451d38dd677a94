"""Read a config with every name and level as typed, and refuse it in the user's own terms."""

import reprlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError

from logitflow import limits
from logitflow.config.schema import Study
from logitflow.errors import Refusal, suggestion, within

Checked = TypeVar("Checked", bound=BaseModel)
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = 80
_QUOTE = "Put the whole value in quotes."
_SYNTAX = "Indent with spaces, and quote a value that starts with ! or ` or holds ': '."
_BACKSLASH = "Between double quotes, \\ starts an escape. Use single quotes, or / in a path."
_TOO_LARGE = (
    f"a config may have {limits.CONFIG_BYTES:,} bytes and {limits.CONFIG_VALUES:,} keys and "
    "values, with its aliases (*name) written out. This one is too large."
)


class _Composer(yaml.BaseLoader):
    """Keeps tags as typed: PyYAML would forget the bare ! of `filter: ! dead`."""

    def compose_scalar_node(self, anchor: Any) -> yaml.ScalarNode:
        tag = self.peek_event().tag
        node = super().compose_scalar_node(anchor)
        node.tag = tag or ""
        return node


def load_study(paths: Sequence[str | Path], overrides: Mapping[str, Any] | None = None) -> Study:
    """Later files, and then `overrides`, replace single keys of earlier ones."""
    settings: dict[str, Any] = {}
    for path in paths:
        with within(str(path)):
            settings = _merge(settings, _read(Path(path)))
    with within(", ".join(map(str, paths)) or "the config"):
        return validate(Study, _merge(settings, overrides or {}))


def validate(section: type[Checked], settings: Mapping[str, Any]) -> Checked:
    try:
        return section.model_validate(settings)
    except ValidationError as error:
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise Refusal(_explain(section, first)) from None


def _read(path: Path) -> dict[str, Any]:
    root = compose(path)
    if not isinstance(root, yaml.MappingNode):
        raise Refusal("a config needs at least the keys data, outcome and models.")
    return _plain(root, "")


def compose(path: Path) -> yaml.Node | None:
    try:
        with path.open("rb") as file:
            content = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        raise Refusal(f"{error.strerror}. `logitflow init` writes a config.") from None
    try:
        _check_size(content)
        return yaml.compose(content, _Composer)
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        line = b"".join(content.splitlines()[number : number + 1]).decode(errors="replace")
        raise Refusal(
            f"line {number + 1} is not valid YAML ({error.problem}): {line.strip()}\n"
            + (_BACKSLASH if "escape" in str(error.problem) else _SYNTAX)
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise Refusal("this is not YAML in UTF-8. Save it again with that encoding.") from None


def _check_size(content: bytes) -> None:
    """Count what the aliases stand for, without writing them out."""
    if len(content) > limits.CONFIG_BYTES:
        raise Refusal(_TOO_LARGE)
    values = characters = 0
    sizes: dict[str | None, tuple[int, int]] = {}  # by anchor
    opened: list[tuple[str | None, int, int]] = []
    for event in yaml.parse(content, yaml.BaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters))
            sizes[event.anchor] = limits.CONFIG_VALUES, 0  # endless, if it holds itself
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = opened.pop()
            sizes[anchor] = values - values_before, characters - characters_before
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.ScalarEvent):
                sizes[event.anchor] = 1, len(event.value)
            more_values, more_characters = sizes.get(event.anchor, (0, 0))
            values, characters = values + more_values, characters + more_characters
        if values > limits.CONFIG_VALUES or characters > limits.CONFIG_BYTES:
            raise Refusal(_TOO_LARGE)
        if len(opened) > limits.EXPRESSION_DEPTH:
            raise Refusal(f"lists and keys may nest {limits.EXPRESSION_DEPTH} deep at most.")


def _plain(node: yaml.Node, place: str) -> Any:
    """Scalars stay text, so `null`, `yes` and `010` keep their spelling."""
    if isinstance(node, yaml.ScalarNode):
        if node.tag.startswith("!"):
            raise Refusal(f"{place}: YAML takes a leading ! for a tag and drops it. {_QUOTE}")
        return node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, place) for item in node.value]
    assert isinstance(node, yaml.MappingNode)
    mapping: dict[str, Any] = {}
    for key_node, value_node in node.value:
        key = str(_plain(key_node, place))
        here = f"{place}.{key}".lstrip(".")
        if key in mapping:
            raise Refusal(f"the key {here} is repeated, on line {key_node.start_mark.line + 1}.")
        mapping[key] = value = _plain(value_node, here)
        unquoted = isinstance(value_node, yaml.ScalarNode) and not value_node.style
        if node.flow_style and unquoted and value.count("(") > value.count(")"):
            raise Refusal(f"{here}: inside {{}}, YAML ends '{value}' at its comma. {_QUOTE}")
        if unquoted and not value and place not in ("models", "data.derive"):
            # A key left empty takes its default, but to name imputation is to ask for it.
            mapping[key] = {} if here == "imputation" else None
    return {key: value for key, value in mapping.items() if value is not None}


def _merge(base: Mapping[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in update.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if both else value
    return merged


def _explain(section: type[BaseModel], error: Any) -> str:
    path = [part for part in error["loc"] if isinstance(part, str)]
    place = ".".join(path)
    match error["type"]:
        case "extra_forbidden":
            return f"{place} is not a known key. {suggestion(path[-1], _keys(section, path[:-1]))}"
        case "missing" if isinstance(error["loc"][-1], str):
            return f"{place} is required."
        case "model_type":
            return f"{place} takes keys, not a bare value: {', '.join(_keys(section, path))}."
        case "too_long":
            most, given = error["ctx"]["max_length"], len(error["input"])
            return f"{place} takes at most {most} entries, and has {given}."
        case "value_error":
            return f"{place}: {error['ctx']['error']}".removeprefix(": ")
    return f"{place}: {error['msg'].removesuffix('.')}; it is {_BRIEF.repr(error['input'])}."


def _keys(section: Any, path: list[str]) -> list[str]:
    for part in path:
        if part in getattr(section, "model_fields", ()):
            section = section.model_fields[part].annotation
            if type(None) in get_args(section) or get_origin(section) is list:
                section = get_args(section)[0]
        else:  # a name of the user's, in a dict of sections
            section = get_args(section)[1]
    return list(section.model_fields)
