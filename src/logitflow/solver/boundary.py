"""The maximum over the closed range of a bounded link, as of a probability under the log link.

Scoring jams against such a bound, and needs a start inside it. A logarithmic barrier does not
(Boyd and Vandenberghe, Convex Optimization, chapter 11). Its guarded steps also rescue an unbounded
link from a start that a large offset has thrown far off.
"""

from dataclasses import dataclass

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.solver.problem import Problem

_BARRIERS = 10.0 ** -np.arange(1, 12, 2)  # the deviance ends about twice the last too high
_STAGES = _STEPS = 60


@dataclass(frozen=True)
class Constrained:
    beta: Array
    deviance: float


def constrained_maximum(problem: Problem) -> Constrained | None:
    """None if no coefficients put every mean in the family's range. All weights are positive."""
    barrier = _Barrier(problem)
    if not barrier.enter():
        return None
    for strength in _BARRIERS:
        barrier.centre(strength, strength / 10)
    deviance = float(problem.weights @ problem.family.deviance(problem.y, barrier.eta))
    return Constrained(barrier.beta, deviance)


def on_boundary(problem: Problem, beta: Array) -> bool:
    """Whether some row's mean is at the end of its range, where no standard error holds."""
    if not problem.family.is_bounded:
        return False
    eta = problem.x.times(beta) + (0 if problem.offset is None else problem.offset)
    return bool((_slack(problem, eta)[problem.weights > 0] < 1e-8).any())


def _slack(problem: Problem, eta: Array) -> Array:
    """To the bound that a row's outcome draws it to. The likelihood guards the other."""
    (low, high), side = problem.family.bounds, problem.family.edge(problem.y)
    return np.where(side > 0, high - eta, np.where(side < 0, eta - low, np.inf))


class _Barrier:
    """It starts from R's starting means, which are in range but which no coefficients give."""

    def __init__(self, problem: Problem) -> None:
        self.problem, family = problem, problem.family
        self.beta, self.eta = np.zeros(problem.x.width), family.link(family.start(problem.y))
        self.low, self.high = family.bounds
        # Barriers are relative to the deviance's own unit.
        self.unit = float(problem.weights.min())
        if family.has_dispersion:
            information = family.scoring(problem.y, self.eta)[1]
            spread = 1 if family.link.logarithmic else self.eta**2
            self.unit *= float(np.mean(information * spread))

    def enter(self) -> bool:
        """Shed the part of the linear predictor that is not the model's, as fast as fits."""
        offset = self.problem.offset
        excess, left = self.eta - (0 if offset is None else offset), 1.0
        for _ in range(_STAGES):
            curvature = self._derivatives(_BARRIERS[0])[1]
            change, move = self._least_squares(curvature, curvature * excess)
            share = min(1, 0.7 * self._room(move - excess))
            self.beta, self.eta = self.beta + share * change, self.eta + share * (move - excess)
            if share == 1:
                return True
            excess, left = (1 - share) * excess, (1 - share) * left
            if share * left < 1e-10:  # the range has closed in
                break
            self.centre(_BARRIERS[0], 0.01)
        return False

    def centre(self, strength: float, tolerance: float) -> None:
        """Newton's method, halving steps until they gain."""
        value = self._objective(self.eta, strength)
        for _ in range(_STEPS):
            score, curvature = self._derivatives(strength)
            change, move = self._least_squares(curvature, score)
            if not move @ score > tolerance * self.unit:
                return
            share = min(1, 0.99 * self._room(move))
            while not (found := self._objective(self.eta + share * move, strength)) < value:
                if (share := share / 2) < 1e-10:
                    return
            self.beta, self.eta, value = self.beta + share * change, self.eta + share * move, found

    def _objective(self, eta: Array, strength: float) -> float:
        problem, slack = self.problem, _slack(self.problem, eta)
        with np.errstate(all="ignore"):
            deviance = problem.weights @ problem.family.deviance(problem.y, eta)
            return deviance / 2 - strength * self.unit * np.log(slack[slack < np.inf]).sum()

    def _derivatives(self, strength: float) -> tuple[Array, Array]:
        """Each row's score and curvature, with the barrier's."""
        problem, slack = self.problem, _slack(self.problem, self.eta)
        score, expected, observed = problem.family.derivatives(problem.y, self.eta)
        push = strength * self.unit / slack
        floor = np.where(slack < np.inf, 0, expected / 100)
        if problem.family.link.is_cdf:
            # A row far on its wrong side pulls without curvature, so it asks for an endless step.
            floor = np.fmax(floor, np.abs(score) / (10 * np.fmax(np.abs(self.eta), 1)))
        return (
            problem.weights * score - problem.family.edge(problem.y) * push,
            problem.weights * np.fmax(observed, floor) + push / slack,
        )

    def _least_squares(self, curvature: Array, right: Array) -> tuple[Array, Array]:
        """The coefficients' change, and the linear predictor's."""
        x = self.problem.x
        change = x.information(curvature).inverse().times(x.cross(right)[None])[0]
        return change, np.concatenate([block.times(change) for block in x.blocks()])

    def _room(self, move: Array) -> float:
        """The multiple of the move at which the first row meets a bound."""
        distance = np.where(move > 0, self.high - self.eta, self.eta - self.low)
        with np.errstate(divide="ignore", over="ignore"):
            return float((distance / np.abs(move)).min())
