"""A sample as one model sees it: equal units collapsed into weighted cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow.columns.column import Column, Frame, is_sound, take
from logitflow.columns.distinct import find_patterns
from logitflow.columns.labels import check_quantities, quantities_in
from logitflow.data.lineage import Lineage
from logitflow.data.sample import Sample
from logitflow.formula.design import Design
from logitflow.formula.evaluate import Scope
from logitflow.numerics.arrays import Array, group_sums
from logitflow.numerics.families import Family, family_named
from logitflow.numerics.matrix import Matrix
from logitflow.solver.problem import Problem
from logitflow.syntax.terms import parse_formula


@dataclass(frozen=True)
class Spec:
    formula: str
    link: str | None = None
    method: str = "ml"
    robust: bool = False


@dataclass(frozen=True)
class Cells:
    sample: Sample
    design: Design
    frame: Frame  # the predictors and what they are derived from, one row per cell
    problem: Problem
    of_unit: Array | None  # each unit's cell; None if units are cells

    @classmethod
    def build(cls, sample: Sample, spec: Spec, design: Design | None = None) -> "Cells":
        """Without a `design`, one is learnt from the sample."""
        others = sample.account.others if design is None else design.others
        formula = parse_formula(spec.formula, others)
        check_quantities(quantities_in(formula, sample.frame), sample.account.doubtful_codes)
        frame = {name: sample.frame[name] for name in formula.columns}
        frame = frame if design is None else design.conform(frame)
        sources = Lineage(sample.recipe).sources(formula.columns)
        frame = {name: sample.frame[name] for name in sources if name in sample.frame} | frame
        units = sample.units
        if units.per_row > 1:
            frame = take(frame, units.of_rows(np.arange(len(sample))))
        y, weights, of_unit = units.y, units.weights, None
        counts = None if sample.copies is None else units.of_rows(sample.copies)
        outcome: Column = sample.frame[sample.roles.outcome] if units.per_row == 1 else y
        complete = all(is_sound(frame[name]) for name in sources if name in frame)
        if complete and (patterns := find_patterns([outcome, *frame.values()])):
            examples, of_unit = patterns
            frame, y = take(frame, examples), y[examples]
            counts = np.bincount(of_unit, counts).astype(float)
            counted = not (sample.roles.sampled or sample.roles.trials)
            weights = counts if counted else np.bincount(of_unit, weights)
        if units.per_row > 1:  # poly(), ns() and scale() count each row once
            counts = (np.ones(len(y)) if counts is None else counts) * y
        if design is None:
            labels, words = sample.recipe.value_labels, sample.account.words
            scope = Scope(frame, len(y), {}, counts, labels=labels, words=words, training=True)
            design, x, offset = Design.learn(spec.formula, others, scope)
        else:
            x, offset = design.matrix(frame, len(y))
        family = family_named(sample.roles.family, spec.link)
        problem = Problem(x, y, weights, offset, family, firth=spec.method == "firth")
        return cls(sample, design, frame, problem, of_unit)

    @property
    def family(self) -> Family:
        return self.problem.family

    @property
    def ranking_weights(self) -> Array | None:
        """None where all are 1, which lets scores be sorted faster."""
        return None if self.of_unit is None and self.sample.is_plain else self.problem.weights

    def collapse(self, values: Array) -> Array:
        """Sum units' values (last axis) into their cells."""
        if self.of_unit is None:
            return values
        return group_sums(self.of_unit, values, self.problem.x.rows)

    def to_units(self, values: Array) -> Array:
        return values if self.of_unit is None else values[self.of_unit]

    def to_rows(self, values: Array) -> Array:
        """For values that depend on the predictors alone."""
        return self.to_units(values)[: len(self.sample)]

    @cached_property
    def row_matrix(self) -> Matrix:
        x = self.problem.x
        return (
            x
            if self.of_unit is None and x.rows == len(self.sample)
            else x.take(self.to_rows(np.arange(x.rows)))
        )

    def row_totals(self, per_weight: Array) -> Array:
        """Each row's weighted total of a value given per cell."""
        units = self.sample.units
        return (self.to_units(per_weight) * units.weights).reshape(units.per_row, -1).sum(axis=0)
