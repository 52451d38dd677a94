"""The lasso, ridge and elastic net, with the penalty given or tuned by inner cross-validation."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from logitflow.catalogue import MIXTURES
from logitflow.models.glm.chosen import ChosenFit, no_root
from logitflow.models.glm.estimator import Glm, checked_problem
from logitflow.models.inner_folds import held_out_shares
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Estimator, Fit
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import Basis
from logitflow.solver.maximum import NotConverged
from logitflow.solver.path import PER_DECADE, Path, has_null_fit
from logitflow.solver.problem import Problem
from logitflow.solver.steps import deviance_at

_EMPTY = partial(np.zeros, 0)


@dataclass(frozen=True)
class PenalisedFit(ChosenFit):
    penalty: float
    penalties: Array = field(default_factory=_EMPTY)  # falling
    path: Array = field(default_factory=_EMPTY)  # the coefficients at each, to a few digits
    spread: Array = field(default_factory=_EMPTY)  # times this, they are standardised
    # If it was tuned: the inner folds' mean deviance at each penalty, and its standard error.
    inner_deviance: Array = field(default_factory=_EMPTY)
    inner_error: Array = field(default_factory=_EMPTY)

    @property
    def selects(self) -> bool:
        return self.penalty > 0 and mixture_of(self.spec.method, self.spec.mixture) > 0

    @property
    def refit_cost(self) -> int:
        return 20 if self.spec.penalty is None else 4


def mixture_of(method: str, asked: float | None) -> float:
    return MIXTURES[method] if asked is None else asked


class Penalised(Estimator):
    fit_type = PenalisedFit

    def fit(self, data: Patterns, start: Fit | None = None) -> Fit:
        spec, problem = self.spec, checked_problem(data, self.spec)
        if spec.penalty == 0:
            plain = PenalisedFit(**vars(Glm(spec).fit(data)), penalty=0.0)
            return replace(plain, root=no_root(problem.x.width))
        if not has_null_fit(problem, data.weights[None])[0]:
            raise NotConverged("the outcome never varies in the rows fitted.")
        mixture = mixture_of(spec.method, spec.mixture)
        if spec.penalty is None:
            path, guess, found = _tune(problem, held_out_shares(data, spec.seed), mixture)
        else:
            path = Path(problem, data.weights[None], mixture)
            guess, found = _approach(path, spec.penalty, start)
        solution = path.exactly(found["penalty"], guess)
        beta, nothing = path.basis.restore(solution.beta[0]), np.zeros(problem.x.width)
        return PenalisedFit(
            estimate=beta,
            beta=beta,
            direction=nothing,
            root=no_root(len(beta)),
            aliased=nothing.astype(bool),
            deviance=float(solution.deviance[0]),
            iterations=int(solution.iterations[0]),
            spec=spec,
            non_estimable=nothing,
            trained_on=float(data.weights.sum()),
            spread=path.steps.spread[0],
            **found,
        )


def _approach(path: Path, penalty: float, start: Fit | None) -> tuple[Array, dict[str, Any]]:
    """Coefficients near those of a given penalty. A refit needs no path to get there."""
    if start is not None and path.problem.x.width < np.count_nonzero(path.weights):
        return path.basis.express(start.beta), {"penalty": penalty}
    penalties, betas = path.penalties(penalty), []
    for each in penalties:
        if not path.advance(each):
            break
        betas.append(path.beta[0])
    return path.beta[0], {"penalty": penalty, **_trace(path.basis, penalties, betas)}


def _tune(problem: Problem, held: Array, mixture: float) -> tuple[Path, Array, dict[str, Any]]:
    """The model's own path and the folds' are one batch."""
    training = problem.weights * (1 - held)
    usable = has_null_fit(problem, training)
    if usable.sum() < 2:
        raise NotConverged(
            "there are too few rows, events or clusters to tune the penalty. Give `penalty`."
        )
    path = Path(problem, np.vstack([problem.weights, training[usable]]), mixture)
    weighted = (replace(path.problem, weights=problem.weights * each) for each in held[usable])
    folds = [each.take(np.flatnonzero(each.weights)) for each in weighted]
    sizes = np.array([each.weights.sum() for each in folds])
    penalties, betas, losses = path.penalties(), [], []
    for penalty in penalties:
        before = path.deviance
        if not path.advance(penalty):
            break
        betas.append(path.beta[0])
        pairs = zip(folds, path.beta[1:], strict=True)
        losses.append([_held_out_deviance(*pair, sizes.sum()) for pair in pairs] / sizes)
        is_late = penalty < 100 * penalties[-1]
        if _is_past_best(np.array(losses), sizes) or (is_late and _has_settled(path, before)):
            break
    if not betas:
        raise NotConverged("the fit does not converge in the folds that tune it. Give `penalty`.")
    deviance, error = _mean_and_error(np.array(losses), sizes)
    best = int(deviance.argmin())
    found = {"penalty": float(penalties[best]), "inner_deviance": deviance, "inner_error": error}
    return path, betas[best], found | _trace(path.basis, penalties, betas)


def _trace(basis: Basis, penalties: Array, betas: list[Array]) -> dict[str, Array]:
    path = np.array(betas).reshape(len(betas), basis.rank)
    return {"penalties": penalties[: len(betas)], "path": basis.restore(path)}


def _held_out_deviance(fold: Problem, beta: Array, trained_on: float) -> float:
    """A risk that overshoots is brought back, as its forecast would be. Any other mean outside
    the family's range rules the penalty out."""
    family = fold.family
    if family.is_binary and family.is_bounded:
        eta = np.concatenate([fold.linear(block, beta) for block in fold.x.blocks()])
        least = 1 / (2 * trained_on + 2)
        eta = np.clip(eta, *family.link(np.array([least, 1 - least])))
        return float(fold.weights @ family.deviance(fold.y, eta))
    deviance = deviance_at(fold, beta)
    return np.inf if np.isnan(deviance) else deviance


def _mean_and_error(losses: Array, sizes: Array) -> tuple[Array, Array]:
    """Over the folds (last axis), by their weights."""
    shares = sizes / sizes.sum()
    with np.errstate(invalid="ignore", over="ignore"):
        mean = losses @ shares
        return mean, np.sqrt((losses - mean[..., None]) ** 2 @ shares / (len(sizes) - 1))


def _is_past_best(losses: Array, sizes: Array) -> bool:
    """Whether the last penalty is far below the best, and worse by much and beyond doubt. Those
    still smaller are the dearest to fit."""
    means = losses @ sizes / sizes.sum()
    best = int(means.argmin())
    if len(losses) - best <= PER_DECADE // 2 or np.isinf(means[best]):
        return False
    rise, error = _mean_and_error(losses[-1] - losses[best], sizes)
    return bool(rise > 0.01 * means[best] and rise > 3 * error)


def _has_settled(path: Path, deviance_before: float) -> bool:
    """Every column is in, and less of a penalty changes nothing more."""
    is_full = np.count_nonzero(path.beta[0]) == path.steps.movable[0].sum()
    return bool(is_full and abs(deviance_before - path.deviance) < 1e-5 * path.deviance)
