"""Fisher scoring: the one solver, for every family, and for many weight vectors at once."""

from dataclasses import dataclass

import numpy as np

from logitflow.stats.arrays import Array
from logitflow.stats.cholesky import inverse_root, newton_step
from logitflow.stats.families import Family
from logitflow.stats.firth import FirthSteps
from logitflow.stats.matrix import Block
from logitflow.stats.problem import Problem

LARGE = 50_000  # rows from which a pass that skips the information is worth its bookkeeping
_ITERATIONS = 200


@dataclass(frozen=True)
class Solution:
    """One entry per member of the batch."""

    beta: Array
    deviance: Array
    root: Array  # of the inverse information
    iterations: Array  # until the deviance settled by R's rule; the steps after it add digits
    converged: Array
    regular: Array  # converged with the information at full rank, so the estimate exists


def first_guess(problem: Problem) -> Array:
    """Weighted least squares on the linked outcome, as R starts."""
    x, family = problem.x, problem.family
    start = family.start(problem.y)

    def task(block: Block) -> list[Array]:
        eta = family.link(start[block.rows])
        score, information = family.scoring(problem.y[block.rows], eta)
        if problem.offset is not None:
            eta = eta - problem.offset[block.rows]
        weights = problem.weights[None, block.rows]
        right = block.cross(weights * (information * eta + score))
        return [right, *block.gram(weights * information)]

    right, *pieces = x.total(task)
    return newton_step(inverse_root(x.assemble(pieces)), right)[0]


def maximise(
    problem: Problem,
    weights: Array,
    start: Array,
    scale: Array,
    tolerance: float,
    *,
    retreat: Array | None = None,
    hint: Array | None = None,
    rough_information: bool = False,
    patient: bool = False,
) -> Solution:
    """Maximise the likelihood under each row of `weights`.

    A step's size is its largest effect on the linear predictor, for which `scale` holds each
    column's largest value. A `start` outside the family's range is pulled towards `retreat`.
    A `hint` is the root of an approximate inverse information, with which to take the first steps.
    Unless `patient`, a member stops once its long steps gain nothing, as under separation.
    """
    members, width = len(weights), problem.x.width
    beta = np.tile(start, (members, 1))
    accepted = beta.copy() if retreat is None else np.tile(retreat, (members, 1))
    deviance, size, gain = np.full((3, members), np.inf)
    root, bulk = np.zeros((members, width, width)), np.zeros(members)
    iterations, converged = np.zeros(members, int), np.zeros(members, bool)
    active, sluggish = np.arange(members), False
    scale = _unitless(scale, problem.family, start)
    firth = FirthSteps(problem, members, scale)
    if hint is not None:
        beta = _coast(problem, weights, beta, hint[None], scale, np.full(members, 3.0), tolerance)[
            0
        ]

    for iteration in range(1, _ITERATIONS * (5 if problem.firth else 1)):
        batch = weights if len(active) == members else weights[active]
        now, score, curvature = _evaluate(problem, batch, beta[active])
        ceiling = np.inf if problem.firth else deviance[active] * (1 + 1e-10) + 1e-20
        good = (now <= ceiling) & np.isfinite(now + score.sum(axis=1))
        worse, moving = active[~good], active[good]
        if len(worse):
            beta[worse] = (beta[worse] + accepted[worse]) / 2
            now, score, curvature, batch = now[good], score[good], curvature[good], batch[good]

        settled = np.abs(deviance[moving] - now) < 1e-8 * (np.abs(now) + 0.1)
        iterations[moving[settled & (iterations[moving] == 0)]] = iteration
        accepted[moving], deviance[moving] = beta[moving], now
        root[moving] = metric = inverse_root(curvature)
        bulk[moving] = (np.diagonal(curvature, 0, 1, 2) / scale**2).max(axis=1, initial=0)
        if problem.firth:
            score, metric = firth.propose(batch, beta[moving], score, curvature, metric)
        elif sluggish and len(moving):
            metric = inverse_root(_observed_information(problem, batch, beta[moving]))
        step = newton_step(metric, score)
        length, promise = _size(step, scale), (step * score).sum(axis=1)
        beta[moving] += firth.paced(moving, beta[moving], score, step) if problem.firth else step

        noise = (length < (1e-8 if problem.firth else 1e-6)) & (length >= size[moving])
        done = (length < tolerance) | noise
        futile = promise < 1e-14 * np.maximum(bulk[moving], problem.family.link.logarithmic)
        adrift = (
            futile
            & (length > 1e-5)
            & (promise > gain[moving] / 10)
            & (not patient)
            & (not problem.firth)
        )
        coastable = problem.x.rows >= LARGE and not problem.firth and len(moving) > 0
        if coastable and not done.all() and length.max() < 0.5:
            beta[moving], left = _coast(
                problem, batch, beta[moving], metric, scale, length, tolerance
            )
            done |= rough_information & (left < tolerance)
        # With another link, a few ill-fitted rows can make scoring zigzag; Newton's steps do not.
        sluggish |= (
            iteration > 6
            and not problem.family.is_canonical
            and bool((length > size[moving] / 2).any())
        )
        size[moving], gain[moving], converged[moving] = length, promise, done

        hopeless = _size(beta[worse] - accepted[worse], scale) < 1e-14
        active = np.sort(np.concatenate([moving[~(done | adrift)], worse[~hopeless]]))
        if not len(active):
            break

    iterations[iterations == 0] = iteration
    beta[~converged] = accepted[~converged]
    variances = np.einsum("bij,bij->bi", root, root) * scale**2
    regular = converged & (variances.max(axis=1, initial=0) * bulk < 1e10)
    return Solution(beta, deviance, root, iterations, converged, regular)


def settle_deviance(problem: Problem, start: Array, root: Array, scale: Array) -> float | None:
    """The least deviance, by steps with a known information alone; None if they fail."""
    weights, scale = problem.weights[None], _unitless(scale, problem.family, start)
    beta, left = _coast(problem, weights, start[None], root[None], scale, np.full(1, 20.0), 1e-7)
    if not left[0] < 1e-7:
        return None

    def task(block: Block) -> list[Array]:
        with np.errstate(all="ignore"):
            each = problem.family.deviance(problem.y[block.rows], problem.linear(block, beta))
        return [each @ problem.weights[block.rows]]

    deviance = problem.x.total(task)[0].item()
    return deviance if np.isfinite(deviance) else None


def _unitless(scale: Array, family: Family, beta: Array) -> Array:
    """Where the linear predictor has the outcome's units, steps count relative to its size."""
    return scale if family.link.logarithmic else scale / np.abs(beta * scale).max(initial=1e-300)


def _evaluate(
    problem: Problem, weights: Array, beta: Array, score_only: bool = False
) -> tuple[Array, Array, Array]:
    """One pass over the rows: deviance, score and information."""
    family = problem.family
    total_range = family.name == "binomial" and family.link.name in ("logit", "probit", "cloglog")

    def task(block: Block) -> list[Array]:
        y, weight = problem.y[block.rows], weights[:, block.rows]

        def weighted(values: Array) -> Array:
            # A row that is left out may have a mean outside the family's range.
            return weight * (values if total_range else np.where(weight > 0, values, 0))

        with np.errstate(all="ignore"):
            eta = problem.linear(block, beta)
            score, information = family.scoring(y, eta)
            sums = [block.cross(weighted(score))]
            if score_only:
                return sums
            deviance = weighted(family.deviance(y, eta)).sum(axis=1)
            return [*sums, deviance, *block.gram(weighted(information))]

    score, *rest = problem.x.total(task)
    if score_only:
        return np.empty(0), score, np.empty(0)
    return rest[0], score, problem.x.assemble(rest[1:])


def _coast(
    problem: Problem,
    weights: Array,
    beta: Array,
    root: Array,
    scale: Array,
    size: Array,
    tolerance: float,
) -> tuple[Array, Array]:
    """Step on with a known information, which spares each pass its costliest part, for as long as
    the steps shrink fast from the last one's `size`. Also returns the next step's likely size."""
    while True:
        step = newton_step(root, _evaluate(problem, weights, beta, score_only=True)[1])
        length = _size(step, scale)
        if not (length < np.maximum(size / 3, tolerance)).all():
            return beta, np.full(len(beta), np.inf)
        beta, left, size = beta + step, 1.5 * length**2 / np.maximum(size, 1e-300), length
        if (left < tolerance).all():
            return beta, left


def _observed_information(problem: Problem, weights: Array, beta: Array) -> Array:
    """From the score's own slope, floored so that the matrix stays positive."""

    def task(block: Block) -> list[Array]:
        y, eta = problem.y[block.rows], problem.linear(block, beta)
        nudge = 1e-6 * (np.abs(eta) + problem.family.link.logarithmic)
        with np.errstate(all="ignore"):
            (below, expected), (above, _) = (
                problem.family.scoring(y, eta + side * nudge) for side in (-1, 1)
            )
            observed = np.fmax((below - above) / (2 * nudge), expected / 100)
        return block.gram(
            np.where(weights[:, block.rows] > 0, observed, 0) * weights[:, block.rows]
        )

    return problem.x.assemble(problem.x.total(task))


def _size(step: Array, scale: Array) -> Array:
    return np.abs(step * scale).max(axis=1, initial=0)
