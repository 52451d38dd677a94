"""A first config for a user's file: it runs as it is, and lists the columns to choose from."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from logitflow.columns.column import Categories, Column, as_categories, find_column, is_missing
from logitflow.columns.labels import Labels, doubtful_codes
from logitflow.columns.text import check_text, interpret
from logitflow.data.cleaning import clean
from logitflow.data.readers.source import Source
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.errors import Refusal, quoted
from logitflow.syntax.terms import Usage
from logitflow.syntax.tree import Name

_MOST_PREDICTORS, _MOST_LEVELS, _MOST_MISSING = 5, 8, 0.1
_IDENTIFIER = re.compile(r"(^|[\W_])(id|folio|row|rownames|index|weights?|wt|psu)($|[\W_])", re.I)


def starter_config(
    file: Path, place: str, outcome: str, event: str | None, options: dict[str, Any]
) -> str:
    recipe = Recipe(**options)
    source = recipe.open(file, [outcome], training=True)
    outcome = source.names[find_column(outcome, source.names)]
    columns = _columns(source)
    y = columns.pop(outcome)
    family = _family(y) if event is None else "binomial"
    sample = clean(source, recipe, Roles(outcome, family, event), Usage([], None))
    size = (
        min(sample.y.sum(), len(sample) - sample.y.sum()) if family == "binomial" else len(sample)
    )

    chosen, complete, room = list[str](), ~is_missing(y), max(size / 10, 1)
    for name, column in columns.items():
        rows = complete & ~is_missing(column)
        cost = _parameters(name, column[rows], source.value_labels.get(name, {}))
        if (
            0 < cost <= room
            and rows.sum() >= (1 - _MOST_MISSING) * len(sample)
            and len(chosen) < _MOST_PREDICTORS
        ):
            chosen.append(str(Name(name)))
            complete, room = rows, room - cost

    left = Name(outcome)
    lines = [
        "# yaml-language-server: $schema=schema.json",
        f"title: {_yaml(file.name.partition('.')[0])}",
        "data:",
        f"  path: {_yaml(place)}",
        *(f"  {key}: {_yaml(str(value))}" for key, value in options.items()),
        "  # missing: {income: [-99]}",
        "  # derive: {older: age >= 65}",
        "  # filter: age >= 18",
        "  # levels: {sex: [female, male]}  # the first is the reference",
        "  # labels: {age: Age in years}",
        "outcome:",
        f"  column: {_yaml(outcome)}",
        *([f"  event: {_yaml(sample.account.classes[1])}"] if event is not None else []),
        *(
            [f"  family: {family}  # a guess: the outcome has many values"]
            if family != "binomial"
            else []
        ),
        "models:",
        f"  null: {_yaml(f'{left} ~ 1')}",
    ]
    if chosen:
        lines.append(
            "  # The first few usable columns, to get you started. Write your own formulas."
        )
        lines.append(f"  first: {_yaml(f'{left} ~ ' + ' + '.join(chosen))}")
    lines += ["", "# The file's columns:"]
    lines += [
        f"#   {' '.join(_described(*each).split())}" for each in {outcome: y, **columns}.items()
    ]
    return "\n".join(lines) + "\n"


def _columns(source: Source) -> dict[str, Column]:
    """Those that can be read; the rest cannot be used, and must not stand in the way."""
    places = [
        index for index, name in enumerate(source.names) if name and source.names.count(name) == 1
    ]
    try:
        raw = dict(zip(places, source.read(places), strict=True))
    except Refusal:
        raw = {}
        for place in places:
            with suppress(Refusal):
                raw[place] = source.read([place])[0]
        if not raw:
            raise
    return {
        (name := source.names[place]): interpret(
            column, source.decimal, (), source.value_labels.get(name), source.point_is_usual
        )
        for place, column in raw.items()
    }


def _family(y: Column) -> str:
    """A handful of values is taken for classes, so that a stray third one is refused."""
    if isinstance(y, Categories) or len(values := np.unique(y[~np.isnan(y)])) <= 5:
        return "binomial"
    return "poisson" if values[0] == 0 and not (values % 1).any() else "gaussian"


def _parameters(name: str, column: Column, labels: Labels) -> int:
    """How many the column would cost; 0 if it is no safe first predictor."""
    if _IDENTIFIER.search(name) or "`" in name or not len(column):
        return 0
    if not isinstance(column, Categories):
        if (
            not np.isfinite(column).all()
            or np.isin(column, list(doubtful_codes(column, labels))).any()
        ):
            return 0
        counts_rows = not (column % 1).any() and len(np.unique(column)) == len(column)
        return int(np.ptp(column) > 0 and not counts_rows)
    try:
        check_text(column := column.used(), name)
    except Refusal:
        return 0
    return len(column.levels) - 1 if len(column.levels) <= _MOST_LEVELS else 0


def _described(name: str, column: Column) -> str:
    missing = is_missing(column)
    if missing.all():
        return f"{Name(name)}: empty"
    if isinstance(column, Categories):
        kind = "logical" if column.kind == "logical" else f"categories {quoted(column.levels)}"
    elif len(np.unique(column[~missing])) <= _MOST_LEVELS:
        kind = f"numbers {', '.join(as_categories(column).levels)}"
    else:
        kind = f"numbers from {np.nanmin(column):g} to {np.nanmax(column):g}"
    printable = "".join(c if c.isprintable() else " " for c in f"{Name(name)}: {kind}")
    return printable + (f" ({missing.sum():,} missing)" if missing.any() else "")


def _yaml(text: str) -> str:
    plain = re.fullmatch(r"\w[\w .~+/-]*\w|\w", text)
    return text if plain else json.dumps(text, ensure_ascii=False)
