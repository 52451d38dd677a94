"""`logitflow init`: a folder in which `snakemake` runs a study."""

import argparse
import re
import shutil
import sys
from pathlib import Path

from logitflow.errors import Refusal
from logitflow.pipeline import bundle
from logitflow.pipeline.terminal import show

_READING = ("sheet", "skip_rows", "encoding")
_NEEDS = dict.fromkeys(("outcome", *_READING), "data") | {"event": "outcome"}
_SNAKEFILE = """\
# Run `snakemake` here. The study itself is config/config.yaml.

from logitflow.pipeline import bundle


include: bundle() / "Snakefile"


rule study:
    localrule: True
    input:
        rules.all.input,
"""


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="logitflow", description=__doc__)
    command = parser.add_subparsers(required=True, dest="command").add_parser(
        "init", help="start a study", description="Start a study. No file is ever overwritten."
    )
    command.add_argument("folder", type=Path)
    command.add_argument("--data", type=Path, help="your data file; without it, the default study")
    command.add_argument("--outcome", help="the outcome's column; without it, left to fill in")
    command.add_argument("--event", help="the value that is the event, unless the outcome is 0/1")
    command.add_argument("--sheet", help="the sheet to read, where several hold data")
    command.add_argument("--skip-rows", type=int, help="rows under the header that are not data")
    command.add_argument("--encoding", help="needed only beyond UTF-8, UTF-16 and Windows-1252")
    given = parser.parse_args(arguments)
    for key, needed in _NEEDS.items():
        if getattr(given, key) and not getattr(given, needed):
            command.error(f"{_flag(key)} needs {_flag(needed)}")
    try:
        files, doubt = _contents(given)
        _write(given.folder, files)
    except (Refusal, OSError) as refusal:
        # There is no config yet, so the way out is a flag.
        keys = rf"\bdata\.({'|'.join(_READING)})\b:?"
        sys.exit(f"logitflow: {re.sub(keys, lambda key: _flag(key[1]), str(refusal))}")
    config, run = given.folder / "config/config.yaml", f"then run `snakemake` in {given.folder}."
    if doubt:
        show([f"Wrote {config}, but {doubt}", f"Settle that in the config, {run}"], sys.stdout)
    else:
        show([f"Wrote {config}. Edit it, {run}"], sys.stdout)


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _contents(given: argparse.Namespace) -> tuple[dict[str, str | Path], str | None]:
    """Each file's text, or the file to copy; and what the config leaves open."""
    root, doubt = bundle(), None
    copied = [*root.glob("profiles/*/config.yaml"), root / "config/schema.json"]
    if not given.data:
        copied += [*root.glob("config/*.yaml"), *root.glob("data/raw/*")]
    files: dict[str, str | Path] = {str(path.relative_to(root)): path for path in copied}
    files["Snakefile"] = _SNAKEFILE
    if given.data:
        from logitflow.pipeline.starter import starter_config

        if not given.data.is_file():
            raise Refusal(f"there is no file '{given.data}'.")
        if given.data.resolve().is_relative_to(given.folder.resolve()):
            place = given.data.resolve().relative_to(given.folder.resolve()).as_posix()
        else:
            files[place := f"data/raw/{given.data.name}"] = given.data
        options = {key: getattr(given, key) for key in _READING if getattr(given, key)}
        files["config/config.yaml"], doubt = starter_config(
            given.data, place, given.outcome, given.event, options
        )
    return files, doubt


def _write(folder: Path, files: dict[str, str | Path]) -> None:
    if taken := [name for name in files if (folder / name).exists()]:
        raise Refusal(
            f"{folder / taken[0]} exists, and nothing is overwritten. Choose another folder."
        )
    for name, content in files.items():
        target = folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            shutil.copyfile(content, target)
        else:
            target.write_text(content, encoding="utf-8")
