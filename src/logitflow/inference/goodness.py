"""Tests of a model's fit, each marked by whether it applies to these data."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from logitflow.inference.covariance import robust_covariance
from logitflow.inference.fitting import Fitted
from logitflow.models.glm.counts import Counts, hosmer_lemeshow
from logitflow.numerics.distributions import Test, chi_square, f_test
from logitflow.numerics.matrix import Matrix
from logitflow.results.tables import Table
from logitflow.solver import glm

_MOST_PATTERNS = 100_000


def goodness_of_fit(fitted: Fitted) -> Table:
    """The last test that applies is the one to rest a verdict on."""
    tests = list(_likelihood_tests(fitted))
    if fitted.model.roles.is_survey:  # they all take the observations for independent
        tests = [(test, False) for test, _ in tests]
    if not any(applies for _, applies in tests) and (link := _link_test(fitted)):
        tests.append((link, True))
    return [
        {**asdict(test), "applies": bool(applies and test.p_value >= 0)} for test, applies in tests
    ]


def _likelihood_tests(fitted: Fitted) -> Iterator[tuple[Test, bool]]:
    model, problem, counts = fitted.model, fitted.problem, fitted.counts()
    dense = counts is not None and counts.is_dense
    yield chi_square("deviance", model.summary.deviance, model.df_residual), dense
    if counts is not None:
        yield counts.pearson("pearson", model.fit.rank), dense
        if test := fitted.overdispersion():
            yield test, True
    if model.family.name != "binomial" or counts is not None:
        return
    test, groups = hosmer_lemeshow(problem.y, fitted.mean, problem.weights)
    patterns = _patterns(problem.x)
    many = patterns is None or patterns.max() >= max(10, model.fit.rank)
    if groups > 2 and many:
        yield test, groups > 5 and model.summary.n >= 50
    if patterns is not None:
        pooled = Counts.pooled(problem.y, fitted.mean, problem.weights, patterns)
        if pooled.is_dense and len(pooled.observed) > model.fit.rank:
            yield pooled.pearson("pearson_grouped", model.fit.rank), True


def _patterns(x: Matrix) -> np.ndarray | None:
    """Which rows of the matrix are equal."""
    if x.rows > _MOST_PATTERNS:
        return None
    return np.unique(x.times(np.sqrt(np.pi + np.arange(x.width))), return_inverse=True)[1]


def _link_test(fitted: Fitted) -> Test | None:
    """Pregibon's test: does the square of the linear predictor add anything?"""
    model, problem = fitted.model, fitted.problem
    linear = problem.x.times(model.fit.beta)
    patterns = _patterns(problem.x)
    if model.fit.direction.any() or (patterns is not None and patterns.max() < model.fit.rank):
        return None
    square = replace(
        problem, x=Matrix.of(len(linear), [linear, (linear - linear.mean()) ** 2]), firth=False
    )
    try:
        fit = glm.fit(square, start=np.array([0.0, 1.0, 0.0]))
    except glm.NotConverged:
        return None
    if not np.isfinite(fit.estimate).all():
        return None
    error = np.linalg.norm(fit.root[2]) * np.sqrt(model.summary.dispersion)
    if model.is_robust:
        scoring = model.family.scoring(square.y, glm.linear_predictor(square.x, square.offset, fit))
        cells = replace(fitted.cells, problem=square)
        error = robust_covariance(cells, fit.root, *scoring).std_errors[2]
    return f_test("link", (fit.beta[2] / error) ** 2, 1, model.covariance.df) if error > 0 else None
