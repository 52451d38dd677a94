"""Separation, against one plain linear program for the rows and two for each sign."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog, minimize
from support import close, fitted

from logitflow.inference.profiles import profile_limit
from logitflow.numerics.families import family_named
from logitflow.numerics.matrix import Coded, Matrix
from logitflow.solver import glm
from logitflow.solver.problem import Problem
from logitflow.solver.profile import Profile

LINKS = ("logit", "logit", "probit", "cloglog")
FORMULAS = (
    "y ~ g * h + a + I(a^2) + I(a^3)",
    "y ~ a + I(a^2) + I(a^3) + g + b",
    "y ~ g * c + h",
    "y ~ g * h + b + c",
    "y ~ b * c + I(b^2) + g",
    "y ~ g * a + h * b",
    "y ~ h * (a + I(a^2)) + c",
)


def columns(x):
    return np.column_stack([x.column(index) for index in range(x.width)])


def constraints(problem):
    x = columns(problem.x)
    return (x / np.abs(x).max(axis=0, initial=1e-300) * (2 * problem.y - 1)[:, None])[
        problem.weights > 0
    ]


def separable(problem):
    """Of the rows that have weight, those that some direction fits."""
    rows, width = (a := constraints(problem)).shape
    bounds = [(-1e5, 1e5)] * width + [(0, 1)] * rows
    gain = np.r_[np.zeros(width), np.ones(rows)]
    return linprog(-gain, np.c_[-a, np.eye(rows)], np.zeros(rows), bounds=bounds).x[width:] > 0.5


def limits(problem, kept):
    """±inf, NaN where either sign will do, or 0 for a finite coefficient."""
    a = constraints(problem)[:, kept]
    up, down = (
        np.array([linprog(each, -a, np.zeros(len(a)), bounds=(-1, 1)).fun < -1e-7 for each in axes])
        for axes in (-np.eye(kept.sum()), np.eye(kept.sum()))
    )
    return np.select([up & down, up, down], [np.nan, np.inf, -np.inf], 0)


def check(problem, fit):
    eta = glm.linear_predictor(problem.x, None, fit)[problem.weights > 0]
    assert list(np.isinf(eta)) == list(separable(problem))
    estimate = fit.estimate[~fit.aliased]
    found = np.where(np.isfinite(estimate), 0, estimate)
    np.testing.assert_array_equal(found, limits(problem, ~fit.aliased))


def small(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(15, 60))
    data = pd.DataFrame(
        {
            "a": random.integers(1990, 2021, rows) * 1.0,
            "b": np.exp(random.normal(5, 1.5, rows)).round(2),
            "c": random.normal(size=rows).round(1),
            "g": random.choice(list("ABCD"), rows),
            "h": random.choice(list("xy"), rows),
        }
    )
    chance, level, slope = random.random(rows), random.normal(), random.choice([0.5, 2, 5])
    eta = level + slope * data["c"] + (data["a"] - 2005) / 8 * random.normal()
    return data.assign(y=(chance < 1 / (1 + np.exp(-eta))) * 1)


def wide(rows, width, seed, ones=None):
    random = np.random.default_rng(seed)
    x = random.normal(size=(width, rows)) if ones is None else random.random((width, rows)) < ones
    y = (random.random(rows) < 1 / (1 + np.exp(-3.0 * x[0]))) * 1.0
    return Problem(Matrix.of(rows, list(x * 1.0)), y, np.ones(rows), None, family_named("binomial"))


def sparse_levels(seed):
    """A number and two factors held as codes. In one of three, the second groups the first."""
    random = np.random.default_rng(seed)
    g, number = random.permutation(120) % 25, random.normal(size=120)
    h = g % 6 if seed % 3 == 0 else random.integers(6, size=120)
    coded = [Coded(g, np.r_[-1, 2:26]), Coded(h, np.r_[-1, 26:31])]
    x = replace(Matrix.of(120, [number]), width=31, coded=coded)
    y = (random.random(120) < random.choice([0.08, 0.2, 0.5])) * 1.0
    return Problem(x, y, np.ones(120), None, family_named("binomial"))


# The last four have a maximum that is all but flat, or that rounding hides in raw powers.
@pytest.mark.parametrize("seed", [*range(42), 160, 266, 564, 671])
def test_small_fits_separate_the_right_rows_in_any_units(seed):
    data, formula = small(seed), FORMULAS[seed % 7]
    family = family_named("binomial", LINKS[seed % 4])
    raw, centred = (
        replace(fitted(formula, each).in_sample.problem, family=family)
        for each in (data, data.assign(a=(data["a"] - 2005) / 8))
    )
    fit = glm.fit(raw)
    certain = np.isinf(glm.linear_predictor(raw.x, None, fit))
    assert raw.weights @ certain == centred.weights @ separable(centred)
    close(fit.deviance, glm.fit(centred).deviance)


@pytest.mark.parametrize(
    "shape", [(50, 45, 0), (90, 36, 1), (60, 26, 3), (60, 40, 2, 0.05), (70, 36, 3, 0.1)]
)
def test_wide_fits_have_the_right_signs_and_term_tests(shape):
    problem = wide(*shape)
    fit = glm.fit(problem)
    assert fit.direction.any()
    check(problem, fit)
    profile = Profile(problem, fit)
    for held in np.eye(problem.x.width, dtype=bool)[~fit.aliased]:
        without = replace(problem, x=problem.x.select(~held & ~fit.aliased))
        close(profile.deviance(held), glm.fit(without).deviance)


@pytest.mark.parametrize("seed", range(12))
def test_sparse_levels_as_codes_agree_with_dummies(seed):
    problem = sparse_levels(seed)
    dummies = replace(problem, x=Matrix.of(120, list(columns(problem.x).T[1:])))
    fit, expected = glm.fit(problem), glm.fit(dummies)
    check(problem, fit)
    assert list(fit.aliased) == list(expected.aliased)
    np.testing.assert_allclose(fit.estimate, expected.estimate, atol=1e-8)
    close(fit.root @ fit.root.T, expected.root @ expected.root.T)

    weights = np.random.default_rng(seed).poisson(1, (4, 120)) * 1.0
    refits, others = glm.refit(problem, fit, weights), glm.refit(dummies, expected, weights)
    close(refits.beta, others.beta)
    assert list(refits.lost) == list(others.lost)
    assert (np.isfinite(refits.estimate) == np.isfinite(others.estimate)).all()
    for each, eta in zip(weights, glm.linear_predictor(problem.x, None, refits), strict=True):
        rows = np.flatnonzero(each)[separable(replace(problem, weights=each))]
        assert list(np.flatnonzero(np.isinf(eta) & (each > 0))) == list(rows)
        assert list(eta[rows] > 0) == list(problem.y[rows] == 1)


def test_profile_limits_beside_separated_levels_are_those_of_the_other_rows():
    problem = sparse_levels(1)
    fit, number = glm.fit(problem), np.arange(31) == 1
    assert fit.separated.any()
    profiled = SimpleNamespace(
        fit=fit, deviance_at=Profile(problem, fit).deviance, vast_changes=np.full(31, np.inf)
    )
    for side in (-1, 1):
        offset = problem.x.column(1) * profile_limit(profiled, 1, 3.84, side)
        held = glm.fit(replace(problem, x=problem.x.select(~number), offset=offset))
        close(held.deviance - fit.deviance, 3.84)


def test_wide_refits_need_no_linear_program(monkeypatch):
    problems = [wide(100, 90, 0), sparse_levels(1)]
    fits = [glm.fit(problem) for problem in problems]
    monkeypatch.delattr("logitflow.solver.separation.Cone")
    for problem, fit in zip(problems, fits, strict=True):
        folds = np.arange(problem.x.rows) % 10 != np.arange(10)[:, None]
        assert glm.refit(problem, fit, folds * 1.0).direction.any(axis=1).all()


def strong(seed):
    """One predictor all but separates the rows, so the levels' likelihoods are lopsided."""
    random = np.random.default_rng(seed)
    rows = int(random.choice([40, 80]))
    data = pd.DataFrame({"x": random.normal(size=rows), "g": np.arange(rows) % 6})
    return data.assign(y=(random.random(rows) < 1 / (1 + np.exp(-6 * data["x"]))) * 1)


@pytest.mark.parametrize(
    ("seed", "link", "index", "side"),
    [(96, "logit", 2, -1), (170, "cloglog", 1, 1), (188, "cloglog", 2, -1), (212, "cloglog", 2, 1)],
)
def test_profile_limits_beside_a_strong_predictor(seed, link, index, side):
    """Against a general minimiser, which follows the profile out from the estimate."""
    family = family_named("binomial", link)
    in_sample = fitted("y ~ x + factor(g)", strong(seed), link=link).in_sample
    problem, fit, x = in_sample.problem, in_sample.fit, columns(in_sample.problem.x)
    limit, others = profile_limit(in_sample, index, 3.84, side), np.delete(x, index, axis=1)

    def deviance(beta, held):
        eta = others @ beta + held * x[:, index]
        score = family.scoring(problem.y, eta)[0]
        return family.deviance(problem.y, eta).sum(), -2 * score @ others

    beta = np.delete(fit.beta, index)
    for held in np.linspace(fit.beta[index], limit, 8)[1:]:
        beta = minimize(deviance, beta, (held,), "BFGS", jac=True).x
    close(deviance(beta, limit)[0] - fit.deviance, 3.84, 1e-3)
