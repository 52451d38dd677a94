"""The findings' sentences, on simulated data whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import DATA, analysed

from logitflow.checks.favoured import favoured
from logitflow.presentation.figures.drawing import draw
from logitflow.presentation.report import effect_tables
from logitflow.presentation.report.meaning import meaning
from logitflow.presentation.report.verdict import which_model
from logitflow.results.registry import Drawing


def simulated(log_odds, rows=2_000, seed=1):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "age": random.normal(55, 12, rows).round(),
            "income": random.lognormal(10.5, 0.5, rows).round(),
            "sex": random.choice(["men", "women"], rows),
            "treated": random.integers(2, size=rows),
        }
    )
    data["drug"] = np.where(data["treated"], "statin", "placebo")
    data["mediator"] = 2 * data["treated"] + random.normal(size=rows)
    return data.assign(y=1 * (random.random(rows) < expit(log_odds(data))))


def said(data, formula=None, **config):
    results = analysed(data, **({"models": {"m": formula}} if formula else {}), **config)
    verdict = favoured(results)
    return " ".join([*meaning(results, verdict.model), which_model(results, verdict)])


def opposite(data):
    return data["treated"] * np.where(data["sex"] == "men", 1, -1) - 1


def u_shaped(data):
    return ((data["age"] - 50) / 15) ** 2 - 2


def test_opposite_effects_are_told_by_group():
    text = said(simulated(opposite), "y ~ drug * sex")
    assert re.search(r"“men”, “statin” rather than “placebo” goes with [^(]* higher", text)
    assert re.search(r"“women”, “statin” rather than “placebo” goes with [^(]* lower", text)


def test_an_overall_answer_says_what_it_hides():
    text = said(simulated(opposite), "y ~ drug * sex", effects=[{"of": "drug"}])
    assert "depends on “sex”" in text and "averages of unlike effects" in text


def test_groups_without_an_interaction_are_not_passed_off_as_a_test():
    text = said(simulated(opposite), "y ~ drug + sex", effects=[{"of": "drug", "by": "sex"}])
    assert "has no interaction between “drug” and “sex”" in text and "less the first" not in text


@pytest.mark.parametrize("curve", ["ns(age, 4)", "age + I(age^2)", "rcs(age, 5)"])
@pytest.mark.parametrize(("sign", "words"), [(1, "falls"), (-1, "rises")])
def test_a_turn_is_placed(curve, sign, words):
    text = said(simulated(lambda data: sign * u_shaped(data), 4_000), f"y ~ {curve} + sex")
    (place,) = re.findall(rf"{words} until about (\d+)", text)
    assert abs(int(place) - 50) <= 3


def test_each_group_has_its_own_turn():
    data = simulated(lambda d: u_shaped(d.assign(age=d["age"] - 12 * (d["sex"] == "men"))), 6_000)
    text = said(data, "y ~ sex * poly(age, 2)")
    places = dict(re.findall(r"“(\w+)”, the probability falls until about (\d+)", text))
    assert abs(int(places["men"]) - 62) <= 2 and abs(int(places["women"]) - 50) <= 2


def test_a_plateau_is_curved_but_does_not_turn():
    def plateau(data):
        return np.maximum(data["age"] - 55, 0) / 8 - 1.5

    texts = [said(simulated(plateau, seed=seed), "y ~ ns(age, 4)") for seed in range(12)]
    assert all("is curved" in text for text in texts)
    assert sum("until about" in text for text in texts) <= 1


@pytest.mark.parametrize(
    "formula", ["y ~ ns(age, 3)", "y ~ age + income + sex + drug + mediator + z"]
)
def test_noise_stays_quiet(formula):
    samples = (simulated(lambda _: -1, 400, seed) for seed in range(20))
    texts = [said(data.assign(z=data["age"].to_numpy()[::-1]), formula) for data in samples]
    assert sum("goes with" in text for text in texts) <= 3
    assert all("no clear association" in text or "goes with" in text for text in texts)


def test_a_change_is_real_and_round():
    data = simulated(lambda data: data["income"] / 20_000 - 3)
    results = analysed(data, models={"m": "y ~ income"})
    (text, _) = meaning(results, "m")
    high, low, size = re.search(r"([\d,]+) rather than ([\d,]+) .* ([\d.]+) perc", text).groups()
    assert (low, high) == ("25,000", "50,000")
    intercept, slope = (row["estimate"] for row in results.rows("coefficients"))
    risks = expit(intercept + slope * np.array([25_000, 50_000]))
    assert float(size) == round(100 * (risks[1] - risks[0]), 1)
    assert f"Odds ratio: {np.exp(25_000 * slope):.2f} (95% CI" in text
    assert effect_tables.marginal_effects(results, "m").rows[0][1] == "slope, per 10,000"


def test_fit_does_not_choose_a_mediator_and_confounders_are_not_headlined():
    data = simulated(lambda data: data["mediator"] + data["age"] / 10 - 7)
    models = {"a": "y ~ drug", "b": "y ~ drug + age", "c": "y ~ drug + age + mediator"}
    text = said(data, models=models, effects=[{"of": "drug"}], report={"aim": "explain"})
    assert "In the crude model (“a”), the probability is higher" in text
    assert "In “b”, adjusted for “age”, the probability is higher" in text
    assert "adjusted for “age” and “mediator”, there is no clear difference" in text
    assert "From “b” to “c”, the difference changes by −" in text
    assert "none of the adjusted answers is preferred" in text
    assert "AIC" not in text and "In “age”" not in text
    named = said(data, models=models, effects=[{"of": "drug"}], report={"model": "b"})
    assert "(“a”)" in named and "mediator" not in named


def test_an_effect_that_adjustment_halves_is_pointed_out():
    data = simulated(lambda data: data["mediator"] + 0.6 * data["treated"] - 1)
    models = {"a": "y ~ drug", "b": "y ~ drug + mediator"}
    assert "The answer depends on the model: for statin against placebo" in said(
        data, models=models
    )
    figure = draw(analysed(data, models=models), Drawing("coefficients"))
    assert [axes.get_xlabel()[:10] for axes in figure.axes] == ["Odds ratio", "Average ef"]


def test_an_extrapolation_is_said():
    text = said(DATA, "y ~ z", effects=[{"of": "z", "values": [5, 40]}, {"of": "z", "change": 20}])
    assert "40 lies outside the range of “z”" in text and "takes 100% of the rows outside" in text


def test_a_group_that_never_had_the_level_is_an_extrapolation():
    data, effects = simulated(opposite), [{"of": "drug", "by": "sex"}]
    assert "extrapolation" not in said(data, "y ~ drug + sex", effects=effects)
    assert "extrapolation" not in said(data, "y ~ drug", effects=[{"of": "drug", "by": "drug"}])
    data.loc[data["sex"] == "men", "drug"] = "placebo"
    text = said(data, "y ~ drug + sex", effects=effects)
    assert "Where “sex” is “men”, the data for “drug” do not cover “statin”" in text
    text = said(data, "y ~ drug * sex", effects=effects)
    assert "“drug” and “sex” cannot be tested" in text and "has no interaction" not in text
    effects = [{"of": "age", "values": [40, 50], "by": "old"}]
    text = said(data.assign(old=data["age"] > 45), "y ~ age", effects=effects)
    assert "“No”, the data for “age” do not cover 50" in text and "not cover 40" in text


def test_no_answer_hides_a_clear_interaction():
    data, models = simulated(opposite), {"a": "y ~ drug * sex", "b": "y ~ drug + sex + age"}
    assert "depends on “sex”" in said(data, models=models, effects=[{"of": "drug"}])
    effects = [{"of": "drug", "at": {"age": [40, 60]}}]
    assert "depends on “sex”" in said(data, "y ~ drug * (sex + age)", effects=effects)


def test_a_value_that_is_set_does_not_pass_for_a_group():
    effects = [{"of": "drug", "by": "sex", "at": {"age": [40]}}]
    text = said(simulated(opposite), "y ~ drug * sex + age", effects=effects)
    assert re.search(r"“sex” is “men” \(n.=.\d+\), if “age” is 40 for everyone", text)


def test_a_zero_by_form_is_not_blamed_on_the_data():
    text = said(DATA, "y ~ z + x:z", effects=[{"of": "x", "change": 1, "at": {"z": [0, 5]}}])
    assert "form allows no difference" in text and "cannot be estimated" not in text


def test_a_coefficient_is_not_the_odds_ratio_of_a_variable_that_is_in_the_offset_too():
    text = said(simulated(lambda data: data["age"] / 12 - 4), "y ~ age + offset(0.05 * age)")
    assert "goes with" in text and "Odds ratio" not in text


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize(
    ("formula", "family", "effects"),
    [
        ("y ~ ns(z, 3) * b + a * x", "binomial", [{"of": "z", "change": "sd", "by": "a"}]),
        ("split ~ x + b", "binomial", [{"of": "x", "values": [-1, 1]}, {"of": "b"}]),
        ("rare ~ g + k", "binomial", [{"of": "k", "values": [0, 3]}, {"of": "g"}]),
        ("y ~ cut(z, 3) * b + factor(k)", "binomial", [{"of": "z"}, {"of": "k", "values": [1, 2]}]),
        ("x ~ z * k", "gaussian", [{"of": "z", "change": -1, "at": {"k": [0, 2]}, "by": "b"}]),
        ("wild ~ x + offset(log(z))", "poisson", [{"of": "x"}, {"of": "z", "change": 1}]),
        ("size ~ x + I(2 * x) + a", "gamma", [{"of": "x", "change": 1}]),
    ],
)
def test_awkward_models_are_told_and_drawn(formula, family, effects, language):
    config = {"outcome": {"column": formula.split()[0], "family": family}, "language": language}
    for asked in ([], effects):
        results = analysed(DATA, models={"m": formula}, effects=asked, **config)
        grids = [
            effect_tables.contrasts(results, effect_tables.quoted(results, "m")),
            effect_tables.variable_tests(results, "m"),
            effect_tables.marginal_effects(results, "m"),
        ]
        text = " ".join(meaning(results, "m"))
        assert text and not re.search(r"\bnan\b|[ (]–[ ,;)%]|[{}]", text)
        assert all(len(row) == len(grid.header) for grid in grids for row in grid.rows)
    if language == "es":
        assert not re.search(r"\b(the|with|and)\b", text)
        for figure in ("contrasts", "dose_response"):
            assert draw(results, Drawing(figure), 30).axes


@pytest.mark.parametrize(
    ("events", "verdict"), [(3, "no clear difference"), (5, "borderline"), (12, "is higher")]
)
def test_a_verdict_contradicts_neither_interval(events, verdict):
    """5 of 40 against 40 of 1,000: the ratio's interval is 1.3 to 7.5, the difference's spans 0."""
    y = np.r_[np.arange(1_000) < 40, np.arange(40) < events] * 1
    data = pd.DataFrame({"y": y, "drug": ["a"] * 1_000 + ["b"] * 40})
    assert verdict in said(data, "y ~ drug", effects=[{"of": "drug"}])
