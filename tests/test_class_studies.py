"""Outcomes with several classes, from the data to the report."""

import numpy as np
import pandas as pd
import pytest
from support import analysed, close, fitted, read
from test_classes import GRADED, SURVEY, R

import logitflow as lf
from benchmarks.in_process import analyse
from logitflow.checks.review import review
from logitflow.inference.curvature import shape
from logitflow.pipeline.starter import starter_config
from logitflow.presentation.figures import forest
from logitflow.presentation.manuscript.effects_table import effects_table
from logitflow.presentation.manuscript.regression_table import regression_table
from logitflow.presentation.report.attention import attention
from logitflow.presentation.report.meaning import meaning
from logitflow.results.tables import where

NAMES = ["none", "mild", "severe", "fatal"]
NAMED = GRADED.assign(word=np.array(NAMES)[GRADED["grade"]], half=(GRADED.index + 1) % 2)
ORDINAL = {"outcome": {"column": "grade", "family": "ordinal"}}


def test_a_study_predicts_and_validates_each_class(study):
    NAMED[:40].to_csv(study.folder / "new.csv", index=False)
    study.write(
        """
        language: es
        data: {path: data.csv, levels: {word: [none, mild, severe, fatal]}}
        outcome: {column: word, family: ordinal}
        models:
          null: word ~ 1
          m: word ~ x + a
          free: {formula: word ~ x * b, family: multinomial}
        effects: [{of: x, change: 1, by: b}]
        inference: {bootstrap: 20}
        validation: {fold_column: half, test_data: new.csv, by: [b]}
        predict: {path: new.csv}
        publication: {univariable: true}
        """,
        NAMED,
    ).run()
    held, rows = R["held_out"], study.table("predictions")
    close(rows[[f"out_of_fold_m_{name}" for name in NAMES]][:3], held["predicted"], 1e-5)
    assert list(rows["outcome"]) == [*NAMED["word"], *NAMED["word"][:40]]
    for metric in ("log_loss", "brier", "auc", "observed_expected", "calibration_slope"):
        found = study.table("performance", model="m", sample="cv", metric=metric)
        close(found["estimate"], held[metric], 1e-4)
    close(study.table("confusion", model="m", sample="cv")["n"], held["confusion"])
    apparent, corrected = (
        study.table("performance", model="free", sample=each, metric="auc")["estimate"].mean()
        for each in ("apparent", "optimism_corrected")
    )
    assert apparent - 0.1 < corrected < apparent
    for name in NAMES:
        close(study.table("scored")[f"predicted_free_{name}"], rows[f"fitted_free_{name}"][:40])
        close(rows[f"test_free_{name}"][-40:], rows[f"fitted_free_{name}"][:40])
    assert set(study.table("roc", sample="test")["class"]) == set(NAMES)
    assert "none &lt; mild &lt; severe &lt; fatal" in study.report


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_python_has_a_column_for_each_class(family, tmp_path):
    model = lf.fit("grade ~ x + a", GRADED, family=family)
    model.save(tmp_path / "model.npz")
    new = GRADED[:4].assign(x=[*GRADED["x"][:3], np.nan])
    risks, link = lf.load(tmp_path / "model.npz").predict(new), model.predict(new, type="link")
    assert list(risks) == ["0", "1", "2", "3"]
    assert risks.iloc[3].isna().all()
    if family == "ordinal":
        below = 1 / (1 + np.exp(link - model.coefficients["estimate"][0]))
        close(below[:3], risks["0"][:3])
        assert model.coefficients["exp_estimate"][:3].isna().all()
    else:
        close(link[:3], np.log(risks[["1", "2", "3"]].div(risks["0"], axis=0))[:3])
        assert "2:x" in model.covariance
        assert "2:x" in repr(model)
    assert model.bootstrap(3).columns.is_unique
    assert (model.predict_interval(new)["conf_low"] < risks)[:3].all(axis=None)
    sums = model.marginal_effects().groupby(["variable", "contrast"])["estimate"].sum()
    close(sums, 0 * sums)


def test_proportional_odds_is_raos_test():
    found = shape(fitted("grade ~ x + a", GRADED, family="ordinal"))
    statistics = [row["departure"] ** 2 * found["information"] for row in found["slopes"]]
    assert max(statistics) > 0
    close(statistics, np.maximum(np.array(R["parallel"]) - [2, 4], 0), 1e-3)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
@pytest.mark.parametrize("design", [{}, {"cluster": "g"}, SURVEY])
def test_on_two_classes_curves_and_changes_are_the_logits(family, design):
    config = {"models": {"small": "y ~ b", "large": "y ~ b + x"}, "effects": [{"of": "b"}]}
    ours, logit = (
        analysed(GRADED, outcome={"column": "y", "family": each}, design=design, **config)
        for each in (family, "binomial")
    )
    for key in ("estimate", "std_error"):
        close(ours.by_class["1"].row("effect_changes")[key], logit.row("effect_changes")[key], 1e-5)
    lines = (each.row("shapes", model="large")["lines"][0]["p_value"] for each in (ours, logit))
    close(*lines, 1e-5)


def test_an_order_is_never_guessed(tmp_path):
    def thresholds(column):
        model = lf.fit("y ~ x", NAMED.assign(y=column), family="ordinal")
        return list(model.coefficients["term"][:3])

    assert thresholds(pd.Categorical(NAMED["word"], NAMES, ordered=True))[0] == "none|mild"
    assert thresholds(pd.Categorical(NAMED["grade"], [3, 0, 2, 1])) == ["0|1", "1|2", "2|3"]
    for column in (NAMED["word"], NAMED["word"].astype("category")):
        with pytest.raises(lf.Refusal, match="order is unknown"):
            thresholds(column)
    config = {"outcome": {"column": "y2", "family": "ordinal"}, "models": {"m": "y2 ~ x"}}
    with pytest.raises(lf.Refusal, match="order is unknown"):
        analysed(NAMED, data={"path": "", "derive": {"y2": "factor(word)"}}, **config)
    unordered = NAMED.assign(y2=NAMED["word"].astype("category"))
    listed = analysed(unordered, data={"path": "", "levels": {"y2": NAMES}}, **config)
    assert listed.account["classes"] == NAMES
    for ordered in (True, False):
        path = tmp_path / f"{ordered}.parquet"
        NAMED.assign(k=pd.Categorical(NAMED["word"], NAMES, ordered)).to_parquet(path)
        assert read(path, "y ~ k").frame["k"].is_unordered != ordered


def test_a_code_for_no_answer_does_not_pass_for_the_top_class():
    data = GRADED.assign(grade=GRADED["grade"].where(GRADED.index % 40 > 0, 9))
    checks = review(analysed(data, models={"m": "grade ~ x"}, **ORDINAL))
    assert where(checks, check="suspect_codes", subject="grade", status="concern")
    with pytest.warns(UserWarning, match="9 in 'grade'"):
        lf.fit("grade ~ x", data, family="ordinal")


@pytest.mark.parametrize(("column", "family"), [("word", "multinomial"), ("grade", "ordinal")])
def test_init_proposes_the_family(column, family, tmp_path):
    NAMED.to_csv(path := tmp_path / "data.csv", index=False)
    assert f"family: {family}" in starter_config(path, "data.csv", column, None, {})[0]
    with pytest.raises(lf.Refusal, match=family):
        lf.fit(f"{column} ~ x", NAMED)


def test_the_words_say_which_class_and_which_way():
    models = {"m": "grade ~ x + b", "free": {"formula": "grade ~ x + a", "family": "multinomial"}}
    data = GRADED.assign(grade=GRADED["grade"].where(GRADED["a"] != "top", 3))
    results = analysed(data, models=models, **ORDINAL)
    assert "Odds ratio of a higher class" in " ".join(meaning(results, "m"))
    table = regression_table(results)
    assert table.header[1:] == ["m", *(f"free: {each} against 0" for each in "123")]
    assert not any("|" in row[0] for row in table.rows)
    concerns = " ".join(attention(results, review(results)))
    assert "separation" in concerns
    assert "firth" not in concerns


def test_each_line_is_named_by_its_model_and_class():
    models = {"free": {"formula": "grade ~ x + b", "family": "multinomial"}}
    results = analysed(GRADED, models=models, effects=[{"of": "x", "change": 1}], **ORDINAL)
    lines = [row[0] for row in effects_table(results).rows[1:]]
    assert lines == [f"{model}: {each}" for model in ("Unadjusted", "free") for each in "0123"]
    (legend,) = forest.coefficients(results).legends
    assert [text.get_text() for text in legend.texts] == [f"free: {k} against 0" for k in "123"]


def test_unequal_slopes_are_told_beside_the_figures_that_they_spoil():
    random = np.random.default_rng(0)
    x, z = random.integers(2, size=3000), random.normal(size=3000)
    latent = x + z / 4 + (1 + 3 * x) * random.logistic(size=3000)
    rows = pd.DataFrame({"x": x, "z": z, "grade": np.digitize(latent, [0, 2.5])})
    config = ORDINAL | {"models": {"m": "grade ~ x + z"}, "validation": {"folds": 3, "repeats": 1}}
    config["effects"] = [{"of": "x"}, {"of": "z", "change": 1}]
    results = analyse(config, rows, None, explains=True)
    caveat = "Do not rely on the figures of “m” for “x”"
    of_x, of_z, _ = meaning(results, "m")
    assert caveat in of_x
    assert "Do not rely" not in of_z
    for table in (regression_table, effects_table):
        assert caveat in " ".join(table(results).notes)
    assert "more data will not help" in " ".join(attention(results, review(results)))
