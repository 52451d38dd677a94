"""The declared cleaning steps, which replay on test data and on new rows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from logitflow.data.columns import (
    Categories,
    Frame,
    conform,
    find_column,
    fold,
    is_missing,
)
from logitflow.data.evaluate import Scope
from logitflow.data.factors import as_declared, with_levels
from logitflow.data.interpret import interpret
from logitflow.data.readers import open_source
from logitflow.data.readers.source import Options, Source
from logitflow.data.values import Value
from logitflow.errors import Refusal, UnknownColumn, within
from logitflow.stats.arrays import Array
from logitflow.syntax.parser import parse


@dataclass(frozen=True)
class Recipe:
    """The config's `data` section, less the path and the labels."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    missing: dict[str, list[str]] = field(default_factory=dict)
    derive: dict[str, str] = field(default_factory=dict)
    filter: str | None = None
    levels: dict[str, list[str]] = field(default_factory=dict)
    memory: dict[str, Any] = field(default_factory=dict)  # per step, what cut() or scale() learnt

    @property
    def filtered_by(self) -> list[str]:
        return parse(self.filter).columns() if self.filter else []

    def open(self, path: str | Path, columns: Iterable[str], keep_empty: bool = False) -> Source:
        expected = self._plan(columns)[0]
        return open_source(
            path, Options(self.sheet, self.encoding, self.decimal, expected, keep_empty)
        )

    def check_names(self, names: list[str]) -> None:
        """A misspelt key would otherwise be ignored in silence."""
        known = [*names, *self.derive]
        folded = set(map(fold, known))
        used = {f"derive.{name}": parse(text).columns() for name, text in self.derive.items()}
        used["filter"] = self.filtered_by
        for key, columns in {**used, "missing": self.missing, "levels": self.levels}.items():
            for name in columns:
                if fold(name) not in folded:
                    raise Refusal(f"data.{key}: {UnknownColumn(name, known)}")

    def load(
        self, source: Source, columns: Collection[str], identifiers: Collection[str] = ()
    ) -> tuple[Frame, int, dict[str, Array]]:
        """The columns, with missing codes and `derive` applied; the number of rows; and, by
        derived column, the rows where a function was outside its domain."""
        inputs, steps = self._plan(columns, source.names)
        try:
            places = {name: find_column(name, source.names) for name in inputs}
        except UnknownColumn as unknown:
            raise UnknownColumn(
                unknown.name, [*source.names, *(n for n in self.derive if n != unknown.name)]
            ) from None
        distinct = sorted(set(places.values())) or [0]
        raw = dict(zip(distinct, source.read(distinct), strict=True))
        rows = len(raw[distinct[0]])
        if source.read_as_typed and (
            exact := sorted({places[name] for name in identifiers if name in places})
        ):
            raw |= zip(exact, source.read_as_typed(exact), strict=True)  # cluster 1.10 is not 1.1
        frame: Frame = {}
        for name, place in places.items():
            labels = source.value_labels.get(source.names[place])
            codes = _entry(self.missing, name)
            with within(name):
                column = interpret(
                    raw[place],
                    source.decimal,
                    codes,
                    labels,
                    source.point_is_usual,
                    exact=name in identifiers or not source.read_as_typed,
                )
            if (
                isinstance(column, Categories)
                and column.kind == "text"
                and (levels := _entry(self.levels, name))
            ):
                # The listed spellings hold from the start, so that `derive` and `filter` see them.
                column = replace(conform(column, as_declared(levels)), kind="text")
            frame[name] = column
        undefined = {}
        for name in steps:
            with within(f"data.derive.{name}"):
                scope = Scope(frame, rows, self.memory.setdefault(f"derive {name}", {}))
                column = scope.column(parse(self.derive[name]))
            undefined[name] = scope.undefined & is_missing(column)
            codes = [] if name in places else _entry(self.missing, name)
            frame[name] = interpret(column, missing=codes) if codes else column
        return frame, rows, undefined

    def passes(self, frame: Frame, rows: int) -> Array:
        """Which rows the filter keeps. As in R's `subset`, a missing answer drops the row."""
        if not self.filter:
            return np.ones(rows, bool)
        with within("data.filter"):
            scope = Scope(frame, rows, self.memory.setdefault("filter", {}))
            answer = Value(scope.column(parse(self.filter)), self.filter)
            if not np.isin(answer.numbers[answer.truth > 0], 1).all():
                raise Refusal(f"'{self.filter}' is not a condition. Compare it with something.")
        return answer.truth == 1

    def declare(self, frame: Frame) -> Frame:
        """Apply `levels`."""
        declared = dict(frame)
        for name, column in frame.items():
            if levels := _entry(self.levels, name):
                with within("data.levels"):
                    declared[name] = with_levels(column, levels, name)
        return declared

    def _plan(
        self, columns: Iterable[str], names: Collection[str] = ()
    ) -> tuple[list[str], list[str]]:
        """The file's columns and the `derive` steps that `columns` need.

        A file that has a derived column, but not what it is derived from, gives it as it is.
        """
        needed, steps, present = dict.fromkeys(columns), [], set(map(fold, names))
        for name in reversed(self.derive):
            sources = parse(self.derive[name]).columns()
            derivable = all(fold(each) in present or each in self.derive for each in sources)
            if name in needed and (derivable or fold(name) not in present):
                del needed[name]
                needed.update(dict.fromkeys(sources))
                steps.append(name)
        return list(needed), steps[::-1]


def _entry(table: dict[str, list[str]], column: str) -> list[str]:
    """A column's entry, under its own spelling or else another letter case."""
    if not table or column in table:
        return table.get(column, [])
    return next((value for key, value in table.items() if fold(key) == fold(column)), [])
