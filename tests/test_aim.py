"""`report.aim` and `report.model`: what a study computes, and in what order it says it."""

import re

import numpy as np
import pytest

from logitflow.config.loader import load_study
from logitflow.errors import Refusal

MODELS = "models: {crude: y ~ b, adjusted: y ~ b + x + z}"


def sections(study):
    return re.findall(r'<section id="(\w+)"', study.report)


def findings(study):
    return study.report.split('<section id="findings">')[1].split("</section>")[0]


def test_a_study_that_explains_validates_nothing(study):
    jobs = study.write(
        f"""
        {MODELS}
        inference: {{bootstrap: 20}}
        report: {{aim: explain, model: crude}}
    """
    ).jobs()
    assert "bootstrap" in jobs and not {"cross_validate", "evaluate"} & set(jobs)
    assert not {"performance.csv", "roc.csv", "classification.csv"} & set(study.files("tables/*"))
    assert len(study.files("figures/*")) <= 6
    for path in study.results.glob("work/replicates/*"):
        assert set(np.load(path)) == {"estimate", "flags"}
    assert sections(study)[:3] == ["findings", "sample", "effects"]
    words = re.sub(r'src="data:.*?"', "", study.report)
    assert not re.search("AUC|optimism|cross-validat", words)
    assert "“crude”" in findings(study) and "AIC" not in findings(study)


def test_a_study_that_predicts_leads_with_performance(study):
    study.write(f"{MODELS}\nreport: {{aim: predict}}").run()
    assert not {"marginal_effects.csv", "effect_curves.csv"} & set(study.files("tables/*"))
    assert not study.files("figures/effects*")
    assert sections(study)[:3] == ["findings", "sample", "validation"]
    assert "effects" not in sections(study)
    assert findings(study).index("How well it predicts") < findings(study).index("Which model")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("report: {model: other}", "report.model: 'other' is not among the fitted"),
        ("report: {aim: explain}\nvalidation: {folds: 5}", "'validation.folds' would do nothing"),
        ("report: {aim: explain}\nvalidation: {by: a}", "'validation.by'"),
        ("report: {aim: explain}\nclassification: {thresholds: 0.2}", "classification.thresholds"),
        ("report: {aim: predict}\npublication: {show: marginal_effect}", "'publication.show'"),
    ],
)
def test_keys_that_contradict_the_aim_are_refused(study, keys, said):
    with pytest.raises(Refusal, match=said):
        load_study([study.write(f"{MODELS}\n{keys}").config])


def test_no_folds_agrees_with_explaining(study):
    study.write(f"{MODELS}\nreport: {{aim: explain}}\nvalidation: {{folds: 0}}")
    assert load_study([study.config]).report.aim == "explain"
