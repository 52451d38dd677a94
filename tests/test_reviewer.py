"""The checks on whole studies: quiet on sound ones, and right about each planted fault."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import DATA, ROOT, close, fitted

from benchmarks.in_process import analyse
from benchmarks.reviewer import ADJUSTED, FAULTS, SOUND, by_centre, people, simulate
from logitflow.checks.review import review
from logitflow.checks.sample_size import required_rows
from logitflow.data.suspect_codes import codes_among
from logitflow.inference.curvature import shape
from logitflow.presentation.report import checklist
from logitflow.presentation.report.attention import attention
from logitflow.presentation.report.prediction import prediction
from logitflow.presentation.results import Results
from logitflow.results.tables import where

ONCE = {"validation": {"repeats": 1}}


def draw(n, seed=0, **population):
    return people(np.random.default_rng(seed), n, **population)


def once(config):
    """One round of folds, for speed."""
    return config if "report" in config else ONCE | config


def study_of(data, test=None, formula=ADJUSTED, **config):
    return analyse(
        once({"outcome": {"column": "y"}, "models": {"m": formula}} | config), data, test
    )


def check(results, name):
    (row,) = where(review(results), check=name)
    return row


def quick(design):
    return replace(design, config=once(design.config))


def test_at_most_a_tenth_of_sound_studies_get_a_concern():
    designs = [quick(each) for each in SOUND.values() if each.rows <= 5_000]
    found = [concerns for design in designs for concerns in simulate(design, 3)]
    assert np.mean(list(map(bool, found))) <= 0.1, found


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault):
    name, design = FAULTS[fault]
    assert name in simulate(quick(design), 1)[0]


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_the_test_of_a_line_is_raos(link):
    expected = json.loads((ROOT / "tests/reference/curvature.json").read_text())[link]
    (line,) = where(shape(fitted("y ~ x + z", DATA, link=link))["lines"], column="x")
    close(line["p_value"], expected)


def test_only_numbers_that_enter_as_a_line_are_tested():
    data = draw(500)
    formula = (
        "y ~ exposed * log(dose) + age + I(age^2) + rcs(years, 3) + region + factor(trials > 20)"
    )
    assert [line["column"] for line in shape(fitted(formula, data))["lines"]] == ["dose"]
    derived = {"derive": {"square": "age^2"}}
    results = analyse(
        {"data": derived, "outcome": {"column": "y"}, "models": {"m": "y ~ age + square"}} | ONCE,
        data,
    )
    assert not where(review(results), check="nonlinearity")


def test_a_bend_too_slight_to_matter_is_clear_and_no_concern():
    results = study_of(draw(150_000, bend=0.05), report={"aim": "explain"})
    (age,) = where(results.row("shapes")["lines"], column="age")
    assert age["p_value"] < 1e-4 and 0.03 < age["departure"] < 0.1
    assert not where(review(results), status="concern")


def test_a_crude_model_is_excused_only_for_what_it_leaves_out():
    models = {"line": "y ~ age", "spline": "y ~ rcs(age, 4) + exposed + dose + region"}
    results = study_of(draw(3_000, bend=0.4), models=models)
    row = where(review(results), check="nonlinearity")[0]
    assert (row["model"], row["subject"], row["status"]) == ("line", "age", "concern")
    assert "rcs(age, 4)" in attention(results, [row])[0]


@pytest.mark.parametrize(
    ("parameters", "prevalence", "r2", "n"),
    [(24, 0.174, 0.288, 662), (10, 0.05, 0.05, 1750), (2, 0.5, 0.2, 385)],
)
def test_each_of_rileys_criteria_can_be_the_one_that_binds(parameters, prevalence, r2, n):
    assert required_rows(parameters, prevalence, r2) == n


def test_sample_size_is_asked_only_of_a_prediction_model():
    results = study_of(data := draw(150))
    row = check(results, "sample_size")
    assert (
        row["status"] == "concern"
        and f"about {row['statistic']} obs" in attention(results, [row])[0]
    )
    assert not where(review(study_of(data, report={"aim": "explain"})), check="sample_size")


SCALE, AGES = [1, 2, 3, 4, 5] * 20, list(range(20, 81)) * 3


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (SCALE + [9] * 4, [9]),
        (SCALE + [8] * 4 + [9] * 2, [8, 9]),
        (SCALE + [-9] * 2, [-9]),
        ([*AGES, 999], [999]),
        (AGES + [99] * 9 + [101], [99]),
        (AGES + [-1] * 9 + [99] * 5, [-1, 99]),
        (list(range(20, 97)) + [99] * 12, [99]),
        (list(range(20, 100)) * 3, []),
        ([*AGES, 96, 97, 98], []),
        (list(range(10)) * 9, []),
        ([-1, 0, 1] * 30, []),
        ([0, 1, 3, 9] * 30, []),
        (list(range(-9, 30)) * 5, []),
    ],
)
def test_codes_are_told_from_real_values(values, codes):
    assert codes_among(np.array(values, float)) == codes


def test_a_code_that_the_config_keeps_is_no_concern():
    data = draw(600)
    data.loc[:9, "age"] = 999
    assert check(study_of(data), "suspect_codes")["subject"] == "age"
    config = {
        "outcome": {"column": "y"},
        "models": {"m": ADJUSTED},
        "data": {"missing": {"age": []}},
    }
    assert check(analyse(config | ONCE, data), "suspect_codes")["status"] == "passed"


def test_the_lost_rows_are_compared_with_the_kept():
    data = draw(1_000)
    gone = (data["y"] == 1) & (data.index < 150)
    data.loc[gone, "dose"] = np.nan
    results = study_of(data)
    table = pd.DataFrame(results.rows("lost_rows")).set_index(["variable", "level"])
    close(table.loc["age", "mean_lost"], data["age"][gone].mean())
    close(table.loc["age", "mean_kept"], data["age"][~gone].mean())
    close(table.loc[("region", "north"), "mean_lost"], (data["region"][gone] == "north").mean())
    assert table.loc[("dose", ""), "n_lost"] == 0
    row = check(results, "missing_rows")
    assert row["statistic"] < 0.1 and (row["status"], row["subject"]) == ("concern", "dose")
    assert "100.0% on average" in attention(results, [row])[0]
    assert checklist.lost_rows(results).rows[0][:3:2] == ["y: Yes", "100.0%"]

    results.study["report"]["smallest_group"] = 1_000
    assert not checklist.lost_rows(results).rows and "100.0%" not in attention(results, [row])[0]


def test_rows_on_neither_side_of_the_split_are_lost_rows():
    data = draw(1_000).assign(year=np.tile([2019, 2019, 2019, 2020, np.nan], 200))
    results = study_of(data, validation={"test": "year >= 2020", "folds": 0})
    row = check(results, "missing_rows")
    assert "200 rows (20.0%) are neither" in attention(results, [row])[0]
    results = study_of(data, validation={"test": "year >= 2020 & !is.na(year)", "folds": 0})
    assert check(results, "missing_rows")["status"] == "passed"


def test_test_rows_that_all_have_the_event_are_a_concern():
    test = draw(600, seed=1).query("y == 1")
    row = check(study_of(draw(1_000), test), "calibration")
    assert row["status"] == "concern" and row["statistic"] > 0


def test_a_negative_slope_is_not_called_too_extreme():
    data = draw(1_000)
    results = study_of(data.assign(score=data["age"] / 10), formula="y ~ score")
    intercept, slope = (row["estimate"] for row in results.rows("coefficients"))
    middle = intercept + slope * data["age"].mean() / 5
    results = study_of(data, formula=f"y ~ 0 + offset({middle} - {slope / 10} * age)")
    text = " ".join([*attention(results, review(results)), *prediction(results, "m")])
    assert "not in the order" in text and "do not go with more events" in text


def test_lost_rows_count_by_their_frequency_weights():
    data = draw(40).assign(times=50)
    data.loc[:9, ["age", "times"]] = np.nan, 1
    results = study_of(data, design={"weights": "times", "weight_kind": "frequency"})
    close(check(results, "missing_rows")["statistic"], 10 / 1_510)


def test_rows_that_coincide_by_chance_are_no_overlap():
    data, test = draw(1_500), draw(600, seed=1)
    for formula in ("y ~ exposed + region", "y ~ exposed + age + region"):
        row = check(study_of(data, test, formula), "test_overlap")
        assert row["statistic"] > 0.7 and row["status"] == "passed"
        assert check(study_of(data, data, formula), "test_overlap")["status"] == "concern"


def test_smaller_units_are_a_shift_even_inside_the_training_range():
    data, test = draw(1_500), draw(600, seed=1)
    data.loc[:30, "dose"] = 0
    row = check(study_of(data, test.assign(dose=test["dose"] / 10)), "test_shift")
    assert (row["subject"], row["evidence"]["outside"]) == ("dose", 0)


def test_a_test_without_events_is_a_failure_of_calibration():
    results = study_of(draw(1_500), draw(300, seed=1).assign(y=0))
    assert "too high" in attention(results, [check(results, "calibration")])[0]


def test_centres_of_unlike_risk_are_not_the_models_fault():
    data = by_centre(np.random.default_rng(0), draw(8_000))
    results = study_of(data, formula="y ~ exposed + region", validation={"fold_column": "centre"})
    assert results.metric("m", "cv", "calibration_slope") < 0.5
    assert check(results, "calibration")["status"] == "passed"


@pytest.mark.parametrize("language", ["en", "es"])
def test_the_all_clear_needs_every_check_to_have_run(language):
    for folds, is_clear in ((10, True), (0, False)):
        found = study_of(draw(1_000), validation={"folds": folds, "repeats": 1})
        results = Results(found.bundle, found.study | {"language": language})
        said = checklist.summary(results, review(results))
        assert said.startswith(("All ", "Se superaron")) == is_clear
        assert ("Calibra" in said) != is_clear
