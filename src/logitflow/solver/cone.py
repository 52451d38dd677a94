"""The cone of directions that move no row away from its outcome, and linear programs over it."""

from dataclasses import dataclass

import numpy as np

from logitflow.numerics.arrays import Array, triangular_factor
from logitflow.numerics.basis import column_scale
from logitflow.numerics.matrix import Matrix

_POSITIVE = 1e-7
_NEW_CONSTRAINTS = 500


@dataclass(frozen=True)
class Cone:
    """The points z with `constraints @ z` ≥ 0. A point's direction is `z @ axes`."""

    constraints: Array  # distinct, and each of size 1 or 0
    axes: Array
    of_row: Array  # each row's constraint

    @classmethod
    def of(cls, x: Matrix, sides: Array, free: Array) -> "Cone":
        """Within the span of `free`, where each row of `x` may move only to its side."""
        # Rows that a random direction moves equally are the same constraint.
        reach = np.abs(free) @ column_scale(x)
        probe = x.times(np.random.default_rng(0).normal(size=len(free)) / reach @ free) * sides
        _, first, of_row = np.unique(probe, return_index=True, return_inverse=True)
        moves = (x.take(first).times(free) * sides[first]).T
        moves[np.abs(moves) < 1e-13 * reach] = 0  # rounding error
        units = np.abs(moves).max(axis=0)
        moving = units > 0
        moves, axes = moves[:, moving] / units[moving], free[moving] / units[moving, None]
        moves[np.abs(moves).max(axis=1, initial=0) < 1e-11] = 0
        moves, axes = _well_conditioned(moves, axes)
        sizes = np.abs(moves).max(axis=1, keepdims=True, initial=1e-300)
        return cls(moves / sizes, axes, of_row)

    def interior(self) -> tuple[Array, Array]:
        """A direction that moves every row that any direction moves, and those rows."""
        point = np.zeros(len(self.axes))
        while len(point) and (flat := self.constraints @ point <= _POSITIVE).any():
            found = self._furthest(self.constraints[flat].sum(axis=0))
            if not (self.constraints[flat] @ found > 10 * _POSITIVE).any():
                break
            point += found
        return point @ self.axes, (self.constraints @ point > _POSITIVE)[self.of_row]

    def keeps_sign(self, columns: Array, signs: Array) -> Array:
        """Whether no direction gives each of these coefficients the opposite of its sign."""
        forms = (self.axes[:, columns] * signs).T
        forms /= np.abs(forms).max(axis=1, keepdims=True, initial=1e-300)
        kept = self._is_constraint(forms)
        unknown = ~kept & forms.any(axis=1)
        for index in range(len(forms)):
            if unknown[index]:
                # A direction that reverses one sign usually settles many others too.
                unknown &= forms @ self._against(forms[index]) >= -_POSITIVE
                kept[index] = unknown[index]
        return kept

    def _against(self, form: Array) -> Array:
        """A point at which the form is negative, if there is one."""
        if np.count_nonzero(self.constraints) < self.constraints.size / 50:
            return self._furthest(-form)
        from scipy.optimize import nnls

        # By Farkas's lemma the form is a non-negative sum of constraints, or else the nearest
        # such sum misses it by a point of the cone. On dense cones that is far quicker to find.
        weights, distance = nnls(self.constraints.T, form, maxiter=100 * len(self.constraints))
        return (weights @ self.constraints - form) / distance if distance > _POSITIVE else 0 * form

    def _is_constraint(self, forms: Array) -> Array:
        lengths = np.maximum(np.linalg.norm(self.constraints, axis=1), 1)
        found = np.zeros(len(forms), bool)
        for part in np.array_split(np.arange(len(forms)), len(forms) * len(lengths) // 2**22 + 1):
            nearest = (forms[part] @ self.constraints.T / lengths).argmax(axis=1)
            found[part] = np.abs(forms[part] - self.constraints[nearest]).max(axis=1) < 1e-12
        return found

    def _furthest(self, objective: Array) -> Array:
        """Maximise within the unit box, adding constraints as they are violated."""
        from scipy.optimize import linprog

        cone = self.constraints
        binding = np.zeros(len(cone), bool)
        binding[:: len(cone) // _NEW_CONSTRAINTS + 1] = True
        while True:
            point = linprog(-objective, -cone[binding], np.zeros(binding.sum()), bounds=(-1, 1)).x
            slack = np.where(binding, 0, cone @ point)
            if slack.min() > -1e-9:
                return point
            binding[np.argsort(slack)[:_NEW_CONSTRAINTS]] = True


def _well_conditioned(moves: Array, axes: Array) -> tuple[Array, Array]:
    """Nearly parallel axes, as of raw powers, make a cone thinner than the programs' tolerance.
    Others stay as they are, since their zeros make the programs quick."""
    if len(moves) < len(axes):
        return moves, axes
    triangle = triangular_factor(moves)
    unexplained = np.abs(triangle.diagonal()) / np.linalg.norm(moves, axis=0)
    if not 1e-14 < unexplained.min(initial=1) < 1e-2:
        return moves, axes
    rotation = np.linalg.inv(triangle)
    return moves @ rotation, rotation.T @ axes
