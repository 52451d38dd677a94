"""Separation: directions in which the likelihood rises for ever.

A direction separates if it moves some rows towards their own outcome and no row away from it.
Any such direction is its own proof, so the likely ones are tried before a linear program is.
"""

from dataclasses import dataclass

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import column_scale, find_basis, null_space
from logitflow.numerics.matrix import Block
from logitflow.solver.cone import Cone
from logitflow.solver.problem import Problem
from logitflow.solver.steps import Point, Step

_WIDE = 32  # columns from which steps that only refine a direction are not worth their time


@dataclass(frozen=True)
class Separation:
    rows: Array  # true where the limit fits the outcome exactly
    direction: Array  # moves each of those rows by at least 1, and no other row

    def then(self, later: "Separation", problem: Problem) -> "Separation":
        """Joined with a separation of the other rows, which may move these the wrong way."""
        moves = _moves(problem, later.direction)[self.rows]
        outweigh = 1 - moves.min(initial=0)
        return Separation(self.rows | later.rows, outweigh * self.direction + later.direction)


class SeparationWatch:
    """Tells the solver which members to give up. It only suspects: the proof comes after."""

    def __init__(self, problem: Problem, weights: Array, scale: Array) -> None:
        self.problem, self.scale = problem, scale
        self.last_decrement = np.full(len(weights), np.inf)
        # The deviance below which every row may be on its own side.
        self.small = weights.max(initial=0) if problem.x.width > _WIDE else 0

    def suspects(self, point: Point, step: Step) -> Array:
        suspected = self._gains_nothing(point, step)
        if self.problem.family.link.is_cdf and (point.deviance < self.small).any():
            suspected |= self._splits_all_rows(point)
        return suspected

    def _gains_nothing(self, point: Point, step: Step) -> Array:
        """Long steps, whose tiny gains fall only linearly."""
        linear = (step.length > 1e-5) & (step.decrement > self.last_decrement[point.members] / 10)
        self.last_decrement[point.members] = step.decrement
        if not linear.any():
            return linear
        information = (point.information.diagonal() / self.scale**2).max(axis=1, initial=0)
        floor = 1 if self.problem.family.link.logarithmic else 0
        return linear & (step.decrement < 1e-14 * np.maximum(information, floor))

    def _splits_all_rows(self, point: Point) -> Array:
        def misplaced(block: Block) -> list[Array]:
            sides = self.problem.family.recession(self.problem.y[block.rows])
            wrong = block.times(point.beta) * sides < 1e-3
            return [(wrong & (point.weights[:, block.rows] > 0)).sum(axis=1)]

        return self.problem.x.total(misplaced)[0] == 0


def separated_levels(problem: Problem, kept: Array) -> Separation | None:
    """The levels of a wide factor whose rows all have the same outcome, found by counting.
    Here and below, directions use only the `kept` columns, which must be independent."""
    if not problem.x.coded or not (sides := problem.family.recession(problem.y)).any():
        return None
    x, used = problem.x.select(kept), problem.weights > 0
    for part in (part for part in x.coded if part.values is None):
        # The levels without a column move together, with the intercept, as a last column.
        codes = part.codes.astype(np.intp, copy=False)
        places = np.where(part.at < 0, x.width, part.at)
        count, total = (
            np.bincount(places, np.bincount(codes, each, len(places)), x.width + 1)
            for each in (used, used * sides)
        )
        side = np.sign(total) * (np.abs(total) == count)
        if not x.intercept:
            side[-1] = 0
        if side.any():
            direction = np.zeros(len(kept))
            moved = side[:-1].copy()
            moved[part.at[part.at >= 0]] -= side[-1]
            moved[0] += side[-1]
            direction[kept] = moved
            return Separation(used & (side[places] != 0)[codes], direction)
    return None


def find_separation(
    problem: Problem, kept: Array, beta: Array, all_rows: bool = False
) -> Separation | None:
    """Among the rows that the solver, stopping at `beta`, had all but fitted; or among all."""
    x, family, used = problem.x, problem.family, problem.weights > 0
    sides = family.recession(problem.y)
    rows = used & (sides != 0)
    if not rows.any():
        return None
    if found := _proved(problem, used, beta):
        return found
    if not all_rows:
        eta = x.times(beta) + (0 if problem.offset is None else problem.offset)
        rows &= np.abs(problem.y - family.link.mean(eta)) < 1e-6
    if not rows.any() or not len(free := _free_directions(problem, kept, used & ~rows)):
        return None
    direction = beta[_pivots(free)] @ free
    if found := _proved(problem, rows & (_moves(problem, direction) > 1e-3), direction):
        return found

    index = np.flatnonzero(rows)
    direction, rows[index] = Cone.of(x.take(index), sides[index], free).interior()
    if not rows.any() or not len(free := _free_directions(problem, kept, used & ~rows)):
        return None
    return _proved(problem, rows, direction[_pivots(free)] @ free)  # free of the program's error


def fixed_signs(problem: Problem, separation: Separation, free: Array) -> Array:
    """Per coefficient, whether all separating directions give it the same sign.
    `free` spans the directions that move no other row."""
    index, signs = np.flatnonzero(separation.rows), np.sign(separation.direction)
    cone = Cone.of(problem.x.take(index), problem.family.recession(problem.y[index]), free)
    fixed = free.any(axis=0) & (signs != 0)
    fixed[fixed] = cone.keeps_sign(np.flatnonzero(fixed), signs[fixed])
    return fixed


def _proved(problem: Problem, rows: Array, direction: Array) -> Separation | None:
    """If the direction moves all these rows towards their outcomes and, but for rounding, no
    other row at all."""
    if not rows.any():
        return None
    moves = problem.x.times(direction)
    least = (moves * problem.family.recession(problem.y))[rows].min()
    others = np.abs(moves[~rows & (problem.weights > 0)]).max(initial=0)
    rounding = 1e-15 * np.abs(direction) @ column_scale(problem.x)
    if least > rounding and others < 1e-5 * least:
        return Separation(rows, direction / least)
    return None


def _moves(problem: Problem, direction: Array) -> Array:
    """How far the direction moves each row towards its outcome."""
    return problem.x.times(direction) * problem.family.recession(problem.y)


def _free_directions(problem: Problem, kept: Array, held: Array) -> Array:
    return null_space(problem.x, held, find_basis(problem.x, held), kept)


def _pivots(free: Array) -> Array:
    """Each direction's last non-zero entry, which is 1 there and 0 in the other directions."""
    return free.shape[1] - 1 - np.argmax(free[:, ::-1] != 0, axis=1)
