"""The likelihood with some coefficients held fixed: for tests of terms, and profile limits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import Basis, find_basis
from logitflow.numerics.cholesky import Inverse
from logitflow.solver import glm
from logitflow.solver.maximum import Maximum
from logitflow.solver.problem import Problem
from logitflow.solver.steps import chord_steps, deviance_at, evaluate, step_scale


@dataclass(frozen=True)
class Profile:
    problem: Problem
    full: Maximum

    def deviance(self, held: Array, value: float = 0) -> float:
        """With the coefficients in the mask `held` at `value`, and the others refitted."""
        full, held = self.full, held & ~self.full.aliased
        if not held.any():
            return full.deviance
        if held.sum() == 1 and np.isnan(full.estimate[held]).all():
            return full.deviance  # its sign is open, so the same rows separate at any value
        problem = self.problem
        if not full.separated[held].any():
            if (deviance := self._nearby(held, value)) is not None:
                return deviance
            problem = self._rest
        return glm.least_deviance(problem.holding(held, value, dropped=full.aliased))

    def _nearby(self, held: Array, value: float) -> float | None:
        """Part of a model whose estimate exists has one too, so it needs none of a fit's checks.
        The full fit's information, confined to the free coefficients, usually steers it home."""
        basis, problem, inverse = self._working
        whitened = inverse.whiten(self._in_basis[held])
        confined, triangle = np.linalg.qr(whitened.T)

        def solve(score: Array) -> Array:
            step = inverse.whiten(score)
            return inverse.unwhiten(step - step @ confined @ confined.T)

        # It starts from the quadratic approximation's answer.
        move = confined @ np.linalg.solve(triangle.T, value - self.full.beta[held])
        start = basis.express(self.full.beta) + inverse.unwhiten(move[None])[0]
        scale = step_scale(problem, basis.scale, start)
        beta, remaining = chord_steps(problem, start[None], solve, scale, 20.0, 1e-7)
        if remaining[0] < 1e-7 and np.isfinite(deviance := deviance_at(problem, beta[0])):
            return deviance
        return None

    @cached_property
    def _rest(self) -> Problem:
        """Without the separated rows, which stay so wherever a finite coefficient is held."""
        problem = self.problem
        if not self.full.direction.any():
            return problem
        finite = np.isfinite(glm.linear_predictor(problem.x, None, self.full))
        return problem.take(np.flatnonzero(finite))

    @cached_property
    def _working(self) -> tuple[Basis, Problem, Inverse]:
        """The basis, the problem in it, and the inverse of the full fit's information."""
        basis = find_basis(self._rest.x, self._rest.weights > 0)
        problem, beta = replace(self._rest, x=basis.matrix), basis.express(self.full.beta)
        point = evaluate(problem, np.arange(1), problem.weights[None], beta[None])
        return basis, problem, point.information.inverse()

    @cached_property
    def _in_basis(self) -> Array:
        """Each coefficient as a combination of the basis's."""
        basis = self._working[0]
        return basis.restore(np.eye(basis.rank)).T.copy()
