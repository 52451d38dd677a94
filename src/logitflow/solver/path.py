"""Penalised fits from the largest penalty down, each starting where the last ones point."""

from dataclasses import replace
from math import ceil, log10

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import Basis, centred
from logitflow.solver.maximum import NotConverged
from logitflow.solver.newton import Solution, maximise
from logitflow.solver.penalty import PenalisedSteps
from logitflow.solver.problem import Problem
from logitflow.solver.steps import evaluate

PER_DECADE = 12  # penalties
_EXACT = 1e-9


class Path:
    """Under each row of `weights` at once. The first is the model's own, and any others are folds.

    Coefficients are those of `problem`, whose columns are centred; `restore` undoes that.
    """

    def __init__(self, problem: Problem, weights: Array, mixture: float) -> None:
        x = centred(problem.x, weights[0] > 0)
        self.basis = Basis(np.ones(x.width, bool), x, np.ones(x.width))
        self.problem, self.weights, self.mixture = replace(problem, x=x), weights, mixture
        flat, unit, self._residual = _flat_start(problem, weights)
        self.steps = PenalisedSteps(self.problem, weights, mixture, unit)
        null = self._solve(np.inf, flat, flat, _EXACT)
        if not null.converged.all():
            raise NotConverged(
                "a penalty shrinks the model towards one with no terms, which cannot be fitted "
                "here. Keep the intercept, or try another link."
            )
        self.null, self.null_deviance = null.beta, float(null.deviance[0])
        self.beta = self._before = null.beta
        self.deviance = self.null_deviance
        # Well within the coefficients' sampling error.
        self._tolerance = min(0.15 / np.sqrt(self.steps.totals[0]), 0.01)

    def penalties(self, least: float | None = None) -> Array:
        """From the least that leaves every coefficient at zero or, for a ridge, nearly so."""
        members, steps = np.zeros(1, np.intp), self.steps
        score = evaluate(self.problem, members, self.weights[:1], self.null[:1], False).score[0]
        varies = steps.spread[0] > 0
        entry = (np.abs(score[varies]) / steps.spread[0, varies]).max(initial=0) / steps.totals[0]
        entry = entry or 1.0
        top = entry / self.mixture if self.mixture else np.inf
        top = min(top, 1000 * entry) * (1 + 1e-9)
        if least is None:
            is_wide = np.count_nonzero(self.weights[0]) < self.problem.x.width
            least = entry * (1e-2 if is_wide else 1e-4)
        if least >= top:
            return np.array([least])
        return np.geomspace(top, least, min(ceil(PER_DECADE * log10(top / least)), 150) + 1)

    def advance(self, penalty: float) -> bool:
        """To the next of `penalties`, with digits enough to compare them. False if it fails."""
        ahead = self.beta + (self.beta - self._before) * 10 ** (-1 / PER_DECADE)
        start = np.where(ahead * self.beta > 0, ahead, 0)
        found = self._solve(penalty, start, self.beta, self._tolerance)
        if found.converged.all():
            self._before, self.beta = self.beta, found.beta
            self.deviance = float(found.deviance[0])
        return bool(found.converged.all())

    def exactly(self, penalty: float, start: Array) -> Solution:
        """The first member's fit."""
        start = np.where(self.steps.movable[0], start, 0)[None]
        found = self._solve(penalty, start, self.null[:1], _EXACT)
        if not found.converged[0]:
            bounded = " or another link" if self.problem.family.is_bounded else ""
            raise NotConverged(f"the fit does not converge. Try a larger penalty{bounded}.")
        if not self._is_optimal(found.beta):
            raise NotConverged(
                "rounding keeps the fit from its optimum. Keep the intercept, or centre any "
                "column whose mean is far larger than its spread."
            )
        return found

    def _is_optimal(self, beta: Array) -> bool:
        """Whether each column's score balances its penalty, to five digits."""
        steps, members, x = self.steps, np.zeros(1, np.intp), self.problem.x
        held: list[int] = [] if x.intercept else np.flatnonzero(~steps.movable[0]).tolist()
        if any(np.ptp(1.0 * x.column(at)[self.weights[0] > 0]) for at in held):
            return False  # it only seemed constant
        point = evaluate(self.problem, members, self.weights[:1], beta, False)
        pull, bound = point.score - steps.square[:1] * beta, steps.absolute[:1]
        excess = np.where(beta, np.abs(pull - bound * np.sign(beta)), np.abs(pull) - bound)
        size = (
            steps.totals[0]
            * self._residual
            * np.where(steps.spread[:1] > 0, steps.spread[:1], np.sqrt(steps.squares[:1]))
        )
        return not (excess > 1e-5 * size)[steps.movable[:1]].any()

    def _solve(self, penalty: float, start: Array, retreat: Array, tolerance: float) -> Solution:
        steps, weights = self.steps, self.weights[: len(start)]
        steps.aim_at(penalty)
        return maximise(self.problem, weights, start, steps.scale, tolerance, steps, None, retreat)


def has_null_fit(problem: Problem, weights: Array) -> Array:
    """False for the members whose intercept alone would be infinite, as with no events."""
    edge = problem.family.edge(problem.y)
    return (weights @ (edge > -1) > 0) & (weights @ (edge < 1) > 0)


def _flat_start(problem: Problem, weights: Array) -> tuple[Array, float, float]:
    """Coefficients that predict about the mean; and the spread of the working residuals, and of
    the rows' scores."""
    family, y, shares = problem.family, problem.y, weights / weights.sum(axis=1, keepdims=True)
    flat = np.zeros((len(weights), problem.x.width))
    with np.errstate(all="ignore"):
        eta = family.link(shares @ (y if family.name != "gaussian" else family.start(y)))
        score, information = family.scoring(y, np.full(len(y), eta[0]))
        residual = np.sqrt(shares[0] @ score**2)
        unit = float(residual / (shares[0] @ information))
    if problem.x.intercept:
        flat[:, 0] = eta
        if problem.offset is not None:
            flat[:, 0] -= problem.offset.min() if family.bounds[0] == 0 else shares @ problem.offset
    return flat, unit if 0 < unit < np.inf else 1.0, float(residual) or 1.0
