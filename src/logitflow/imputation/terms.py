"""Derived columns and the formulas' expressions, evaluated on values that are still on trial.

Here every column is an array of floats: numbers, or a factor's codes. NaN is a gap, and also
whatever lies outside a function's domain or a factor's levels.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from logitflow import limits
from logitflow.columns.column import Categories, Column, Frame, caseless, conform, is_missing
from logitflow.columns.text import settle
from logitflow.data.lineage import Lineage
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Sample
from logitflow.formula.evaluate import Scope
from logitflow.formula.values import Several, Value
from logitflow.numerics.arrays import Array
from logitflow.syntax.parser import parse
from logitflow.syntax.tree import Name, Node
from logitflow.syntax.uses import read_by_row

Values = dict[str, Array]
Outline = dict[str, Any] | None  # a factor's levels, or None for numbers


def outline_of(column: Column | Several) -> Outline:
    return column.outline() if isinstance(column, Categories) else None


def encode(column: Column, outline: Outline, name: str) -> Array:
    if outline is None:
        return Value(settle(column), name).numbers
    codes = conform(column, Categories.from_outline(outline, np.zeros(0))).codes
    return np.where((codes < 0) | (codes >= len(outline["levels"])), np.nan, codes)


def decode(values: Array, outline: Outline) -> Column:
    if outline is None:
        return values
    return Categories.from_outline(outline, np.fmax(values, -1).astype(np.int32))


def filled(column: Column, rows: Array, values: Array) -> Column:
    """A copy, with these numbers or codes in these rows."""
    if isinstance(column, Categories):
        codes = np.fmax(np.asarray(filled(column.codes, rows, values)), -1)
        return replace(column, codes=codes.astype(np.int32))
    whole = column.astype(float)
    whole[rows] = values
    return whole


@dataclass(frozen=True)
class Terms:
    """Plain JSON, but for the recipe."""

    recipe: Recipe
    words: dict[str, list[str]]  # see Value.words
    columns: dict[str, Outline] = field(default_factory=dict)
    followers: list[str] = field(default_factory=list)  # derived from other `columns`, in order
    components: dict[str, Outline] = field(default_factory=dict)  # what the terms multiply
    memory: dict[str, Any] = field(default_factory=dict)  # knots and the like

    @classmethod
    def learn(cls, sample: Sample, nodes: Collection[Node]) -> "Terms":
        """Knots and levels come from the values that were observed."""
        said = caseless(" ".join([*map(str, nodes), *sample.recipe.derive.values()]))
        words = {
            name: [word for word in each if caseless(word) in said]
            for name, each in sample.account.words.items()
        }
        terms = cls(sample.recipe, words)
        for name in (name for node in nodes for name in node.columns()):
            terms._admit(name, sample.frame)
        scope = terms.scope(sample.frame, len(sample), sample.frequencies)
        for node in nodes:
            value = scope.evaluate(node)
            if not isinstance(node, Name) and not isinstance(value, Several):
                value = settle(value)
            terms.components[str(node)] = outline_of(value)
        return terms

    def _admit(self, name: str, frame: Frame) -> None:
        if name in self.columns:
            return
        if self._can_follow(name, frame):
            for parent in self._parents(name):
                self._admit(parent, frame)
            self.followers.append(name)
        self.columns[name] = outline_of(frame[name])

    def _can_follow(self, name: str, frame: Frame) -> bool:
        """One that comes from dates, or has gaps of its own, is imputed as it stands."""
        parents = self._parents(name) if name in self._lineage.steps else []
        if not parents or not all(each in frame and _is_imputable(frame[each]) for each in parents):
            return False
        explained = np.any([is_missing(frame[each]) for each in parents], axis=0)
        if (is_missing(frame[name]) & ~explained).any():
            return False
        again = self._lineage.recompute(frame, [name], len(frame[name]))[name]
        outline = outline_of(frame[name])
        stored, again = (encode(each, outline, name) for each in (frame[name], again))
        return bool(np.allclose(stored, again, equal_nan=True))

    @cached_property
    def _lineage(self) -> Lineage:
        return Lineage(self.recipe, self.words)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {text: parse(text) for text in self.components}

    @cached_property
    def roots(self) -> list[str]:
        """The columns that are imputed."""
        return [name for name in self.columns if name not in self.followers]

    def _parents(self, name: str) -> list[str]:
        return read_by_row(self._lineage.steps[name])

    def behind(self, names: Iterable[str]) -> set[str]:
        """These columns, and those that they follow."""
        found = set(names)
        for name in reversed(self.followers):
            if name in found:
                found.update(self._parents(name))
        return found

    def following(self, root: str) -> list[str]:
        return [name for name in self.followers if root in self.behind([name])]

    @cached_property
    def readers(self) -> dict[str, list[str]]:
        """By column, the components that move with it."""
        found: dict[str, list[str]] = {name: [] for name in self.columns}
        for text, node in self.nodes.items():
            for name in self.behind(read_by_row(node)):
                found[name].append(text)
        return found

    def scope(self, frame: Frame, rows: int, counts: Array | None = None) -> Scope:
        labels = self.recipe.value_labels
        return Scope(frame, rows, self.memory, counts, labels=labels, words=self.words)

    def encoded(self, frame: Frame, rows: int) -> Values:
        """A column that the frame lacks is all gaps."""
        return {
            name: encode(frame[name], outline, name) if name in frame else np.full(rows, np.nan)
            for name, outline in self.columns.items()
        }

    def decoded(self, values: Mapping[str, Array], names: Iterable[str]) -> Frame:
        return {name: decode(values[name], self.columns[name]) for name in names}

    def follow(self, values: Values, followers: Iterable[str]) -> Values:
        """With the gaps of these followers derived from their sources."""
        values = dict(values)
        for name in followers:
            own, parents = values[name], self.decoded(values, self._parents(name))
            again = self._lineage.recompute(parents, [name], len(own))[name]
            values[name] = np.where(np.isnan(own), encode(again, self.columns[name], name), own)
        return values

    def evaluate(self, values: Values, components: Iterable[str]) -> dict[str, list[Array]]:
        """Each component's columns, of which a factor has one: its codes."""
        found = {}
        for text in components:
            if isinstance(node := self.nodes[text], Name):
                found[text] = [values[node.name]]
                continue
            frame = self.decoded(values, read_by_row(node))
            value = self.scope(frame, len(next(iter(values.values())))).evaluate(node)
            found[text] = (
                value.columns
                if isinstance(value, Several)
                else [encode(value, self.components[text], text)]
            )
        return found


def is_defined(evaluated: Mapping[str, list[Array]], rows: int) -> Array:
    defined = np.ones(rows, bool)
    for columns in evaluated.values():
        for column in columns:
            defined &= np.isfinite(column)
    return defined


def _is_imputable(column: Column) -> bool:
    if isinstance(column, Categories) and (
        column.kind == "date" or len(column.levels) > limits.CLASSES
    ):
        return False
    return not is_missing(column).all()
