"""How the solver steps: by Fisher scoring, and by chord steps, which reuse an information."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.cholesky import Gram, Inverse
from logitflow.numerics.matrix import Block
from logitflow.solver.problem import Problem


class Point(NamedTuple):
    """The likelihood at some members' coefficients."""

    members: Array  # their places in the batch
    weights: Array
    beta: Array
    deviance: Array
    score: Array
    information: Gram

    def is_finite(self) -> Array:
        sums = self.score.sum(axis=1) + self.information.diagonal().sum(axis=1)
        return np.isfinite(self.deviance + sums)

    def take(self, chosen: Array) -> "Point":
        members, weights, beta, deviance, score = (each[chosen] for each in self[:5])
        return Point(members, weights, beta, deviance, score, self.information.take(chosen))


class Step(NamedTuple):
    change: Array
    length: Array  # by which convergence is judged
    decrement: Array  # Newton's: the fall in deviance that the step promises


class Method(Protocol):
    """What the solver's loop leaves open."""

    max_iterations: int
    noise: float  # steps shorter than this that stop shrinking are rounding error
    needs_gram: bool  # if not, a point's information is empty

    def objective(self, point: Point) -> Array:
        """What no step may raise."""

    def step(self, point: Point, inverse: Inverse) -> Step:
        """`inverse` is that of the point's information."""


class FisherScoring:
    """With a link that is not canonical, a few ill-fitted rows can make scoring zigzag.
    It then turns to Newton's method."""

    max_iterations = 200
    noise = 1e-6
    needs_gram = True

    def __init__(self, problem: Problem, scale: Array, members: int) -> None:
        self.problem, self.scale = problem, scale
        self.last_length, self.steps, self.zigzags = np.full(members, np.inf), 0, False

    def objective(self, point: Point) -> Array:
        return point.deviance

    def step(self, point: Point, inverse: Inverse) -> Step:
        if self.zigzags:
            inverse = _observed_information(self.problem, point).inverse()
        change = inverse.times(point.score)
        length = step_length(change, self.scale)
        if not self.problem.family.is_canonical:
            self.steps += 1
            slow = bool((length > self.last_length[point.members] / 2).any())
            self.zigzags |= slow and self.steps > 6
            self.last_length[point.members] = length
        return Step(change, length, np.vecdot(change, point.score))


class ChordSteps(FisherScoring):
    """Near the maximum, each step is followed by others with the same information."""

    def __init__(
        self,
        problem: Problem,
        scale: Array,
        members: int,
        tolerance: float,
        needs_information: bool,
    ) -> None:
        super().__init__(problem, scale, members)
        self.tolerance, self.needs_information = tolerance, needs_information

    def step(self, point: Point, inverse: Inverse) -> Step:
        step = super().step(point, inverse)
        if not self.tolerance <= step.length.max() < 0.5:
            return step
        beta, remaining = chord_steps(
            replace(self.problem, weights=point.weights),
            point.beta + step.change,
            inverse.times,
            self.scale,
            step.length,
            self.tolerance,
        )
        finished = (remaining < self.tolerance) & (not self.needs_information)
        return Step(beta - point.beta, np.where(finished, remaining, step.length), step.decrement)


def chord_steps(
    problem: Problem,
    beta: Array,
    solve: Callable[[Array], Array],
    scale: Array,
    last_length: Array | float,
    tolerance: float,
) -> tuple[Array, Array]:
    """Step by `solve` of the score, which spares each pass its costliest part, for as long as the
    steps shrink fast. Also returns the next step's likely length."""
    while True:
        change = solve(_score(problem, beta))
        length = step_length(change, scale)
        if not (length < np.maximum(last_length / 3, tolerance)).all():
            return beta, np.full(len(beta), np.inf)
        remaining = 1.5 * length**2 / np.maximum(last_length, 1e-300)
        beta, last_length = beta + change, length
        if (remaining < tolerance).all():
            return beta, remaining


def evaluate(
    problem: Problem, members: Array, weights: Array, beta: Array, gram: bool = True
) -> Point:
    """One pass over the rows."""
    family = problem.family

    def task(block: Block) -> list[Array]:
        y, weight = problem.y[block.rows], weights[:, block.rows]
        with np.errstate(all="ignore"):
            eta = problem.linear(block, beta)
            score, information = family.scoring(y, eta)
            return [
                _weighted(problem, weight, family.deviance(y, eta)).sum(axis=1),
                block.cross(_weighted(problem, weight, score)),
                *(block.gram(_weighted(problem, weight, information)) if gram else ()),
            ]

    deviance, score, *pieces = problem.x.total(task)
    information = problem.x.assemble(pieces) if gram else Gram(np.zeros((len(beta), 0, 0)))
    return Point(members, weights, beta, deviance, score, information)


def deviance_at(problem: Problem, beta: Array) -> float:
    def task(block: Block) -> list[Array]:
        with np.errstate(all="ignore"):
            each = problem.family.deviance(problem.y[block.rows], problem.linear(block, beta))
            return [_weighted(problem, problem.weights[block.rows], each).sum(keepdims=True)]

    return problem.x.total(task)[0].item()


def step_length(change: Array, scale: Array) -> Array:
    """The largest effect of any one column on the linear predictor."""
    return np.abs(change * scale).max(axis=1, initial=0)


def step_scale(problem: Problem, scale: Array, beta: Array) -> Array:
    """Where the linear predictor has the outcome's units, steps count relative to its size."""
    if problem.family.link.logarithmic:
        return scale
    return scale / np.abs(beta * scale).max(initial=1e-300)


def _score(problem: Problem, beta: Array) -> Array:
    def task(block: Block) -> list[Array]:
        with np.errstate(all="ignore"):
            score = problem.family.scoring(problem.y[block.rows], problem.linear(block, beta))[0]
            return [block.cross(_weighted(problem, problem.weights[..., block.rows], score))]

    return problem.x.total(task)[0]


def _observed_information(problem: Problem, point: Point) -> Gram:
    def task(block: Block) -> list[Array]:
        y, eta = problem.y[block.rows], problem.linear(block, point.beta)
        with np.errstate(all="ignore"):
            floored = problem.family.curvature(y, eta)
            return block.gram(_weighted(problem, point.weights[:, block.rows], floored))

    return problem.x.assemble(problem.x.total(task))


def _weighted(problem: Problem, weights: Array, values: Array) -> Array:
    """A row that is left out may have a mean outside the family's range."""
    return weights * (values if problem.family.link.is_cdf else np.where(weights > 0, values, 0))
