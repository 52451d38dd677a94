"""Laplace's approximation: the deviance at the effects' modes, plus log |H|."""

from functools import cache

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.solver.mixed.ascent import Point
from logitflow.solver.mixed.working import Modes, Working

_NUDGE = 1e-5  # of a linear predictor, for the score's differences


class Laplace:
    steps = 150

    def __init__(self, work: Working) -> None:
        self.work = work

    def evaluate(self, parameters: Array, modes: Modes | None) -> Point | None:
        work = self.work
        eta, a = work.linear(parameters)
        if (found := work.modes(eta, a, modes, 1e-9)) is None:
            return None
        score, fixed = self._score(a, found), work.x.width

        @cache
        def difference(index: int) -> Array:
            nudged = parameters.copy()
            nudged[index] += _NUDGE / (work.basis.scale[index] if index < fixed else 1)
            there = self.evaluate(nudged, found)
            return (score - (there.score if there else score)) / (nudged - parameters)[index]

        def information(exact: bool) -> Array:
            whole = np.empty((len(parameters),) * 2)
            for index in range(0 if exact else fixed, len(parameters)):
                whole[index] = difference(index)
            if not exact:
                whole[:fixed, fixed:] = whole[fixed:, :fixed].T
                whole[:fixed, :fixed] = self._rough_information(a, found)
            return (whole + whole.T) / 2

        return Point(found.deviance + found.curvature.log_determinant, score, information, found)

    def _score(self, a: Array, modes: Modes) -> Array:
        """H depends on the parameters through A, and through W, which the modes move too."""
        work, layout, curvature = self.work, self.work.layout, modes.curvature
        information = work.weights * modes.density.information
        spread = np.zeros_like(a)  # each row of A times its effects' covariance
        for (one, other), covariance in zip(layout.pairs, curvature.covariances(), strict=True):
            spread[one] += covariance * a[other]
            if one != other:
                spread[other] += covariance * a[one]
        pull = work.weights * modes.density.skew() * np.einsum("ji,ji->i", a, spread) / 2
        adjoint = curvature.solve(layout.cross(a, pull))
        by_eta = modes.score - pull + information * layout.times(a, adjoint)
        by_a = by_eta * modes.u.take(layout.slots) - information * spread
        by_a -= modes.score * adjoint.take(layout.slots)
        return np.concatenate([work.x.cross(by_eta), (work.z @ by_a.T)[work.triangles.entries]])

    def _rough_information(self, a: Array, modes: Modes) -> Array:
        """Of β, as if log |H| did not depend on it."""
        work, layout = self.work, self.work.layout
        information = work.weights * modes.density.information
        rough = work.gram(information)
        if len(rough):
            columns = map(work.matrix.column, range(work.x.width))
            shared = np.array([layout.cross(a, information * column) for column in columns])
            rough = rough - shared @ np.array([modes.curvature.solve(each) for each in shared]).T
        return rough
