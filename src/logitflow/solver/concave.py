"""Newton's method for a concave likelihood that is no GLM's: several classes, or matched sets.

Such a likelihood rises for ever along a direction d if Ad ≥ 0, for a matrix A of its own. That is
the separation of a logistic regression on A whose outcomes are all events, so the GLM's solver
settles it.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.cholesky import Gram
from logitflow.numerics.families import family_named
from logitflow.numerics.matrix import Matrix
from logitflow.solver import glm
from logitflow.solver.maximum import Maximum, NotConverged
from logitflow.solver.problem import Problem

_FAR = 50  # along a separating direction, where its rows are certain to rounding error
_STEPS = 100


class Objective(ABC):
    """A likelihood in well-conditioned *working* parameters."""

    axes: Array  # the parameters are `axes @ working`; an aliased one has a row of zeros
    scale: Array  # what one unit of each working parameter can do to a linear predictor
    rows: int

    @abstractmethod
    def evaluate(self, working: Array) -> tuple[float, Array, Array]:
        """The deviance, which is not finite outside the model's range; score; information."""

    @abstractmethod
    def start(self) -> Array: ...

    @abstractmethod
    def constraints(self) -> Matrix:
        """A, with a column for each parameter."""

    def pilot(self) -> "Objective | None":
        """The same on a subsample, whose maximum is a good start."""
        return None

    @property
    def kept(self) -> Array:
        return np.asarray(self.axes.any(axis=1))

    def express(self, parameters: Array) -> Array:
        """As working parameters. Each column of a matrix is one point."""
        return np.linalg.solve(self.axes[self.kept], parameters[self.kept])


class _Climb(NamedTuple):
    working: Array
    deviance: float
    root: Array
    iterations: int
    converged: bool


def maximise(
    objective: Objective, start: Array | None = None, held: Array | None = None, value: float = 0
) -> Maximum:
    """From the parameters `start`, with those in the mask `held` at `value`."""
    free, span = objective.kept, np.eye(len(objective.scale))
    working = _start(objective) if start is None else objective.express(start)
    if held is not None:
        free = free & ~held
        working = objective.express(np.where(held, value, objective.axes @ working))
        span = np.linalg.qr(objective.express(np.eye(len(free))[:, free])).Q
    tolerance = 1e-9 if objective.rows < glm.LARGE else 2e-6
    climb = _climb(objective, working, span, tolerance, watched=True)
    direction, limits = np.zeros((2, len(free)))
    if not climb.converged:
        x = objective.constraints().select(free)
        found = glm.fit(
            Problem(x, np.ones(x.rows), np.ones(x.rows), None, family_named("binomial"))
        )
        if found.direction.any():
            direction[free], limits[free] = (
                found.direction,
                np.where(found.separated, found.estimate, 0),
            )
            span = np.linalg.qr(objective.express(np.eye(len(free))[:, free] @ found.root)).Q
        far = objective.express(_FAR * direction)
        rest = _climb(objective, climb.working + far, span, tolerance, watched=False)
        if not rest.converged:
            raise NotConverged("the fit does not converge. Try fewer terms, or merge rare classes.")
        climb = rest._replace(working=rest.working - far, iterations=climb.iterations)
    beta = objective.axes @ climb.working
    return Maximum(
        estimate=np.where(objective.kept, np.where(limits == 0, beta, limits), np.nan),
        beta=beta,
        direction=direction,
        root=objective.axes @ climb.root,
        aliased=~objective.kept,
        deviance=climb.deviance,
        iterations=climb.iterations,
    )


def _start(objective: Objective) -> Array:
    start = objective.start()
    if pilot := objective.pilot():
        climb = _climb(pilot, start, np.eye(len(start)), 0.05, watched=True)
        return climb.working if climb.converged else start
    return start


def _climb(
    objective: Objective, working: Array, span: Array, tolerance: float, watched: bool
) -> _Climb:
    """Step, halve, test; within the columns of `span`. If `watched`, it gives up where long steps
    gain nothing, as they do under separation."""
    best, change, last_length = _Climb(working, np.inf, span, 0, False), 0 * working, np.inf
    for iteration in range(1, _STEPS):
        with np.errstate(all="ignore"):
            deviance, score, information = objective.evaluate(working := best.working + change)
        if not (deviance <= best.deviance * (1 + 1e-11) + 1e-14 and np.isfinite(score).all()):
            if not change.any():
                break
            change /= 2
            continue
        root = span @ Gram((span.T @ information @ span)[None]).inverse().root()[0]
        change = root @ (score @ root)
        length = np.abs(change * objective.scale).max(initial=0)
        if length < tolerance or last_length <= length < 1e-6:  # or only noise is left
            return _Climb(working + change, deviance, root, iteration, True)
        best, last_length = _Climb(working, deviance, root, iteration, False), length
        if watched and length > 1e-3 and (change @ score < 1e-8 or iteration > 25):
            break
        change *= min(1, max(10, np.abs(working * objective.scale).max()) / length)
    return best
