"""Decide what a column of text holds, and refuse where it could hold two things."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from logitflow.data.columns import (
    Categories,
    Column,
    as_categories,
    fold,
    logical,
    tidy,
    to_number,
)
from logitflow.errors import Refusal, quoted
from logitflow.stats.arrays import Array

MISSING = ("", "NA", "NaN", "nan", "#N/A", ".")
_TRUTH = {"true": True, "false": False, "verdadero": True, "falso": False}
_SPACES = " \u00a0\u202f\u2009'’"
_DATE = re.compile(
    r"\d{1,4}[-/. ](\d{1,2}|[^\W\d]{3,9})[-/. ]\d{1,4}([ T].*)?|[^\W\d]{3,9}\.? \d{1,2},? \d{4}"
)
_QUANTITY = re.compile(
    r"[-(]?[$€£¥] ?-?[\d.,]+\)?|-?\d[\d., ]* ?[%$€£¥]|\d+[.,]\d+ ?[^\W\d]+|\d+ (kg|g|cm|m|lb|mg)"
)


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACES}][0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return re.compile(rf"[-+−]?(?:{digits}|[iI]nf)")


_NUMBER = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}
_PLAIN = {
    "point": str.maketrans("−", "-", f",{_SPACES}"),
    "comma": str.maketrans("−,", "-.", f".{_SPACES}"),
}


def read_numbers(texts: Sequence[str], decimal: str) -> Array:
    """NaN for whatever is not a number written with this decimal mark."""
    matches, marks = _NUMBER[decimal].fullmatch, _PLAIN[decimal]
    return np.array([float(t.translate(marks)) if matches(t) else np.nan for t in texts], float)


def is_long_code(text: str) -> bool:
    """Digits that a float cannot hold: read as numbers, distinct identifiers would merge."""
    return len(text) > 15 and text.isdigit()


def decimal_marks(texts: Sequence[str]) -> set[str]:
    """The marks that some of these texts can only be read with."""
    point, comma = (~np.isnan(read_numbers(texts, mark)) for mark in ("point", "comma"))
    return {
        mark for mark, only in (("point", point & ~comma), ("comma", comma & ~point)) if only.any()
    }


def interpret(
    column: Column,
    decimal: str | None = None,
    missing: Sequence[str] = (),
    value_labels: Mapping[float, str] | None = None,
    point_is_usual: bool = True,
    exact: bool = False,
) -> Column:
    """Numbers, logical values or categories, with the `missing` codes made missing.

    `exact` text, such as an identifier's, stays text if numbers would merge two of its values.
    """
    value_labels = value_labels or {}
    codes = [to_number(code) for code in missing]
    if isinstance(column, Categories):
        gone = {fold(code) for code in missing}
        names = [tidy(level) for level in column.levels]
        column = column.renamed(
            [None if n in MISSING or (gone and fold(n) in gone) else n for n in names]
        )
        if column.kind != "text":
            return column
        column = _parse(column, decimal, point_is_usual)
        column = column.keep([i for i, number in enumerate(column.numbers) if number not in codes])
        column = _doubted_if_merging(column) if exact else column
        return settle(column.sorted() if column.doubt or np.isnan(column.numbers).any() else column)
    codes += [code for code, label in value_labels.items() if label in missing]
    if codes:
        column = np.where(
            np.isin(column, np.array(codes).astype(np.result_type(column, 1.0))), np.nan, column
        )
    if value_labels and np.isin(column[~np.isnan(column)], list(value_labels)).all():
        column = as_categories(column)
        names = [tidy(value_labels[code]) for code in column.numbers]
        names = [
            f"{n} ({code})" if names.count(n) > 1 else n
            for n, code in zip(names, column.levels, strict=True)
        ]
        return replace(column, levels=tuple(names), kind="labelled")
    return column


def _parse(column: Categories, decimal: str | None, point_is_usual: bool) -> Categories:
    levels = column.levels
    point = read_numbers(levels, decimal or "point")
    commas = any("," in level for level in levels)
    if decimal is None and (commas or not point_is_usual):
        comma = read_numbers(levels, "comma")
        read_by_point, read_by_comma = (~np.isnan(point)).sum(), (~np.isnan(comma)).sum()
        differing = np.flatnonzero((point < comma) | (point > comma))
        if read_by_point == read_by_comma and len(differing):
            first = differing[0]
            doubt = (
                f"'{levels[first]}' could be {point[first]:g} or {comma[first]:g}. "
                "Say which with data.decimal: point, or data.decimal: comma."
            )
            return replace(column, doubt=doubt)
        point = comma if read_by_comma > read_by_point else point
    point[list(map(is_long_code, levels))] = np.nan
    return replace(column, numbers=tuple(point.tolist()))


def _doubted_if_merging(column: Categories) -> Categories:
    first: dict[float, str] = {}
    for level, number in zip(column.levels, column.numbers, strict=True):
        if number == number and (twin := first.setdefault(number, level)) != level:
            doubt = (
                f"'{twin}' and '{level}' differ only as text. Say which is meant, with factor() "
                "or as.numeric()."
            )
            return replace(column, doubt=doubt)
    return column


def settle(column: Column) -> Column:
    """Drop unused levels. Text is numeric or logical if the rows that remain are."""
    if not isinstance(column, Categories) or column.kind == "logical":
        return column
    column = column.used()
    if column.kind != "text":
        return column
    if not column.doubt and not np.isnan(column.numbers).any():
        return column.lookup(column.numbers, np.nan)
    if all(level.casefold() in _TRUTH for level in column.levels):
        truth = [_TRUTH[level.casefold()] for level in column.levels]
        return logical(column.lookup(truth, False), column.codes < 0)
    return column


def not_numbers(column: Categories, name: str) -> Refusal:
    """Why a column cannot be computed with."""
    if column.doubt:
        return Refusal(f"in {name}, {column.doubt}")
    words = [level for level, n in zip(column.levels, column.numbers, strict=True) if np.isnan(n)]
    if column.kind != "text" or len(words) == len(column.levels):
        hint = f" as.numeric({name}) gives its codes." * (column.kind != "text")
        return Refusal(f"{name} holds categories ({quoted(column.levels, 4)}), not numbers.{hint}")
    return Refusal(
        f"{name} has text among its numbers: {quoted(words)}. Correct it in the file, or list it "
        f"under data.missing. If the values are categories, write factor({name}) or list them "
        "under data.levels."
    )


def check_text(column: Categories, name: str) -> None:
    """Refuse to take text for categories where it was more likely meant as numbers."""
    if column.kind != "text":
        return
    numeric = ~np.isnan(column.numbers)
    if column.doubt or (
        numeric.any() and max(numeric.mean(), column.lookup(numeric, False).mean()) >= 0.5
    ):
        raise not_numbers(column, name)
    for pattern, what in ((_DATE, "dates"), (_QUANTITY, "numbers with a unit")):
        if len(column.levels) > 5 and all(map(pattern.fullmatch, column.levels[:50])):
            raise Refusal(
                f"{name} holds {what}, such as '{column.levels[0]}'. Give plain numbers in the "
                f"file or, if each value is a category, write factor({name})."
            )
    check_spellings(column, name)


def check_spellings(column: Categories, name: str) -> None:
    first: dict[str, str] = {}
    for level in column.levels if column.kind == "text" else ():
        if (twin := first.setdefault(fold(level), level)) != level:
            raise Refusal(
                f"{name} has both '{twin}' and '{level}'. Under data.levels, list one spelling "
                "to merge them, or both to keep them apart."
            )
