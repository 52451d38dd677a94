"""Comparisons and %in%, between numbers, categories, labelled codes, dates and times."""

from dataclasses import replace

import numpy as np

from logitflow.columns.column import (
    Categories,
    Column,
    caseless,
    is_missing,
    logical,
    to_number,
)
from logitflow.columns.text import check_spellings, is_long_code, not_numbers
from logitflow.columns.times import as_dates, looks_like_date, read_spans
from logitflow.errors import Refusal, suggestion
from logitflow.formula.values import Constant, Value
from logitflow.numerics.arrays import Array

_ORDER = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
COMPARISONS = {"==": np.equal, "!=": np.not_equal, **_ORDER}


def compare(operator: str, left: Value, right: Value) -> Categories:
    if left.is_fixed and not right.is_fixed:
        b, a = _comparable(operator, right, left)
    else:
        a, b = _comparable(operator, left, right)
    return logical(COMPARISONS[operator](a, b), np.isnan(a) | np.isnan(b))


def contains(left: Value, right: Value, missing_is_false: bool) -> Categories:
    """%in%. R's is never missing, which in a recode would count no answer as a no."""
    members, gaps = [each for each in right.constants if each == each], is_missing(left.column)
    found, others = _plain_matches(left, members)
    for each in others:
        found |= compare("==", left, Value((each,), f'"{each}"')).codes == 1
    if len(members) < len(right.constants):
        return logical(found | gaps)
    return logical(found, False if missing_is_false else gaps)


def _plain_matches(value: Value, members: list[Constant]) -> tuple[Array, list[Constant]]:
    """The rows that equal a number, or a word that spells one level, in one pass however long the
    list. Also returns the members that need a comparison's care."""
    if not isinstance(column := value.column, Categories):
        numbers = [each for each in members if not isinstance(each, str)]
        return np.isin(value.numbers, numbers), [each for each in members if isinstance(each, str)]
    places: dict[str, list[int]] = {}
    for place, level in enumerate(column.levels):
        places.setdefault(caseless(level), []).append(place)
    listed, others = np.zeros(len(column.levels), bool), []
    for each in members:
        is_word = isinstance(each, str) and not (":" in each or looks_like_date(each))
        if is_word and len(twins := places.get(caseless(str(each)), [])) == 1:
            listed[twins] = True
        else:
            others.append(each)
    return column.lookup(listed, False), others


def _comparable(operator: str, left: Value, right: Value) -> tuple[Array, Array]:
    """Numbers that compare as the two sides do. If only one side is fixed, it is the right."""
    a, b = left.column, right.column
    if not (_is_worded(a) or _is_worded(b)):
        return left.numbers, right.numbers
    if _are_dates(operator, left, right):
        return _days(left), _days(right)
    if not _is_worded(a) and right.is_fixed:
        return left.numbers, np.array([_as_number(str(right.constants[0]), left)])
    if not _is_worded(a):
        return _comparable(operator, right, left)[::-1]
    assert isinstance(a, Categories)
    if not _is_worded(b):
        return _against_numbers(operator, a, left.name, right)
    assert isinstance(b, Categories)
    if all(map(_are_times, (b, a))):
        return a.lookup(read_spans(a.levels), np.nan), b.lookup(read_spans(b.levels), np.nan)
    if right.is_fixed:
        b = replace(b, levels=(_level(b.levels[0], a, left),))
    order = list(dict.fromkeys(a.levels + b.levels))
    if operator in _ORDER and (a.kind == "text" or len(order) > len(a.levels)):
        raise Refusal(
            f"{left.name} {operator} {right.name} orders text. That works for a factor's own "
            "levels and for dates written like 2024-12-31; otherwise use %in% c(...)."
        )
    rank = {level: index for index, level in enumerate(order)}
    ranks = [side.lookup([rank[each] for each in side.levels], np.nan) for side in (a, b)]
    return ranks[0], ranks[1]


def _is_worded(column: Column) -> bool:
    return isinstance(column, Categories) and column.kind != "logical"


def _are_times(column: Categories) -> bool:
    return ":" in "".join(column.levels[:50]) and not np.isnan(read_spans(column.levels)).any()


def _are_dates(operator: str, left: Value, right: Value) -> bool:
    """One side must be, or must look like, dates. Text that is no date is only ever unequal."""
    sides = [side.column for side in (left, right)]
    if any(isinstance(side, Categories) and side.kind == "date" for side in sides):
        return not (right.is_fixed and left.has_had(str(right.constants[0])))
    worded = [side for side in sides if isinstance(side, Categories)]
    alike = len(worded) == 2 and all(any(map(looks_like_date, side.levels)) for side in worded)
    return alike and (operator in _ORDER or all(map(looks_like_date, worded[0].levels)))


def _days(value: Value) -> Array:
    if not isinstance(column := value.column, Categories):
        if not np.isnan(column).all():
            raise Refusal(f'{value.name} is a number, where a date such as "2024-12-31" is needed.')
        return column
    column = as_dates(column, value.name)
    return column.lookup(column.numbers, np.nan)


def _against_numbers(
    operator: str, words: Categories, name: str, other: Value
) -> tuple[Array, Array]:
    """Levels by the numbers that they spell or label. The others equal no number."""
    numbers = np.array(words.numbers)
    if other.is_fixed and (at := words.find(other.numbers.item())) is not None:
        numbers[at] = other.numbers.item()  # an identifier's digits may be too many to read
    unread = np.isnan(numbers)
    if unread.all() and not np.isnan(days := read_spans(words.levels)).any():
        if not any("day" in level for level in words.levels):
            raise Refusal(
                f'{name} holds times. Compare it with one, such as "8:30", or write '
                f"as.numeric({name}) for days."
            )
        return words.lookup(days, np.nan), other.numbers
    no_codes = unread.all() and not any(map(is_long_code, words.levels))
    if len(unread) and (words.doubt or no_codes or (unread.any() and operator in _ORDER)):
        raise not_numbers(words, name)
    return words.lookup(np.where(unread, np.inf, numbers), np.nan), other.numbers


def _as_number(word: str, numeric: Value) -> float:
    """What a word means beside numbers: a label's code, a time in days, or a missing code."""
    for code, label in numeric.labels.items():
        if caseless(label) == caseless(word):
            return to_number(code)
    number = {"TRUE": 1.0, "FALSE": 0.0}.get(word, to_number(word))
    if np.isnan(number) and numeric.has_had(word):
        return np.inf
    number = read_spans([word]).item() if np.isnan(number) else number
    if np.isnan(number):
        raise Refusal(f'{numeric.name} holds numbers, so it is never "{word}".')
    return number


def _level(word: str, column: Categories, value: Value) -> str:
    """The level that a quoted word means. It must not match some rows and miss their twins."""
    twins = [level for level in column.levels if caseless(level) == caseless(word)]
    check_spellings(Categories.of(column.codes, twins, column.kind), value.name)
    if twins:
        return twins[0] if len(twins) == 1 else word
    if column.kind != "text" and (at := column.find(word)) is not None:
        return column.levels[at]
    if value.is_training and not value.is_fixed and not value.has_had(word):
        raise Refusal(
            f"{value.name} is never '{word}'. {suggestion(word, column.levels)} If the value is "
            "possible though no row has it, list it under data.levels."
        )
    return word
