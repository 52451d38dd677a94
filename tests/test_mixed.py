"""Mixed models, against R and against integration by brute force."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit, logsumexp
from support import ROOT, close, fitted

import logitflow as lf
from logitflow.data.cleaning import clean
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.errors import Refusal
from logitflow.inference.coefficients import coefficients, variance_parameters
from logitflow.inference.fitting import fit_model
from logitflow.inference.hypotheses import nested_tests, term_tests
from logitflow.models.protocol import Spec
from logitflow.syntax.terms import Usage

pytestmark = pytest.mark.filterwarnings("error")
R = json.loads((ROOT / "tests/reference/mixed.json").read_text())
DATA = pd.read_csv(ROOT / "tests/reference/mixed.csv")
TRIALS, COUNTS = {"trials": "m"}, {"family": "poisson"}
MODELS = {
    "logit": ("y ~ x + a + (1 | g)", {}),
    "probit": ("y ~ x + a + (1 | g)", {"link": "probit"}),
    "cloglog": ("y ~ x + a + (1 | g)", {"link": "cloglog"}),
    "trials": ("s ~ x + a + (1 | g)", TRIALS),
    "poisson": ("count ~ x + a + offset(log(z)) + (1 | g)", COUNTS),
    "counted": ("y ~ x + a + (1 | g)", {"weights": "f", "weight_kind": "frequency"}),
    "sloped": ("y ~ x + a + (1 + x | g)", {}),
    "crossed": ("y ~ x + a + (1 | g) + (1 | h)", {}),
    "both": ("y ~ x + a + (1 + x | g) + (1 | h)", {}),
    "uncorrelated": ("y ~ x + a + (1 + x || g)", {"link": "probit"}),
    "nested": ("s ~ x + a + (1 | k:g) + (1 | g)", {"link": "cloglog", **TRIALS}),
    "levels": ("s ~ b + (0 + b | g)", TRIALS),
    "poisson_nested": ("count ~ x + a + offset(log(z)) + (1 + x | g) + (1 | k:g)", COUNTS),
}
GRID = np.linspace(-8, 8, 801)
NORMAL = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()


def model(name, data=DATA):
    formula, options = MODELS[name]
    return fitted(formula, data, **options)


def table(found):
    return pd.DataFrame(coefficients(found.model))[["estimate", "std_error"]].to_numpy()


def spreads(found, parameters=("sd", "correlation")):
    rows = pd.DataFrame(variance_parameters(found))
    return rows[rows["parameter"].isin(parameters)][["estimate", "conf_low", "conf_high"]].values


def compared(*formulas):
    sample = clean(open_frame(DATA), Recipe(), Roles("y"), Usage.of(formulas))
    rows = nested_tests({at: fit_model(sample, Spec(each)) for at, each in enumerate(formulas)})
    return {(row["smaller"], row["larger"]): row for row in rows}


@pytest.mark.parametrize("name", MODELS)
def test_estimates_and_errors_are_those_of_r(name):
    found, answer = model(name), R["fits"][name]
    close(table(found), answer["table"], 1e-3, 1e-4)
    rows = found.in_sample.variance_parameters()
    close([r.value for r in rows if r.parameter in ("sd", "correlation")], answer["spreads"], 2e-3)
    if "log_lik" in answer:
        close(found.model.likelihood.log_lik, answer["log_lik"], 1e-7)


def test_likelihood_tests_and_profiles_are_those_of_r():
    plain = model("logit")
    close(plain.model.likelihood.log_lik, R["log_lik"])
    close([row["statistic"] for row in term_tests(plain)], R["term_tests"], 1e-4)
    (sd,) = spreads(plain)
    close(sd[1:], R["sd_limits"], 1e-3)
    close(spreads(plain, ["icc"])[0], sd**2 / (sd**2 + np.pi**2 / 3))
    close(spreads(plain, ["median_odds_ratio"])[0], np.exp(0.9538726 * sd))
    close(spreads(model("crossed"))[:, 1:], R["crossed_limits"], 2e-3)
    *logs, slant = np.array(R["sloped_limits"], float)
    sloped = fitted("s ~ x + a + (1 + x | g)", DATA, **TRIALS)
    close(spreads(sloped)[:, 1:], [*np.exp(logs), slant / np.hypot(1, slant)], 5e-3, 1e-3)


def test_groups_effects_are_those_of_r():
    found = {
        (each.group, each.term, level): pair
        for each in model("both").in_sample.group_effects()
        for level, *pair in zip(each.levels, each.estimates, each.std_errors, strict=True)
    }
    ours = [found[row["grpvar"], row["term"], row["grp"]] for row in R["modes"]]
    close(ours, [[row["condval"], row["condsd"]] for row in R["modes"]], 1e-3, 1e-4)


def test_nested_structures_get_the_boundary_test_by_one_approximation():
    terms = ["", "+ (1 | g)", "+ (1 + x | g)", "+ (1 + x || g)", "+ z + (1 | h)", "+ z + (1 | g)"]
    tests = compared(*(f"y ~ x + a {each}" for each in terms))
    boundary = {(0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (1, 2), (1, 3)}
    assert {pair for pair, row in tests.items() if row["test"] == "lr_boundary"} == boundary
    assert set(tests) - boundary == {(3, 2), (1, 5)}
    close(tests[1, 2]["statistic"], R["slope_test"], 1e-5)
    assert (0, 1) in compared("y ~ x + I(2 * x) + I(3 * x)", "y ~ x + (1 | g)")


@pytest.mark.parametrize(("sd", "size"), [(0.5, 40), (2, 5), (5, 3)])
def test_quadrature_finds_the_top_of_the_exact_likelihood(sd, size):
    random = np.random.default_rng(size)
    g, x = np.repeat(np.arange(60), size), random.normal(size=60 * size)
    y = 1 * (random.logistic(size=len(g)) < x - 1 + sd * random.normal(size=60)[g])
    fit = fitted("y ~ x + (1 | g)", pd.DataFrame({"y": y, "x": x, "g": g})).model.fit

    def deviance(at):
        each = log_expit((2 * y - 1) * (at[0] + at[1] * x + at[2] * GRID[:, None]))
        return -2 * logsumexp(each.reshape(-1, 60, size).sum(2), 0, NORMAL[:, None]).sum()

    close(deviance(fit.beta), fit.deviance, 0, 1e-3)
    for step in fit.root.T / 50:
        up, down = (deviance(fit.beta + side * step) - deviance(fit.beta) for side in (1, -1))
        close([up, down], [1 / 2500] * 2, 0.03)


@pytest.mark.parametrize("name", ["logit", "cloglog", "both", "uncorrelated", "poisson_nested"])
def test_predictions_and_their_limits_average_over_the_random_effects(name, tmp_path):
    formula, options = MODELS[name]
    found, new = lf.fit(formula, DATA, **options), DATA.head(4).drop(columns=["g", "h", "k"])
    found.save(tmp_path / "model.npz")
    predicted = lf.load(tmp_path / "model.npz").predict_interval(new).to_numpy()
    fit = found._model.fit
    link, x = fit.spec.link_function, np.c_[[1] * 4, new["x"], new["a"] == "q", new["a"] == "r"]
    z = np.where(fit.effect_names == "x", new[["x"]], 1)

    def linked(beta):
        sd = np.linalg.norm(z @ fit.mixing @ fit.triangles.factor(beta), axis=1)
        eta = x @ beta[:4] + (np.log(new["z"].to_numpy()) if "offset" in formula else 0)
        return link(NORMAL @ link.mean(eta + sd * GRID[:, None]))

    slopes = [
        (linked(fit.beta + 1e-5 * s) - linked(fit.beta - 1e-5 * s)) / 2e-5 for s in fit.root.T
    ]
    margins = np.outer(np.linalg.norm(slopes, axis=0), [0, -1.959964, 1.959964])
    close(predicted, link.mean(linked(fit.beta)[:, None] + margins))


def test_effects_move_the_random_slope_and_carry_the_variances_uncertainty():
    found = lf.fit("y ~ x + a + (1 + x | g)", DATA)
    full = found._model

    def effect(beta):
        moved = replace(full, fit=replace(full.fit, beta=beta))
        up, down = (
            moved.predict(open_frame(DATA.assign(x=DATA["x"] + by))) for by in (1e-4, -1e-4)
        )
        return (up["estimate"] - down["estimate"]).mean() / 2e-4

    beta = full.fit.beta
    slopes = [(effect(beta + 1e-3 * s) - effect(beta - 1e-3 * s)) / 2e-3 for s in full.fit.root.T]
    row = found.marginal_effects().iloc[0]
    close([row["estimate"], row["std_error"]], [effect(beta), np.linalg.norm(slopes)], 1e-4)


@pytest.mark.parametrize("name", ["logit", "trials", "counted", "nested", "both"])
def test_a_group_drawn_twice_is_two_groups(name):
    found, times = model(name), np.random.default_rng(1).integers(4, size=31)[DATA["g"]]
    rows = found.sample.expanded
    refit = found.refit(found.data.collapse(rows.weights * rows.of_rows(times))[None])
    copies = pd.concat(DATA[times > n].assign(g=DATA["g"] + 100 * n) for n in range(3))
    close(refit.estimate[0, :4], table(model(name, copies))[:, 0], 0, 2e-3)


@pytest.mark.parametrize("term", ["(1 | g)", "(1 + x | g)", "(1 | g/k)"])
def test_groups_that_do_not_differ_give_the_glm_with_variances_of_exactly_zero(term):
    same = pd.concat(DATA.head(20).assign(g=g, k=k) for g in range(6) for k in range(2))
    found, plain = fitted(f"s ~ x + {term}", same, **TRIALS), fitted("s ~ x", same, **TRIALS)
    assert found.model.fit.is_singular
    close(table(found), table(plain), 1e-4)
    close(found.model.likelihood, plain.model.likelihood)
    sds = spreads(found, ["sd"])
    assert not sds[:, :2].any() and (sds[:, 2] > 0.05).all() and (sds[:, 2] < 0.5).all()


def test_effects_that_vary_as_one_have_a_correlation_of_exactly_one():
    g, x = np.repeat(np.linspace(-1, 1, 12), 5), np.tile(np.arange(5), 12)
    data = pd.DataFrame({"g": g, "x": x, "m": 50, "s": np.round(50 * expit(g * (1 + x / 2)))})
    found = fitted("s ~ x + (1 + x | g)", data, **TRIALS)
    estimate, low, high = spreads(found)[2]
    assert found.model.fit.is_singular and estimate == high == 1 and 0 < low < 1
    assert np.isfinite(table(found)).all()


def test_a_slopes_unit_and_origin_change_nothing():
    moved, plain = model("sloped", DATA.assign(x=2e5 + 1e3 * DATA["x"])), model("sloped")
    close(moved.model.fit.deviance, plain.model.fit.deviance, 1e-9)
    close(spreads(moved)[1] * 1e3, spreads(plain)[1], 1e-3)


@pytest.mark.parametrize("term", ["(1 | g)", "(1 + x | g)"])
def test_aliasing_and_separation_are_reported_as_in_a_glm(term):
    data = DATA.assign(y=DATA["y"].where(DATA["a"] != "r", 1))
    found = fitted(f"y ~ x + I(2 * x) + a + {term}", data)
    statuses = [row["status"] for row in coefficients(found.model)]
    assert statuses == ["ok", "ok", "aliased", "ok", "separated"]
    close(
        table(found)[[0, 1, 3]], table(fitted(f"y ~ x + a + {term}", data[data["a"] != "r"])), 1e-3
    )
    assert (found.data.to_rows(found.in_sample.means[0])[data["a"] == "r"] == 1).all()
    whole = fitted(f"y ~ x + {term}", DATA.assign(y=1 * (DATA["x"] > 0)))
    assert np.isnan(spreads(whole)).all() and whole.model.fit.separated[1]


@pytest.mark.parametrize("term", ["(1 | g)", "(1 | g) + (1 | h)"])
def test_a_wide_factor_is_fitted_as_its_dummies_are(term):
    data = DATA.assign(wide=np.arange(len(DATA)) % 30)
    dummies = " + ".join(f"I(wide == {level})" for level in range(1, 30))
    one, other = (fitted(f"s ~ {x} + {term}", data, **TRIALS) for x in ("factor(wide)", dummies))
    close(table(one), table(other), 1e-4, 1e-5)


@pytest.mark.parametrize(
    ("term", "other", "reason"),
    [
        ("(1 | other)", 1, "only one group"),
        ("(1 | other)", np.arange(len(DATA)), "has one row"),
        ("(1 | other)", 2 * DATA["g"] + DATA["y"], "never varies within"),
        ("(1 | g) + (1 | other)", -DATA["g"], "cannot be told apart"),
        ("other + (1 + other | g)", DATA["g"] % 2, "cannot be told apart"),
    ],
)
def test_groups_that_cannot_show_a_variance_are_refused(term, other, reason):
    with pytest.raises(Refusal, match=reason):
        fitted(f"y ~ x + {term}", DATA.assign(other=other))


def test_small_and_awkward_data_are_fitted_or_refused():
    random, outcomes = np.random.default_rng(3), []
    for name in list(MODELS) * 2:
        formula, options = MODELS[name]
        data = DATA[DATA["g"] <= random.choice([2, 5, 12])]
        data = data.sample(min(random.choice([12, 25, 60]), len(data)), random_state=random)
        try:
            found = model(name, data)
        except Refusal:
            continue
        fit, plain = found.model.fit, fitted(formula.split(" + (")[0], data, **options)
        assert fit.deviance <= plain.model.fit.deviance + 1e-3
        assert np.isfinite(found.forecast(unseen=True)).all()
        estimate, low, high = spreads(found, ["sd", "correlation", "icc"]).T
        assert (np.isnan(estimate) | (low <= estimate) & (estimate <= high)).all()
        outcomes.append(fit.is_singular)
    assert len(outcomes) > 16 and 0 < sum(outcomes) < len(outcomes)
