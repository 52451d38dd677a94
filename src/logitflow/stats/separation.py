"""Separation: directions in which the likelihood rises for ever.

A direction separates if it moves some rows towards their own outcome and no row away from it.
Linear programs over the cone of such directions find those rows, and the coefficients' signs.
"""

from dataclasses import dataclass

import numpy as np

from logitflow.stats.arrays import Array
from logitflow.stats.basis import find_basis, null_space
from logitflow.stats.problem import Problem

_POSITIVE = 1e-7
_NEW_CONSTRAINTS = 500


@dataclass(frozen=True)
class Separation:
    rows: Array  # true where the limit fits the outcome exactly
    direction: Array  # moves each of those rows by at least 1, and no other row
    limits: Array  # per coefficient: ±inf, NaN where the data do not fix the sign, 0 if finite


def find_separation(problem: Problem, beta: Array) -> Separation | None:
    """`beta` is where the solver stopped. The matrix must have full rank."""
    x, family, used = problem.x, problem.family, problem.weights > 0
    escape = family.escape(problem.y)
    if escape is None:
        return None
    rows = used & (escape != 0)
    if family.name == "binomial":  # rows that the solver left far from their outcome are not in it
        eta = x.times(beta) + (0 if problem.offset is None else problem.offset)
        rows &= np.abs(problem.y - family.link.mean(eta)) < 1e-3

    free = _free_directions(problem, used & ~rows)
    if not len(free) or not rows.any():
        return None
    cone, member, units = _cone(problem, rows, free, escape)
    point = beta[_pivots(free)] * units
    if not (cone @ point > _POSITIVE * np.abs(point).max()).all():
        point = _widest(cone)
        rows[np.flatnonzero(rows)] = (cone @ point > _POSITIVE)[member]
        if not rows.any():
            return None
    direction = point / units @ free

    free = _free_directions(problem, used & ~rows)
    if not len(free):
        return None
    direction = direction[_pivots(free)] @ free
    cone, _, units = _cone(problem, rows, free, escape)
    limits = np.zeros(x.width)
    for index in np.flatnonzero(free.any(axis=0)):
        sign = np.sign(direction[index])
        against = -sign * free[:, index] / units
        fixed = sign != 0 and not _can_be_positive(against, cone)
        limits[index] = sign * np.inf if fixed else np.nan
    margins = np.abs(x.take(np.flatnonzero(rows)).times(direction))
    return Separation(rows, direction / margins.min(), limits)


def _free_directions(problem: Problem, held: Array) -> Array:
    return null_space(problem.x, held, find_basis(problem.x, held))


def _pivots(free: Array) -> Array:
    """Each direction's last non-zero entry, which is 1 there and 0 in the other directions."""
    return free.shape[1] - 1 - np.argmax(free[:, ::-1] != 0, axis=1)


def _cone(problem: Problem, rows: Array, free: Array, escape: Array) -> tuple[Array, Array, Array]:
    """Distinct constraints scaled to size 1, each row's constraint, and each direction's unit."""
    index = np.flatnonzero(rows)
    x = problem.x.take(index)
    # Rows that a random direction moves equally are the same constraint.
    probe = x.times(np.random.default_rng(0).normal(size=len(free)) @ free) * escape[index]
    _, first, member = np.unique(probe, return_index=True, return_inverse=True)
    moves = (x.take(first).times(free) * escape[index[first]]).T
    units = np.maximum(np.abs(moves).max(axis=0), 1e-300)
    moves /= units
    sizes = np.abs(moves).max(axis=1, keepdims=True)
    return np.where(sizes > 1e-11, moves / np.maximum(sizes, 1e-11), 0), member, units


def _widest(cone: Array) -> Array:
    """A point of the cone that is positive on every constraint on which any point is."""
    point = np.zeros(cone.shape[1])
    while (flat := cone @ point <= _POSITIVE).any():
        found = _furthest(cone[flat].sum(axis=0), cone)
        if not (cone[flat] @ found > 10 * _POSITIVE).any():
            break
        point += found
    return point


def _can_be_positive(objective: Array, cone: Array) -> bool:
    objective = objective / np.abs(objective).max()
    if (np.abs(cone + objective).max(axis=1) < 1e-12).any():  # a constraint forbids just this
        return False
    return bool(objective @ _furthest(objective, cone) > _POSITIVE)


def _furthest(objective: Array, cone: Array) -> Array:
    """Maximise over the cone within the unit box, adding constraints as they are violated."""
    from scipy.optimize import linprog

    binding = np.zeros(len(cone), bool)
    binding[:: len(cone) // _NEW_CONSTRAINTS + 1] = True
    while True:
        point = linprog(-objective, -cone[binding], np.zeros(binding.sum()), bounds=(-1, 1)).x
        slack = np.where(binding, 0, cone @ point)
        if slack.min() > -1e-9:
            return point
        binding[np.argsort(slack)[:_NEW_CONSTRAINTS]] = True
