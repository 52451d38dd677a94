"""Each peer's logistic regression, on its own best input, which is prepared outside the timing."""

import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

from benchmarks.datasets import predictors
from benchmarks.timing import best_of, run

AGREEMENT = 1e-6  # on every coefficient, as in the tests against R
Fit = Callable[[float], np.ndarray]  # from a tolerance to coefficients, the intercept first


def _time_to_agree(fit: Fit, answer: np.ndarray) -> float:
    """At the loosest tolerance that gives the right answer, so that no peer overworks."""
    last_error = np.inf
    for tolerance in 10.0 ** -np.arange(4, 13):
        time, coefficients = best_of(partial(fit, tolerance), repeats=1)
        error = np.abs(coefficients - answer).max()
        # lbfgs can stall a little short of it, whatever the tolerance.
        if error < AGREEMENT or (error == last_error < 100 * AGREEMENT and tolerance < 1e-9):
            return time if time > 1.5 else min(time, best_of(partial(fit, tolerance), 3)[0])
        last_error = error
    raise AssertionError("a peer never agreed with logitflow")


def glum_fit(data: pd.DataFrame, covariance: bool) -> Fit:
    x = data[predictors(data)]
    x = x.astype(dict.fromkeys(x.select_dtypes("number"), float))
    y, weights = data["y"].to_numpy(float), data["w"].to_numpy(float) if "w" in data else None

    def fit(tolerance: float) -> np.ndarray:
        model = GeneralizedLinearRegressor(
            family="binomial", alpha=0, drop_first=True, gradient_tol=tolerance, robust=False
        )
        model.fit(x, y, sample_weight=weights, store_covariance_matrix=covariance)
        return np.append(model.intercept_, model.coef_)

    return fit


def time_glum(data: pd.DataFrame, answer: np.ndarray) -> dict[str, float]:
    return {"glum": _time_to_agree(glum_fit(data, covariance=True), answer)}


def time_all(data: pd.DataFrame, answer: np.ndarray, with_r: bool) -> dict[str, float]:
    """Fits alone: of these peers only statsmodels and R also give errors."""
    parts = [
        pd.get_dummies(data[[name]], drop_first=True, dtype=float) for name in predictors(data)
    ]
    x = np.ascontiguousarray(pd.concat(parts, axis=1).to_numpy(float))
    y, weights = data["y"].to_numpy(float), data["w"].to_numpy(float) if "w" in data else None
    with_ones = sm.add_constant(x)

    def scikit(solver: str) -> Fit:
        def fit(tolerance: float) -> np.ndarray:
            model = LogisticRegression(C=np.inf, solver=solver, tol=tolerance, max_iter=2000).fit(
                x, y, weights
            )
            return np.append(model.intercept_, model.coef_)

        return fit

    def statsmodels(tolerance: float) -> np.ndarray:
        if weights is None:
            return sm.Logit(y, with_ones, check_rank=False).fit(disp=False, tol=tolerance).params
        return (
            sm.GLM(y, with_ones, sm.families.Binomial(), freq_weights=weights)
            .fit(tol=tolerance)
            .params
        )

    fits = {
        "lbfgs": scikit("lbfgs"),
        "newton-cholesky": scikit("newton-cholesky"),
        "glum": glum_fit(data, covariance=False),
        "statsmodels": statsmodels,
    }
    times = {name: _time_to_agree(fit, answer) for name, fit in fits.items()}
    if with_r and shutil.which("Rscript"):
        times["R"] = _time_r(with_ones, y, answer)
    return times


def _time_r(x: np.ndarray, y: np.ndarray, answer: np.ndarray) -> float:
    with tempfile.TemporaryDirectory() as folder:
        np.column_stack([y, x]).T.tofile(Path(folder, "columns.bin"))
        printed = run(["Rscript", Path(__file__).with_name("fit.R"), str(len(y))], Path(folder))
    time, *coefficients = map(float, printed.split())
    assert np.abs(np.array(coefficients) - answer).max() < AGREEMENT
    return time
