"""The negative binomial against MASS::glm.nb, and a family for each model."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import chi2, nbinom
from support import DATA, ROOT, close

import logitflow as lf

R = json.loads((ROOT / "tests/reference/negative_binomial.json").read_text())
FORMULA = "wild ~ x + a + offset(log(z))"


def fit(formula=FORMULA, data=DATA, **options):
    return lf.fit(formula, data, family="negative_binomial", **options)


def test_estimates_theta_and_tests_are_r_s():
    model = fit(intervals="profile")
    close(model.coefficients["estimate"], R["estimate"])
    close(model.coefficients["std_error"], R["std_error"])
    close(model.coefficients["conf_high"][1], R["profile_high"])
    close([model.log_lik, model.aic, model.deviance], [R["log_lik"], R["aic"], R["deviance"]])
    close(model.term_tests()["statistic"], R["term_tests"])
    close(model.marginal_effects().query("contrast == 'top'")["estimate"], R["effect"])
    theta = model.variance_parameters.iloc[0]
    close(theta["estimate"], R["theta"])
    # R takes θ's error one step before it has settled.
    close(np.log(theta["conf_high"] / R["theta"]), 1.96 * R["theta_error"] / R["theta"], 1e-3)


def test_weights_and_surveys():
    counted = fit(weights="f", weight_kind="frequency")
    close(counted.coefficients["estimate"], R["counted"]["estimate"])
    close(counted.variance_parameters["estimate"], R["counted"]["theta"])
    surveyed = fit(weights="w", weight_kind="sampling", cluster="psu", strata="stratum")
    for key in ("estimate", "std_error"):
        close(surveyed.coefficients[key], R["surveyed"][key])
    theta = surveyed.variance_parameters.iloc[0]
    close(theta["estimate"], R["surveyed"]["theta"])
    assert theta["conf_low"] < theta["estimate"] < theta["conf_high"]


def test_counts_with_no_excess_variance_give_the_poisson_fit():
    data = DATA.assign(k=DATA["k"] + 3)
    model, poisson = fit("k ~ x", data), lf.fit("k ~ x", data, family="poisson")
    assert model.variance_parameters["estimate"][0] == np.inf
    close(model.coefficients["std_error"], poisson.coefficients["std_error"])
    close(model.aic, poisson.aic + 2)
    assert "robust_std_error" not in model.coefficients


@pytest.mark.parametrize("seed", range(30))
def test_no_other_theta_is_likelier(seed):
    random = np.random.default_rng(seed)
    theta, scale = 10 ** random.uniform(-1.5, 3), 10 ** random.uniform(-0.5, 4)
    data = DATA[: random.integers(30, 240)]
    y = random.poisson(random.gamma(theta, scale * np.exp(0.4 * data["x"]) / theta))
    model = fit("n ~ x", data.assign(n=y))
    mean, found = model.predict(data), min(model.variance_parameters["estimate"][0], 1e9)
    log_liks = [
        nbinom.logpmf(y, each, each / (each + mean)).sum() for each in found * np.r_[1, 0.9, 1.1]
    ]
    close(model.log_lik, log_liks[0], atol=0.01 if found == 1e9 else 1e-6)
    assert found == 1e9 or log_liks[0] >= max(log_liks) - 1e-7


def small_study(seed):
    random = np.random.default_rng(seed)
    n, theta = random.integers(8, 60), 10 ** random.uniform(-1.5, 2.5)
    x, g = random.normal(size=n) * random.choice([1, 2]), random.integers(0, 2, n)
    mean = 10 ** random.uniform(-0.5, 3) * np.exp(0.8 * x)
    return pd.DataFrame({"n": random.poisson(random.gamma(theta, mean / theta)), "x": x, "g": g})


def best_log_lik(y, columns, offset=0):
    x = np.column_stack([np.ones(len(y)), *columns])

    def loss(point):
        theta = np.exp(point[-1])
        return -nbinom.logpmf(y, theta, theta / (theta + np.exp(x @ point[:-1] + offset))).sum()

    start = np.r_[np.log(y.mean()), np.zeros(x.shape[1])]
    return -minimize(loss, start, method="Nelder-Mead", tol=1e-6, options={"maxfev": 5000}).fun


@pytest.mark.parametrize("seed", [18, 24, 60, 108, 117, 195, 219, 234])
def test_small_studies_get_the_highest_maximum_and_its_profile(seed):
    """In 219 the Poisson is a lower maximum; in the others, refits go far from the estimate."""
    data = small_study(seed)
    model = fit("n ~ x + g", data, intervals="profile")
    close(model.log_lik, best_log_lik(data["n"], [data["x"], data["g"]]), atol=1e-4)
    assert np.isfinite(model.coefficients[["conf_low", "conf_high"]]).all(axis=None)
    at_limit = best_log_lik(data["n"], [data["x"]], model.coefficients["conf_high"][2] * data["g"])
    close(2 * (model.log_lik - at_limit), chi2.ppf(0.95, 1), 1e-3)


def test_a_theta_in_the_thousands_settles():
    assert 4_000 < fit("n ~ x + g", small_study(59)).variance_parameters["estimate"][0] < 6_000


def test_counts_in_the_billions_have_the_gamma_s_estimates():
    data = DATA.assign(n=np.rint(DATA["z"] * 1e9))
    gamma = lf.fit("n ~ x", data, family="gamma", link="log")
    close(fit("n ~ x", data).coefficients["estimate"], gamma.coefficients["estimate"])


def test_a_level_of_zeros_is_set_aside_with_advice_that_applies():
    with pytest.warns(UserWarning, match="merge rare levels"):
        model = fit("wild ~ x + a", DATA.assign(wild=DATA["wild"] * (DATA["a"] != "top")))
    rest = fit("wild ~ x + a", DATA.query("a != 'top'"))
    close(model.coefficients["estimate"], [*rest.coefficients["estimate"], -np.inf])
    close(model.variance_parameters["estimate"], rest.variance_parameters["estimate"])


def test_a_study_compares_validates_saves_and_reports_it(study):
    study.write(f"""
        outcome: {{column: wild, family: poisson}}
        models:
          poisson: {FORMULA}
          wider: {{formula: {FORMULA}, family: negative_binomial}}
          linear: {{formula: wild ~ x, family: gaussian}}
        validation: {{fold_column: fold}}
        inference: {{bootstrap: 30}}
    """).run()
    test = study.row("nested_tests", smaller="poisson", larger="wider")
    close(test["p_value"], chi2.sf(R["against_poisson"], 1) / 2, 1e-4, 0)
    assert study.row("comparison", model="wider")["parameters"] == 5
    assert np.isnan(study.row("comparison", model="linear")["delta_aic"])  # a density
    predictions = study.table("predictions")
    close(predictions["out_of_fold_wider"], R["held_out"])
    close(predictions["cooks_distance_wider"][:6], R["cook"])
    row = study.row("coefficients", model="wider", term="x")
    assert row["bootstrap_low"] < row["estimate"] < row["bootstrap_high"]
    saved = lf.load(study.results / "models/wider.npz")
    close(saved.predict(DATA), predictions["fitted_wider"])
    assert f"{R['theta']:.2f}" in study.report
    assert f"theta: {R['theta']:.5g}" in repr(saved)


@pytest.mark.parametrize("family", ["poisson", "gaussian"])
@pytest.mark.parametrize("event", [None, 1])
def test_another_family_on_a_binary_outcome_is_robust_and_has_no_aic(family, event):
    model = lf.fit("y ~ b", DATA, family=family, event=event)
    risks, sizes = (DATA.groupby("b")["y"].agg(each).to_numpy() for each in ("mean", "size"))
    variances = risks * (1 - risks) / sizes * 240 / 239
    ratio = family == "poisson"
    row = model.coefficients.iloc[1]
    close(row["estimate"], np.diff(np.log(risks) if ratio else risks))
    close(row["std_error"] ** 2, (variances / risks**2 if ratio else variances).sum())
    assert np.isnan([model.aic, model.log_lik, model.deviance]).all()


def test_three_scales_reach_the_report(study):
    study.write("""
        models:
          odds: y ~ x + b
          risk: {formula: y ~ x + b, family: poisson}
          linear: {formula: y ~ x + b, family: gaussian}
        validation: {repeats: 1}
    """).run()
    assert all(name in study.report for name in ("Odds ratio", "Risk ratio"))


def test_a_family_that_does_not_fit_the_outcome_is_refused():
    with pytest.raises(lf.Refusal, match="negative_binomial family does not fit an outcome with"):
        fit("y ~ x", event=1)
    with pytest.raises(lf.Refusal, match="is 0 or 1"):
        fit("y ~ x")
    with pytest.raises(lf.Refusal, match="family: poisson"):
        lf.fit("split ~ x", DATA, link="log")


@pytest.mark.parametrize("family", ["negative_binomial", "ordinal", "multinomial"])
def test_a_warm_start_on_many_rows_changes_no_digit(family):
    """Repeats that collapse into few patterns take the path of a small fit."""
    data = DATA.assign(
        k=DATA["wild"].clip(upper=3) if family != "negative_binomial" else DATA["wild"]
    )
    many = data.sample(frac=250, replace=True, random_state=1)
    jittered = many.assign(x=many["x"] + np.linspace(0, 1e-11, len(many)))
    small, large = (lf.fit("k ~ x + a", each, family=family) for each in (many, jittered))
    for key in ("estimate", "std_error"):
        close(large.coefficients[key], small.coefficients[key])
    close(large.log_lik, small.log_lik, 1e-9)
