"""Cumulative link models: P(Y ≤ k) = F(θ_k − xβ). The thresholds θ stand in for the intercept."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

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
from logitflow.numerics.links import Link
from logitflow.numerics.matrix import Block, Matrix
from logitflow.solver.maximum import NotConverged


def _between(link: Link, low: Array, high: Array) -> Array:
    """F(high) − F(low), from the tail in which it keeps its digits."""
    risks = link.mean(high) - link.mean(low)
    if (far := low > 1).any():
        risks[far] = link.complement(low[far]) - link.complement(high[far])
    return risks


def _scoring(link: Link, low: Array, high: Array) -> tuple[Array, ...]:
    """Of rows between two bounds: the probability; the scores of the lower bound and the upper;
    and the observed information of the lower, of the upper and of the pair."""
    risks = _between(link, low, high)
    low, high = np.clip(low, *link.span), np.clip(high, *link.span)
    down, up = -link.slope(low) / risks, link.slope(high) / risks
    return risks, down, up, down * (down - link.bend(low)), up * (up - link.bend(high)), down * up


def _layout(thresholds: int, width: int) -> Array:
    return np.append(-1, thresholds + np.arange(width - 1))[None]


class _Objective(ClassObjective):
    def __init__(self, data: Patterns, link: Link) -> None:
        super().__init__(data)
        if not self.totals.all():
            raise NotConverged("a class has no rows.")
        self.link, self.count = link, self.classes - 1  # of thresholds
        slopes, shift = self.column_axes[1:, 1:], self.column_axes[:1, 1:]
        self.axes = np.block(
            [
                [np.eye(self.count), -shift.repeat(self.count, axis=0)],
                [np.zeros((len(slopes), self.count)), slopes],
            ]
        )
        self.scale = np.append(np.ones(self.count), self.basis.scale[1:])

    def start(self) -> Array:
        thresholds = self.link(self.totals.cumsum()[:-1] / self.totals.sum())
        if self.offset is not None:
            thresholds += self.offset.mean()
        return np.append(thresholds, np.zeros(self.x.width - 1))

    def evaluate(self, working: Array) -> tuple[float, Array, Array]:
        count = self.count
        bounds, slopes = np.r_[-np.inf, working[:count], np.inf], np.append(0, working[count:])

        def task(block: Block) -> list[Array]:
            y, weights, eta = self.y[block.rows], self.weights[block.rows], block.times(slopes)
            if self.offset is not None:
                eta += self.offset[block.rows]
            risks, *terms = _scoring(self.link, bounds[y] - eta, bounds[y + 1] - eta)
            down, up, lower, upper, pair = terms = [each * weights for each in terms]
            # A row for each bound, and a last for the slopes' score.
            crossed, at = np.zeros((count + 3, len(y))), np.arange(len(y))
            crossed[y, at], crossed[y + 1, at], crossed[-1] = lower + pair, upper + pair, down + up
            return [
                np.array([-2 * weights @ np.log(risks)]),
                np.array([np.bincount(y, each, self.classes) for each in terms]),
                -block.cross(crossed[1:]),
                *block.gram(np.maximum(lower + upper + 2 * pair, 0)[None]),
            ]

        deviance, (down, up, lower, upper, pair), crossed, *pieces = self.x.total(task)
        corner = np.diag(upper[:-1] + lower[1:]) + np.diag(pair[1:-1], 1) + np.diag(pair[1:-1], -1)
        border, gram = crossed[:count, 1:], self.x.assemble(pieces).whole()[0, 1:, 1:]
        score = np.append(up[:-1] + down[1:], crossed[-1, 1:])
        return deviance.item(), score, np.block([[corner, border], [border.T, gram]])

    def constraints(self) -> Matrix:
        """A row's upper bound may rise, and its lower bound fall."""
        below, above = np.flatnonzero(self.y < self.count), np.flatnonzero(self.y > 0)
        signs = np.repeat([1.0, -1.0], [len(below), len(above)])
        bound = np.append(self.y[below], self.y[above] - 1)
        thresholds = {at: signs * (bound == at) for at in range(self.count)}
        x = self.original.take(np.append(below, above))
        return x.placed(-signs[None], _layout(self.count, x.width), thresholds)

    def non_estimable(self) -> Array:
        direction = non_estimable_direction(self.original, np.ones(self.rows, bool))
        return np.append(np.full(self.count, -direction[0]), direction[1:])


@dataclass(frozen=True)
class OrdinalFit(ClassFit):
    @cached_property
    def layout(self) -> Array:
        return _layout(self.classes - 1, len(self.beta) - self.classes + 2)

    def parameters(self, design: Design, classes: list[str]) -> list[Parameter]:
        thresholds = [Parameter(f"{a}|{b}", kind="threshold") for a, b in pairwise(classes)]
        return [*thresholds, *map(Parameter, design.names[1:])]

    def is_estimable(self, rows: Rows) -> Array:
        moves = rows.x.times(self.by_column(self.non_estimable)[0])
        return np.abs(moves - self.non_estimable[0]) <= 1e-6

    def bounds(self, predictors: Predictors) -> Array:
        """θ_k − xβ for each k, between −∞ and ∞."""
        count, (finite, margin) = self.classes - 1, predictors
        moved = None if margin is None else self.direction[:count, None] - margin
        inner = Predictors(self.beta[:count, None] - finite, moved).limit
        return np.pad(inner, ((1, 1), (0, 0)), constant_values=((-np.inf, np.inf), (0, 0)))

    def means(self, predictors: Predictors, rows: Rows) -> Array:
        bounds = self.bounds(predictors)
        return _between(self.spec.link_function, bounds[:-1], bounds[1:])

    def derivatives(self, predictors: Predictors, rows: Rows) -> Derivatives:
        link, bounds = self.spec.link_function, self.bounds(predictors)[1:-1]
        densities = np.where(np.isinf(bounds), 0, link.slope(np.clip(bounds, *link.span)))
        by_threshold = -np.diff(np.eye(self.classes))[..., None] * densities
        return Derivatives(-by_threshold.sum(axis=1, keepdims=True), by_threshold)

    def on(self, data: Patterns) -> InSample:
        return _InSample(self, data)


class _InSample(ClassInSample):
    fit: OrdinalFit

    def runs(self) -> Runs:
        y, bounds, at = self.data.y, self.fit.bounds(self.predictors), np.arange(len(self.data))
        link = self.fit.spec.link_function
        _, down, up, lower, upper, pair = _scoring(link, bounds[y, at], bounds[y + 1, at])
        information = np.array([[lower, pair], [pair, upper]]).transpose(2, 0, 1)
        patterns, (low, high), *totals = self.split(np.column_stack([down, up]), information)
        y, thresholds = y[patterns], np.arange(self.fit.classes - 1)[:, None]
        by_threshold = low * (y - 1 == thresholds) + high * (y == thresholds)
        return Runs(patterns, -by_threshold.sum(axis=0, keepdims=True), by_threshold, *totals)


class Ordinal(ConcaveEstimator):
    fit_type = OrdinalFit

    def objective(self, data: Patterns) -> ModelObjective:
        if not data.rows.x.intercept:
            raise Refusal("an ordinal model's thresholds are its intercepts. Remove the 0 or - 1.")
        return _Objective(data, self.spec.link_function)
