"""Functions that choose among values, row by row."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from logitflow.columns.column import Categories, Column, as_categories, conform, is_missing, logical
from logitflow.columns.times import as_dates, dates
from logitflow.formula.compare import compare
from logitflow.formula.values import MISSING_VALUE, Case, Site, Value
from logitflow.numerics.arrays import Array


def ifelse(_: Site, test: Value, yes: Value, no: Value) -> Column:
    return choose(test.truth, [no, yes])


def if_else(
    _: Site, condition: Value, true: Value, false: Value, missing: Value = MISSING_VALUE
) -> Column:
    return choose(np.where(condition.truth < 0, 2, condition.truth), [false, true, missing])


def case_when(_: Site, *cases: Case, default: Value = MISSING_VALUE) -> Column:
    """The first case that holds. Unlike dplyr's, the catch-all does not take a row whose earlier
    conditions were missing: it would count no answer as the last answer."""
    choice, unknown = np.array([-1]), np.array([False])
    for index, (condition, _value) in enumerate(cases):
        holds = (condition.truth == 1) & ~(unknown & condition.is_fixed)
        choice = np.where((choice < 0) & holds, index, choice)
        unknown = unknown | (condition.truth < 0)
    choice = np.where((choice < 0) & ~unknown, len(cases), choice)
    return choose(choice, [*(case.value for case in cases), default])


def coalesce(_: Site, *values: Value) -> Column:
    choice = np.array([-1])
    for index, value in enumerate(values):
        choice = np.where((choice < 0) & ~is_missing(value.column), index, choice)
    return choose(choice, values)


def na_if(_: Site, x: Value, y: Value) -> Column:
    equal, column = compare("==", x, y).codes == 1, x.column
    if isinstance(column, Categories):
        return replace(column, codes=np.where(equal, -1, column.codes))
    return np.where(equal, np.nan, column)


def between(_: Site, x: Value, left: Value, right: Value) -> Categories:
    above, below = compare(">=", x, left).codes, compare("<=", x, right).codes
    outside = (above == 0) | (below == 0)
    return logical(~outside, ~outside & ((above < 0) | (below < 0)))


def choose(choice: Array, options: Sequence[Value]) -> Column:
    """Each row from the option that `choice` names, and missing where that is -1."""

    def pick(arrays: dict[int, Array], missing: float) -> Array:
        start = np.full(len(choice), missing)
        return reduce(lambda so_far, at: np.where(choice == at, arrays[at], so_far), arrays, start)

    given = {at: each for at, each in enumerate(options) if not is_missing(each.column).all()}
    columns = {at: each.column for at, each in given.items()}
    kinds = {each.kind if isinstance(each, Categories) else "number" for each in columns.values()}
    if kinds <= {"number", "logical"} or kinds == {"number", "labelled"}:
        chosen = pick({at: each.numbers for at, each in given.items()}, np.nan)
        return logical(chosen == 1, np.isnan(chosen)) if kinds == {"logical"} else chosen
    sides = {at: as_categories(each) for at, each in columns.items()}
    if "date" in kinds and all(
        side.kind == "date" or (np.isnan(side.numbers).all() and side.levels[0][:4].isdigit())
        for side in sides.values()
    ):
        days = {at: as_dates(side, given[at].name) for at, side in sides.items()}
        return dates(
            pick({at: each.lookup(each.numbers, np.nan) for at, each in days.items()}, np.nan)
        )
    if kinds == {"labelled"} and (known := _pooled(list(sides.values()))) is not None:
        recoded = {at: conform(side, known).codes for at, side in sides.items()}
        return replace(known, codes=pick(recoded, -1))

    # R would give a factor's codes here; its labels are what anyone means.
    levels, numbers, codes = list[str](), list[float](), {}
    for at, side in sides.items():
        codes[at] = np.where(side.codes < 0, -1, side.codes.astype(np.intp) + len(levels))
        levels += side.levels
        spelt = side.kind not in ("labelled", "date") or len(sides) == 1
        numbers += side.numbers if spelt else [np.nan] * len(side.levels)
    doubt = next((side.doubt for side in sides.values() if side.doubt), "")
    merged = Categories(pick(codes, -1), tuple(levels), tuple(numbers), "text", doubt)
    if kinds == {"factor"}:  # their order says which level is the reference
        return replace(merged.renamed(levels), kind="factor")
    return merged.renamed(levels).sorted()


def _pooled(columns: Sequence[Categories]) -> Categories | None:
    """The levels of labelled columns, if the labels agree on their codes, in the codes' order."""
    if len(columns) == 1:
        return columns[0]
    pairs = {pair for each in columns for pair in zip(each.numbers, each.levels, strict=True)}
    numbers, levels = zip(*sorted(pairs), strict=True)
    if np.isnan(numbers).any() or not len(pairs) == len(set(numbers)) == len(set(levels)):
        return None
    aliases = {code: level for each in columns for code, level in each.aliases.items()}
    return replace(columns[0], levels=levels, numbers=numbers, aliases=aliases)
