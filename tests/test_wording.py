"""Sentences and cells that would mislead a careful reader."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import analysed, close

from logitflow.checks import choices, of_model
from logitflow.presentation.figures import estimation, forest
from logitflow.presentation.report import fit_tables
from logitflow.presentation.report.meaning import meaning
from logitflow.presentation.report.methods import methods
from logitflow.presentation.vocabulary import auc_band

RANDOM = np.random.default_rng(3)
ROWS = pd.DataFrame({"x": RANDOM.normal(size=600), "sex": RANDOM.choice(["f", "m"], 600)})
ROWS["drug"] = np.where(RANDOM.random(600) < expit(ROWS["x"]), "yes", "no")
ROWS["y"] = 1 * (RANDOM.random(600) < expit(2 * ROWS["x"]))
ROWS["visits"] = RANDOM.negative_binomial(2, 2 / (2 + np.exp(1 + ROWS["x"])))
LINEAR = {"logit": "y ~ x", "linear": {"formula": "y ~ x", "family": "gaussian"}}


def test_deviances_at_different_thetas_are_not_set_side_by_side():
    outcome = {"column": "visits", "family": "negative_binomial"}
    results = analysed(ROWS, outcome=outcome, models={"a": "visits ~ 1", "b": "visits ~ x"})
    table = fit_tables.comparison(results)
    assert {row[table.header.index("Deviance")] for row in table.rows} == {"–"}
    assert estimation.comparison(results).axes[0].get_xlabel() == "Log-likelihood"
    assert "Fisher" not in " ".join(fit_tables.coefficients(results, "b").notes)


def test_a_score_is_not_said_to_explain_nothing():
    results = analysed(ROWS, models={"score": "y ~ 0 + offset(2 * x)", "new": "y ~ x"})
    assert fit_tables.comparison(results).rows[0][-1] == "–"


def test_profile_intervals_are_claimed_only_where_they_are_shown():
    results = analysed(ROWS, models=LINEAR, report={"aim": "explain"})
    results.models["logit"]["has_profile"] = True
    assert "likelihood for “logit”, and are Wald's for the rest" in methods(results, "")
    results.models["logit"]["overdispersed"] = True
    assert "profile" not in methods(results, "")


@pytest.mark.parametrize(("aim", "concerns"), [("predict", 1), ("both", 0), ("explain", 0)])
def test_impossible_risks_are_told(aim, concerns):
    results = analysed(ROWS, models=LINEAR, report={"aim": aim})
    risks = np.polyval(np.polyfit(ROWS["x"], ROWS["y"], 1), ROWS["x"])
    share = np.mean((risks < 0) | (risks > 1))
    assert f"For {share:.1%} of" in " ".join(fit_tables.coefficients(results, "linear").notes)
    found = of_model.impossible_risks(results, "linear")
    assert [row["status"] for row in found] == ["concern"] * concerns
    assert not of_model.impossible_risks(results, "logit")


def test_an_overall_effect_is_not_drawn_as_one_groups():
    results = analysed(ROWS, models={"a": "y ~ drug * sex + x", "b": "y ~ drug * sex + x + visits"})
    effects = forest.coefficients(results).axes[1]
    assert len(effects.lines[0].get_xdata()) == 1  # of x alone


def test_an_adjusted_answer_has_the_crude_one_beside_it():
    results = analysed(ROWS, models={"full": "y ~ drug + x"}, effects=[{"of": "drug"}])
    no, yes = ROWS.groupby("drug")["y"].mean()
    close(results.row("contrasts", model="(crude)", measure="difference")["estimate"], yes - no)
    text = meaning(results, "full")[0]
    assert f"Without adjustment, the probability is higher: {yes:.1%} against {no:.1%}" in text
    assert "adjusted for “x”, there is no clear difference" in text


def test_a_listed_crude_model_is_not_repeated():
    models = {"alone": "y ~ drug", "full": "y ~ drug + x"}
    results = analysed(ROWS, models=models, effects=[{"of": "drug"}])
    assert {row["model"] for row in results.rows("contrasts")} == set(models)


def test_a_score_that_is_right_only_on_average_fails_its_test_of_fit():
    results = analysed(ROWS, models={"score": "y ~ 0 + offset(0.5 * x)"})
    rows = ROWS.assign(risk=expit(0.5 * ROWS["x"]))
    tenths = rows.groupby(pd.qcut(rows["risk"], 10), observed=True)[["y", "risk"]].mean()
    expected = 60 * (tenths["y"] - tenths["risk"]) ** 2 / (tenths["risk"] * (1 - tenths["risk"]))
    test = choices.fit_test(results, "score")
    close([test["statistic"], test["df"]], [expected.sum(), 10])
    assert of_model.fit(results, "score")[0]["status"] == "concern"


def test_an_auc_is_called_what_its_printed_value_is():
    assert auc_band(0.7997) == auc_band(0.8) != auc_band(0.799)
