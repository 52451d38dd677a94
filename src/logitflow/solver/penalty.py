"""The elastic net's step: Newton's, among the coefficients that are not zero or should not be.

On glmnet's scale the objective is deviance / 2W + λ Σ (α |sβ| + (1 − α) (sβ)² / 2), where W is the
total weight and s a column's standard deviation. Each member of a batch has its own W and s, so a
fold is standardised by its own rows alone.
"""

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.cholesky import Inverse
from logitflow.numerics.matrix import Block, Matrix
from logitflow.solver import curvature
from logitflow.solver.problem import Problem
from logitflow.solver.steps import Point, Step, step_length

_MOST_DIRECT = 500  # columns in a system that is factorised
_SHARING_ROWS = 30  # per column, from which the folds' informations are nearly proportional
_HASTY_STEPS = 4  # at each penalty, after which the shortcuts are given up
_DAMPING, _HELD = 1e-11, 1e30  # relative to the information's diagonal


class PenalisedSteps:
    max_iterations = 100
    noise = 1e-7
    needs_gram = False

    def __init__(self, problem: Problem, weights: Array, mixture: float, unit: float) -> None:
        """`unit` is the size of a large change in the linear predictor."""
        self.problem, self.weights, self.totals = problem, weights, weights.sum(axis=1)
        shares = weights / self.totals[:, None]
        self.spread, squares = _moments(problem.x, shares)
        self.movable = self.spread > 0
        self.movable[:, 0] |= problem.x.intercept
        self.squares = np.where(self.movable, squares, 1)
        self.scale = np.sqrt(squares.max(axis=0)) / unit
        self._absolute = mixture * self.totals[:, None] * self.spread
        ridge = (1 - mixture) * self.totals / _outcome_scale(problem, shares)
        self._square = ridge[:, None] * self.spread**2
        self._shared: tuple[Array, Array, float] | None = None
        self.aim_at(0)

    def aim_at(self, penalty: float) -> None:
        """An infinite penalty leaves only the intercept."""
        self.steps, self.is_null = 0, np.isinf(penalty)
        penalty = 0 if self.is_null else penalty
        self.absolute, self.square = penalty * self._absolute, penalty * self._square

    def objective(self, point: Point) -> Array:
        size, members = np.abs(point.beta), point.members
        return point.deviance + np.vecdot(
            size, 2 * self.absolute[members] + self.square[members] * size
        )

    def step(self, point: Point, inverse: Inverse) -> Step:
        members, beta = point.members, point.beta
        self.steps += 1
        absolute, square = self.absolute[members], self.square[members]
        signs = np.sign(np.where(beta, beta, point.score)) * (absolute > 0)
        pull = point.score - square * beta - absolute * signs
        free = self.movable[members] & ((beta != 0) | (pull * signs >= 0))
        if self.is_null:
            free &= self.spread[members] == 0
        change = np.zeros_like(beta)
        if not free.any():
            return Step(change, *np.zeros((2, len(beta))))

        at, solve, sizes = self._system(point, free)
        own = (np.arange(len(beta))[:, None], at)
        hasty = self.steps <= _HASTY_STEPS
        change[own], guessed = _within_signs(
            solve, beta[own], signs[own], free[own], pull[own], square[own], sizes[own], hasty
        )
        decrement = np.vecdot(change, pull)
        change[guessed & (decrement <= 0)] = 0
        # Between equal columns the lasso is indifferent, and steps would wander with the rounding.
        gains = np.abs(decrement) > 1e-18 * point.deviance
        length = np.where(guessed, np.inf, step_length(change, self.scale) * gains)
        return Step(change, length, decrement)

    def _system(self, point: Point, free: Array) -> tuple[Array, curvature.Solve, Array]:
        """Each member's columns, the solver among them, and roughly the information's diagonal."""
        x, members, most = self.problem.x, point.members, int(free.sum(axis=1).max())
        every = np.broadcast_to(np.arange(x.width), free.shape)
        at = np.argsort(~free, axis=1, kind="stable")[:, :most]
        is_tall = x.rows >= _SHARING_ROWS * x.width and not x.coded
        if is_tall and len(self.weights) > 1 and self.steps <= _HASTY_STEPS and not self.is_null:
            gram, total = self._shared_gram(point.beta[0])
            totals = self.totals[members, None]
            grams = gram[at[..., None], at[:, None]] * totals[..., None]
            sizes = self.squares[members] * total * totals
            return at, curvature.direct(grams), sizes

        information = _information(self.problem, point.weights, point.beta)
        sizes = self.squares[members] * information.sum(axis=1, keepdims=True)
        widest = max((np.count_nonzero(part.at >= 0) for part in x.coded), default=0)
        if x.coded and x.width - widest <= _MOST_DIRECT:
            return every, curvature.bordered(x, information), sizes
        if x.coded or most > _MOST_DIRECT:
            return every, curvature.iterative(x, information, sizes), sizes
        return at, curvature.direct(curvature.gathered(x, information, at)), sizes

    def _shared_gram(self, beta: Array) -> tuple[Array, float]:
        """The first member's information and its rows' total, per unit of weight. It serves all
        the members, until the coefficients have moved."""
        if self._shared is None or np.linalg.norm((beta - self._shared[0]) * self.scale) > 0.1:
            (information,) = _information(
                self.problem, self.weights[:1] / self.totals[0], beta[None]
            )
            self._shared = beta, self.problem.x.gram(information), information.sum()
        return self._shared[1:]


def _within_signs(
    solve: curvature.Solve,
    beta: Array,
    signs: Array,
    free: Array,
    pull: Array,
    ridge: Array,
    sizes: Array,
    hasty: bool,
) -> tuple[Array, Array]:
    """Newton's step, with each coefficient that would change its sign held at zero instead.

    Holding the first to cross, and solving again, must go downhill. A `hasty` step holds all that
    cross at once; the members for which that was a guess are returned too.
    """
    reached, guessed, members = beta.copy(), np.zeros(len(beta), bool), np.arange(len(beta))
    added, held = ridge + _DAMPING * sizes, _HELD * sizes
    while len(members):
        own, start = free[members], beta[members]
        right = np.where(own, pull[members], -start * held[members])
        change = solve(members, np.where(own, added[members], held[members]), right)
        here, target = reached[members], np.where(own, start + change, 0)
        crossing = target * signs[members] < 0
        if hasty:
            guessed[members] |= (crossing & (start != 0)).any(axis=1)
            reached[members] = target
        else:
            shares = np.divide(here, here - target, out=np.ones_like(here), where=crossing)
            first = shares.min(axis=1, keepdims=True)
            crossing &= shares <= first
            reached[members] = np.where(first < 1, here + first * (target - here), target)
        free[members] = own & ~crossing
        members = members[crossing.any(axis=1)]
    return reached - beta, guessed


def _information(problem: Problem, weights: Array, beta: Array) -> Array:
    """Of each member in each row."""
    information = np.empty(weights.shape)

    def fill(block: Block) -> list[Array]:
        weight = weights[:, block.rows]
        with np.errstate(all="ignore"):
            each = problem.family.curvature(problem.y[block.rows], problem.linear(block, beta))
            information[:, block.rows] = np.where(weight > 0, weight * each, 0)
        return []

    problem.x.total(fill)
    return information


def _moments(x: Matrix, shares: Array) -> tuple[Array, Array]:
    """Each column's standard deviation, exactly 0 for a constant, and its mean square."""

    def task(block: Block) -> list[Array]:
        return [each.cross(shares[:, block.rows]) for each in (block, block.squared())]

    mean, square = x.total(task)
    variance = square - mean**2
    return np.sqrt(np.where(variance > 1e-13 * square, variance, 0)), square


def _outcome_scale(problem: Problem, shares: Array) -> Array | float:
    """For least squares glmnet standardises the outcome too, which divides the ridge by this."""
    if not (problem.family.name == "gaussian" and problem.family.is_canonical):
        return 1.0
    y = problem.y if problem.offset is None else problem.y - problem.offset
    centre = (shares @ y)[:, None] if problem.x.intercept else 0
    scale = np.sqrt(np.vecdot(shares, (y - centre) ** 2))
    return np.where(scale > 0, scale, 1)
