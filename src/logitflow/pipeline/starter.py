"""A first config for a user's file: it lists the columns, and runs or says what is left open."""

import json
import re
import textwrap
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
_MOST_CLASSES, _STRAY = 10, 0.05  # a third value in a smaller share of the rows may be a slip
_MANY = "the outcome has many values"
_REASONS = {
    "ordinal": "if the classes have no order, use multinomial",
    "multinomial": "if the classes have an order, list it in data.levels and use ordinal",
}
_IDENTIFIER = re.compile(r"(^|[\W_])(id|folio|row|rownames|index|weights?|wt|psu)($|[\W_])", re.I)
_NO_OUTCOME = [
    "outcome:",
    "  column:  # fill in: one of the columns listed below",
    "  # event: yes  # the value that is the event, unless the outcome is 0/1",
    "models:",
    "  # Fill in, with the outcome on the left:",
    "  # first: died ~ age + sex",
]


def starter_config(
    file: Path, place: str, outcome: str | None, event: str | None, options: dict[str, Any]
) -> tuple[str, str | None]:
    """The config, and what must be settled in it before it runs."""
    recipe = Recipe(**options)
    source = recipe.open(file, [outcome] if outcome else [], training=True)
    columns = _columns(source)
    study = _NO_OUTCOME
    doubt: str | None = "outcome.column is not filled in. The config lists the columns."
    if outcome:
        try:
            outcome = source.names[find_column(outcome, source.names)]
            study, doubt = _study(source, recipe, dict(columns), outcome, event), None
        except Refusal as refusal:
            doubt = str(refusal)
            if outcome in columns:
                study = _unclear(outcome, columns[outcome], doubt)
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
        *study,
        "",
        "# The file's columns:",
        *(f"#   {_described(*each)}" for each in columns.items()),
    ]
    return "\n".join(lines) + "\n", doubt


def _unclear(outcome: str, y: Column, doubt: str) -> list[str]:
    """The ways to read the outcome, as comments. No guess is made."""
    levels = as_categories(y).used().levels
    choices = []
    if len(levels) == 2:
        choices = [f"event: {_yaml(level)}" for level in levels]
    elif len(levels) > 2:
        choices = [
            "family: multinomial  # classes with no order",
            "family: ordinal  # classes in order; data.levels sets the order",
        ]
        if not isinstance(y, Categories):
            choices += ["family: gaussian  # a measurement"]
            if np.nanmin(y) >= 0 and not (y[np.isfinite(y)] % 1).any():
                choices += ["family: poisson  # a count"]
    return [
        "outcome:",
        f"  column: {_yaml(outcome)}",
        *(f"  # {line}" for line in textwrap.wrap(_one_line(doubt), 90)),
        *(["  # To choose one of these, remove its #:"] if choices else []),
        *(f"  # {choice}" for choice in choices),
        "models:",
        f"  null: {_yaml(f'{Name(outcome)} ~ 1')}",
        f"  # first: {_yaml(f'{Name(outcome)} ~ age + sex')}",
    ]


def _study(
    source: Source, recipe: Recipe, columns: dict[str, Column], outcome: str, event: str | None
) -> list[str]:
    """The outcome and the first models."""
    if (y := columns.pop(outcome, None)) is None:
        raise Refusal(f"the column '{outcome}' cannot be read. Choose another in outcome.column.")
    family = _family(y) if event is None else "binomial"
    sample = clean(source, recipe, Roles(outcome, family, event), Usage([], None))
    size = min(sample.outcome.class_sizes(sample.expanded), default=len(sample))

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
        "outcome:",
        f"  column: {_yaml(outcome)}",
        *([f"  event: {_yaml(sample.account.classes[1])}"] if event is not None else []),
        *(
            [f"  family: {family}  # a guess: {_REASONS.get(family, _MANY)}"]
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
    return lines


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
    """A handful of values is taken for two classes, so that a stray third one is refused, unless
    the third is common too."""
    if family := _family_of_classes(y):
        return family
    if isinstance(y, Categories) or len(values := np.unique(y[~np.isnan(y)])) <= 5:
        return "binomial"
    return "poisson" if values[0] == 0 and not (values % 1).any() else "gaussian"


def _family_of_classes(y: Column) -> str | None:
    known = y[~is_missing(y)]
    if not isinstance(known, Categories):
        values = np.unique(known)
        is_scale = len(values) <= 5 or (len(values) <= _MOST_CLASSES and values[0] == 1)
        if not is_scale or (np.diff(values) != 1).any():  # a gap may come before a code
            return None
    classes = as_categories(known).used()
    sizes = np.sort(np.bincount(classes.codes))
    if not 2 < len(sizes) <= _MOST_CLASSES or sizes[-3] < max(5, _STRAY * len(known)):
        return None
    return "multinomial" if classes.kind == "text" or classes.is_unordered else "ordinal"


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
        return int(np.ptp(column) > 0 and not _numbers_the_rows(column))
    try:
        check_text(column := column.used(), name)
    except Refusal:
        return 0
    return len(column.levels) - 1 if len(column.levels) <= _MOST_LEVELS else 0


def _numbers_the_rows(values: np.ndarray) -> bool:
    """Distinct integers are not enough: incomes are, and so are a small sample's ages."""
    if (values % 1).any() or len(np.unique(values)) < len(values):
        return False
    has_few_gaps = np.ptp(values) < 1.2 * len(values)
    return bool(has_few_gaps and (values.min() in (0, 1) or len(values) >= 100))


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())


def _described(name: str, column: Column) -> str:
    missing = is_missing(column)
    if missing.all():
        return _one_line(f"{Name(name)}: empty")
    if isinstance(column, Categories):
        kind = "logical" if column.kind == "logical" else f"categories {quoted(column.levels)}"
    elif len(np.unique(column[~missing])) <= _MOST_LEVELS:
        kind = f"numbers {', '.join(as_categories(column).levels)}"
    else:
        kind = f"numbers from {np.nanmin(column):g} to {np.nanmax(column):g}"
    gaps = f" ({missing.sum():,} missing)" if missing.any() else ""
    return _one_line(f"{Name(name)}: {kind}{gaps}")


def _yaml(text: str) -> str:
    plain = re.fullmatch(r"\w[\w .~+/-]*\w|\w", text)
    return text if plain else json.dumps(text, ensure_ascii=False)
