"""Tests between nested models, and type II tests of terms."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from itertools import permutations

import numpy as np

from logitflow.models.model import Fitted, Model
from logitflow.models.nesting import embedding, restrictions
from logitflow.models.protocol import NotConverged
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import (
    Test,
    boundary_test,
    chi_square,
    d1_test,
    f_test,
    wald_statistic,
)
from logitflow.results.tables import Table


def nested_tests(models: Mapping[str, Fitted]) -> Table:
    return [
        {"smaller": small_name, "larger": large_name, **asdict(test)}
        for (small_name, small), (large_name, large) in permutations(models.items(), 2)
        for test in _nested(small, large)
    ]


def _nested(small: Fitted, large: Fitted) -> Iterator[Test]:
    a, b = small.model, large.model
    if not (a.fit.has_errors and b.fit.has_errors):
        return
    df, on_boundary = b.parameter_count - a.parameter_count, b.fit.boundary_parameters(a.fit)
    if df <= 0 or on_boundary is None or (embedded := embedding(small, large)) is None:
        return
    by_likelihood = a.has_likelihood_tests and b.has_likelihood_tests
    if by_likelihood:
        drop = small.in_sample.deviance_within(b.fit) - b.fit.deviance
        yield boundary_test(drop, df) if on_boundary else _likelihood_tests(b, drop, df)[-1]
    if (not by_likelihood or b.overdispersed) and len(contrasts := restrictions(b, embedded)):
        yield wald_test(b, contrasts)


def term_tests(fitted: Fitted) -> Table:
    """Each term against the model with all others, less those that contain it."""
    model, fit = fitted.model, fitted.model.fit
    if not fit.has_errors:
        return []
    terms, identity = model.design.formula.terms, np.eye(len(fit.beta))

    def columns(dropped: frozenset[int]) -> Array:
        return np.isin(model.term_of, list(dropped)) & ~fit.aliased

    @cache
    def deviance(dropped: frozenset[int]) -> float:
        mask = columns(dropped)
        try:
            return fitted.in_sample.deviance_at(mask) if mask.any() else fit.deviance
        except NotConverged:  # which leaves that one test empty
            return np.nan

    def tests(index: int) -> Iterator[Test]:
        containing = frozenset(i for i, other in enumerate(terms) if set(terms[index]) < set(other))
        both = containing | {index}
        df = int(columns(frozenset([index])).sum())
        if model.has_likelihood_tests:
            yield from _likelihood_tests(model, deviance(both) - deviance(containing), df)
        if not model.has_likelihood_tests or model.overdispersed:
            yield wald_test(
                model, identity[columns(frozenset([index]))], identity[columns(containing)]
            )

    return [
        {"term": ":".join(map(str, term)), **asdict(test)}
        for index, term in enumerate(terms)
        for test in tests(index)
    ]


def _likelihood_tests(model: Model, drop: float, df: int) -> list[Test]:
    """With an estimated dispersion, also the F test, which comes last."""
    dispersion = model.likelihood.dispersion
    scaled = drop / dispersion if dispersion else np.nan
    tests = [chi_square("lr", scaled, df)]
    if model.fit.has_dispersion:
        tests.append(f_test("f", scaled, df, model.df_residual))
    return tests


def wald_test(model: Model, contrasts: Array, given: Array | None = None) -> Test:
    """That the contrasts are zero, if those `given` are. Over imputed data sets, it is D1."""
    given = contrasts[:0] if given is None else given
    statistic = wald(model, np.vstack([contrasts, given])) - wald(model, given)
    if not (model.datasets and len(contrasts) and np.isfinite(statistic)):
        return f_test("wald", statistic, len(contrasts), model.trusted.df)
    if len(given):
        root = model.trusted.root
        contrasts = contrasts - np.linalg.lstsq((given @ root).T, (contrasts @ root).T)[0].T @ given
    values = np.array([contrasts @ each.fit.beta for each in model.datasets])
    roots = [contrasts @ each.trusted.root for each in model.datasets]
    return d1_test(values, roots, model.trusted.df)


def wald(model: Model, contrasts: Array) -> float:
    covariance = model.trusted
    if not model.fit.has_errors:
        return np.nan
    if contrasts[:, model.fit.separated].any() or not covariance.covers(contrasts).all():
        return np.nan
    if model.is_robust and len(contrasts) > covariance.df:  # more than the clusters can show
        return np.nan
    return wald_statistic(contrasts @ model.fit.beta, contrasts @ covariance.root)
