"""The checks and the choice of model, on the default study's results with faults planted."""

from math import nan

import pytest

from logitflow.checks import review as checks
from logitflow.checks.favoured import ByAic, ByTests, Verdict, favoured
from logitflow.checks.review import review
from logitflow.presentation.report.attention import SENTENCES, attention
from logitflow.presentation.report.checklist import CHECKS
from logitflow.presentation.report.verdict import which_model
from logitflow.results.tables import where


@pytest.fixture
def results(default_study):
    return default_study.presented()


def concerns(results):
    return {(row["check"], row["model"]) for row in where(review(results), status="concern")}


def test_every_check_has_its_sentence():
    every = (*checks.OF_STUDY, *checks.OF_ESTIMATES, *checks.OF_ADEQUACY)
    assert set(SENTENCES) == set(CHECKS) == {check.__name__ for check in every}


@pytest.mark.parametrize(
    ("check", "table", "wanted", "fault", "words"),
    [
        ("separation", "coefficients", {}, {"status": "separated"}, "no finite estimate"),
        ("aliasing", "coefficients", {}, {"status": "aliased"}, "no estimate for “Intercept”"),
        ("single_cluster", "coefficients", {}, {"std_error": nan}, "one cluster alone"),
        ("fit", "goodness_of_fit", {"applies": True}, {"statistic": 900, "p_value": 1e-5}, "0.001"),
        ("missing_limits", "coefficients", {}, {"conf_low": nan}, "could not be found"),
        ("influence", "pictures", {}, {"influence": {"largest_cook": 1.2}}, "distance 1.20"),
        ("calibration", "performance", {"metric": "calibration_slope"}, {"estimate": 3.0}, "3.00"),
        ("refits", "resampling", {}, {"not_converged": 1}, "did not converge"),
    ],
)
def test_a_planted_fault_raises_its_concern_alone(results, check, table, wanted, fault, words):
    before = concerns(results)
    for row in results.rows(table, model="rate", **wanted):
        row.update(fault)
    assert concerns(results) - before == {(check, "rate")}
    (sentence,) = attention(results, where(review(results), check=check, model="rate"))
    assert sentence.startswith("“rate”: ") and words in sentence


def test_a_variable_and_its_square_are_not_called_collinear(results):
    for row in results.rows("variance_inflation", model="quadratic"):
        row["adjusted"] = 50
    rows = where(review(results), check="collinearity", status="concern")
    assert [row["subject"] for row in rows] == ["ym", "factor(sex)"]


def test_a_check_that_cannot_be_computed_is_not_called_passed(results):
    results.bundle["performance"] = results.rows("performance", sample="apparent")
    assert {row["status"] for row in where(review(results), check="calibration")} == {"not_run"}


def test_the_simplest_of_tied_models_is_favoured(results):
    for model, aic in (("rate", 101.9), ("quadratic", 100)):
        results.row("comparison", model=model)["aic"] = aic
    verdict = favoured(results)
    assert isinstance(verdict, ByAic) and verdict.model == "rate"
    results.row("comparison", model="rate")["aic"] = 102.1
    assert favoured(results).model == "quadratic"
    results.models["quadratic"]["overdispersed"] = True
    assert isinstance(favoured(results), ByTests)


def test_a_model_of_another_kind_of_outcome_is_no_rival(results):
    for name in results.models.keys() - {"rate"}:
        results.models[name] |= {"family": "poisson", "link": "log"}
        results.row("comparison", model=name)["aic"] = nan
    assert favoured(results) == Verdict("rate")
    assert which_model(results, favoured(results)).endswith("What follows is about “rate”.")
    assert results.ratio_name("quadratic") == "Risk ratio"


def test_a_misspelt_table_is_an_error(results):
    assert results.rows("variance_parameters") == []
    with pytest.raises(KeyError, match="coeficients"):
        results.rows("coeficients")
