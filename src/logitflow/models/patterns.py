"""A sample as one model sees it: rows that are equal collapse into a weighted covariate pattern."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from logitflow.columns.column import Column, Frame, is_sound, take
from logitflow.columns.distinct import all_patterns, find_patterns
from logitflow.columns.labels import check_quantities, quantities_in
from logitflow.data.lineage import Lineage
from logitflow.data.sample import Sample
from logitflow.formula.design import Design
from logitflow.formula.evaluate import Scope
from logitflow.numerics.arrays import Array, group_sums
from logitflow.numerics.matrix import Matrix
from logitflow.syntax.terms import parse_formula


class Rows(NamedTuple):
    """What a prediction needs."""

    frame: Frame  # the predictors, and what they are derived from
    x: Matrix
    offset: Array | None


@dataclass(frozen=True)
class Patterns:
    sample: Sample
    design: Design
    rows: Rows  # one per pattern, as are the next two
    y: Array
    weights: Array
    members: Array | None  # the pattern of each of `sample.expanded`; None if they are the same

    @classmethod
    def build(cls, sample: Sample, text: str, design: Design | None = None) -> "Patterns":
        """Without a `design`, one is learnt from the sample and the formula's `text`."""
        others = sample.account.others if design is None else design.others
        formula = parse_formula(text, others)
        check_quantities(quantities_in(formula, sample.frame), sample.account.doubtful_codes)
        frame = {name: sample.frame[name] for name in formula.columns}
        frame = frame if design is None else design.conform(frame)
        lineage = Lineage(sample.recipe)
        lineage.check_overwritten(formula.columns)
        sources = lineage.sources(formula.columns)
        frame = {name: sample.frame[name] for name in sources if name in sample.frame} | frame
        groupings = [each for each in formula.groupings if list(each) in sample.account.groupings]
        grouping = chain(*groupings, *sample.account.sets)
        frame = {name: sample.frame[name] for name in grouping} | frame
        expanded = sample.expanded
        if expanded.per_row > 1:
            frame = take(frame, expanded.of_rows(np.arange(len(sample))))
        y, weights, members = expanded.y, expanded.weights, None
        counts = None if sample.frequencies is None else expanded.of_rows(sample.frequencies)
        outcome: Column = sample.frame[sample.roles.outcome] if expanded.per_row == 1 else y
        complete = all(is_sound(frame[name]) for name in sources if name in frame)
        # Imputed data sets keep their rows apart, and so in step with one another.
        complete &= not sample.account.keeps_gaps
        if complete and (patterns := find_patterns([outcome, *frame.values()])):
            examples, members = patterns
            frame, y = take(frame, examples), y[examples]
            counts = np.bincount(members, counts).astype(float)
            counted = not (sample.roles.sampled or sample.roles.trials)
            weights = counts if counted else np.bincount(members, weights)
        if expanded.per_row > 1:  # poly(), ns() and scale() count each row once
            counts = (np.ones(len(y)) if counts is None else counts) * y
        if design is None:
            labels, words = sample.recipe.value_labels, sample.account.words
            scope = Scope(frame, len(y), {}, counts, labels=labels, words=words, training=True)
            design, x, offset = Design.learn(text, others, scope)
        else:
            x, offset = design.matrix(frame, len(y))
        return cls(sample, design, Rows(frame, x, offset), y, weights, members)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def frame(self) -> Frame:
        return self.rows.frame

    @property
    def is_unweighted(self) -> bool:
        """Scores then sort faster."""
        return self.members is None and self.sample.is_plain

    @cached_property
    def people(self) -> Array:
        """How many each pattern stands for, whatever their sampling weights."""
        if not self.sample.roles.sampled:
            return self.weights
        return self.collapse(self.sample.expanded.individuals)

    def groups(self, grouping: Sequence[str]) -> Array:
        """Each pattern's, numbered from 0."""
        return all_patterns([self.frame[name] for name in grouping])[1]

    def collapse(self, values: Array) -> Array:
        """Sum the expanded rows' values (last axis) into their patterns."""
        return values if self.members is None else group_sums(self.members, values, len(self))

    def to_expanded(self, values: Array) -> Array:
        return values if self.members is None else values[..., self.members]

    def to_rows(self, values: Array) -> Array:
        """For values that depend on the predictors alone."""
        return self.to_expanded(values)[..., : len(self.sample)]

    def row_totals(self, per_weight: Array) -> Array:
        """Each row's weighted total of a value given per pattern."""
        return self.sample.expanded.row_totals(self.to_expanded(per_weight))

    def by_row(self, x: Matrix) -> Matrix:
        """A matrix of the patterns, with a row for each of the sample's."""
        if self.members is None and len(self) == len(self.sample):
            return x
        return x.take(self.to_rows(np.arange(len(self))))

    @cached_property
    def row_matrix(self) -> Matrix:
        return self.by_row(self.rows.x)
