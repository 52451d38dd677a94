"""Profile-likelihood limits, as exact roots."""

from dataclasses import replace

import numpy as np

from logitflow.stats import glm
from logitflow.stats.arrays import Array
from logitflow.stats.scoring import LARGE, Problem

_STEPS = 60


def constrained_deviance(
    problem: Problem, full: glm.Fit, dropped: Array, value: float = 0
) -> float:
    """The deviance with the coefficients in the mask `dropped` held at `value`."""
    keep, offset = ~dropped & ~full.aliased, problem.offset
    if value:
        shift = problem.x.select(dropped).times(np.full(dropped.sum(), value))
        offset = shift if offset is None else offset + shift
    reduced = replace(problem, x=problem.x.select(keep), offset=offset)
    if not full.direction.any():  # start from the quadratic approximation's answer
        move = np.linalg.lstsq(full.root[dropped], value - full.beta[dropped])[0]
        # A deviance's error is the cube of the last step, so many rows can stop sooner.
        tolerance = 2e-4 if problem.family.is_canonical and problem.x.rows >= LARGE else None
        try:
            return glm.fit(reduced, (full.beta + full.root @ move)[keep], tolerance).deviance
        except glm.NotConverged:
            pass
    return glm.fit(reduced).deviance


def profile_limit(problem: Problem, full: glm.Fit, index: int, rise: float, side: int) -> float:
    """The value, on that `side` of the estimate, at which the deviance has risen by `rise`."""
    dropped = np.arange(problem.x.width) == index
    target = np.sqrt(rise)
    inside, outside = 0.0, np.inf
    last, last_root = 0.0, 0.0
    distance = target * float(np.linalg.norm(full.root[index]))
    # The root of the rise is nearly linear in the distance, so secants converge in a few steps.
    for _ in range(_STEPS):
        try:
            deviance = constrained_deviance(
                problem, full, dropped, full.beta[index] + side * distance
            )
        except glm.NotConverged:
            return np.nan
        root = np.sqrt(max(deviance - full.deviance, 0))
        inside, outside = (distance, outside) if root < target else (inside, distance)
        slope = (root - last_root) / (distance - last)
        proposal = distance + (target - root) / slope if slope > 0 else np.inf
        if abs(proposal - distance) * abs(proposal - last) < 1e-9 * distance**2:
            return float(full.beta[index] + side * proposal)
        if not inside < proposal < min(outside, 4 * distance):
            proposal = min((inside + outside) / 2, 4 * distance)
        last, last_root, distance = distance, root, proposal
    return side * np.inf if np.isinf(outside) else float(full.beta[index] + side * distance)
