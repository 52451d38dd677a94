"""The Python interface beside its peers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.metrics import roc_auc_score

import logitflow as lf
from benchmarks import peers
from benchmarks.datasets import Shape, predictors, simulate
from benchmarks.timing import best_of, heading, versus

MILLION = Shape(1_000_000)
# The ratios should hold for a kind of work, not for one input.
NEARBY = {
    "0.7M rows, correlated": Shape(700_000, correlation=0.8, seed=2),
    "1.3M rows, rare events": Shape(1_300_000, intercept=-4.5, seed=3),
    "0.9M rows, weighted": Shape(900_000, weighted=True, seed=4),
}
QUADRATIC = "everaffair ~ ym + factor(sex) + rate + I(rate^2)"


def time_fit(data: pd.DataFrame) -> tuple[float, np.ndarray]:
    weights = {"weights": "w", "weight_kind": "frequency"} if "w" in data else {}
    formula = f"y ~ {' + '.join(predictors(data))}"
    time, table = best_of(lambda: lf.fit(formula, data, **weights).coefficients)
    return time, table["estimate"].to_numpy()


def large_fits() -> None:
    for name, shape in {"1M rows": MILLION, **NEARBY}.items():
        data = simulate(shape, numeric=50)
        ours, answer = time_fit(data)
        versus(
            f"50 numeric columns, {name}", ours, peers.time_all(data, answer, shape is MILLION), 3
        )
    for name, shape in {"1M rows": MILLION, **NEARBY}.items():
        data = simulate(replace(shape, correlation=0), factors=(2, 4, 6), ordinal=2)
        ours, answer = time_fit(data)
        versus(
            f"5 categorical and ordinal columns, {name.removesuffix(', correlated')}",
            ours,
            peers.time_all(data, answer, shape is MILLION),
            8,
        )
    for name, shape in {"1M rows": MILLION, **NEARBY}.items():
        data = simulate(shape, numeric=10, factors=(1000,))
        ours, answer = time_fit(data)
        versus(
            f"10 numeric columns and 1,000 levels, {name}", ours, peers.time_glum(data, answer), 2.5
        )


def affairs() -> None:
    data = pd.read_csv(Path(__file__).parents[1] / "data/raw/affairs.csv")
    data["everaffair"] = (data["nbaffairs"] > 0).astype(int)

    def peer_fit() -> pd.DataFrame:
        fit = smf.logit("everaffair ~ ym + C(sex) + rate + I(rate**2)", data).fit(disp=False)
        return pd.DataFrame({"estimate": fit.params, "std_error": fit.bse, "p_value": fit.pvalues})

    ours, table = best_of(lambda: lf.fit(QUADRATIC, data).coefficients, 200)
    theirs, expected = best_of(peer_fit, 200)
    assert np.allclose(sorted(table["std_error"]), sorted(expected["std_error"]))
    versus("`lf.fit`, 601 rows", ours, {"statsmodels' formula": theirs}, 2)

    model, y = lf.fit(QUADRATIC, data), data["everaffair"].to_numpy(float)
    x = sm.add_constant(
        np.column_stack([data["ym"], data["sex"] == "male", data["rate"], data["rate"] ** 2])
    )

    def loop() -> np.ndarray:
        draws = np.random.default_rng(1).integers(len(y), size=(2000, len(y)))
        return np.array([sm.Logit(y[rows], x[rows]).fit(disp=False).params for rows in draws])

    ours, draws = best_of(lambda: model.bootstrap(2000), 10)
    theirs, expected_draws = best_of(loop, 3)
    assert np.allclose(draws.std(), expected_draws.std(axis=0), rtol=0.1)
    versus("`model.bootstrap(2000)`", ours, {"statsmodels loop": theirs}, 20)


def roc() -> None:
    random = np.random.default_rng(1)
    for name, share, decimals in (
        ("5M scores", 0.3, 15),
        ("5M scores, rare events and ties", 0.01, 3),
    ):
        y = (random.random(5_000_000) < share).astype(int)
        score = (random.normal(size=len(y)) + y).round(decimals)
        ours, curve = best_of(lambda: lf.roc(y, score))  # noqa: B023
        theirs, auc = best_of(lambda: roc_auc_score(y, score), 3)  # noqa: B023
        assert np.isclose(curve.auc, auc)
        versus(f"`lf.roc` with its interval, {name}", ours, {"scikit-learn's AUC": theirs}, 3)


def main() -> None:
    heading("Work", "logitflow", "Fastest peer", "Ratio", "Target", "Other peers")
    large_fits()
    affairs()
    roc()
