"""Penalties against glmnet, backward selection against `step`, and what validation repeats."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import DATA, ROOT, analysed, close, fitted

import logitflow as lf
from logitflow.checks.of_model import sample_size
from logitflow.config.schema import Effect
from logitflow.errors import Refusal
from logitflow.inference.coefficients import coefficients
from logitflow.inference.fitting import fit_model
from logitflow.models.inner_folds import held_out_shares
from logitflow.pipeline.stages import explain
from logitflow.validation.bootstrap import bootstrap
from logitflow.validation.folds import Folds
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.instability import instability
from logitflow.validation.refitting import Shard
from logitflow.validation.two_classes import TwoClassJudge

R = json.loads((ROOT / "tests/reference/selection.json").read_text())
FORMULA = "y ~ x + z + k + a + b + m"
WEIGHT_KINDS = {"w": "sampling", "f": "frequency", None: None}


def estimates(*arguments, **options):
    return lf.fit(*arguments, **options).coefficients["estimate"]


def simulated(rows, columns, seed, correlation=0.0, signal=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) * (1 - correlation) ** 0.5
    x += random.normal(size=(rows, 1)) * correlation**0.5
    y = random.logistic(size=rows) < signal * (x[:, 0] - x[:, 1])
    return pd.DataFrame(x).add_prefix("x").assign(y=y * 1)


@pytest.mark.parametrize("case", R["penalised"], ids=lambda case: case["formula"])
def test_a_given_penalty_is_glmnet_s(case):
    options = case["options"] | {"weight_kind": WEIGHT_KINDS[case["options"].get("weights")]}
    found = estimates(case["formula"], DATA[: case["rows"]], method="elastic_net", **options)
    close(found, case["estimate"], 1e-5, 1e-7)
    assert list(found == 0) == [each == 0 for each in case["estimate"]]


@pytest.mark.filterwarnings("ignore:Aliased")
@pytest.mark.parametrize("case", R["backward"], ids=lambda case: case["formula"])
def test_backward_is_step_s(case):
    close(estimates(case["formula"], DATA, method="backward", **case["options"]), case["estimate"])


@pytest.mark.parametrize(
    ("rows", "columns", "correlation", "mixture"),
    [(60, 600, 0, 1), (60, 600, 0.5, 0), (80, 90, 0.95, 0.5), (1500, 30, 0.99, 1)],
)
def test_a_tuned_fit_meets_the_conditions_of_a_minimum(rows, columns, correlation, mixture):
    data = simulated(rows, columns, 1, correlation, signal=2 / (1 - correlation) ** 0.5)
    model = lf.fit("y ~ .", data, method="elastic_net", mixture=mixture)
    x, residuals = data.drop(columns="y").to_numpy(), data["y"] - model.predict(data)
    beta = model.coefficients["estimate"].to_numpy()[1:] * x.std(axis=0)
    pull = residuals @ x / x.std(axis=0) / rows / model.penalty - (1 - mixture) * beta
    close(pull[beta != 0], mixture * np.sign(beta[beta != 0]), atol=1e-6)
    assert np.abs(pull).max() < mixture + 1e-6


@pytest.mark.parametrize("data", [DATA, pd.concat([DATA] * 2).assign(m=np.arange(480))])
def test_the_inner_curve_is_that_of_separate_fits_to_the_folds(data):
    model = fitted(FORMULA, data, "lasso")
    fit, patterns = model.model.fit, model.data
    best = fit.inner_deviance.argmin()
    assert fit.penalty == fit.penalties[best]
    assert not fit.path[0, 1:].any()
    close(fit.path[best], fit.beta, 0.01, 1e-3)
    given, total = replace(fit.spec, penalty=fit.penalty).estimator, 0
    for held in held_out_shares(patterns, 1) * patterns.weights:
        part = given.fit(replace(patterns, weights=patterns.weights - held))
        total += held @ fit.family.deviance(patterns.y, patterns.rows.x.times(part.beta))
    close(fit.inner_deviance[best], total / len(data), 1e-4)


@pytest.mark.parametrize("method", ["lasso", "ridge", "backward"])
def test_a_refit_sees_nothing_of_the_rows_left_out(method):
    data, kept = simulated(150, 8, 2), np.arange(150) < 100
    data.loc[~kept, "x0"] *= 50
    model = fitted("y ~ x0 + x1 + x2 + x3 + x4", data, method)
    refits = model.refit(model.data.collapse(kept[None] * 1.0))
    close(refits.beta[0], estimates(model.model.spec.formula, data[kept], method=method))


@pytest.mark.parametrize("seed", range(6))
def test_a_repeated_column_shares_the_lasso_s_coefficient(seed):
    data, options = simulated(150, 12, seed), {"method": "lasso", "penalty": 0.001}
    once, twice = (
        estimates("y ~ .", each, **options) for each in (data, data.eval("z = x0 / 1e3"))
    )
    close(twice[1] + twice[13] / 1e3, once[1])


def test_copies_and_clusters_stay_in_one_inner_fold():
    random = np.random.default_rng(3)
    patterns = fitted(FORMULA, DATA).data
    copied = replace(patterns, weights=random.poisson(1, len(patterns)) * 1.0)
    assert list(held_out_shares(copied, 1).max(axis=0)) == list(copied.weights > 0)

    patterns = fitted(FORMULA, DATA, cluster="g").data
    times = random.poisson(1, 30)[patterns.sample.whole_groups]
    held = held_out_shares(replace(patterns, weights=patterns.collapse(times * 1.0)), 1)
    folds = pd.Series(patterns.to_rows(held.argmax(axis=0)))[times > 0]
    assert folds.nunique() == 10
    assert (folds.groupby(DATA["g"]).nunique() == 1).all()


def test_a_table_of_frequencies_is_tuned_as_its_people_are():
    table = DATA.groupby(["y", "a", "b"]).size().reset_index(name="n")
    counted = lf.fit("y ~ a * b", table, method="ridge", weights="n", weight_kind="frequency")
    close(counted.coefficients["estimate"], estimates("y ~ a * b", DATA, method="ridge"))
    assert (held_out_shares(fitted("y ~ b", DATA).data, 1) > 0).all()


def test_the_seed_decides_the_inner_folds():
    first, again, other = (
        lf.fit(FORMULA, DATA, method="lasso", seed=seed)._model.fit.inner_deviance[5]
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("outcome", "family", "link"),
    [
        ("y", "binomial", "log"),
        ("y", "binomial", "identity"),
        ("y", "poisson", "log"),
        ("count", "poisson", "identity"),
        ("size", "gaussian", "log"),
        ("size", "gaussian", "inverse"),
        ("size", "gamma", "inverse"),
        ("size", "gamma", "identity"),
    ],
)
def test_every_link_tunes_and_tends_to_the_plain_fit(outcome, family, link):
    formula, options = f"{outcome} ~ b + I(x > 0) + k", {"family": family, "link": link}
    slight = estimates(formula, DATA, method="lasso", penalty=1e-9, **options)
    close(slight, estimates(formula, DATA, **options), 1e-4, 1e-6)
    assert 0 < abs(estimates(formula, DATA, method="lasso", **options)[2]) < abs(slight[2])


@pytest.mark.parametrize("options", [{"method": "backward"}, {"method": "lasso", "penalty": 0}])
def test_separation_and_aliasing_are_reported(options):
    with pytest.warns(UserWarning, match="Separation|Aliased"):
        table = lf.fit("y ~ x + rare + I(2 * x)", DATA, **options).coefficients
    assert list(table["status"]) == ["ok", "ok", "separated", "aliased"]
    assert table["estimate"][2] == np.inf


@pytest.mark.parametrize("method", ["lasso", "backward"])
@pytest.mark.parametrize("options", [{"intervals": "profile"}, {"cluster": "g"}])
def test_no_usual_error_test_or_aic_appears(method, options, tmp_path):
    model = lf.fit(FORMULA, DATA, method=method, **options)
    for table in (model.coefficients, model.marginal_effects(), model.predict_interval(DATA)):
        assert table["estimate"].notna().all()
        assert table.filter(regex="std_error|p_value|conf_").isna().all(axis=None)
    assert model.term_tests().empty
    assert np.isnan([model.aic, model.bic]).all()
    assert method in repr(model)
    model.save(tmp_path / "model.npz")
    loaded = lf.load(tmp_path / "model.npz")
    close(loaded.predict(DATA), model.predict(DATA))
    np.testing.assert_equal(vars(loaded._model.fit), vars(model._model.fit))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "backward", "weights": "w", "weight_kind": "sampling"}, "sampling weights"),
        ({"method": "backward", "family": "poisson"}, "chooses by AIC"),
        ({"method": "backward", "data": DATA[:7]}, "too many for 7 rows"),
        ({"method": "lasso", "family": "negative_binomial"}, "is for the families"),
        ({"method": "lasso", "mixture": 0.5}, "mixture is for"),
        ({"method": "lasso", "penalty": -1}, "penalty"),
        ({"method": "lasso", "formula": "y ~ 0 + x", "link": "identity"}, "Keep the intercept"),
        ({"penalty": 1}, "penalty is for"),
    ],
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(Refusal, match=cause):
        lf.fit(**{"formula": FORMULA, "data": DATA} | options)


def test_dearer_refits_get_fewer_repeats():
    plain, tuned = (fitted(FORMULA, DATA, method) for method in ("ml", "lasso"))
    folds = Folds(plain.sample, 10, None, 1)
    assert 1 < folds.repeats_for(tuned.model) <= 5 < folds.repeats_for(plain.model)


def test_a_study_s_tables(study):
    study.write(f"""
        models:
          plain: y ~ x
          lasso: {{formula: {FORMULA}, method: lasso}}
          ridge: {{formula: {FORMULA}, method: ridge, penalty: 0.1}}
          backward: {{formula: {FORMULA}, method: backward}}
        inference: {{bootstrap: 20}}
        validation: {{folds: 3, repeats: 1}}""").run("tables")
    strong, noise = (study.row("coefficients", model="backward", term=term) for term in "xm")
    assert noise["selected_share"] < 0.7 < strong["selected_share"]
    assert 0 < strong["bootstrap_low"] < strong["estimate"] < strong["bootstrap_high"]
    assert study.table("coefficients", model="ridge")["selected_share"].isna().all()
    assert study.table("nested_tests").empty
    assert set(study.table("term_tests")["model"]) == {"plain"}
    assert list(study.table("comparison")["aic"].notna()) == [True, False, False, False]


@pytest.mark.parametrize("far", [1e3, 1e6, 3e6, 1e8])
def test_a_fit_reaches_its_optimum_or_is_refused(far):
    """With no intercept, nothing centres a column that lies far from zero."""
    data = simulated(200, 3, 1)
    x = data[["x0", "x1", "x2"]].to_numpy() + np.array([far, 0, far])
    data[["x0", "x1", "x2"]] = x
    try:
        beta = estimates("y ~ 0 + x0 + x1 + x2", data, method="ridge", penalty=0.01).to_numpy()
    except Refusal as refusal:
        assert far > 1e3
        assert "centre" in str(refusal) or "converge" in str(refusal)
    else:
        score = x.T @ (data["y"] - 1 / (1 + np.exp(-x @ beta))) / len(x)
        close(score, 0.01 * x.var(axis=0) * beta, atol=1e-4)


@pytest.mark.parametrize("method", ["lasso", "backward"])
def test_effects_have_the_bootstrap_s_percentiles_and_no_test(method):
    data = simulated(150, 3, 2).assign(b=lambda rows: 1 * (rows["x2"] > 0))
    model = fitted("y ~ x0 + x1 + b", data, method)
    results = bootstrap(model, 30, 1, Shard(), optimism=False)
    asked = [Effect(of="x0", values=["-1", "1"]).model_dump()]
    folds = Folds(model.sample, 0, None, 1)
    bundle, _ = explain(
        {"m": model}, 0.8, folds, lambda _: {}, asked=asked, replicates=lambda _: results
    )

    def risks(**values):
        x = data.assign(one=1, **values)[["one", "x0", "x1", "b"]].to_numpy()
        return 1 / (1 + np.exp(-x @ results["estimate"].T))

    slope = (risks() * (1 - risks())).mean(axis=0) * results["estimate"][:, 1]
    high, low = risks(x0=1).mean(axis=0), risks(x0=-1).mean(axis=0)
    for row, draws in (
        (bundle["marginal_effects"][0], slope),
        (bundle["marginal_effects"][2], (risks(b=1) - risks(b=0)).mean(axis=0)),
        (bundle["contrasts"][0], high - low),
        (bundle["contrasts"][1], high / low),
        (bundle["adjusted_predictions"][0], low),
    ):
        close([row["conf_low"], row["conf_high"]], np.sort(draws)[[2, 27]])
        assert np.isnan([row["std_error"], row.get("p_value", np.nan)]).all()


def test_a_notebook_gets_no_naive_error_either():
    model = lf.fit("y ~ x * a + poly(z, 2)", DATA, method="lasso", penalty=0.01)
    tables = [
        model.coefficients,
        model.marginal_effects(),
        model.effects("x", values=[0, 1], by="a"),
    ]
    for table in (*tables, model.variable_tests(), model.predict_interval(DATA)):
        assert table.filter(regex="p_value|conf_|std_error").isna().all(axis=None)


def test_instability_is_shown_for_groups_of_people():
    model = fitted("y ~ x0 + x1", simulated(60, 2, 3))
    results = bootstrap(model, 50, 1, Shard())
    (row,) = instability(model, results, smallest_group=15)
    assert len(row["predicted"]) <= 4
    x = np.column_stack([np.ones(60), model.sample.frame["x0"], model.sample.frame["x1"]])
    own, draws = (
        1 / (1 + np.exp(-beta @ x.T)) for beta in (model.model.fit.beta, results["estimate"])
    )
    close(row["mean_shift"], np.abs(draws - own).mean(), 1e-5)


def test_one_imputed_data_set_does_not_speak_for_a_whole_replicate():
    data = simulated(120, 3, 4)
    data.loc[::2, "x2"] = np.nan
    model = lf.fit("y ~ x0 + x1 + x2", data, method="backward", imputation={"datasets": 6})
    results = bootstrap(model._fitted, 4, 1, Shard(), optimism=False)
    share = coefficients(model._model, results["estimate"], results["kept"])[3]["selected_share"]
    assert 0 < share < (results["estimate"][:, 3] != 0).mean()


def test_a_model_that_keeps_nothing_has_no_calibration_slope():
    def metrics(penalty):
        model = fitted("y ~ x", DATA)
        forecasts = Forecasts.of(model)  # they vary, as those of different folds do
        spec = replace(model.model.spec, method="lasso", penalty=penalty)
        judge = TwoClassJudge(fit_model(model.sample, spec), None, 0.95)
        return {row["metric"] for row in judge.metrics(forecasts, "cv")}

    assert metrics(0.001) - metrics(10) == {"calibration_slope"}


def test_the_same_candidates_need_the_same_sample():
    formulas = {"full": "y ~ x + z", "shrunk": "y ~ x + z", "other": "y ~ x + k"}
    losses = {"full": 0.55, "shrunk": 0.6, "other": 0.6}
    results = analysed(DATA, models=formulas)
    analysis = SimpleNamespace(
        models={
            name: each | {"slopes": 20, "class_sizes": [500, 500]}
            for name, each in results.models.items()
        },
        predicts=True,
        has_risks=True,
        row=lambda *_, **__: {"prevalence": 0.5},
        metric=lambda model, *_: losses[model],
    )
    full, shrunk, other = (sample_size(analysis, name)[0]["statistic"] for name in formulas)
    assert full == shrunk < other
