"""The multinomial logit: each class has its own coefficients, against the first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow.errors import Refusal
from logitflow.formula.design import Design
from logitflow.models.classes import ClassFit, ClassInSample, ClassObjective, Runs
from logitflow.models.concave import ConcaveEstimator, ModelObjective
from logitflow.models.patterns import Patterns, Rows
from logitflow.models.protocol import Derivatives, InSample, Predictors
from logitflow.models.records import Parameter
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import non_estimable_direction
from logitflow.numerics.matrix import Block, Matrix
from logitflow.solver.maximum import limit_along


class _Objective(ClassObjective):
    def __init__(self, data: Patterns) -> None:
        super().__init__(data)
        self.count = self.classes - 1  # of linear predictors
        self.axes = np.kron(np.eye(self.count), self.column_axes)
        self.scale = np.tile(self.basis.scale, self.count)

    def start(self) -> Array:
        slopes = np.zeros((self.count, self.original.width))
        if self.original.intercept:
            slopes[:, 0] = np.log((self.totals[1:] + 0.01) / (self.totals[0] + 0.01))
        return self.express(slopes.ravel())

    def evaluate(self, working: Array) -> tuple[float, Array, Array]:
        slopes, (first, second) = working.reshape(self.count, -1), np.triu_indices(self.count)

        def task(block: Block) -> list[Array]:
            y, weights, eta = self.y[block.rows], self.weights[block.rows], block.times(slopes)
            top = np.maximum(eta.max(axis=0), 0)
            risks = np.exp(eta - top)
            total = risks.sum(axis=0) + np.exp(-top)
            risks /= total
            own, expected = (y == np.arange(1, self.classes)[:, None]) * weights, risks * weights
            deviance = weights @ (np.log(total) + top) - np.vdot(own, eta)
            # Off the diagonal the weights are negative, and `gram` takes their roots.
            pairs = expected[first] * risks[second]
            pairs[first == second] = np.maximum(expected * (1 - risks), 0)
            return [np.array([2 * deviance]), block.cross(own - expected), *block.gram(pairs)]

        deviance, score, *pieces = self.x.total(task)
        grams = self.x.assemble(pieces).whole() * np.where(first == second, 1, -1)[:, None, None]
        information = np.empty((self.count, self.x.width) * 2)
        information[first, :, second] = information[second, :, first] = grams
        return deviance.item(), score.ravel(), information.reshape(score.size, score.size)

    def constraints(self) -> Matrix:
        """A row's own class against each of the others."""
        rows, others = np.nonzero(self.y[:, None] != np.arange(self.classes))
        places = np.arange(1, self.classes)[:, None]
        signs = 1.0 * (self.y[rows] == places) - (others == places)
        layout = np.arange(len(self.axes)).reshape(self.count, -1)
        return self.original.take(rows).placed(signs, layout, {})

    def non_estimable(self) -> Array:
        direction = non_estimable_direction(self.original, np.ones(self.rows, bool))
        return np.kron(np.sqrt(np.e + np.arange(self.count)), direction)


@dataclass(frozen=True)
class MultinomialFit(ClassFit):
    @cached_property
    def layout(self) -> Array:
        return np.arange(len(self.beta)).reshape(self.classes - 1, -1)

    def parameters(self, design: Design, classes: list[str]) -> list[Parameter]:
        return [Parameter(name, each) for each in classes[1:] for name in design.names]

    def means(self, predictors: Predictors, rows: Rows) -> Array:
        eta = np.pad(predictors.finite, ((1, 0), (0, 0)))
        if predictors.margin is not None:  # only the classes that it favours most remain
            margin = np.pad(predictors.margin, ((1, 0), (0, 0)))
            eta = limit_along(eta, margin - margin.max(axis=0))
        odds = np.exp(eta - eta.max(axis=0))
        return odds / odds.sum(axis=0)

    def derivatives(self, predictors: Predictors, rows: Rows) -> Derivatives:
        risks = self.means(predictors, rows)
        return Derivatives(risks[:, None] * (np.eye(self.classes)[:, 1:, None] - risks[1:]))

    def on(self, data: Patterns) -> InSample:
        return _InSample(self, data)


class _InSample(ClassInSample):
    def runs(self) -> Runs:
        scores = (self.data.y == np.arange(1, self.fit.classes)[:, None]) - self.means[1:]
        information = self.derivatives.by_predictor[1:].transpose(2, 0, 1)
        patterns, loadings, *totals = self.split(scores.T, information)
        return Runs(patterns, loadings, None, *totals)


class Multinomial(ConcaveEstimator):
    fit_type = MultinomialFit

    def objective(self, data: Patterns) -> ModelObjective:
        if data.rows.offset is not None:
            raise Refusal("the multinomial family takes no offset: each class would need its own.")
        return _Objective(data)
