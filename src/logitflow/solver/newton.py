"""The one solver, for every family, and for many weight vectors at once: step, halve, test.

How it steps is a `Method`, and a `SeparationWatch` may end a climb that has no top.
"""

from dataclasses import dataclass

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.cholesky import Inverse
from logitflow.numerics.matrix import Block
from logitflow.solver.problem import Problem
from logitflow.solver.separation import SeparationWatch
from logitflow.solver.steps import Method, Point, evaluate, step_length


@dataclass
class Solution:
    """One entry per member of the batch: its last accepted point, until it converges."""

    beta: Array
    deviance: Array
    iterations: Array  # until the deviance settled by R's rule; the steps after it add digits
    converged: Array
    decrement: Array  # the fall in deviance that the last step promised
    condition: Array  # of the information, roughly
    inverse: Inverse | None = None  # of the information, for the members that moved last

    @classmethod
    def starting(cls, beta: Array) -> "Solution":
        deviance, decrement, condition = np.full((3, len(beta)), np.inf)
        iterations, converged = np.zeros(len(beta), int), np.zeros(len(beta), bool)
        return cls(beta, deviance, iterations, converged, decrement, condition)

    @property
    def regular(self) -> Array:
        """Converged with the information at full rank, so the estimate exists."""
        return self.converged & (self.condition < 1e10)

    def accept(self, point: Point, iteration: int) -> None:
        members, deviance = point.members, point.deviance
        settled = np.abs(self.deviance[members] - deviance) < 1e-8 * (np.abs(deviance) + 0.1)
        self.iterations[members[settled & (self.iterations[members] == 0)]] = iteration
        self.beta[members], self.deviance[members] = point.beta, deviance


def maximise(
    problem: Problem,
    weights: Array,
    start: Array,
    scale: Array,
    tolerance: float,
    method: Method,
    watch: SeparationWatch | None = None,
    retreat: Array | None = None,
) -> Solution:
    """Maximise the likelihood under each row of `weights`.

    A step's length is its largest effect on the linear predictor, for which `scale` holds each
    column's largest value. A `start` outside the family's range is pulled towards `retreat`.
    Each of those is one vector, or one per member.
    """
    size = len(weights)
    zeros, active = np.zeros((size, 1)), np.ones(size, bool)
    beta, best = start + zeros, Solution.starting((start if retreat is None else retreat) + zeros)
    objective, last_length = np.full((2, size), np.inf)
    passes = 0

    while active.any() and passes < method.max_iterations - 1:
        members, passes = np.flatnonzero(active), passes + 1
        batch = weights if len(members) == size else weights[members]
        point = evaluate(problem, members, batch, beta[members], method.needs_gram)

        # Halve the steps that did harm, or left the family's range.
        better = method.objective(point) <= objective[members] * (1 + 1e-10) + 1e-20
        better &= point.is_finite()
        if not better.all():
            worse = members[~better]
            beta[worse] = (beta[worse] + best.beta[worse]) / 2
            active[worse] = step_length(beta[worse] - best.beta[worse], scale) >= 1e-14
            if not better.any():
                continue
            point, members = point.take(better), members[better]
        best.accept(point, passes)
        objective[members] = method.objective(point)

        # Step.
        best.inverse = inverse = point.information.inverse()
        step = method.step(point, inverse)
        beta[members] += step.change
        best.decrement[members] = step.decrement

        # Test.
        only_noise = (step.length < method.noise) & (step.length >= last_length[members])
        best.converged[members] = done = (step.length < tolerance) | only_noise
        if done.any() and method.needs_gram:
            best.condition[members] = _condition(point, inverse, scale)
        active[members] = ~(done | watch.suspects(point, step)) if watch else ~done
        last_length[members] = step.length

    best.iterations[best.iterations == 0] = passes
    best.beta[best.converged] = beta[best.converged]
    return best


def first_guess(problem: Problem) -> Array:
    """Weighted least squares on the linked outcome, as R starts."""
    x, family = problem.x, problem.family
    start = family.start(problem.y)

    def task(block: Block) -> list[Array]:
        eta = family.link(start[block.rows])
        score, information = family.scoring(problem.y[block.rows], eta)
        if problem.offset is not None:
            eta = eta - problem.offset[block.rows]
        weights = problem.weights[None, block.rows]
        right = block.cross(weights * (information * eta + score))
        return [right, *block.gram(weights * information)]

    right, *pieces = x.total(task)
    return x.assemble(pieces).inverse().times(right)[0]


def _condition(point: Point, inverse: Inverse, scale: Array) -> Array:
    variance = (inverse.diagonal() * scale**2).max(axis=1, initial=0)
    return variance * (point.information.diagonal() / scale**2).max(axis=1, initial=0)
