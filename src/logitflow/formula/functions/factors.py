"""R's functions that make factors."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from logitflow import limits
from logitflow.columns.column import (
    Categories,
    Column,
    as_categories,
    caseless,
    conform,
    conform_strictly,
    distinct_numbers,
    tidy,
    to_number,
)
from logitflow.columns.labels import Labels
from logitflow.columns.text import check_spellings
from logitflow.columns.times import dates
from logitflow.errors import Refusal, quoted
from logitflow.formula.values import FALSE, TRUE, Constant, Site, Value
from logitflow.syntax.tree import spell_number

_DOT = Value((".",), "sep")


def _word(constant: Constant) -> str:
    return (
        spell_number(constant)
        if isinstance(constant, float) and constant == constant
        else str(constant)
    )


def factor(
    site: Site, x: Value, levels: Value | None = None, labels: Value | None = None
) -> Categories:
    column = as_categories(x.column).used()
    if levels is not None:
        column = with_levels(column, list(map(_word, levels.constants)), x.name, x.labels)
    check_spellings(column, x.name)
    if labels is not None:
        known = Categories.from_outline(site.remember(column.outline), column.codes)
        if len(labels.constants) != len(known.levels):
            raise Refusal(f"{site.name} needs one label for each of {quoted(known.levels)}.")
        column = conform_strictly(column, known, x.name).renamed(list(map(_word, labels.constants)))
    unordered = levels is None and (column.kind == "text" or column.is_unordered)
    return replace(column, kind="factor", doubt="", is_unordered=unordered)


def with_levels(column: Column, levels: list[str], name: str, labels: Labels | None) -> Categories:
    """A factor with these levels. R would make any other value missing; here it is refused."""
    column = as_categories(column).used()
    if labels and column.kind == "factor":  # numbers with some labels, by which they may be listed
        listed = {caseless(each): each for each in levels}
        words = (caseless(labels.get(number, "")) for number in column.numbers)
        column = column.renamed(list(map(listed.get, words, column.levels)))
        column = replace(column, kind="labelled")
    known = as_declared(levels)
    if column.kind in ("labelled", "logical"):  # a level may be given by its code, and keeps it
        places = [column.find(each) for each in known.levels]
        pairs = {
            level if at is None else column.levels[at]: np.nan if at is None else column.numbers[at]
            for level, at in zip(known.levels, places, strict=True)
        }
        known = replace(column, levels=tuple(pairs), numbers=tuple(pairs.values()), kind="factor")
    column = conform(column, known)
    if unlisted := column.levels[len(known.levels) :]:
        raise Refusal(
            f"{name} has the value {quoted(unlisted)}, which its levels do not list. Add it "
            "there, declare it under data.missing, or remove those rows with data.filter."
        )
    return column


def as_declared(levels: list[str]) -> Categories:
    levels = list(dict.fromkeys(map(tidy, levels)))
    return Categories(np.zeros(0, np.int32), tuple(levels), tuple(map(to_number, levels)), "factor")


def relevel(site: Site, x: Value, ref: Value) -> Categories:
    column = factor(site, x)

    def reference() -> str:
        wanted = ref.constants[0]
        if isinstance(wanted, float) and isinstance(x.column, Categories):  # as in R, a position
            return column.levels[ref.whole(len(column.levels)) - 1]
        if (found := column.find(wanted)) is None:
            raise Refusal(f"{site.name}: the levels are {quoted(column.levels)}.")
        return column.levels[found]

    first = site.remember(reference)
    return column.keep(sorted(range(len(column.levels)), key=lambda i: column.levels[i] != first))


def interaction(site: Site, *values: Value, sep: Value = _DOT, drop: Value = TRUE) -> Categories:
    """The combinations that occur, with the first factor varying fastest."""
    first, *others = (factor(site, value) for value in values)
    for other in others:
        size, gaps = len(first.levels), (first.codes < 0) | (other.codes < 0)
        cells = np.where(gaps, np.nan, first.codes + size * other.codes.astype(float))
        seen, codes = distinct_numbers(cells)
        names = [
            f"{first.levels[cell % size]}{sep.constants[0]}{other.levels[cell // size]}"
            for cell in map(int, seen)
        ]
        if len(set(names)) < len(names):
            raise Refusal(f'{site.name} gives two combinations one name. Add sep = ":".')
        first = Categories.of(codes, names)
    return first


def cut(
    site: Site,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value | None = None,
) -> Column:
    """As in R, periods between dates are closed on the left, and named by their first day."""
    dated = x.is_dates
    if dated and not (breaks.is_dates and len(breaks.constants) > 1):
        raise Refusal(
            f'{site.name} needs dates as breaks, such as c("2020-01-01", "2021-01-01"). For '
            f"calendar periods, use factor(year({x.name})) or factor(month({x.name}))."
        )
    if dated:
        x, breaks = x.as_days, Value(tuple(breaks.as_days.numbers.tolist()), breaks.name)
    closed_right = bool(right.number) if right else not dated

    def equal_widths() -> list[float]:
        values = site.known(x)[0]
        edges = np.linspace(values.min(), values.max(), breaks.whole(limits.PARAMETERS) + 1)
        edges[[0, -1]] += np.array([-1, 1]) * np.ptp(values) / 1000
        return edges.tolist()

    edges = (
        sorted(breaks.fixed_numbers) if len(breaks.constants) > 1 else site.remember(equal_widths)
    )
    if len(set(edges)) < len(edges):
        raise Refusal(f"the breaks of {site.name} must differ.")
    values, bins = x.numbers, len(edges) - 1
    codes = np.searchsorted(edges, values, "left" if closed_right else "right") - 1
    if include_lowest.number:
        codes[values == edges[0]], codes[values == edges[-1]] = 0, bins - 1
    codes[codes >= bins] = -1
    if labels is None and dated:
        return Categories.of(codes, dates(np.array(edges[:-1])).levels)
    if labels is None:
        return Categories.of(codes, _intervals(edges, closed_right, bool(include_lowest.number)))
    if labels.constants[0] is False:
        return np.where(codes < 0, np.nan, codes + 1)
    if len(names := list(map(_word, labels.constants))) != bins:
        raise Refusal(f"{site.name} needs {bins} labels.")
    return Categories.of(codes, names).renamed(names)


def _intervals(edges: list[float], right: bool, include_lowest: bool) -> list[str]:
    for digits in range(3, 18):
        if len(
            set(ends := [f"{edge + 0.0:.{digits}g}".replace("inf", "Inf") for edge in edges])
        ) == len(edges):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names
