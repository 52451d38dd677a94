"""`logitflow init`: a folder in which `snakemake` runs a study."""

import argparse
import shutil
import sys
from pathlib import Path

from logitflow.errors import Refusal
from logitflow.pipeline import bundle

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
    command.add_argument("--outcome", help="the outcome's column")
    command.add_argument("--event", help="the value that is the event, unless the outcome is 0/1")
    command.add_argument("--sheet", help="the sheet to read, where several hold data")
    command.add_argument("--skip-rows", type=int, help="rows under the header that are not data")
    command.add_argument("--encoding", help="needed only beyond UTF-8, UTF-16 and Windows-1252")
    given = parser.parse_args(arguments)
    if bool(given.data) != bool(given.outcome) or (given.event and not given.data):
        command.error("--data and --outcome go together, and --event needs them")
    try:
        _write(given.folder, _contents(given))
    except (Refusal, OSError) as refusal:
        message = str(refusal).replace("outcome.event", "--event")
        message = message.replace("data.sheet", "--sheet").replace("data.skip_rows:", "--skip-rows")
        sys.exit(f"logitflow: {message}")
    print(
        f"Wrote {given.folder / 'config/config.yaml'}. Edit it, then run `snakemake` in "
        f"{given.folder}."
    )


def _contents(given: argparse.Namespace) -> dict[str, str | Path]:
    """Each file's text, or the file to copy."""
    root = bundle()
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
            place = str(given.data.resolve().relative_to(given.folder.resolve()))
        else:
            files[place := f"data/raw/{given.data.name}"] = given.data
        keys = ("sheet", "skip_rows", "encoding")
        options = {key: getattr(given, key) for key in keys if getattr(given, key)}
        files["config/config.yaml"] = starter_config(
            given.data, place, given.outcome, given.event, options
        )
    return files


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
