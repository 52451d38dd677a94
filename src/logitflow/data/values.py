"""What an expression can evaluate to, and R's conversions between those kinds.

Scalars are columns of length 1, which broadcast.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logitflow import limits
from logitflow.data.columns import (
    Categories,
    Column,
    as_categories,
    fold,
    is_missing,
    logical,
    tidy,
    to_number,
)
from logitflow.data.interpret import check_spellings, not_numbers
from logitflow.errors import Refusal
from logitflow.stats.arrays import Array

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_ORDER = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
COMPARISONS = {"==": np.equal, "!=": np.not_equal, **_ORDER}


@dataclass(frozen=True)
class Several:
    """The columns of `poly` or `ns`."""

    columns: list[Array]


Constant = float | bool | str


@dataclass(frozen=True)
class Value:
    content: Column | Several | tuple[Constant, ...]  # a tuple is a constant, or c() of several
    name: str  # the expression, for messages

    @property
    def is_fixed(self) -> bool:
        return isinstance(self.content, tuple)

    @property
    def column(self) -> Column:
        match self.content:
            case (bool(truth),):
                return logical(np.array([truth]))
            case (str(text),):
                return Categories.of(np.zeros(1, np.int32), [tidy(text)], "text")
            case (float(number),):
                return np.array([number])
            case tuple() | Several():
                raise Refusal(f"{self.name} gives several values where one per row is needed.")
        return self.content

    @property
    def numbers(self) -> Array:
        column = self.column
        if not isinstance(column, Categories):
            return column.astype(float, copy=False)
        if column.kind == "logical" or (
            column.kind == "text" and not np.isnan(column.numbers).any()
        ):
            return column.lookup(column.numbers, np.nan)
        raise not_numbers(column, self.name)

    @property
    def truth(self) -> Array:
        """1, 0, or -1 where missing."""
        if isinstance(column := self.column, Categories) and column.kind == "logical":
            return column.codes
        return logical(self.numbers != 0, np.isnan(self.numbers)).codes

    @property
    def constants(self) -> tuple[Constant, ...]:
        if not isinstance(self.content, tuple):
            raise Refusal(f"{self.name} must be a fixed value, or several in c().")
        return self.content

    @property
    def fixed_numbers(self) -> list[float]:
        if any(isinstance(each, str) or each != each for each in self.constants):
            raise Refusal(f"{self.name} must be numbers.")
        return [float(each) for each in self.constants]

    @property
    def number(self) -> float:
        if len(self.fixed_numbers) != 1:
            raise Refusal(f"{self.name} must be a single number.")
        return self.fixed_numbers[0]

    def whole(self, most: int = limits.DEGREE) -> int:
        if not 1 <= self.number <= most or self.number % 1:
            raise Refusal(f"{self.name} must be a whole number from 1 to {most:,}.")
        return int(self.number)


TRUE, FALSE = Value((True,), "TRUE"), Value((False,), "FALSE")


@dataclass(frozen=True)
class Site:
    """One call's view of the evaluation."""

    name: str
    counts: Array | None  # how many observations each row stands for
    memory: dict[str, Any]

    def remember(self, learn: Callable[[], Any]) -> Any:
        """What this call learnt from the training rows, as JSON; new rows reuse it."""
        if self.name not in self.memory:
            self.memory[self.name] = learn()
        return self.memory[self.name]

    def known(self, x: Value) -> tuple[Array, Array]:
        """The values that are not missing, and their counts."""
        values = x.numbers
        present = ~np.isnan(values)
        if not present.any() or np.isinf(values).any():
            raise Refusal(f"{self.name} needs finite values of {x.name}.")
        counts = np.ones(len(values)) if self.counts is None or x.is_fixed else self.counts
        return values[present], counts[present]


def compare(operator: str, left: Value, right: Value) -> Categories:
    a, b = left.column, right.column
    if _is_worded(a) or _is_worded(b):
        a, b = _comparable(operator, left, right)
    else:
        a, b = left.numbers, right.numbers
    return logical(COMPARISONS[operator](a, b), np.isnan(a) | np.isnan(b))


def contains(left: Value, right: Value) -> Categories:
    """R's %in%, which is never missing."""
    found = np.zeros(len(left.column), bool)
    for each in right.constants:
        if each != each:
            found |= is_missing(left.column)
        else:
            found |= compare("==", left, Value((each,), right.name)).codes == 1
    return logical(found)


def _is_worded(column: Column) -> bool:
    return isinstance(column, Categories) and column.kind != "logical"


def _comparable(operator: str, left: Value, right: Value) -> tuple[Array, Array]:
    """Numbers that compare as the two sides do, one of which holds text or categories."""
    if not _is_worded(left.column) or (
        left.is_fixed and not right.is_fixed and _is_worded(right.column)
    ):
        return _comparable(operator, right, left)[::-1]
    words, other = as_categories(left.column), right.column
    if not _is_worded(other):
        if left.is_fixed:
            return _as_number(left, right), right.numbers
        unread = np.isnan(words.numbers)
        if words.doubt or (unread.any() and (operator in _ORDER or unread.all())):
            raise not_numbers(words, left.name)
        return words.lookup(np.where(unread, np.inf, words.numbers), np.nan), right.numbers
    other = as_categories(other)
    if right.is_fixed:
        other = replace(other, levels=(_spelling(other.levels[0], words, left.name),))
    order = list(dict.fromkeys(words.levels + other.levels))
    if operator in _ORDER and all(map(_ISO_DATE.fullmatch, order)):
        order.sort()
    elif operator in _ORDER and (words.kind == "text" or len(order) > len(words.levels)):
        raise Refusal(
            f"{left.name} {operator} {right.name} orders text. That works for a factor's own "
            "levels and for dates written like 2024-12-31; otherwise use %in% c(...)."
        )
    rank = {level: index for index, level in enumerate(order)}
    a, b = (side.lookup([rank[each] for each in side.levels], np.nan) for side in (words, other))
    return a, b


def _as_number(text: Value, numeric: Value) -> Array:
    word = text.constants[0]
    number = {"TRUE": 1.0, "FALSE": 0.0}.get(str(word), to_number(word))
    if np.isnan(number):
        raise Refusal(f"{numeric.name} holds numbers, so it is never {text.name}.")
    return np.array([number])


def _spelling(word: str, column: Categories, name: str) -> str:
    """The level that a quoted word means. It must not match some rows and miss their twins."""
    twins = [level for level in column.levels if fold(level) == fold(word)]
    check_spellings(Categories.of(column.codes, twins, column.kind), name)
    return twins[0] if len(twins) == 1 else word
