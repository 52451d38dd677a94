"""The JSON schema and the reference page, both generated from the config's definition.

Run `make reference` after changing schema.py; a test fails until then.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from logitflow.config.schema import Study

_INTRODUCTION = """\
# Config

A study is `config/config.yaml` in the working folder, and its paths are relative to that folder.
`snakemake --config file=other.yaml` runs another study, and `--config language=es` overrides a key.
`--configfile other.yaml` works too, also from a profile, but Snakemake then reads the file before
logitflow can check it. It runs any Python in a file that has `__use_yte__: true`, crashes on an
unquoted `9999-99-99`, and sets no limit on aliases. Use `file=` for a config from someone else.

A config may have 1 MB and 50,000 keys and values, with its YAML aliases written out.

Names and levels stay as typed: an unquoted `null`, `yes` or `No` is that word. A repeated or
unknown key is refused. Quote a value that starts with `!` or a backtick, or that has a comma
inside `{}`. Editors can check and complete a config with `config/schema.json`.
[Your own data](your-own-data.md) describes formulas and expressions.

<!-- Generated from src/logitflow/config/schema.py by `make reference`. -->

| Key | Default | Meaning |
| --- | --- | --- |
"""


def json_schema() -> str:
    schema = _as_typed(Study.model_json_schema())
    models = schema["properties"]["models"]
    models["additionalProperties"] = {"anyOf": [{"type": "string"}, models["additionalProperties"]]}
    return json.dumps(schema, indent=2, ensure_ascii=False) + "\n"


def _as_typed(schema: Any) -> Any:
    """An editor's YAML turns `1`, `yes` and `null` into other types; logitflow keeps the word."""
    if isinstance(schema, list):
        return [_as_typed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _as_typed(value) for key, value in schema.items()}
    if schema.get("type") == "string" and "enum" not in schema:
        schema["type"] = ["string", "number", "boolean", "null"]
    if schema.get("items", {}).get("type", "array") != "array":
        schema["type"] = ["array", "string", "number"]  # one value may stand for a list of one
    return schema


def reference_page() -> str:
    schema = Study.model_json_schema()
    return _INTRODUCTION + "".join(_rows(schema, schema["$defs"], ""))


def _rows(section: dict, definitions: dict, prefix: str) -> Iterator[str]:
    for key, field in section["properties"].items():
        kind = field.get("anyOf", [field])[0]
        if "description" in field:
            default = field.get("default")
            shown = "" if default in (None, {}, []) else f"`{json.dumps(default)}`".replace('"', "")
            shown = "required" if key in section.get("required", ()) else shown
            choices = kind.get("enum") or kind.get("items", {}).get("enum", [])
            meaning = " ".join(field["description"].split())
            if choices:
                meaning += f" One of {', '.join(f'`{each}`' for each in choices)}."
            meaning += f" At most {kind['maximum']:,}." if "maximum" in kind else ""
            yield f"| `{prefix}{key}` | {shown} | {meaning} |\n"
        named = kind.get("additionalProperties", {})
        if target := kind.get("$ref") or named.get("$ref") or kind.get("items", {}).get("$ref"):
            inner = f"{prefix}{key}.NAME." if named else f"{prefix}{key}."
            yield from _rows(definitions[target.rpartition("/")[2]], definitions, inner)


if __name__ == "__main__":
    Path("config/schema.json").write_text(json_schema(), encoding="utf-8")
    Path("docs/config.md").write_text(reference_page(), encoding="utf-8")
