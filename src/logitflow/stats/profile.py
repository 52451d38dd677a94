"""The likelihood with some coefficients held fixed: for tests of terms, and profile limits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitflow.stats import glm
from logitflow.stats.arrays import Array
from logitflow.stats.basis import Basis, find_basis
from logitflow.stats.problem import Problem
from logitflow.stats.scoring import settle_deviance

_STEPS = 60


@dataclass(frozen=True)
class Profile:
    problem: Problem
    full: glm.Fit

    def deviance(self, held: Array, value: float = 0) -> float:
        """With the coefficients in the mask `held` at `value`, and the others refitted."""
        problem, full = self.problem, self.full
        keep, offset = ~held & ~full.aliased, problem.offset
        if not full.direction.any() and (deviance := self._nearby(held, value)) is not None:
            return deviance
        if value:
            shift = problem.x.select(held).times(np.full(held.sum(), value))
            offset = shift if offset is None else offset + shift
        reduced = replace(problem, x=problem.x.select(keep), offset=offset)
        try:
            return glm.fit(reduced).deviance
        except glm.NotConverged:  # the usual start may be outside the family's range
            return glm.fit(
                reduced, (full.beta + full.root @ self._move(held, value))[keep]
            ).deviance

    def _move(self, held: Array, value: float) -> Array:
        """The quadratic approximation's answer, in the coordinates of the full fit's root."""
        return np.linalg.lstsq(self.full.root[held], value - self.full.beta[held])[0]

    def _nearby(self, held: Array, value: float) -> float | None:
        """Part of a model whose estimate exists has one too, so it needs none of a fit's checks.
        The full fit's information, confined to the free coefficients, usually steers it home."""
        full, (basis, root) = self.full, self._working
        confined = np.linalg.qr(full.root[held].T).Q
        return settle_deviance(
            replace(self.problem, x=basis.matrix),
            basis.express(full.beta) + root @ self._move(held, value),
            root - root @ confined @ confined.T,
            basis.scale,
        )

    @cached_property
    def _working(self) -> tuple[Basis, Array]:
        basis = find_basis(self.problem.x, self.problem.weights > 0)
        return basis, basis.express(self.full.root.T).T

    def limit(self, index: int, rise: float, side: int) -> float:
        """The value, on that `side` of the estimate, at which the deviance has risen by `rise`."""
        held, estimate = np.arange(self.problem.x.width) == index, self.full.beta[index]
        target = np.sqrt(rise)
        inside, outside, last, last_root = 0.0, np.inf, 0.0, 0.0
        distance = target * float(np.linalg.norm(self.full.root[index]))
        # The root of the rise is nearly linear in the distance, so secants converge quickly.
        for _ in range(_STEPS if distance else 0):
            try:
                deviance = self.deviance(held, estimate + side * distance)
            except glm.NotConverged:
                return np.nan
            root = np.sqrt(max(deviance - self.full.deviance, 0))
            inside, outside = (distance, outside) if root < target else (inside, distance)
            slope = (root - last_root) / (distance - last)
            proposal = distance + (target - root) / slope if slope > 0 else np.inf
            if abs(proposal - distance) * abs(proposal - last) < 1e-9 * distance**2:
                return float(estimate + side * proposal)
            if not inside < proposal < min(outside, 4 * distance):
                proposal = min((inside + outside) / 2, 4 * distance)
            last, last_root, distance = distance, root, proposal
        return (
            side * np.inf if distance and np.isinf(outside) else float(estimate + side * distance)
        )
