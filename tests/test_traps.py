"""Mistakes that other tools let pass in silence."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from support import DATA, close

import logitflow as lf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
INF = float("inf")


def estimates(*arguments, **options):
    return lf.fit(*arguments, **options).coefficients.set_index("term")["estimate"]


def test_models_on_different_rows_do_not_compare(data):
    with pytest.raises(lf.Refusal, match="different rows"):
        lf.compare({"all": lf.fit("y ~ z", data), "fewer": lf.fit("y ~ gap", data)})
    others = data.index[data["y"] == 0]
    with pytest.raises(lf.Refusal, match="different rows"):  # as many rows, and the same outcomes
        lf.compare({name: lf.fit("y ~ z", data.drop(others[at])) for at, name in enumerate("ab")})
    same = lf.compare(
        {"by hand": lf.fit("y ~ z", data.dropna()), "dropped": lf.fit("y ~ gap", data)}
    )
    assert list(same["n"]) == [218, 218]


@pytest.mark.parametrize(
    ("values", "event", "message"),
    [
        ([1, 2], None, "`event=`"),
        (["no", "yes"], None, "`event=`"),
        (["no", "yes"], "maybe", "'maybe'"),
        (["no", "yes", "refused"], "yes", "'refused'"),
        (["no", "yes", "Yes"], "yes", "both 'yes' and 'Yes'"),
        ([1], None, "two classes"),
    ],
)
def test_the_event_is_never_guessed(data, values, event, message):
    with pytest.raises(lf.Refusal, match=message):
        lf.fit("y ~ x", data.assign(y=np.resize(values, len(data))), event=event)


def test_the_event_is_the_one_named(data):
    close(estimates("y ~ x", data.assign(y=2 - data["y"]), event=1), estimates("y ~ x", data))
    close(estimates("y ~ x", data, event=0), -estimates("y ~ x", data))
    assert lf.roc(data["y"], -data["x"]).auc < 0.5


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_quasi_separation_gives_the_limit(data, link):
    with pytest.warns(UserWarning, match="'rare'.*method=.firth"):
        model = lf.fit("y ~ x + rare", data, link=link)
    table, rest = model.coefficients, lf.fit("y ~ x", data.query("rare == 0"), link=link)
    assert list(table["status"]) == ["ok", "ok", "separated"]
    assert table["estimate"][2] == INF
    assert np.isnan(table["std_error"][2])
    close(table[["estimate", "std_error"]][:2], rest.coefficients[["estimate", "std_error"]])
    close(model.deviance, rest.deviance)
    assert (model.predict(data.query("rare == 1")) == 1).all()


def test_complete_separation_fixes_only_some_signs():
    data = pd.DataFrame({"x": [-3, -2, -1, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1]})
    close(estimates("y ~ x", data), [np.nan, INF], equal_nan=True)
    close(estimates("y ~ I(x + 10)", data), [-INF, INF])
    assert lf.fit("y ~ x", data).deviance == 0


def test_separation_in_the_reference_level(data):
    data.loc[data["a"] == "low", "y"] = 0
    close(estimates("y ~ a + x", data)[:3], [-INF, INF, INF])
    close(estimates("y ~ a + x", data)["x"], estimates("y ~ a + x", data.query("a != 'low'"))["x"])


def test_separation_in_a_wide_factor_and_in_counts(data):
    data.loc[data["g"] == "g07", ["s", "count"]] = 0
    for table in (
        estimates("s ~ g + x", data, trials="m"),
        estimates("count ~ g + x", data, family="poisson"),
    ):
        assert table[~np.isfinite(table)].to_dict() == {"gg07": -INF}


def test_separation_among_many_rows():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": random.normal(size=250_000), "rare": 0})
    data["y"] = random.random(len(data)) < 1 / (1 + np.exp(-data["x"]))
    data.loc[data.index[data["y"]][1000:1003], "rare"] = 1
    assert estimates("y ~ x + rare", data)["rare"] == INF


@pytest.mark.parametrize("outlier", [60, 1e4, 1e8])
def test_a_strong_but_finite_effect_is_not_separation(data, outlier):
    steep = pd.DataFrame(
        {"x": [*range(-40, 0), *range(1, 41), 0.1, -0.1], "y": [0] * 40 + [1] * 40 + [0, 1]}
    )
    assert set(lf.fit("y ~ x", steep).coefficients["status"]) == {"ok"}
    extended = pd.concat([data, data[:1].assign(x=outlier, y=1)], ignore_index=True)
    close(estimates("y ~ x", extended), estimates("y ~ x", data))


@pytest.mark.parametrize(
    "right",
    [
        "x + z + I(x - 2 * z)",
        "b + x + I(b == 'no')",
        "g + x + I(g == 'g03')",
        "x + z + I(0 * x + 0.1)",
    ],
)
def test_the_later_of_collinear_columns_is_aliased(data, right):
    table = lf.fit(f"s ~ {right}", data, trials="m").coefficients
    assert list(table["status"]) == ["ok"] * (len(table) - 1) + ["aliased"]
    close(table["estimate"][:-1], estimates(f"s ~ {right.rpartition(' + I')[0]}", data, trials="m"))


@pytest.mark.parametrize("options", [{}, {"cluster": "g"}])
def test_raw_powers_keep_their_digits(data, options):
    raw = lf.fit("y ~ year + I(year^2) + I(year^3) + I(z * 1e9)", data, **options)
    tame = lf.fit(
        "y ~ I(year - 2010) + I((year - 2010)^2) + I((year - 2010)^3) + z", data, **options
    )
    close(raw.deviance, tame.deviance, 1e-10)
    close(raw.coefficients["statistic"][3:], tame.coefficients["statistic"][3:])
    close(raw.predict_interval(data), tame.predict_interval(data))


def test_names_and_levels_are_taken_as_typed(data):
    awkward = data.rename(columns={"x": "class", "z": "kids.under.6", "k": "año de alta"})
    awkward["b"] = awkward["b"].replace("no", "None")
    table = estimates("y ~ I(class^2) + log(kids.under.6) + `año de alta` + b", awkward)
    assert list(table.index[1:]) == ["I(class^2)", "log(kids.under.6)", "`año de alta`", "byes"]
    close(table, estimates("y ~ I(x * x) + log(z) + k + b", data))


def test_sampling_weights_are_not_counts(data):
    options = {"weights": "w", "weight_kind": "sampling"}
    one, other = (
        lf.fit("y ~ x", data.assign(w=data["w"] * scale), **options) for scale in (1, 1000)
    )
    close(one.coefficients["std_error"], other.coefficients["std_error"])
    assert np.isnan(one.aic)
    with pytest.raises(lf.Refusal, match="whole numbers"):
        lf.fit("y ~ x", data, weights="w", weight_kind="frequency")


@pytest.mark.parametrize(
    "options", [{}, {"intervals": "profile"}, {"cluster": "psu"}, {"family": "gaussian"}]
)
def test_an_interval_agrees_with_its_p_value(data, options):
    p = lf.fit("y ~ x + b", data, **options).coefficients["p_value"][2]
    row = lf.fit("y ~ x + b", data, level=1 - p, **options).coefficients.iloc[2]
    assert min(abs(row["conf_low"]), abs(row["conf_high"])) < 1e-6


def test_overdispersion_adds_robust_errors(data):
    formula = "wild ~ x + b + offset(log(z))"
    table = lf.fit(formula, data, family="poisson").coefficients
    assert (table["robust_std_error"] > 1.5 * table["std_error"]).all()
    assert (
        "robust_std_error"
        not in lf.fit(formula.replace("wild", "count"), data, family="poisson").coefficients
    )
    clumped = data.assign(s=np.where(data["y"], data["m"] - 1, 1))
    assert "robust_std_error" in lf.fit("s ~ x", clumped, trials="m").coefficients


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ log(x)", {}, r"log\(x\) is not finite"),
        ("y ~ cut(x, c(0, 1, 2))", {}, "not finite"),
        ("y ~ factor(id)", {}, "240 levels.*method: saturated"),
        ("y ~ factor(1:nrow(data))", {}, "method: saturated"),
        ("y ~ g:factor(year):factor(m)", {}, "past the limit of 5,000"),
        ("y ~ x^2", {}, r"write I\(x\^2\)"),
        ("y ~ x + y", {}, "also on the right"),
        ("y ~ . - idd", {}, "Did you mean 'id'"),
        ("y ~ system('ls')", {}, "not a function"),
        ("y ~ " + "(" * 60 + "x" + ")" * 60, {}, "50 levels deep"),
        ("y ~ poly(k, 5)", {}, "distinct values"),
        ("y ~ x", {"weights": "w"}, "weight_kind"),
        ("y ~ x", {"cluster": "g", "intervals": "profile"}, "profile"),
        ("y ~ x", {"cluster": "stratum", "strata": "stratum"}, "stratum '1'.*single cluster"),
        ("y ~ x + rare", {"link": "identity"}, "does not converge"),
        ("m ~ x", {"trials": "s"}, "cannot exceed"),
        ("x ~ z", {"family": "poisson"}, "counts"),
        ("x ~ z", {"family": "gamma"}, "positive"),
    ],
)
def test_refusals(data, formula, options, message):
    with pytest.raises(lf.Refusal, match=message):
        lf.fit(formula, data.assign(id=range(len(data))), **options)


@pytest.mark.parametrize(
    ("link", "rows", "columns"),
    [
        *product(["logit", "probit", "cloglog"], [30, 300], [1, 3]),
        *product(["logit", "probit"], [3000], [2]),
    ],
)
def test_firth_converges_under_complete_separation(link, rows, columns):
    for seed in range(5):
        data = pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix(
            "x"
        )
        table = lf.fit(
            "y ~ .", data.assign(y=data.sum(axis=1) > 0), method="firth", link=link
        ).coefficients
        assert (table["estimate"][1:] > 0).all()
        assert np.isfinite(table["std_error"]).all()


def test_what_the_data_cannot_tell_is_left_empty(data):
    data = data.query("a != 'top' | b == 'no'")
    new = pd.DataFrame({"a": ["top", "top"], "b": ["yes", "no"]})
    share = data.query("a == 'top'")["y"].mean()
    for formula in ("y ~ a * b", "y ~ 0 + a:b", "y ~ a:b"):
        model = lf.fit(formula, data)
        close(model.predict(new), [np.nan, share], equal_nan=True)
        assert list(model.marginal_effects()["estimate"].isna()) == [False, True, True]
    assert lf.fit("split ~ x", data).marginal_effects()["estimate"].isna().all()
    close(
        lf.fit("y ~ log(z)", data).predict(pd.DataFrame({"z": [-1, 0]})),
        [np.nan, np.nan],
        equal_nan=True,
    )


def test_text_codes_are_not_merged_as_numbers(data):
    codes = data.assign(code=data["a"].map({"low": "250.1", "Mid": "250.10", "top": "42"}))
    close(lf.fit("y ~ factor(code)", codes).deviance, lf.fit("y ~ a", data).deviance)
    with pytest.raises(lf.Refusal, match="differ only as text"):
        lf.fit("y ~ code", codes)


def test_an_effect_in_a_wholly_separated_fit_has_no_error():
    effects = lf.fit("split ~ x + b", DATA).marginal_effects()
    assert effects[["std_error", "conf_low", "p_value"]].isna().all(axis=None)
