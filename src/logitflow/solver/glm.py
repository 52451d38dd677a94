"""A generalised linear model's estimate, with its checks: rank, separation and convergence."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from logitflow.numerics.arrays import Array, evenly, pilot_rows
from logitflow.numerics.basis import Basis, find_basis, null_space
from logitflow.numerics.matrix import Matrix
from logitflow.solver.boundary import constrained_maximum, on_boundary
from logitflow.solver.firth import FirthSteps
from logitflow.solver.maximum import Maximum, NotConverged, limit_along
from logitflow.solver.newton import Solution, first_guess, maximise
from logitflow.solver.problem import Problem
from logitflow.solver.separation import (
    Separation,
    SeparationWatch,
    find_separation,
    fixed_signs,
    separated_levels,
)
from logitflow.solver.steps import ChordSteps, FisherScoring, Method, chord_steps, step_scale

LARGE = 50_000  # rows from which a pass that skips the information is worth its bookkeeping
_PILOT_ROWS = 65_536
_BATCH_VALUES = 2**18


@dataclass(frozen=True)
class Maxima:
    """One row per weight vector. A refit that did not converge is NaN throughout."""

    # Under separation, the limit along `direction`. NaN for what a lost level leaves meaningless.
    estimate: Array
    beta: Array
    direction: Array
    lost: Array  # true where the refit has a lower rank


@dataclass(frozen=True)
class _Reduced:
    """Separated rows are fitted exactly, so the other rows alone decide what stays finite."""

    separation: Separation | None
    rest: Problem  # without the separated rows
    basis: Basis  # on those
    solution: Solution
    iterations: int

    @property
    def beta(self) -> Array:
        return self.basis.restore(self.solution.beta[0])

    @property
    def direction(self) -> Array:
        return self.separation.direction if self.separation else np.zeros(len(self.basis.kept))

    def free_directions(self, kept: Array) -> Array:
        return null_space(self.rest.x, self.rest.weights > 0, self.basis, kept)

    def estimate(self, kept: Array, free: Array) -> Array:
        """The limit along the direction."""
        limits = np.select([self.direction > 0, self.direction < 0], [np.inf, -np.inf], np.nan)
        return np.where(free.any(axis=0), limits, np.where(kept, self.beta, np.nan))


def linear_predictor(x: Matrix, offset: Array | None, fit: Maximum | Maxima) -> Array:
    """Infinite for the rows that a separated fit calls certain."""
    eta = x.times(fit.beta)
    if offset is not None:
        eta += offset
    return limit_along(eta, x.times(fit.direction)) if fit.direction.any() else eta


def fit(problem: Problem, start: Array | None = None) -> Maximum:
    basis = find_basis(problem.x, problem.weights > 0)
    found = _maximum(problem, basis, start)
    beta = found.beta
    estimate = np.where(basis.kept, beta, np.nan)
    if found.separation:
        free = found.free_directions(basis.kept)
        estimate = found.estimate(basis.kept, free)
        estimate[free.any(axis=0) & ~fixed_signs(problem, found.separation, free)] = np.nan
    assert found.solution.inverse
    return Maximum(
        estimate=estimate,
        beta=beta,
        direction=found.direction,
        root=found.basis.restore(found.solution.inverse.root()[0].T).T,
        aliased=~basis.kept,
        deviance=float(found.solution.deviance[0]),
        iterations=found.iterations,
    )


def least_deviance(problem: Problem) -> float:
    """Even where the estimate is infinite, or on the bound of the link's range. Infinite if no
    coefficients put every mean within that range."""
    basis = find_basis(problem.x, problem.weights > 0)
    if problem.family.is_bounded:
        solution = _solve(problem, basis, max_iterations=25)
        if solution.regular[0] and solution.condition[0] < 1e6:
            return float(solution.deviance[0])
    else:
        with suppress(NotConverged):
            return float(_maximum(problem, basis).solution.deviance[0])
    found = constrained_maximum(_working(problem, basis))
    return found.deviance if found else np.inf


def refit(problem: Problem, full: Maximum, weights: Array) -> Maxima:
    """Fit the problem under each row of `weights`, starting from its `full` fit."""
    beta = np.full((len(weights), problem.x.width), np.nan)
    if not full.direction.any():
        beta = _regular_refits(problem, full, weights)
    estimate = np.where(full.aliased, np.nan, beta)
    direction, lost = np.zeros_like(beta), np.zeros(len(weights), bool)

    kept = ~full.aliased
    x = problem.x.select(kept)
    for member in np.flatnonzero(np.isnan(beta).any(axis=1)):
        used = weights[member] > 0
        basis = find_basis(x, used)
        try:
            found = _maximum(replace(problem, x=x, weights=weights[member]), basis)
        except NotConverged:
            continue
        beta[member] = 0
        beta[member, kept], direction[member, kept] = found.beta, found.direction
        limit = found.estimate(basis.kept, found.free_directions(basis.kept))
        estimate[member, kept] = np.where(null_space(x, used, basis).any(axis=0), np.nan, limit)
        lost[member] = not basis.kept.all()
    return Maxima(estimate, beta, direction, lost)


def _regular_refits(problem: Problem, full: Maximum, weights: Array) -> Array:
    """In batches. NaN for the members that need a fit's checks."""
    basis = find_basis(problem.x, problem.weights > 0)
    working, start = replace(problem, x=basis.matrix), basis.express(full.beta)
    scale, tolerance = step_scale(problem, basis.scale, start), 1e-6
    size = max(_BATCH_VALUES // max(problem.x.rows, problem.x.width**2), 1)
    beta = np.empty((len(weights), problem.x.width))
    for part in (slice(at, at + size) for at in range(0, len(weights), size)):
        batch = weights[part]
        method = _method(working, scale, len(batch), tolerance, needs_information=False)
        watch = None if problem.firth else SeparationWatch(working, batch, scale)
        found = maximise(working, batch, start, scale, tolerance, method, watch)
        beta[part] = np.where(found.regular[:, None], basis.restore(found.beta), np.nan)
    return beta


def _maximum(problem: Problem, basis: Basis, start: Array | None = None) -> _Reduced:
    """Set separated rows aside until the others have a maximum."""
    rest, separation, iterations = problem, None, 0
    while True:
        found = None if problem.firth else separated_levels(rest, basis.kept)
        if found is None:
            solution, found = _solve_or_separate(rest, basis, start)
            iterations = iterations or int(solution.iterations[0])
            if found is None:
                return _Reduced(separation, rest, basis, solution, iterations)
        separation = separation.then(found, problem) if separation else found
        rest, start = replace(problem, weights=np.where(separation.rows, 0, problem.weights)), None
        basis = find_basis(rest.x, rest.weights > 0)


def _solve_or_separate(
    problem: Problem, basis: Basis, start: Array | None
) -> tuple[Solution, Separation | None]:
    """The maximum or, with the solution that led to it, a separation."""
    solution, family = _solve(problem, basis, start), problem.family
    if not (solution.regular[0] or problem.firth):
        beta = basis.restore(solution.beta[0])
        if found := find_separation(problem, basis.kept, beta):
            return solution, found
        if not solution.converged[0]:
            if found := find_separation(problem, basis.kept, beta, all_rows=True):
                return solution, found
            solution = _persevere(problem, basis, start)
    if solution.converged[0] and not on_boundary(problem, basis.restore(solution.beta[0])):
        return solution, None
    if family.is_bounded:
        raise NotConverged(
            "the fit does not converge. Its best estimate may lie at the edge of what the link "
            "allows: try another link, or fewer terms."
        )
    raise NotConverged("the fit does not converge. Try fewer terms, or centre the predictors.")


def _persevere(problem: Problem, basis: Basis, start: Array | None) -> Solution:
    """For a likelihood that is not separated, but that the first attempt did not climb."""
    solution = _solve(problem, basis, start, watched=False)
    if not solution.converged[0] and (found := constrained_maximum(_working(problem, basis))):
        start = basis.restore(found.beta)
        if on_boundary(problem, start):
            return solution
        solution = _solve(problem, basis, start, watched=False)
        # Where only rows that are all but certain fix a direction, steps along it are noise.
        if problem.family.recession(problem.y).any():
            solution.converged |= solution.decrement < 1e-12 * solution.deviance
    return solution


def _working(problem: Problem, basis: Basis) -> Problem:
    """In the basis, on the rows that have weight."""
    return replace(problem, x=basis.matrix).take(np.flatnonzero(problem.weights))


def _solve(
    problem: Problem,
    basis: Basis,
    start: Array | None = None,
    watched: bool = True,
    max_iterations: int | None = None,
) -> Solution:
    working, family = replace(problem, x=basis.matrix), problem.family
    # After a step of 2e-6 Newton's error is about 1e-12; with another link it falls only linearly.
    newton = family.is_canonical and not problem.firth
    tolerance = 1e-10 if problem.x.rows < LARGE else 2e-6 if newton else 1e-8
    guess = _guess(working, basis.scale, tolerance) if start is None else basis.express(start)
    flat = np.zeros(problem.x.width)
    if problem.x.intercept and basis.rank:
        flat[0] = family.link(np.asarray(family.start(problem.y[:LARGE]).mean()))
    scale, weights = step_scale(problem, basis.scale, guess), problem.weights[None]
    method = _method(working, scale, 1, tolerance)
    method.max_iterations = max_iterations or method.max_iterations
    watch = SeparationWatch(working, weights, scale) if watched and not problem.firth else None
    return maximise(working, weights, guess, scale, tolerance, method, watch, basis.express(flat))


def _method(
    problem: Problem, scale: Array, members: int, tolerance: float, needs_information: bool = True
) -> Method:
    if problem.firth:
        return FirthSteps(problem, scale, members)
    if problem.x.rows >= LARGE:
        return ChordSteps(problem, scale, members, tolerance, needs_information)
    return FisherScoring(problem, scale, members)


def _guess(problem: Problem, scale: Array, tolerance: float) -> Array:
    """Where to start. On many rows that is a subsample's fit, whose information steers on too."""
    size = max(_PILOT_ROWS, 100 * problem.x.width)
    if problem.x.rows < 3 * size or problem.firth:
        return first_guess(problem)
    pilot = _subsample(problem, size)
    start, weights = first_guess(pilot), pilot.weights[None]
    scale = step_scale(problem, scale, start)
    method, watch = _method(pilot, scale, 1, 0.1), SeparationWatch(pilot, weights, scale)
    found = maximise(pilot, weights, start, scale, 0.1, method, watch)
    if not (found.regular[0] and found.inverse):
        return first_guess(problem)
    if problem.x.coded:  # it says too little of each level of a wide factor to steer by
        return found.beta[0]
    return chord_steps(problem, found.beta, found.inverse.times, scale, 3.0, tolerance)[0][0]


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
