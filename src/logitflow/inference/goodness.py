"""Tests of a model's fit, each marked by whether it applies to these data."""

from dataclasses import asdict

import numpy as np

from logitflow.inference.covariance import robust_covariance
from logitflow.models.model import Fitted
from logitflow.models.protocol import NotConverged
from logitflow.numerics.distributions import Test, f_test, wald_statistic
from logitflow.results.tables import Table, where


def goodness_of_fit(fitted: Fitted) -> Table:
    """The last test that applies is the one to rest a verdict on. Over imputed data sets, each is
    that of the data set with the median p-value (Eekhout, van de Wiel and Heymans 2017)."""
    if fitted.datasets:
        rows = [row for each in fitted.datasets for row in goodness_of_fit(each)]
        alike = (where(rows, test=name) for name in dict.fromkeys(row["test"] for row in rows))
        return [
            each[np.argsort([row["p_value"] for row in each])[len(each) // 2]] for each in alike
        ]
    model = fitted.model
    tests = list(fitted.in_sample.tests_of_fit(model.likelihood))
    # They all take the rows for independent, and the family for true.
    if model.roles.is_survey or model.training.is_quasi:
        tests = [(test, False) for test, _ in tests]
    has_test_of_mean = any(applies and test.test != "overdispersion" for test, applies in tests)
    if not has_test_of_mean and (link := _link_test(fitted)):
        tests.append((link, True))
    return [
        {**asdict(test), "applies": bool(applies and test.p_value >= 0)} for test, applies in tests
    ]


def _link_test(fitted: Fitted) -> Test | None:
    """Pregibon's test: does the square of the linear predictor add anything?"""
    model = fitted.model
    try:
        squared = None if model.fit.direction.any() else fitted.in_sample.with_squared_predictor()
    except NotConverged:
        return None
    if squared is None:
        return None
    found, places, working_rows = squared
    if found.direction.any() or found.aliased[places].any():
        return None
    root = found.root[places] * np.sqrt(model.likelihood.dispersion)
    if model.is_robust and (rows := working_rows()):
        robust = robust_covariance(fitted.sample, found.root, rows)
        if np.isnan(robust.std_errors[places]).any() or len(places) > model.covariance.df:
            return None
        root = robust.root[places]
    if np.isnan(statistic := wald_statistic(found.beta[places], root)):
        return None
    return f_test("link", statistic, len(places), model.covariance.df)
