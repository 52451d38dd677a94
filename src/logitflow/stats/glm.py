"""A generalised linear model's estimate, with its checks: rank, separation and convergence."""

from dataclasses import dataclass, replace

import numpy as np

from logitflow.errors import Refusal
from logitflow.stats.arrays import Array, evenly, pilot_rows
from logitflow.stats.basis import Basis, find_basis, null_space
from logitflow.stats.matrix import Matrix
from logitflow.stats.problem import Problem
from logitflow.stats.scoring import LARGE, Solution, first_guess, maximise
from logitflow.stats.separation import find_separation

_PILOT_ROWS = 65_536
_BATCH_VALUES = 2**18


class NotConverged(Refusal):
    pass


@dataclass(frozen=True)
class Fit:
    estimate: Array  # as reported: NaN if aliased; ±inf or NaN if separated
    beta: Array  # always finite: with `direction`, it gives the linear predictor
    direction: Array  # zero unless the fit is separated
    root: Array  # R such that RR' is the inverse information
    aliased: Array
    deviance: float
    iterations: int

    @property
    def rank(self) -> int:
        return int((~self.aliased).sum())

    @property
    def separated(self) -> Array:
        return ~np.isfinite(self.estimate) & ~self.aliased


@dataclass(frozen=True)
class Refits:
    """One row per weight vector. A refit that did not converge is NaN throughout."""

    estimate: Array  # also NaN for whatever a lost level leaves without its meaning
    beta: Array
    direction: Array
    lost: Array  # true where the refit has a lower rank


def linear_predictor(x: Matrix, offset: Array | None, fit: Fit | Refits) -> Array:
    """Infinite for the rows that a separated fit calls certain."""
    eta = x.times(fit.beta)
    if offset is not None:
        eta += offset
    if fit.direction.any():
        margin = x.times(fit.direction)
        eta = np.where(np.abs(margin) > 1e-4, np.copysign(np.inf, margin), eta)
    return eta


def fit(problem: Problem, start: Array | None = None) -> Fit:
    basis = find_basis(problem.x, problem.weights > 0)
    solution = _solve(problem, basis, start)
    if not solution.regular[0] and not problem.firth:
        if limit := _fit_in_the_limit(problem, basis, solution):
            return limit
        if not solution.converged[0]:
            solution = _solve(problem, basis, start, patient=True)
    return _accept(basis, solution)


def refit(problem: Problem, full: Fit, weights: Array) -> Refits:
    """Fit the problem under each row of `weights`, starting from its `full` fit."""
    beta = np.full((len(weights), problem.x.width), np.nan)
    regular = np.zeros(len(weights), bool)
    if not full.direction.any():
        basis = find_basis(problem.x, problem.weights > 0)
        working = replace(problem, x=basis.matrix)
        start = basis.express(full.beta)
        size = max(_BATCH_VALUES // max(problem.x.rows, problem.x.width**2), 1)
        for part in (slice(at, at + size) for at in range(0, len(weights), size)):
            batch = maximise(
                working, weights[part], start, basis.scale, 1e-6, rough_information=True
            )
            regular[part] = batch.regular
            beta[part] = np.where(batch.regular[:, None], basis.restore(batch.beta), np.nan)
    estimate = np.where(full.aliased, np.nan, beta)
    direction, lost = np.zeros_like(beta), np.zeros(len(weights), bool)

    kept = ~full.aliased
    x = problem.x.select(kept)
    for member in np.flatnonzero(~regular):
        try:
            alone = fit(replace(problem, x=x, weights=weights[member]))
        except NotConverged:
            continue
        beta[member] = 0
        beta[member, kept], direction[member, kept] = alone.beta, alone.direction
        estimate[member, kept], lost[member] = alone.estimate, alone.aliased.any()
        if lost[member]:
            used = weights[member] > 0
            confounded = null_space(x, used, find_basis(x, used)).any(axis=0)
            estimate[member, np.flatnonzero(kept)[confounded]] = np.nan
    return Refits(estimate, beta, direction, lost)


def _solve(
    problem: Problem,
    basis: Basis,
    start: Array | None,
    patient: bool = False,
) -> Solution:
    working, family = replace(problem, x=basis.matrix), problem.family
    guess, hint = _guess(working, basis.scale) if start is None else (basis.express(start), None)
    # After a step of 2e-6 Newton's error is about 1e-12; with another link it falls only linearly.
    newton = family.is_canonical and not problem.firth
    tolerance = 1e-10 if problem.x.rows < LARGE else 2e-6 if newton else 1e-8
    flat = np.zeros(problem.x.width)
    if problem.x.intercept and basis.rank:
        flat[0] = family.link(np.asarray(family.start(problem.y[:LARGE]).mean()))
    return maximise(
        working,
        problem.weights[None],
        guess,
        basis.scale,
        tolerance,
        retreat=basis.express(flat),
        hint=hint,
        patient=patient,
    )


def _guess(problem: Problem, scale: Array) -> tuple[Array, Array | None]:
    """Where to start. On many rows that is a subsample's fit, whose information is a hint too."""
    size = max(_PILOT_ROWS, 100 * problem.x.width)
    if problem.x.rows >= 3 * size and not problem.firth:
        pilot = _subsample(problem, size)
        solution = maximise(pilot, pilot.weights[None], first_guess(pilot), scale, 0.1)
        if solution.regular[0]:  # it says too little of each level of a wide factor to steer by
            return solution.beta[0], None if problem.x.coded else solution.root[0]
    return first_guess(problem), None


def _subsample(problem: Problem, size: int) -> Problem:
    """Weighted to stand for all the rows. A rare outcome gets half of it."""
    rows, nonzero = problem.x.rows, problem.y != 0
    rare = nonzero if 2 * np.count_nonzero(nonzero) < rows else ~nonzero
    groups = [(pilot_rows(rows, size), rows)]
    if 0 < (count := int(np.count_nonzero(rare))) < rows / 8:
        common = pilot_rows(rows, size // 2)
        groups = [
            (np.flatnonzero(rare)[evenly(count, size // 2)], count),
            (common[~rare[common]], rows - count),
        ]
    pilot = problem.take(np.concatenate([chosen for chosen, _ in groups]))
    factors = np.concatenate(
        [np.full(len(chosen), total / len(chosen)) for chosen, total in groups]
    )
    return replace(pilot, weights=pilot.weights * factors)


def _accept(basis: Basis, solution: Solution) -> Fit:
    if not solution.converged[0]:
        raise NotConverged(
            "the fit does not converge. Its best estimate may lie at the edge of what the link "
            "allows: try the family's default link, or fewer terms."
        )
    beta = basis.restore(solution.beta[0])
    return Fit(
        estimate=np.where(basis.kept, beta, np.nan),
        beta=beta,
        direction=np.zeros_like(beta),
        root=basis.restore(solution.root[0].T).T,
        aliased=~basis.kept,
        deviance=float(solution.deviance[0]),
        iterations=int(solution.iterations[0]),
    )


def _fit_in_the_limit(problem: Problem, basis: Basis, stopped: Solution) -> Fit | None:
    """Separated rows are fitted exactly, so the other rows alone decide what stays finite."""
    kept = basis.kept
    independent = replace(problem, x=problem.x.select(kept))
    separation = find_separation(independent, basis.restore(stopped.beta[0])[kept])
    if separation is None:
        return None
    rest = replace(problem, weights=np.where(separation.rows, 0, problem.weights))
    rest_basis = find_basis(rest.x, rest.weights > 0)
    limit = _accept(rest_basis, _solve(rest, rest_basis, None))
    estimate, direction = limit.estimate.copy(), np.zeros(len(kept))
    estimate[kept] = np.where(separation.limits == 0, limit.beta[kept], separation.limits)
    direction[kept] = separation.direction
    iterations = int(stopped.iterations[0])
    return replace(
        limit, estimate=estimate, direction=direction, aliased=~kept, iterations=iterations
    )
