"""A mixed model's estimate, with its checks: rank, separation, and what the groups can show."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import find_basis
from logitflow.numerics.matrix import Matrix
from logitflow.solver import glm
from logitflow.solver.maximum import Maximum, NotConverged, limit_along
from logitflow.solver.mixed.problem import MixedProblem
from logitflow.solver.mixed.quadrature import NODES
from logitflow.solver.mixed.search import Search, first_spreads
from logitflow.solver.mixed.working import Working

Purpose = Literal["errors", "deviance", "estimates"]
_TOLERANCES = {"errors": 1e-6, "deviance": 1e-5, "estimates": 1e-3}


@dataclass(frozen=True)
class MixedMaximum(Maximum):
    nodes: int  # from which more made no difference; 1 for Laplace's approximation


class Start(NamedTuple):
    factor: Array  # Λ
    nodes: int
    beta: Array | None = None


class Held(NamedTuple):
    """Combinations of Λ's entries, at these values."""

    contrasts: Array
    values: Array


def fit(
    problem: MixedProblem,
    start: Start | None = None,
    purpose: Purpose = "errors",
    held: Held | None = None,
) -> MixedMaximum:
    """Rows that the fixed effects separate are certain whatever their groups' effects, so the model
    without those effects finds them, and the other rows decide the rest."""
    plain, weighty = glm.fit(problem.fixed), problem.fixed.weights > 0
    rows = uncertain_rows(problem, plain)
    seen, entries = _distinct_effects(problem, rows), problem.triangles.entries
    known = seen[entries[0]] & seen[entries[1]]
    present = _distinct_effects(problem, np.flatnonzero(weighty)) if not seen.all() else seen
    width, nodes = len(plain.beta), start.nodes if start else 1
    if start is None and problem.is_one_intercept:
        nodes = NODES[0]
    beta = np.append(plain.beta, np.zeros(len(known)))
    root = np.vstack([plain.root, np.zeros((len(known), plain.root.shape[1]))])
    deviance, steps = plain.deviance, plain.iterations

    if seen.any():
        work = Working(problem if seen.all() else problem.select(seen), rows)
        _check_identified(work)
        search = Search(work, nodes, _TOLERANCES[purpose], exact=purpose == "errors")
        if start and purpose == "estimates":
            search.enough_up_to = 1.2 * abs(start.factor[0, 0]) + 0.1
        guess, free = _first_guess(work, plain, start, seen), np.eye(known.sum())
        if held:
            free = _confine(guess[work.x.width :], held.contrasts[:, known], held.values)
        found = search.maximum(guess, free)
        if not held and found.deviance > plain.deviance + 1e-3:  # a lesser peak
            flat = np.append(work.basis.express(plain.beta), np.zeros(len(free)))
            found = search.maximum(flat, free)
        if purpose != "deviance":
            found = search.onto_boundary(found)
        factor = work.triangles.factor(found.parameters)
        signs = np.where(factor.diagonal() < 0, -1, 1)[work.triangles.entries[1]]

        def restored(working: Array) -> Array:
            variances = np.zeros((*working.shape[:-1], len(known)))
            variances[..., known] = working[..., work.x.width :] * signs + 0.0
            return np.concatenate([work.basis.restore(working[..., : work.x.width]), variances], -1)

        beta, root = restored(found.parameters), restored(found.root.T).T
        deviance, steps, nodes = found.deviance, search.steps, search.nodes

    limits = np.append(plain.estimate, np.where(known, 0, np.nan))
    return MixedMaximum(
        estimate=np.where(np.isfinite(limits), beta, limits),
        beta=beta,
        direction=np.pad(plain.direction, (0, len(beta) - width)),
        root=root,
        aliased=np.append(plain.aliased, ~(present[entries[0]] & present[entries[1]])),
        deviance=deviance,
        iterations=steps,
        nodes=nodes,
    )


def uncertain_rows(problem: MixedProblem, found: Maximum) -> Array:
    """Those that have weight, and are not separated."""
    fixed = problem.fixed
    used, direction = fixed.weights > 0, found.direction[: fixed.x.width]
    if direction.any():
        used &= np.isfinite(limit_along(np.zeros(len(used)), fixed.x.times(direction)))
    return np.flatnonzero(used)


def _distinct_effects(problem: MixedProblem, rows: Array) -> Array:
    """False for one that earlier effects of its term alias on these rows."""
    kept = np.asarray(problem.z[:, rows].any(axis=1))
    for effects in problem.triangles.terms:
        if len(effects) > 1 and len(rows):
            z = Matrix.of(len(rows), list(problem.z[effects][:, rows]), intercept=False)
            kept[effects] = find_basis(z, np.ones(len(rows), bool)).kept
    return kept


def _check_identified(work: Working) -> None:
    """Each variance and covariance adds its own matrix to the rows' covariance. Those matrices
    are independent if their products with a few arbitrary vectors are."""
    if len(work.triangles) == 1:
        return
    rows, z = len(work.y), work.z
    products = []
    for probe in np.random.default_rng(0).random((1 + 2000 // rows, rows)) - 0.5:
        sums = [np.bincount(g, each * probe)[g] for each, g in zip(z, work.groups, strict=True)]
        pairs = zip(*work.triangles.entries, strict=True)
        products.append([z[one] * sums[other] + z[other] * sums[one] for one, other in pairs])
    stacked = np.hstack(products)
    sizes = np.linalg.eigvalsh(stacked @ stacked.T)
    if sizes[0] < 1e-12 * sizes[-1]:
        raise NotConverged(
            "its random terms cannot be told apart: two of them have the same groups, or a slope's "
            "variable does not vary within the groups. Drop one."
        )


def _first_guess(work: Working, plain: Maximum, start: Start | None, seen: Array) -> Array:
    beta = work.basis.express(plain.beta)
    if start is None:
        return np.append(beta, np.diag(first_spreads(work, beta))[work.triangles.entries])
    if start.beta is not None and work.basis.kept[start.beta != 0].all():
        beta = work.basis.express(start.beta)
    factor = start.factor[np.ix_(seen, seen)]
    factor += np.diag(0.1 * (np.abs(factor.diagonal()) < 1e-6))  # at zero, no slope leads away
    return np.append(beta, factor[work.triangles.entries])


def _confine(entries: Array, contrasts: Array, values: Array) -> Array:
    """Move the entries to where they are held, and give the directions that stay free."""
    entries += np.linalg.lstsq(contrasts, values - contrasts @ entries)[0]
    return np.linalg.svd(contrasts).Vh[np.linalg.matrix_rank(contrasts) :].T
