"""What an expression can evaluate to, and R's conversions between those kinds.

Scalars are columns of length 1, which broadcast.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from logitflow import limits
from logitflow.columns.column import (
    Categories,
    Column,
    as_categories,
    caseless,
    logical,
    tidy,
)
from logitflow.columns.labels import Labels
from logitflow.columns.text import MISSING, is_long_code, not_numbers
from logitflow.columns.times import as_dates, looks_like_date, read_spans
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array


@dataclass(frozen=True)
class Several:
    """The columns of a polynomial or a spline."""

    columns: list[Array]


Constant = float | bool | str


@dataclass(frozen=True)
class Value:
    content: Column | Several | tuple[Constant, ...]  # a tuple is a constant, or c() of several
    name: str  # the expression, for messages
    labels: Labels = field(default_factory=dict)
    # Words that it may be compared with though no row has them: those that the config lists, the
    # file's labels, and levels whose rows were dropped.
    words: Sequence[str] = ()
    is_training: bool = False  # if so, any other word is taken for a misspelling

    def has_had(self, word: str) -> bool:
        return word in MISSING or caseless(word) in map(caseless, self.words)

    @property
    def is_dates(self) -> bool:
        """Or text that is meant as such, if only in part."""
        if isinstance(self.content, tuple):
            return all(isinstance(each, str) and looks_like_date(each) for each in self.content)
        if not isinstance(column := self.content, Categories):
            return False
        texts = column.levels[:50] if column.kind in ("text", "factor") else ()
        return column.kind == "date" or any(map(looks_like_date, texts))

    @property
    def as_text(self) -> Categories:
        """A row for each constant, where there are several."""
        if isinstance(self.content, tuple) and len(self.content) > 1:
            texts = [tidy(str(each)) for each in self.content]
            return Categories.of(np.arange(len(texts)), texts, "text").renamed(texts)
        return as_categories(self.column)

    @property
    def as_days(self) -> "Value":
        column = as_dates(self.as_text, self.name)
        return Value(column.lookup(column.numbers, np.nan), self.name)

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
        if column.kind in ("logical", "labelled", "text") and not np.isnan(column.numbers).any():
            return column.lookup(column.numbers, np.nan)
        if self.is_fixed and is_long_code(column.levels[0]):
            return np.array([float(column.levels[0])])
        worded = all(" day" in level for level in column.levels[:50])  # as pandas writes durations
        if worded and not np.isnan(days := read_spans(column.levels)).any():
            return column.lookup(days, np.nan)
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
MISSING_VALUE = Value((np.nan,), "NA")


class Case(NamedTuple):
    """One `condition ~ value` of case_when."""

    condition: Value
    value: Value

    @property
    def is_fixed(self) -> bool:
        return self.condition.is_fixed and self.value.is_fixed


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
        counts = (
            self.counts if self.counts is not None and len(values) > 1 else np.ones(len(values))
        )
        present = ~np.isnan(values) & (counts > 0)
        if not present.any() or np.isinf(values).any():
            raise Refusal(f"{self.name} needs finite values of {x.name}.")
        return values[present], counts[present]
