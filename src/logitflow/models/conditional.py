"""The conditional logit: given how many of a matched set are cases, which of them are?

Each set's own intercept cancels, so the model has odds ratios and no risks.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow.errors import Refusal, quoted
from logitflow.formula.design import Design
from logitflow.models.concave import ConcaveEstimator, ConcaveInSample, ModelObjective
from logitflow.models.patterns import Patterns, Rows
from logitflow.models.protocol import Derivatives, Fit, InSample, Predictors
from logitflow.models.records import Covariance, Parameter
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import find_basis, non_estimable_direction
from logitflow.numerics.matched import MatchedSets
from logitflow.numerics.matrix import Matrix
from logitflow.solver.maximum import NotConverged


def matched_sets(data: Patterns) -> MatchedSets:
    """Folds and replicates weigh a set as a whole; the patterns' own weights are its people.
    A model without sets of its own has the study's first."""
    people = data.collapse(data.sample.expanded.weights)
    names = data.design.formula.sets or data.sample.account.sets[0]
    sets = data.groups(names)
    weights = np.bincount(sets, data.weights) / np.bincount(sets, people)
    if not np.allclose(weights[sets] * people, data.weights):
        raise Refusal(
            f"folds or replicates would split the matched sets of {quoted(names)}. Each set must "
            "lie within one fold of validation.fold_column, and within the first model's sets or "
            "else hold them whole. Analyse sets that cross in studies of their own."
        )
    return MatchedSets.of(sets, data.y, people, weights)


class _Objective(ModelObjective):
    def __init__(self, data: Patterns) -> None:
        self.sets = sets = matched_sets(data)
        if not len(sets.weights):
            raise NotConverged("no matched set has both a case and a control.")
        _, x, offset = data.rows
        self.rows = len(sets.rows)
        self.within = Matrix.of(
            self.rows, [sets.within(x.column(j)) for j in range(1, x.width)], False
        )
        self.offset = 0 if offset is None else sets.within(offset)
        basis = find_basis(self.within, np.ones(self.rows, bool))
        self.axes, self.scale = basis.restore(np.eye(basis.rank)).T, basis.scale
        self.x = np.hstack([block.dense.copy() for block in basis.matrix.blocks()])

    def start(self) -> Array:
        return np.zeros(len(self.scale))

    def evaluate(self, working: Array) -> tuple[float, Array, Array]:
        return self.sets.likelihood(self.x, working @ self.x + self.offset)

    def constraints(self) -> Matrix:
        """Each case against each control of its set."""
        cases, controls = self.sets.pairs()
        return Matrix.of(len(cases), [x[cases] - x[controls] for x in self.within.dense], False)

    def non_estimable(self) -> Array:
        return non_estimable_direction(self.within, np.ones(self.rows, bool))

    def null_deviance(self) -> float:
        return self.sets.likelihood(self.x[:0], np.zeros(self.rows))[0]


@dataclass(frozen=True)
class ConditionalFit(Fit):
    """It predicts log-odds, of which only the differences within a set mean anything."""

    @cached_property
    def layout(self) -> Array:
        return np.arange(-1, len(self.beta))[None]

    def parameters(self, design: Design, classes: list[str]) -> list[Parameter]:
        return list(map(Parameter, design.names[1:]))

    def is_estimable(self, rows: Rows) -> Array:
        return np.ones(rows.x.rows, bool)  # what the sets were matched on cancels

    def means(self, predictors: Predictors, rows: Rows) -> Array:
        return predictors.limit

    def derivatives(self, predictors: Predictors, rows: Rows) -> Derivatives:
        return Derivatives(np.ones((1, *predictors.finite.shape)))

    def limits(self, rows: Rows, covariance: Covariance, reach: float) -> tuple[Array, Array]:
        raise Refusal("a conditional model has no absolute risks, and so no intervals for them.")

    def forecast(self, data: Patterns, unseen: bool) -> Array:
        """Under separation, a step along the direction is worth odds of 2n + 1 to 1."""
        finite, margin = self.predictors(data.rows)
        return (
            finite[0] if margin is None else finite[0] + margin[0] * np.log(2 * self.trained_on + 1)
        )

    def boundary_parameters(self, smaller: Fit) -> int | None:
        return 0 if smaller.spec.sets == self.spec.sets else None

    def on(self, data: Patterns) -> InSample:
        return ConcaveInSample(self, data)


class Conditional(ConcaveEstimator):
    fit_type = ConditionalFit

    def objective(self, data: Patterns) -> ModelObjective:
        return _Objective(data)
