"""R's contrast rule and column names. This is the one place where coefficients are named."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np

from logitflow import limits
from logitflow.columns.column import (
    Categories,
    Column,
    Frame,
    caseless,
    conform,
    conform_strictly,
    is_sound,
)
from logitflow.columns.text import check_text, settle
from logitflow.errors import Refusal, quoted
from logitflow.formula.evaluate import Scope
from logitflow.formula.values import Several, Value
from logitflow.numerics.arrays import Array
from logitflow.numerics.matrix import Coded, Matrix
from logitflow.syntax.terms import Formula, Term, parse_formula
from logitflow.syntax.tree import Call, Literal, Name, Node

INTERCEPT = "(Intercept)"
_MOST_DUMMIES = 24  # a wider term stays as codes
Values = dict[Node, Column | Several]


@dataclass(frozen=True)
class Part:
    """One factor of a coefficient's name."""

    component: str
    suffix: str  # a level, or which column of a polynomial or a spline
    is_level: bool


@dataclass(frozen=True)
class Design:
    """Everything needed to rebuild the matrix, as plain JSON."""

    text: str
    others: list[str]  # what a dot stands for
    columns: dict[str, Any]  # each column's categories, or None if it is numeric
    components: dict[str, Any]  # each component's categories, its width, or None for one number
    memory: dict[str, Any]  # knots, polynomial coefficients and the like
    words: dict[str, list[str]] = field(default_factory=dict)  # see Value.words
    labels: dict[str, list[Any]] = field(default_factory=dict)  # each column's codes and labels

    @classmethod
    def learn(
        cls, text: str, others: list[str], scope: Scope
    ) -> tuple["Design", Matrix, Array | None]:
        """The design, with the matrix and offset of the rows that it was learnt from."""
        formula = parse_formula(text, others)
        frame, rows, counts = scope.frame, scope.rows, scope.counts
        values = {node: _learnt(scope.evaluate(node), node) for node in formula.components}
        design = cls(
            text,
            others,
            {name: _outline(frame[name]) for name in formula.columns},
            {str(node): _outline(value) for node, value in values.items()},
            scope.memory,
            _quoted_words(formula, scope.words),
            {name: list(each.items()) for name, each in scope.labels.items() if name in frame},
        )
        design._check_size(rows if counts is None else int(counts.sum()))
        return design, design._assemble(values, rows), design._offset(scope)

    @cached_property
    def formula(self) -> Formula:
        return parse_formula(self.text, self.others)

    @cached_property
    def parts(self) -> list[list[Part]]:
        """Per coefficient; the intercept has none."""
        found: list[list[Part]] = [[]] if self.formula.intercept else []
        for term in self.formula.terms:
            # The first component varies fastest.
            choices = [self._choices(term, node) for node in reversed(term)]
            found += [list(each[::-1]) for each in product(*choices)]
        return found

    @cached_property
    def names(self) -> list[str]:
        return [
            ":".join(p.component + p.suffix for p in parts) or INTERCEPT for parts in self.parts
        ]

    @cached_property
    def term_of(self) -> Array:
        """Each coefficient's place among the formula's terms; -1 for the intercept."""
        widths = [self.formula.intercept, *map(self._width, self.formula.terms)]
        return np.repeat(np.arange(len(widths)) - 1, widths)

    def scope(self, frame: Frame, rows: int, held: Frame | None = None) -> Scope:
        labels = {name: dict(pairs) for name, pairs in self.labels.items()}
        return Scope(frame, rows, self.memory, held=held, labels=labels, words=self.words)

    def levels(self, node: Node) -> tuple[str, ...] | None:
        outline = self.components[str(node)]
        return tuple(outline["levels"]) if isinstance(outline, dict) else None

    def conform(self, frame: Frame, only: Collection[str] | None = None) -> Frame:
        """New rows' columns, or `only` some of them, typed and coded as the training rows' were."""
        typed = dict(frame)
        for name, outline in self.columns.items():
            if only is not None and name not in only:
                continue
            if outline is None:
                typed[name] = Value(settle(frame[name]), name).numbers
            else:
                typed[name] = conform(frame[name], Categories.from_outline(outline, np.zeros(0)))
        return typed

    def defined(self, frame: Frame, rows: int) -> Array:
        """The conforming rows that are complete, and for which every term is finite."""
        scope, usable = self.scope(frame, rows), np.ones(rows, bool)
        nodes = [
            node
            for node in (*self.formula.components, *self.formula.offsets)
            if not isinstance(node, Name)
        ]
        for value in (*map(frame.__getitem__, self.columns), *map(scope.evaluate, nodes)):
            for column in value.columns if isinstance(value, Several) else [value]:
                usable &= (
                    column.codes >= 0 if isinstance(column, Categories) else np.isfinite(column)
                )
        return usable

    def matrix(self, frame: Frame, rows: int) -> tuple[Matrix, Array | None]:
        """The matrix and offset of complete, conforming rows."""
        scope = self.scope(frame, rows)
        values = self._values(scope, self.formula.terms)
        for node, value in values.items():
            _check_finite(value, str(node))
        return self._assemble(values, rows), self._offset(scope)

    def partial(
        self, frame: Frame, rows: int, names: Collection[str], held: Frame | None = None
    ) -> tuple[Matrix, Array | float]:
        """The matrix's columns that depend on any of `names`, and the offset that does.

        Numbers need not be finite.
        """
        scope = self.scope(frame, rows, held)
        terms = self.terms_with(names)
        offsets = [node for node in self.formula.offsets if _reads(node, names)]
        offset = sum((np.asarray(scope.evaluate(node)) for node in offsets), start=0.0)
        values = self._values(scope, terms)
        for node, value in values.items():
            if isinstance(value, Categories):
                _check_finite(value, str(node))
        return self._assemble(values, rows, terms), offset

    def terms_with(self, names: Collection[str]) -> list[Term]:
        places = {place for name in names for place in self._terms_reading.get(name, ())}
        return [self.formula.terms[place] for place in sorted(places)]

    @cached_property
    def _terms_reading(self) -> dict[str, list[int]]:
        """By column, the places of the terms that read it."""
        found: dict[str, list[int]] = {}
        for place, term in enumerate(self.formula.terms):
            for name in (name for node in term for name in node.columns()):
                found.setdefault(name, []).append(place)
        return found

    def _values(self, scope: Scope, terms: Collection[Term]) -> Values:
        values = {node: scope.evaluate(node) for node in dict.fromkeys(n for t in terms for n in t)}
        for node, value in values.items():
            if isinstance(outline := self.components[str(node)], dict) and not isinstance(
                value, Several
            ):
                known = Categories.from_outline(outline, np.zeros(0))
                values[node] = conform_strictly(value, known, str(node))
            elif isinstance(value, Categories):
                values[node] = Value(settle(value), str(node)).numbers
        return values

    def _offset(self, scope: Scope) -> Array | None:
        offsets = [np.asarray(scope.evaluate(node)) for node in self.formula.offsets]
        for node, offset in zip(self.formula.offsets, offsets, strict=True):
            _check_finite(offset, str(node))
        return reduce(np.add, offsets) if offsets else None

    @cached_property
    def _contrasted(self) -> set[tuple[Term, Node]]:
        """A factor drops its first level where the term without it is already in the model."""
        found, earlier = set(), list[set[Node]]()
        needs_baseline = not self.formula.intercept
        for term in self.formula.terms:
            for node in filter(self.levels, term):
                rest = set(term) - {node}
                if needs_baseline:  # the first factor then stands in for the intercept
                    needs_baseline = False
                elif not rest or any(rest <= other for other in earlier):
                    found.add((term, node))
            earlier.append(set(term))
        return found

    def _choices(self, term: Term, node: Node) -> list[Part]:
        label = str(node)
        if levels := self.levels(node):
            shown = levels[1:] if (term, node) in self._contrasted else levels
            return [Part(label, level, True) for level in shown]
        width = self.components[label] or 1
        if isinstance(node, Call) and node.function == "rcs":  # named as in rms: x, x', x''
            name = "".join(node.columns()[:1])
            return [Part(label, name + "'" * at, False) for at in range(width)]
        return [Part(label, str(index + 1) if width > 1 else "", False) for index in range(width)]

    def _width(self, term: Term) -> int:
        return prod(len(self._choices(term, node)) for node in term)

    def _check_size(self, observations: int) -> None:
        for node in self.formula.components:
            if (count := len(self.levels(node) or ())) > max(observations / 2, 50):
                raise Refusal(
                    f"{node} has {count:,} levels in {observations:,} rows, as an identifier "
                    "would. Leave it out; for a parameter per row, use method: saturated."
                )
        widths = {term: self._width(term) for term in self.formula.terms}
        total = self.formula.intercept + sum(widths.values())
        if total > limits.PARAMETERS:
            widest = max(widths, key=widths.__getitem__)
            raise Refusal(
                f"it has {total:,} parameters, past the limit of {limits.PARAMETERS:,}; "
                f"{':'.join(map(str, widest))} alone has {widths[widest]:,}. Drop or coarsen it."
            )

    def _assemble(self, values: Values, rows: int, terms: Collection[Term] | None = None) -> Matrix:
        """Of the whole formula, or of some `terms` alone."""
        intercept = self.formula.intercept and terms is None
        dense = {0: np.broadcast_to(1.0, rows)} if intercept else {}
        coded, start = list[Coded](), int(intercept)
        for term in self.formula.terms if terms is None else terms:
            # Walk the components, tracking each row's cell among the factors, each cell's column,
            # and the numeric products with how far each shifts that column.
            codes, at, stride = None, np.zeros(1, np.intp), 1
            products: list[tuple[Array | None, int]] = [(None, 0)]
            for node in term:
                value = values[node]
                if isinstance(value, Categories):
                    first = -1 if (term, node) in self._contrasted else 0
                    places = first + np.arange(len(value.levels))
                    codes = (
                        value.codes
                        if codes is None
                        else codes + len(at) * value.codes.astype(np.intp)
                    )
                    at = np.where(
                        (places[:, None] < 0) | (at < 0), -1, at + stride * places[:, None]
                    ).ravel()
                    stride *= int(places[-1]) + 1
                else:
                    columns = value.columns if isinstance(value, Several) else [value]
                    products = [
                        (
                            column if so_far is None else np.multiply(so_far, column, dtype=float),
                            shift + stride * index,
                        )
                        for index, column in enumerate(columns)
                        for so_far, shift in products
                    ]
                    stride *= len(columns)
            for numbers, shift in products:
                if codes is None:
                    assert numbers is not None
                    dense[start + shift] = numbers
                elif (at >= 0).sum() > _MOST_DUMMIES:
                    coded.append(Coded(codes, np.where(at < 0, -1, at + start + shift), numbers))
                else:
                    for cell in np.flatnonzero(at >= 0).tolist():
                        dummy = codes == cell
                        dense[start + shift + int(at[cell])] = (
                            dummy if numbers is None else dummy * numbers
                        )
            start += stride
        places = np.array(sorted(dense), np.intp)
        return Matrix(
            rows, start, [dense[place] for place in places.tolist()], places, coded, intercept
        )


def _quoted_words(formula: Formula, words: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Only those that the formula itself says: a model holds nothing of the rows left out."""
    nodes = (node for each in (*formula.components, *formula.offsets) for node in each.walk())
    said = {caseless(str(node.value)) for node in nodes if isinstance(node, Literal)}
    return {
        name: kept for name in words if (kept := [w for w in words[name] if caseless(w) in said])
    }


def _reads(node: Node, names: Collection[str]) -> bool:
    return any(column in names for column in node.columns())


def _outline(value: Column | Several) -> Any:
    if isinstance(value, Several):
        return len(value.columns)
    return value.outline() if isinstance(value, Categories) else None


def _learnt(value: Column | Several, node: Node) -> Column | Several:
    name = str(node)
    if not isinstance(node, Name):  # cleaning has already seen to a bare column
        value = value if isinstance(value, Several) else settle(value)
        _check_finite(value, name)
    if isinstance(value, Categories):
        check_text(value, name)
        if len(value.levels) < 2:
            raise Refusal(f"{name} is {quoted(value.levels)} in every row analysed. Leave it out.")
    return value


def _check_finite(value: Column | Several, name: str) -> None:
    if not all(map(is_sound, value.columns if isinstance(value, Several) else [value])):
        raise Refusal(
            f"the term {name} is not finite in some rows, as with the log of zero or of a "
            "negative, or a value outside cut()'s breaks. Change it, or data.filter those rows."
        )
