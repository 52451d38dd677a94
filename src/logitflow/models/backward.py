"""Backward selection of whole terms by AIC, as R's `step`."""

from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf, log
from typing import NamedTuple

import numpy as np

from logitflow.models.glm.chosen import ChosenFit, no_root
from logitflow.models.glm.estimator import checked_problem, fit_fields
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Estimator, Fit
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import non_estimable_direction
from logitflow.solver import glm
from logitflow.solver.maximum import Maximum, NotConverged
from logitflow.solver.problem import Problem

# Wald's statistic is taken to overstate a term's deviance by no more than this factor, which
# spares a fit without each of the terms that are far from being the weakest.
_WALD_EXCESS = 4


@dataclass(frozen=True)
class BackwardFit(ChosenFit):
    dropped: Array  # the terms' places in the formula, in the order in which they went

    @property
    def selects(self) -> bool:
        return True

    @property
    def refit_cost(self) -> int:
        return 10 + self.rank


class _Model(NamedTuple):
    columns: Array  # which of the full model's it has
    problem: Problem
    fit: Maximum


class Backward(Estimator):
    fit_type = BackwardFit
    needs_likelihood = True

    def fit(self, data: Patterns, start: Fit | None = None) -> Fit:
        problem, term_of = checked_problem(data, self.spec), data.design.term_of
        if problem.x.width >= (n := data.sample.observations):
            raise NotConverged(
                f"backward selection starts from the whole model, whose {problem.x.width:,} "
                f"parameters are too many for {n:,} rows. Use fewer terms, or method: lasso."
            )
        terms = [set(term) for term in data.design.formula.terms]
        within = [{i for i, other in enumerate(terms) if term < other} for term in terms]
        full = model = _Model(np.ones(problem.x.width, bool), problem, glm.fit(problem))
        left, dropped = set(range(len(terms))), []
        while True:
            candidates = {term: term_of == term for term in sorted(left) if not within[term] & left}
            if (weakest := _weakest(model, candidates)) is None:
                break
            before, (term, model) = model, weakest
            left.remove(term)
            dropped.append(term)
            if _aic(model) >= _aic(before) + 1e-7:  # the gamma's terms are ranked approximately
                break

        fields = fit_fields(model.problem, model.fit)
        for name in ("estimate", "beta", "direction", "non_estimable", "aliased"):
            # A dropped column is 0, but one that never had a chance is still called aliased.
            whole = full.fit.aliased.copy() if name == "aliased" else np.zeros(problem.x.width)
            whole[model.columns] = fields[name]
            fields[name] = whole
        fields["root"] = no_root(problem.x.width)
        return BackwardFit(spec=self.spec, dropped=np.array(dropped, np.intp), **fields)


def _weakest(model: _Model, candidates: dict[int, Array]) -> tuple[int, _Model] | None:
    """The term whose loss lowers AIC most, and the model without it. But first goes the last of
    any terms that only repeat others."""
    fit, problem = model.fit, model.problem
    unsure = fit.separated | (fit.direction != 0)
    if fit.aliased.any():
        unsure |= non_estimable_direction(problem.x, problem.weights > 0) != 0
    dispersion = _dispersion(model)

    def change(rise: float, df: int) -> float:
        if problem.family.name != "gaussian":
            return rise / dispersion - 2 * df
        ratio = max(1 + rise / max(fit.deviance, 1e-300), 1e-300)
        return float(problem.weights.sum()) * log(ratio) - 2 * df

    hopes, starts = {}, {}
    for term, columns in candidates.items():
        own = columns[model.columns]
        hopes[term] = -inf
        if not unsure[own].any():
            wald, starts[term] = _wald(fit, own)
            hopes[term] = change(wald / _WALD_EXCESS, int(own.sum()))

    best, least = None, 0.0
    for term in sorted(hopes, key=lambda term: (hopes[term], -term)):
        if hopes[term] >= least:
            break
        with suppress(NotConverged):  # a term without which there is no fit stays
            smaller = _without(model, candidates[term], starts.get(term))
            if smaller.fit.rank == fit.rank:
                return term, smaller
            found = change(smaller.fit.deviance - fit.deviance, fit.rank - smaller.fit.rank)
            wins_tie = best is not None and abs(found - least) < 1e-9 and term < best[0]
            if found < least - 1e-9 or wins_tie:
                best, least = (term, smaller), found
    return best


def _wald(fit: Maximum, own: Array) -> tuple[float, Array]:
    """The statistic for these columns, and roughly the others' coefficients without them."""
    root = fit.root[own]
    if len(root) == 1:
        shift = root[0] * fit.beta[own] / (root[0] @ root[0])
    else:
        shift = np.linalg.lstsq(root, fit.beta[own])[0]
    return float(shift @ shift), (fit.beta - fit.root @ shift)[~own]


def _without(model: _Model, columns: Array, start: Array | None) -> _Model:
    problem = replace(model.problem, x=model.problem.x.select(~columns[model.columns]))
    start = None if model.fit.direction.any() else start
    return _Model(model.columns & ~columns, problem, glm.fit(problem, start))


def _dispersion(model: _Model) -> float:
    """Pearson's."""
    _, problem, fit = model
    if not problem.family.has_dispersion:
        return 1.0
    used = problem.weights > 0
    mean = problem.family.link.mean(glm.linear_predictor(problem.x, problem.offset, fit)[used])
    squares = (problem.y[used] - mean) ** 2 / problem.family.variance(mean)
    return float(problem.weights[used] @ squares / max(problem.weights.sum() - fit.rank, 1)) or 1.0


def _aic(model: _Model) -> float:
    """Up to a constant."""
    _, problem, fit = model
    if not problem.family.has_dispersion:
        return fit.deviance + 2 * fit.rank
    return 2 * fit.rank - 2 * problem.family.log_lik(problem.y, problem.weights, fit.deviance)
