"""Tests between nested models, and type II tests of terms."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from itertools import permutations

import numpy as np

from logitflow.inference.fitting import Fitted
from logitflow.models.model import Model
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import find_basis, regress
from logitflow.numerics.distributions import Test, chi_square, f_test, wald_statistic
from logitflow.results.tables import Table
from logitflow.solver.glm import NotConverged
from logitflow.solver.profile import Profile


def nested_tests(models: Mapping[str, Fitted]) -> Table:
    table = []
    for (small_name, small), (large_name, large) in permutations(models.items(), 2):
        df = large.model.fit.rank - small.model.fit.rank
        if df <= 0 or (embedded := embedding(small, large)) is None:
            continue
        tests = []
        if _has_likelihood_tests(small.model) and _has_likelihood_tests(large.model):
            drop = small.model.fit.deviance - large.model.fit.deviance
            tests.append(_likelihood_tests(large.model, drop, df)[-1])
        if not tests or large.model.overdispersed:
            statistic = _wald(large.model, _restrictions(large.model, embedded))
            tests.append(f_test("wald", statistic, df, large.model.trusted.df))
        table += [{"smaller": small_name, "larger": large_name, **asdict(test)} for test in tests]
    return table


def embedding(small: Fitted, large: Fitted, any_link: bool = False) -> Array | None:
    """The larger model's coefficients for each column of the smaller; None if it is not nested."""
    a, b = small.model, large.model
    same_offset = set(a.design.formula.offsets) == set(b.design.formula.offsets)
    same_link = any_link or a.family.link.name == b.family.link.name
    if not (same_link and same_offset) or a.fit.rank > b.fit.rank:
        return None
    shared = {frozenset(parts): j for j, parts in enumerate(b.design.parts) if not b.fit.aliased[j]}
    columns = np.flatnonzero(~a.fit.aliased).tolist()
    places = {index: shared.get(frozenset(a.design.parts[index])) for index in columns}
    embedded = np.eye(len(b.fit.beta))[[place for place in places.values() if place is not None]]
    if not (others := [index for index, place in places.items() if place is None]):
        return embedded
    x, own = large.cells.row_matrix, small.cells.row_matrix
    every = np.ones(x.rows, bool)
    fits = regress(find_basis(x, every), every, map(own.column, others))
    for index, beta in zip(others, fits, strict=True):
        column = own.column(index)
        if np.abs(column - x.times(beta)).max() > 1e-6 * (np.ptp(column) or abs(column[0])):
            return None
        embedded = np.vstack([embedded, beta])
    return embedded


def term_tests(fitted: Fitted) -> Table:
    """Each term against the model with all others, less those that contain it."""
    model, fit = fitted.model, fitted.model.fit
    terms, identity = model.design.formula.terms, np.eye(len(fit.beta))

    profile = Profile(fitted.problem, fit)

    def columns(dropped: frozenset[int]) -> Array:
        return np.isin(model.design.term_of, list(dropped)) & ~fit.aliased

    @cache
    def deviance(dropped: frozenset[int]) -> float:
        mask = columns(dropped)
        try:
            return profile.deviance(mask) if mask.any() else fit.deviance
        except NotConverged:  # which leaves that one test empty
            return np.nan

    def tests(index: int) -> Iterator[Test]:
        containing = frozenset(i for i, other in enumerate(terms) if set(terms[index]) < set(other))
        both = containing | {index}
        df = int(columns(frozenset([index])).sum())
        if _has_likelihood_tests(model):
            yield from _likelihood_tests(model, deviance(both) - deviance(containing), df)
        if not _has_likelihood_tests(model) or model.overdispersed:
            whole, rest = (_wald(model, identity[columns(each)]) for each in (both, containing))
            yield f_test("wald", whole - rest, df, model.trusted.df)

    return [
        {"term": ":".join(map(str, term)), **asdict(test)}
        for index, term in enumerate(terms)
        for test in tests(index)
    ]


def _has_likelihood_tests(model: Model) -> bool:
    return model.spec.method == "ml" and not model.is_robust


def _likelihood_tests(model: Model, drop: float, df: int) -> list[Test]:
    """With an estimated dispersion, also the F test, which comes last."""
    scaled = drop / model.summary.dispersion if model.summary.dispersion else np.nan
    tests = [chi_square("lr", scaled, df)]
    if model.family.has_dispersion:
        tests.append(f_test("f", scaled, df, model.df_residual))
    return tests


def _restrictions(model: Model, embedded: Array) -> Array:
    """The contrasts that are zero exactly in the smaller model."""
    kept = ~model.fit.aliased
    units = np.linalg.norm(model.fit.root[kept], axis=1)
    units = np.where(units > 0, units, 1)
    free = np.linalg.qr((embedded[:, kept] / units).T, mode="complete").Q[:, len(embedded) :].T
    restrictions = np.zeros((len(free), len(kept)))
    restrictions[:, kept] = np.where(np.abs(free) > 1e-12, free, 0) / units
    return restrictions


def _wald(model: Model, contrasts: Array) -> float:
    covariance = model.trusted
    if contrasts[:, model.fit.separated].any() or not covariance.covers(contrasts).all():
        return np.nan
    if model.is_robust and len(contrasts) > covariance.df:  # more than the clusters can show
        return np.nan
    return wald_statistic(contrasts @ model.fit.beta, contrasts @ covariance.root)
