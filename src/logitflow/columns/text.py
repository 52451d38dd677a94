"""Decide what a column of text holds, and refuse where it could hold two things."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from logitflow.columns.column import (
    Categories,
    Column,
    caseless,
    logical,
    tidy,
    to_number,
)
from logitflow.columns.labels import (
    Labels,
    as_codes,
    check_strays,
    codes_named,
    has_text_codes,
    labelled,
)
from logitflow.columns.times import dated, looks_like_date, read_dates
from logitflow.errors import Refusal, quoted
from logitflow.numerics.arrays import Array

_ERRORS = (  # of spreadsheets, in English and Spanish
    "N/A NULL! VALUE! DIV/0! REF! NAME? NUM! SPILL! CALC! "
    "N/D ¡NULO! ¡VALOR! ¡DIV/0! ¡REF! ¿NOMBRE? ¡NUM!"
)
MISSING = frozenset(
    [
        "",
        "NA",
        "NaN",
        "nan",
        "NaT",
        "<NA>",
        ".",
        "?",
        "NULL",
        *(f"#{word}" for word in _ERRORS.split()),
    ]
)
_TRUTH = {"true": True, "false": False, "verdadero": True, "falso": False}
_SPACES = " \u00a0\u202f\u2009'’"
_QUANTITY = re.compile(
    r"[-(]?[$€£¥] ?-?[\d.,]+\)?|-?\d[\d., ]* ?[%$€£¥]|\d+[.,]\d+ ?[^\W\d]+|\d+ (kg|g|cm|m|lb|mg)"
    r"|-?\d+ days \+?[\d:.]+"
)
_RANGE = re.compile(r"-?\d+ ?(:|-|\.\.|/|to|thru) ?-?[1-9]\d*|[<>]=? ?0|[<>]= ?-?[\d.]+|> ?9+\d")
_FEW = 5  # distinct dates or quantities, which may well be categories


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
    labels: Labels | None = None,
    point_is_usual: bool = True,
    exact: bool = False,
    levels: Sequence[str] = (),
) -> Column:
    """Numbers, logical values, dates or categories, with the `missing` codes made missing.

    `exact` text, such as an identifier's, stays text if numbers would merge two of its values.
    A word such as NA is a value if `levels` lists it.
    """
    labels = labels or {}
    missing = [*missing, *codes_named(missing, labels)]
    if isinstance(column, Categories):
        if column.kind == "text":
            column = _parse(_without(column, missing, labels, levels), decimal, point_is_usual)
        column = _without_codes(column, missing, levels)
        if column.kind == "text":
            column = dated(_doubted_if_merging(column) if exact else column)
            column = _without_codes(column, missing) if column.kind == "date" else column
        if column.kind == "text":
            if column.doubt or np.isnan(column.numbers).any():
                column = column.sorted()
            column = column.used() if has_text_codes(labels) else settle(column)
    elif missing:
        codes = np.array([to_number(code) for code in missing]).astype(np.result_type(column, 1.0))
        column = np.where(np.isin(column, codes), np.nan, column)
    return labelled(column, labels) if labels else column


def check_missing_codes(stored: Column, missing: Sequence[str], labels: Labels) -> None:
    """A code that no row has does no harm, unless it was meant to match some."""
    spelt = [*labels.values(), *(stored.levels if isinstance(stored, Categories) else ())]
    unmatched = set(map(caseless, missing)).difference(map(caseless, spelt))
    unlisted = {caseless(each): each for each in labels.values()}
    for word in missing:
        unlisted.pop(caseless(word), None)
    for word in missing:
        if caseless(word) not in unmatched or not np.isnan(to_number(word)):
            continue
        if _RANGE.fullmatch(caseless(word)) and not isinstance(stored, Categories):
            raise Refusal(
                f"'{word}' under data.missing is no value of this column, and ranges are not read "
                "there. List each code, or use ifelse() under data.derive."
            )
        if near := get_close_matches(caseless(word), unlisted, n=1, cutoff=0.85):
            raise Refusal(
                f"'{word}' under data.missing is none of its labels. Did you mean "
                f"'{unlisted[near[0]]}'?"
            )


def _without(
    text: Categories, missing: Sequence[str], labels: Labels, levels: Sequence[str]
) -> Categories:
    """Tidied, and less the words for a missing value."""
    gone = set(map(caseless, missing))
    words = MISSING - {*labels, *levels}  # a label or a listing shows that the word is meant
    names = map(tidy, text.levels)
    text = text.renamed(
        [None if n in words or (gone and caseless(n) in gone) else n for n in names]
    )
    return as_codes(text, labels) if labels else text


def _without_codes(
    column: Categories, missing: Sequence[str], levels: Sequence[str] = ()
) -> Categories:
    """Less the levels that `missing` lists, by their number or date or as they are spelt."""
    if column.kind in ("factor", "labelled"):
        column = _without(column, missing, {}, [*levels, *column.aliases.values()])
    if not missing or column.kind == "logical":
        return column
    if column.kind == "date":
        codes = set(read_dates(missing).tolist())
    else:
        codes = {to_number(code) for code in missing}
    return column.keep(
        [index for index, number in enumerate(column.numbers) if number not in codes]
    )


def _parse(column: Categories, decimal: str | None, point_is_usual: bool) -> Categories:
    """Read the levels' numbers. Those of a spreadsheet's numeric cells are known already."""
    numbers = np.array(column.numbers, float)
    texts = [level for level, n in zip(column.levels, column.numbers, strict=True) if n != n]
    point = read_numbers(texts, decimal or "point")
    if decimal is None and (any("," in text for text in texts) or not point_is_usual):
        comma = read_numbers(texts, "comma")
        read_by_point, read_by_comma = (~np.isnan(point)).sum(), (~np.isnan(comma)).sum()
        differing = np.flatnonzero((point < comma) | (point > comma))
        if read_by_point == read_by_comma and len(differing):
            first = differing[0]
            doubt = (
                f"'{texts[first]}' could be {point[first]:g} or {comma[first]:g}. "
                "Say which with data.decimal: point, or data.decimal: comma."
            )
            return replace(column, doubt=doubt)
        point = comma if read_by_comma > read_by_point else point
    point[list(map(is_long_code, texts))] = np.nan
    numbers[np.isnan(numbers)] = point
    return replace(column, numbers=tuple(numbers.tolist()))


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
    return dated(column)


def not_numbers(column: Categories, name: str) -> Refusal:
    """Why a column cannot be computed with."""
    if column.doubt:
        return Refusal(f"in {name}, {column.doubt}")
    if column.kind == "date":
        return Refusal(
            f"{name} holds dates, such as {quoted(column.levels[:1])}. Subtract another date for "
            f"days, or write as.numeric({name}), year({name}) or factor({name})."
        )
    words = [level for level, n in zip(column.levels, column.numbers, strict=True) if np.isnan(n)]
    if column.kind != "text" or len(words) == len(column.levels):
        hint = f" as.numeric({name}) gives its codes." if column.kind == "factor" else ""
        return Refusal(f"{name} holds categories ({quoted(column.levels, 4)}), not numbers.{hint}")
    return Refusal(
        f"{name} has text among its numbers: {quoted(words)}. Correct it in the file, or list it "
        f"under data.missing. If the values are categories, write factor({name}) or list them "
        "under data.levels."
    )


def check_text(column: Categories, name: str) -> None:
    """Refuse to take text for categories where it was more likely meant as numbers."""
    check_strays(column, name)
    if column.kind == "date" and len(column.levels) > _FEW:
        raise not_numbers(column, name)
    if column.kind != "text":
        return
    numeric = ~np.isnan(column.numbers)
    if column.doubt or (
        numeric.any() and max(numeric.mean(), column.lookup(numeric, False).mean()) >= 0.5
    ):
        raise not_numbers(column, name)
    for matches, what in ((looks_like_date, "dates"), (_QUANTITY.fullmatch, "numbers with a unit")):
        if len(column.levels) > _FEW and all(map(matches, column.levels[:50])):
            raise Refusal(
                f"{name} holds {what}, such as '{column.levels[0]}'. Give plain numbers in the "
                f"file or, if each value is a category, write factor({name})."
            )
    check_spellings(column, name)


def check_spellings(column: Categories, name: str) -> None:
    first: dict[str, str] = {}
    for level in column.levels if column.kind == "text" else ():
        if (twin := first.setdefault(caseless(level), level)) != level:
            raise Refusal(
                f"{name} has both '{twin}' and '{level}'. Under data.levels, list one spelling "
                "to merge them, or both to keep them apart."
            )
