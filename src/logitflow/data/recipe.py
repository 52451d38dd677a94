"""The declared cleaning steps, which replay on test data and on new rows."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from logitflow import limits
from logitflow.columns.column import (
    Categories,
    Column,
    Frame,
    caseless,
    conform,
    find_column,
    is_missing,
)
from logitflow.columns.labels import Labels, code_numbers, doubtful_codes
from logitflow.columns.text import MISSING, check_missing_codes, interpret
from logitflow.data.readers import open_source
from logitflow.data.readers.source import Options, Source
from logitflow.errors import Refusal, UnknownColumn, within
from logitflow.formula.evaluate import Scope
from logitflow.formula.functions.factors import as_declared, with_levels
from logitflow.formula.values import Value
from logitflow.numerics.arrays import Array
from logitflow.syntax.parser import parse
from logitflow.syntax.tree import Name
from logitflow.syntax.uses import factored, quantities

_VALUE_LABELS = "value labels"  # keys in a recipe's memory
_SYNONYMS = "synonyms"
_TEXT_CODES = "text codes"


@dataclass
class Loaded:
    """All of a file's rows, with missing codes and `derive` applied."""

    frame: Frame
    rows: int
    training: bool
    counts: Array | None = None  # frequency weights
    labels: dict[str, Labels] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)  # see Value.words
    # By derived column, the rows where a function was outside its domain.
    undefined: dict[str, Array] = field(default_factory=dict)
    # By column, the labelled codes that may be no quantity, each with the rows that have it.
    doubtful: dict[str, dict[tuple[float, str], Array]] = field(default_factory=dict)
    quantities: set[str] = field(default_factory=set)  # columns that `derive` computes with

    def scope(self, memory: dict[str, Any], filtering: bool = False) -> Scope:
        return Scope(
            self.frame,
            self.rows,
            memory,
            self.counts,
            labels=self.labels,
            words=self.words,
            training=self.training,
            filtering=filtering,
        )

    def truth(self, condition: str, memory: dict[str, Any], filtering: bool = False) -> Array:
        """1 or 0 for each row, and -1 where the answer is missing."""
        answer = Value(self.scope(memory, filtering).column(parse(condition)), condition)
        if not np.isin(answer.numbers[answer.truth > 0], 1).all():
            raise Refusal(f"'{condition}' is not a condition. Compare it with something.")
        return answer.truth

    def doubtful_among(self, rows: Array) -> dict[str, dict[str, str]]:
        """By column, the doubtful codes that some of these rows have, with their labels."""
        found = {
            name: {
                f"{code:.15g}": label for (code, label), at in codes.items() if (at & rows).any()
            }
            for name, codes in self.doubtful.items()
        }
        return {name: codes for name, codes in found.items() if codes}


@dataclass(frozen=True)
class Recipe:
    """The config's `data` section, less the path and the labels."""

    sheet: str | None = None
    skip_rows: int = 0
    encoding: str | None = None
    decimal: str | None = None
    missing: dict[str, list[str]] = field(default_factory=dict)
    derive: dict[str, str] = field(default_factory=dict)
    filter: str | None = None
    levels: dict[str, list[str]] = field(default_factory=dict)
    test: str | None = None  # validation.test
    # What the training file taught: its value labels, and per step such things as mean(x).
    memory: dict[str, Any] = field(default_factory=dict)

    @property
    def filtered_by(self) -> list[str]:
        return parse(self.filter).columns() if self.filter else []

    @property
    def value_labels(self) -> dict[str, Labels]:
        """The training file's."""
        return {name: dict(pairs) for name, pairs in self.memory.get(_VALUE_LABELS, {}).items()}

    @property
    def synonyms(self) -> dict[str, str]:
        """Further spellings of a training column, such as AGE beside age, each with the first."""
        return dict(self.memory.get(_SYNONYMS, {}))

    def open(
        self,
        path: str | Path,
        columns: Iterable[str],
        keep_empty: bool = False,
        training: bool = False,
    ) -> Source:
        expected = self._plan(columns)[0]
        options = Options(self.sheet, self.encoding, self.decimal, expected, keep_empty)
        return open_source(path, replace(options, skip_rows=self.skip_rows, training=training))

    def check_names(self, names: list[str]) -> None:
        """A misspelt key would otherwise be ignored in silence."""
        known = [*names, *self.derive]
        spelt = set(map(caseless, known))
        used = {f"derive.{name}": parse(text).columns() for name, text in self.derive.items()}
        used["filter"] = self.filtered_by
        for key, columns in {**used, "missing": self.missing, "levels": self.levels}.items():
            for name in columns:
                if caseless(name) not in spelt:
                    raise Refusal(f"data.{key}: {UnknownColumn(name, known)}")

    def load(
        self,
        source: Source,
        columns: Collection[str],
        identifiers: Collection[str] = (),
        counted_by: str | None = None,
        training: bool = False,
        factors: Collection[str] = (),
        rows: Array | None = None,
    ) -> Loaded:
        """`counted_by` names the frequency weights, which summaries such as mean(x) respect.

        With `rows`, the others are set aside before anything is derived or learnt.
        """
        inputs, steps = self._plan(columns, source.names)
        try:
            places = {name: find_column(name, source.names) for name in inputs}
        except UnknownColumn as unknown:
            derived = [name for name in self.derive if name != unknown.name]
            raise UnknownColumn(unknown.name, [*source.names, *derived]) from None
        if training:
            self._check_overwritten(columns, steps, source.names)
            self._learn_synonyms(places)
        distinct = sorted(set(places.values())) or [0]
        raw = dict(zip(distinct, source.read(distinct), strict=True))
        worded = [name for name in places if MISSING.intersection(_entry(self.levels, name) or ())]
        factors = set(factors).union(*(factored(parse(self.derive[name])) for name in steps))
        doubts = self.memory.get(_TEXT_CODES, {})
        coded = [
            name
            for name, place in places.items()
            if name in (*identifiers, *doubts)
            or (training and (name in factors or self.declares(name)) and _has_decimals(raw[place]))
        ]
        exact = sorted({places[name] for name in (*coded, *worded)})
        if source.read_as_typed and exact:
            raw |= zip(exact, source.read_as_typed(exact), strict=True)  # cluster 1.10 is not 1.1

        loaded = Loaded({}, len(raw[distinct[0]] if rows is None else rows), training)
        for name, place in places.items():
            labels = self._labels(name, source.value_labels.get(source.names[place]), training)
            missing, as_typed = self.missing_codes(name), name in coded or not source.read_as_typed
            stored = raw[place]
            if name in doubts and isinstance(stored, Categories) and stored.kind == "text":
                stored = replace(stored, doubt=doubts[name])  # 250.10 stays text without 250.1
            with within(name):
                if training and missing:
                    check_missing_codes(stored, missing, labels)
                column = interpret(
                    stored,
                    source.decimal,
                    missing or (),
                    labels,
                    source.point_is_usual,
                    as_typed,
                    _entry(self.levels, name) or (),
                )
            if training and isinstance(column, Categories) and _is_text_code(column):
                self.memory.setdefault(_TEXT_CODES, {})[name] = column.doubt
            column, elsewhere = (column, []) if rows is None else _some_rows(column, rows)
            self._admit(loaded, name, column, labels)
            loaded.words[name] += elsewhere
        for name in steps:
            loaded.counts = _counts(loaded.frame.get(counted_by or ""))
            self._derive(loaded, name, None if name in places else self.missing_codes(name))
        loaded.counts = _counts(loaded.frame.get(counted_by or ""))
        return loaded

    def memory_of(self, derived: str) -> dict[str, Any]:
        return self.memory.setdefault(f"derive {derived}", {})

    def missing_codes(self, column: str) -> list[str] | None:
        """None if the config does not say, which is not the same as saying that there are none."""
        return _entry(self.missing, column)

    def declares(self, column: str) -> bool:
        return bool(_entry(self.levels, column))

    def passes(self, loaded: Loaded) -> Array:
        """Which rows the filter keeps. As in R's `subset`, a missing answer drops the row."""
        if not self.filter:
            return np.ones(loaded.rows, bool)
        with within("data.filter"):
            memory = self.memory.setdefault("filter", {})
            return loaded.truth(self.filter, memory, filtering=True) == 1

    def keeps_codes(self, name: str) -> bool:
        """Whether `missing` says, by an empty list, that all of a column's numbers are real."""
        return _entry(self.missing, name) == []

    def declare(self, name: str, column: Column, labels: Labels | None) -> Column:
        """Apply `levels`."""
        if not (levels := _entry(self.levels, name)):
            return column
        with within("data.levels"):
            return with_levels(column, levels, name, labels)

    def _derive(self, loaded: Loaded, name: str, missing: list[str] | None) -> None:
        scope, node = loaded.scope(self.memory_of(name)), parse(self.derive[name])
        with within(f"data.derive.{name}"):
            column = scope.column(node)
        loaded.undefined[name] = scope.undefined & is_missing(column)
        labels: Labels = {}
        if isinstance(node, Name):  # a new name computes nothing, and takes the labels with it
            labels = self._labels(name, loaded.labels.get(node.name, {}), loaded.training)
            if node.name in loaded.doubtful and missing != []:
                loaded.doubtful[name] = loaded.doubtful[node.name]
        else:
            loaded.quantities |= quantities(node)
        levels = _entry(self.levels, name) or []
        if missing:
            column = interpret(column, missing=missing, labels=labels, levels=levels)
        loaded.frame[name] = column
        loaded.words[name] = [*(missing or ()), *levels, *labels.values()]
        loaded.labels.pop(name, None)
        if labels:
            loaded.labels[name] = labels

    def _check_overwritten(
        self, columns: Iterable[str], steps: list[str], names: list[str]
    ) -> None:
        """Once BMI is derived anew, `bmi` would still find the file's column, by its other case."""
        order = list(self.derive)
        readers = [(parse(self.derive[name]).columns(), order.index(name)) for name in steps]
        for read, earlier in [*readers, (list(columns), len(order))]:
            derived = {caseless(name): name for name in order[:earlier]}
            for name in read:
                if caseless(name) in derived and name not in (*names, *order):
                    raise Refusal(
                        f"'{name}' could be the file's column, or '{derived[caseless(name)]}' from "
                        "data.derive. Spell it as the one that you mean."
                    )

    def _learn_synonyms(self, places: dict[str, int]) -> None:
        first: dict[int, str] = {}
        for name, place in places.items():
            if name not in self.derive and first.setdefault(place, name) != name:
                self.memory.setdefault(_SYNONYMS, {})[name] = first[place]

    def _labels(self, name: str, own: Labels | None, training: bool) -> Labels:
        """A later file, such as a CSV of codes, takes the training file's if it has none."""
        if own and training:
            self.memory.setdefault(_VALUE_LABELS, {})[name] = list(own.items())
        return own or self.value_labels.get(name, {})

    def _admit(self, loaded: Loaded, name: str, column: Column, labels: Labels) -> None:
        missing, levels = self.missing_codes(name), _entry(self.levels, name)
        if isinstance(column, Categories) and column.kind == "text" and levels:
            # The listed spellings hold from the start, so that `derive` and `filter` see them.
            column = replace(conform(column, as_declared(levels)), kind="text")
        loaded.frame[name] = column
        loaded.words[name] = [*(missing or ()), *(levels or ()), *labels.values()]
        if labels:
            loaded.labels[name] = labels
        if labels and missing != []:
            numbers = code_numbers(column)
            codes = doubtful_codes(numbers, labels).items()
            loaded.doubtful[name] = {(code, label): numbers == code for code, label in codes}

    def _plan(
        self, columns: Iterable[str], names: Collection[str] = ()
    ) -> tuple[list[str], list[str]]:
        """The file's columns and the `derive` steps that `columns` need.

        A file that has a derived column, but not what it is derived from, gives it as it is.
        """
        needed, steps, present = dict.fromkeys(columns), [], set(map(caseless, names))
        for name in reversed(self.derive):
            sources = parse(self.derive[name]).columns()
            derivable = all(caseless(each) in present or each in self.derive for each in sources)
            if name in needed and (derivable or caseless(name) not in present):
                del needed[name]
                needed.update(dict.fromkeys(sources))
                steps.append(name)
        return list(needed), steps[::-1]


def _has_decimals(stored: Column) -> bool:
    """Then 250.1 and 250.10 may be two codes. Among whole numbers, 1 and 1.0 are one."""
    if isinstance(stored, Categories):
        return any(level.partition(".")[2].strip("0 ") for level in stored.levels)
    return bool((np.floor(stored) < stored).any())


def _is_text_code(column: Categories) -> bool:
    """Whether it would be numbers, had that not merged two of its values."""
    return bool(column.doubt) and not np.isnan(column.numbers).any()


def _some_rows(column: Column, rows: Array) -> tuple[Column, list[str]]:
    """And the words that only the other rows have. A file's declared levels all stay."""
    if not (isinstance(column, Categories) and column.kind == "text"):
        return column[rows], []
    part = column[rows].used()
    return part, sorted(set(column.levels) - set(part.levels))[: limits.PARAMETERS]


def _counts(weights: Column | None) -> Array | None:
    """Cleaning judges the weights later; here a row without a usable one counts for nothing."""
    return None if weights is None else np.fmax(code_numbers(weights), 0)


def _entry(table: dict[str, list[str]], column: str) -> list[str] | None:
    """A column's entry, under its own spelling or else another letter case."""
    if not table or column in table:
        return table.get(column)
    return next((value for key, value in table.items() if caseless(key) == caseless(column)), None)
