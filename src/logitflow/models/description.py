"""A model as plain data: what to ask of a person, and the steps from that to their prediction."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from operator import add, mul
from typing import Any

import numpy as np

from logitflow.columns.column import Categories, as_categories, conform, is_missing, to_number
from logitflow.columns.labels import codes_named
from logitflow.columns.text import interpret, settle
from logitflow.data.readers.source import Source
from logitflow.data.recipe import Loaded
from logitflow.errors import Refusal
from logitflow.formula.program import (
    Compiled,
    Compiler,
    Listed,
    Program,
    Step,
    Undescribable,
    listing,
    numbers,
)
from logitflow.formula.values import Value
from logitflow.models.mixed.fit import MixedFit
from logitflow.models.model import Model
from logitflow.models.multinomial import MultinomialFit
from logitflow.models.ordinal import OrdinalFit
from logitflow.models.protocol import Fit
from logitflow.numerics.arrays import Array
from logitflow.solver.maximum import MOVED
from logitflow.syntax.parser import parse
from logitflow.syntax.tree import Node
from logitflow.syntax.uses import factored

_NORMAL_NODES = np.linspace(-9.5, 9.5, 191)  # for the trapezoid rule over a random effect


def describe(models: Sequence[Model], source: Source, rows: Array) -> dict[str, Any]:
    """Of the mean of `models`, which differ only in their fits. `rows` of the `source` are those
    that they were trained on. Where there can be no description, `problem` says why."""
    if not models[0].spec.kind.has_risks:
        return {"problem": "no_risks"}
    asked: set[str] = set()
    while True:
        try:
            return _Describer(models, source, rows, asked).description()
        except _Underivable as step:
            asked.add(step.name)
        except Undescribable as cause:
            return {"problem": "term", "term": str(cause)}


class _Underivable(Exception):
    """A derived column that the person must give as it is, such as the days between two dates."""

    def __init__(self, name: str) -> None:
        self.name = name


class _Describer:
    def __init__(self, models: Sequence[Model], source: Source, rows: Array, asked: set[str]):
        self.fits, self.model = [each.fit for each in models], models[0]
        self.source, self.rows, self.asked = source, rows, asked
        self.design, self.recipe, self.program = self.model.design, self.model.recipe, Program()
        kept = {name for each in models for name in each.columns_in_use}
        self.used = [name for name in self.design.formula.columns if name in kept]
        self.inputs: list[dict[str, Any]] = []
        self.ranges: list[dict[str, Any]] = []
        self.terms: list[dict[str, Any]] = []
        self._order = list(self.recipe.derive)
        self._gaps: list[Array] = []  # of each input, in the training rows
        self._columns: dict[tuple[str, int], Compiled] = {}
        self._loaded: dict[int, Loaded] = {}
        nodes = [*map(parse, self.recipe.derive.values()), *self.design.formula.components]
        self._factors = {name for node in nodes for name in factored(node)}
        self._factors |= {name for name, outline in self.design.columns.items() if outline}

    def description(self) -> dict[str, Any]:
        design, frame = self.design, self._training(len(self._order)).frame
        training = design.scope(design.conform(frame, self.used), len(self.rows))
        conformed = {name: self._conformed(name) for name in self.used}
        compiler = Compiler(self.program, training, conformed.__getitem__)
        parts = {
            (str(node), suffix): step
            for node in design.formula.components
            if set(node.columns()) <= set(self.used) and self._is_kept(node)
            for suffix, step in self._parts(node, compiler).items()
        }
        one = self.program.constant(1)
        columns = {
            at: reduce(mul, (parts[each.component, each.suffix] for each in own), one)
            for at, own in enumerate(design.parts)
            if all((each.component, each.suffix) in parts for each in own)
        }
        offsets = [numbers(self._term(node, compiler)) for node in design.formula.offsets]
        each = [_Prediction(fit, self.program, columns, offsets).means() for fit in self.fits]
        means = [reduce(add, steps) / len(each) for steps in zip(*each, strict=True)]
        return {
            "inputs": self.inputs,
            "drops_columns": len(self.used) < len(design.formula.columns),
            "ranges": self.ranges,
            "terms": self.terms,
            "steps": self.program.steps,
            "means": [step.place for step in means],
            "classes": self.model.training.classes if len(means) > 1 else [],
        }

    def _is_kept(self, node: Node) -> bool:
        """Whether any fit has a term with this component."""
        places = [at for at, term in enumerate(self.design.formula.terms) if node in term]
        own = np.isin(self.model.term_of, places)
        return any(not fit.selects or (fit.beta + fit.direction)[own].any() for fit in self.fits)

    def _term(self, node: Node, compiler: Compiler) -> Compiled:
        try:
            return compiler.compile(node)
        except Refusal:
            raise Undescribable(str(node)) from None

    def _parts(self, node: Node, compiler: Compiler) -> dict[str, Step]:
        """A component's factors of the model matrix's columns, by their suffixes."""
        value, outline = self._term(node, compiler), self.design.components[str(node)]
        if isinstance(outline, dict):
            known = Categories.from_outline(outline, np.zeros(0))
            listed = value if isinstance(value, Listed) else numbers(value).among(known.numbers)
            codes = conform(listed.values, known).codes
            code = listed.lookup(
                np.where((codes < 0) | (codes >= len(known.levels)), np.nan, codes)
            )
            found = {level: code.then("is", given=at) for at, level in enumerate(known.levels)}
        else:
            own = (each for parts in self.design.parts for each in parts)
            suffixes = dict.fromkeys(each.suffix for each in own if each.component == str(node))
            if isinstance(value, Listed):
                value = value.mapped(settle)
            steps = value if isinstance(value, list) else [numbers(value)]
            found = dict(zip(suffixes, steps, strict=True))
        self.terms.append({"term": str(node), "step": next(iter(found.values())).place})
        return found

    def _conformed(self, name: str) -> Compiled:
        """As `Design.conform` leaves it."""
        value, outline = self._column(name, len(self._order)), self.design.columns[name]
        if isinstance(value, Step) and outline:
            value = value.among(Categories.from_outline(outline, np.zeros(0)).numbers)
        if isinstance(value, Listed):
            value = value.mapped(lambda column: self.design.conform({name: column}, [name])[name])
        if name in self._order and name not in self.asked and name in self.model.training.ranges:
            (low, high), step = self.model.training.ranges[name], numbers(value)
            if not self._has_range_of_input(name, step):
                self._watch(name, step, low, high, is_derived=True)
        return value

    def _has_range_of_input(self, name: str, step: Step) -> bool:
        """Whether its one input's range says as much: not if that holds codes which it drops."""
        if len(inputs := step.inputs) != 1:
            return not inputs
        gaps = is_missing(self._training(len(self._order)).frame[name])
        return not (gaps & ~self._gaps[inputs[0]]).any()

    def _column(self, name: str, before: int) -> Compiled:
        """As it stands before that step of `derive`."""
        at = self._order.index(name) if name in self._order[:before] else -1
        if at < 0 and (first := self.recipe.synonyms.get(name)) in self._training(0).frame:
            name = first or name  # AGE and age are one field
        if (name, at) not in self._columns:
            is_input = at < 0 or name in self.asked
            value = self._input(name, self._training(at + 1)) if is_input else self._derived(name)
            self._columns[name, at] = value
        return self._columns[name, at]

    def _derived(self, name: str) -> Compiled:
        at = self._order.index(name)
        training = self._training(at).scope(self.recipe.memory_of(name))
        compiler = Compiler(self.program, training, lambda each: self._column(each, at))
        try:
            value = compiler.compile(parse(self.recipe.derive[name]))
        except Refusal:
            raise _Underivable(name) from None
        codes = self.recipe.missing_codes(name)
        if not codes or name in self._training(0).frame:
            return value
        if isinstance(value, Listed):
            return value.mapped(lambda column: interpret(column, missing=codes))
        return _without(numbers(value), codes)

    def _input(self, name: str, loaded: Loaded) -> Compiled:
        column = loaded.frame[name]
        if isinstance(column, Categories):
            column = column.used()
        if Value(column, name).is_dates:
            raise Undescribable(name)
        step, labels = (
            self.program.add("input", given=len(self.inputs)),
            loaded.labels.get(name, {}),
        )
        self._gaps.append(is_missing(column))
        entry = {"name": name, "formula": self.recipe.derive[name] if name in self.asked else None}
        values = listing(column)[0]
        is_flag = not isinstance(values, Categories) and set(values[:-1][:3]) == {0, 1}
        if isinstance(values, Categories) or is_flag or name in self._factors:
            shown = as_categories(values)
            pairs = zip(shown.levels, shown.numbers, strict=True)
            self.inputs.append(entry | {"levels": [labels.get(code, text) for text, code in pairs]})
            return Listed(step, values)
        self.inputs.append(entry | {"levels": None})
        codes = self.recipe.missing_codes(name) or []
        step = _without(step, [*codes, *codes_named(codes, labels)])
        self._watch(name, step, values[0], values[-2], is_derived=False)
        return step

    def _watch(self, name: str, step: Step, low: float, high: float, is_derived: bool) -> None:
        entry = {"name": name, "step": step.place, "low": float(low), "high": float(high)}
        self.ranges.append(entry | {"input": None if is_derived else len(self.inputs) - 1})

    def _training(self, steps: int) -> Loaded:
        """The training rows after so many steps of `derive`."""
        if steps not in self._loaded:
            needed = dict.fromkeys(self.used)
            for name in reversed(self._order[steps:]):
                if needed.pop(name, True) is None:
                    needed |= dict.fromkeys(parse(self.recipe.derive[name]).columns())
            derive = {name: self.recipe.derive[name] for name in self._order[:steps]}
            recipe = replace(self.recipe, derive=derive)
            self._loaded[steps] = recipe.load(self.source, needed, rows=self.rows)
        return self._loaded[steps]


def _without(step: Step, codes: Sequence[str]) -> Step:
    """Missing where it is one of the codes."""
    for code in filter(np.isfinite, map(to_number, codes)):
        step = step.then("is", given=code).then("pick", step, np.nan)
    return step


class _Prediction:
    """`Fit.means`, in steps."""

    def __init__(self, fit: Fit, program: Program, columns: dict[int, Step], offsets: list[Step]):
        self.fit, self.program, self.columns = fit, program, columns
        self.finite = list(map(self._sum, fit.slopes))
        self.finite[0] = program.add(
            "sum", self.finite[0], *offsets, given=[1] * (1 + len(offsets))
        )
        self.margins = list(map(self._sum, fit.by_column(fit.direction)))

    def means(self) -> list[Step]:
        fit, eta = self.fit, _limit(self.finite[0], self.margins[0])
        if isinstance(fit, OrdinalFit):
            means = self._ordered(fit.classes - 1)
        elif isinstance(fit, MultinomialFit):
            means = self._nominal()
        else:
            means = [self._marginal(fit, eta) if isinstance(fit, MixedFit) else self._mean(eta)]
        if not fit.non_estimable.any():
            return means
        usual = fit.non_estimable[0] if isinstance(fit, OrdinalFit) else 0
        moves = ((self._sum(each) - usual).then("abs") for each in fit.by_column(fit.non_estimable))
        place = self.program.add("pmax", *moves).among([1e-6]).position
        return [place.then("pick", each, each, np.nan, np.nan) for each in means]

    def _sum(self, weights: Array) -> Step:
        given = weights[list(self.columns)].tolist()
        return self.program.add("sum", *self.columns.values(), given=given)

    def _mean(self, eta: Step) -> Step:
        return eta.then(f"inverse {self.fit.spec.link_function.name}")

    def _ordered(self, count: int) -> list[Step]:
        pairs = zip(
            self.fit.beta[:count].tolist(), self.fit.direction[:count].tolist(), strict=True
        )
        bounds = (_limit(at - self.finite[0], move - self.margins[0]) for at, move in pairs)
        below = [self.program.constant(0), *map(self._mean, bounds), self.program.constant(1)]
        return [high - low for low, high in pairwise(below)]

    def _nominal(self) -> list[Step]:
        zero = self.program.constant(0)
        most = zero.then("pmax", *self.margins)
        pairs = zip([zero, *self.finite], [zero, *self.margins], strict=True)
        etas = [_limit(eta, margin - most) for eta, margin in pairs]
        top = self.program.add("pmax", *etas)
        odds = [(each - top).then("exp") for each in etas]
        total = reduce(add, odds)
        return [each / total for each in odds]

    def _marginal(self, fit: MixedFit, eta: Step) -> Step:
        """For a new group."""
        effects = [self._sum(each[1:]) + float(each[0]) for each in fit.loadings]
        parts = (self.program.add("sum", *effects, given=each.tolist()) for each in fit.factor.T)
        variance = reduce(add, (each * each for each in parts))
        if not fit.spec.link_function.is_cdf:
            return self._mean(eta + variance / 2)
        sd, weights = variance.then("sqrt"), np.exp(-(_NORMAL_NODES**2) / 2)
        means = (self._mean(eta + sd * node) for node in _NORMAL_NODES.tolist())
        return self.program.add("sum", *means, given=(weights / weights.sum()).tolist())


def _limit(finite: Step, margin: Step) -> Step:
    """As `limit_along`."""
    place = margin.among([-MOVED, MOVED]).position
    return place.then("pick", -np.inf, finite, finite, finite, np.inf, np.nan)
