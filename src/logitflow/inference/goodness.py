"""Tests of a model's fit, each marked by whether it applies to these data."""

from dataclasses import asdict

import numpy as np

from logitflow.inference.covariance import robust_covariance
from logitflow.models.model import Fitted
from logitflow.numerics.distributions import Test, f_test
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
    model, found = fitted.model, fitted.in_sample.with_squared_predictor()
    if found is None or not np.isfinite(found[0].estimate).all():
        return None
    square, working_rows = found
    error = np.linalg.norm(square.root[-1]) * np.sqrt(model.likelihood.dispersion)
    if model.is_robust:
        error = robust_covariance(fitted.sample, square.root, working_rows()).std_errors[-1]
    if not error > 0:
        return None
    return f_test("link", (square.beta[-1] / error) ** 2, 1, model.covariance.df)
