"""Newton's method for a likelihood that need not be concave.

Λ's entries have no bounds: the likelihood is the same at either sign of a column, so a variance of
zero is an ordinary stationary point, and is reached as quickly as any other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.solver.mixed.working import Modes

LARGEST_SD = 30  # on the link's scale; past it, every group's outcomes are certain
_HALVINGS = 12
_ROUGH_STEPS = 12
_CLOSE = 1e-3  # of the deviance; so near the top, a step is trusted over the integral's last digits


class Point(NamedTuple):
    deviance: float
    score: Array
    information: Callable[[bool], Array]  # exact, or only good enough to steer by
    modes: Modes


class Integral(Protocol):
    """The likelihood, with the random effects integrated out."""

    steps: int  # after which to give up

    def evaluate(self, parameters: Array, modes: Modes | None) -> Point | None: ...


@dataclass(frozen=True)
class Summit:
    parameters: Array
    deviance: float
    root: Array  # of the inverse information, within the free directions
    modes: Modes | None
    steps: int
    converged: bool


def climb(
    integral: Integral,
    start: Array,
    modes: Modes | None,
    free: Array,
    tolerance: float,
    exact: bool,
) -> Summit:
    """β is free, and Λ's entries move along the columns of `free`. It ends with a step that gains
    less deviance than `tolerance`; with `exact`, that step's information is fit for errors."""
    fixed = len(start) - len(free)
    axes = np.zeros((len(start), fixed + free.shape[1]))
    axes[:fixed, :fixed], axes[fixed:, fixed:] = np.eye(fixed), free
    at, point, root = start, integral.evaluate(start, modes), axes
    for steps in range(integral.steps):
        if point is None or np.abs(at[fixed:]).max() > LARGEST_SD:
            break
        # The last step's information can tell that this one is the last.
        arrived = steps > 0 and np.sum((point.score @ root) ** 2) < tolerance
        is_exact = (arrived and exact) or steps >= _ROUGH_STEPS
        for precisely in (is_exact, True):
            root, escape = _inverse_root(point.information(precisely), axes)
            whitened = point.score @ root
            gain, step = float(whitened @ whitened), root @ whitened
            if precisely or not exact or gain >= tolerance:
                break
        if gain < tolerance:
            if escape is None:
                return Summit(at + step, point.deviance - gain, root, point.modes, steps, True)
            step = escape * np.copysign(0.1 / np.abs(escape).max(), escape @ point.score)
        step /= max(1, np.abs(step[fixed:]).max() / max(0.5, np.abs(at[fixed:]).max()))
        allowed = point.deviance + (_CLOSE if tolerance <= gain < _CLOSE else 0)
        for length in 0.5 ** np.arange(_HALVINGS):
            trial = integral.evaluate(at + length * step, point.modes)
            if trial and trial.deviance < allowed:
                at, point = at + length * step, trial
                break
        else:
            return Summit(at, point.deviance, root, point.modes, steps, gain < _CLOSE)
    return Summit(at, point.deviance if point else np.inf, root, None, steps, False)


def _inverse_root(information: Array, axes: Array) -> tuple[Array, Array | None]:
    """Where the likelihood curves upward, the root is of the curvature's size, and comes with a
    direction in which it does."""
    information = axes.T @ information @ axes
    try:
        return axes @ np.linalg.inv(np.linalg.cholesky(information)).T, None
    except np.linalg.LinAlgError:
        scale = np.sqrt(np.maximum(np.abs(information.diagonal()), 1e-8))
        values, vectors = np.linalg.eigh(information / scale / scale[:, None])
        vectors = axes @ (vectors / scale[:, None])
        escape = vectors[:, 0] if values[0] < -1e-4 else None
        return vectors / np.sqrt(np.maximum(np.abs(values), 1e-8)), escape
