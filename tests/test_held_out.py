"""Test rows, subgroups, centres and published scores: R's answers, and what must never leak."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import DATA, ROOT, close

import logitflow as lf
from logitflow.config.loader import validate
from logitflow.config.schema import Validation
from logitflow.data.cleaning import clean
from logitflow.data.descriptives import flow
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.errors import Refusal
from logitflow.inference.fitting import fit_model
from logitflow.models.protocol import Spec
from logitflow.results.tables import where
from logitflow.syntax.terms import Usage, parse_formula
from logitflow.validation.classification import Rules
from logitflow.validation.crossvalidation import cross_validate
from logitflow.validation.evaluation import Evaluation
from logitflow.validation.folds import Folds
from logitflow.validation.refitting import Shard

R = json.loads((ROOT / "tests/reference/validation.json").read_text())
LATE = "year >= 2010"
SURVEY = {"weights": "w", "weight_kind": "sampling", "cluster": "psu", "strata": "stratum"}
LIMITS = ("estimate", "conf_low", "conf_high")


def samples(formula, data=DATA, by=(), recipe=None, **roles):
    """The training rows, and the test rows if the recipe holds some out."""
    roles, usage = Roles(formula.split()[0], **roles), Usage.of([formula])
    training = clean(open_frame(data), Recipe(**recipe or {}), roles, usage, carried=by)
    if not training.recipe.test:
        return training, None
    like = training.frame[roles.outcome]
    return training, clean(open_frame(data), training.recipe, roles, usage, like, by)


def evaluated(formula, data=DATA, test=None, by=(), folds=0, repeats=1, family="binomial", **roles):
    training, held = samples(formula, data, by, {"test": test}, **roles)
    model, rules = fit_model(training, Spec(formula, family)), Rules([0.4])
    plan = Folds(training, folds, repeats, 1)
    results = cross_validate(model, plan, rules, Shard()) if plan.count else {}
    return Evaluation(rules, 0.95, plan, by).run(
        {"m": model}, lambda _: results, lambda _: {}, held
    )


def limits(table, **wanted):
    (row,) = where(table, **wanted)
    return [row[key] for key in LIMITS]


def assert_metrics(table, expected, **wanted):
    for metric, values in expected.items():
        close(limits(table, metric=metric, **wanted), values, rtol=1e-5)


@pytest.mark.parametrize(("design", "roles"), [("plain", {}), ("survey", SURVEY)])
def test_test_rows_and_their_subgroups_are_as_in_r(design, roles):
    tables, expected = evaluated("y ~ x + z", test=LATE, by=["b"], **roles), R[design]
    assert_metrics(tables["performance"], expected["all"], sample="test")
    assert_metrics(tables["subgroup_performance"], expected["yes"], sample="test", group="b=yes")
    (row,) = where(tables["classification"], sample="test", rule="fixed")
    for rate, values in expected["rates"].items():
        close([row[rate], row[f"{rate}_low"], row[f"{rate}_high"]], values, rtol=1e-5)
    own = DATA.query("year >= 2010 and b == 'yes'")["y"]
    row = where(tables["subgroup_performance"], sample="test", group="b=yes")[0]
    assert (row["n"], row["events"]) == (len(own), own.sum())


def test_centres_are_calibrated_one_by_one_and_within():
    tables, expected = evaluated("y ~ a + b", fold="psu"), R["centres"]
    within = limits(tables["performance"], sample="cv", metric="calibration_slope_within")
    close(within, expected["within"], rtol=1e-5)
    assert_metrics(tables["subgroup_performance"], expected["first"], group="psu=1")


def test_a_published_score_is_judged_as_on_test_rows_and_never_refitted():
    tables = evaluated("y ~ 0 + offset(x - 0.5)", folds=10)
    assert_metrics(tables["performance"], R["score"])
    assert {row["sample"] for row in tables["decision_curve"]} == {"apparent"}
    assert not tables["resampling"]
    moved = evaluated("y ~ offset(x - 0.5)")["performance"]
    assert_metrics(moved, {key: R["score"][key] for key in ("auc", "calibration_slope")})
    assert np.isnan(limits(moved, metric="observed_expected")[1])  # its level was fitted


@pytest.mark.parametrize(
    ("right", "link", "predicts"),
    [
        ("0 + offset(lp)", "logit", True),
        ("offset(lp)", "logit", True),
        ("offset(log(p / (1 - p)))", "logit", True),
        ("offset(0.1 * a + b)", "log", True),
        ("0 + offset(log(expected))", "log", True),
        ("offset(log(years))", "logit", False),
        ("offset(log(people * years))", "log", False),
        ("offset(log_years)", "cloglog", False),
        ("0 + offset(1)", "logit", False),
    ],
)
def test_an_exposure_is_no_score(right, link, predicts):
    assert parse_formula(f"y ~ {right}").predicts(link) == predicts


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_predictions_beyond_0_and_1_keep_their_order(family):
    tables = evaluated("y ~ x + z + split", family=family, event="1")
    close(limits(tables["performance"], metric="auc")[0], R["overshoot"][family])
    data = DATA.assign(y=(DATA["x"] + DATA["z"] / 4 > 0.6) | (DATA.index % 20 == 0))
    fitted = lf.fit("y ~ x", data, family=family, event="TRUE").predict(data)
    assert fitted.max() > 1
    found = evaluated("y ~ x", data, family=family, event="TRUE")["performance"]
    close(limits(found, metric="auc")[0], lf.roc(data["y"], fitted).auc)
    assert np.isfinite(limits(found, metric="log_loss")[0])


def test_test_rows_teach_nothing():
    derive = {"c": "x - mean(x)", "band": "cut(z, 3)", "rank": "as.numeric(factor(a))"}
    formula, late = "y ~ c + rank + band + ns(z, 2)", DATA["year"] >= 2010
    other = DATA.assign(
        x=DATA["x"] + 9 * late, z=DATA["z"] * (1 - late / 2), a=DATA["a"].mask(late, "Aa")
    )
    recipe = {"derive": derive, "filter": 'a != "Aa"', "test": LATE}
    roles, usage = Roles("y"), Usage.of([formula])
    split = clean(open_frame(other), Recipe(**recipe), roles, usage)
    alone, _ = samples(formula, DATA[~late], recipe={"derive": derive})
    close(*(fit_model(each, Spec(formula)).model.fit.beta for each in (split, alone)))
    assert list(split.places) == list(np.flatnonzero(~late) + 1)
    _, test = samples("y ~ c", other, recipe={"derive": derive, "test": LATE})
    close(test.frame["c"], other["x"][late] - DATA["x"][~late].mean())


def test_every_row_is_accounted_for():
    data = pd.DataFrame({"y": [0, 1] * 6, "x": [np.nan, *range(9), np.nan, np.nan]})
    data["year"] = [1] * 6 + [np.nan] + [2] * 5
    table = flow(
        *samples("y ~ x", data, recipe={"test": "year > 1", "filter": "is.na(x) | x != 7"})
    )
    assert [tuple(row.values()) for row in table] == [
        ("read", 12, 0),
        ("test", 7, 5, 5, 0),
        ("missing: year > 1", 6, 1, 5, 0),
        ("filter", 6, 0, 4, 1),
        ("missing: x", 5, 1, 2, 2),
        ("analysed", 5, 0, 2, 0),
    ]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("year > 3000", "no test rows"),
        ("year > 0", "left for training"),
        ("year", "not a condition"),
        ("yaer > 1", "Did you mean 'year'"),
    ],
)
def test_a_split_that_cannot_work_is_refused(condition, words):
    with pytest.raises(Refusal, match=rf"validation\.test: .*{words}"):
        samples("y ~ x", recipe={"test": condition})


def test_impossible_requests_are_refused():
    with pytest.raises(Refusal, match="Keep one"):
        validate(Validation, {"test": LATE, "test_data": "test.csv"})
    with pytest.raises(Refusal, match=r"validation\.by: 'x' has .* cut\(\)"):
        evaluated("y ~ z", by=["x"])


def test_clusters_on_both_sides_are_counted_and_one_may_be_held_out():
    assert evaluated("y ~ x", test=LATE, cluster="psu")["test"][0]["shared_clusters"] == 6
    one, plain = (evaluated("y ~ x", test="psu == 1", cluster=each) for each in ("psu", None))
    assert one["test"][0]["shared_clusters"] == 0
    widths = (
        np.ptp(limits(each["performance"], sample="test", metric="auc")) for each in (one, plain)
    )
    close(*widths, rtol=0.05)


def test_a_clustered_slope_has_the_interval_of_a_clustered_fit():
    found = evaluated("y ~ 0 + offset(x)", cluster="psu")["performance"]
    for metric, right in (("calibration_intercept", "offset(x)"), ("calibration_slope", "x")):
        expected = lf.fit(f"y ~ {right}", DATA, cluster="psu").coefficients.iloc[-1]
        close(limits(found, metric=metric), expected[list(LIMITS)], rtol=1e-5)


def test_frequency_weights_count_as_repeated_rows():
    repeated = DATA.loc[DATA.index.repeat(DATA["f"])]
    options = {"test": LATE, "by": ["b"], "fold": "fold"}
    weighted = evaluated("y ~ a + k", weights="f", weight_kind="frequency", **options)
    plain = evaluated("y ~ a + k", repeated, **options)
    for table in ("performance", "subgroup_performance", "classification"):
        first, second = (pd.DataFrame(each[table]) for each in (weighted, plain))
        pd.testing.assert_frame_equal(first, second, check_dtype=False, rtol=1e-5, atol=1e-7)


def test_subgroups_add_up_to_the_whole_in_repeated_folds():
    tables = evaluated("s ~ a + b", by=["k"], folds=5, repeats=3, trials="m")
    parts = pd.DataFrame(where(tables["subgroup_performance"], sample="cv", metric="brier"))
    whole = limits(tables["performance"], sample="cv", metric="brier")[0]
    close(np.average(parts["estimate"], weights=parts["n"]), whole)


def test_cross_validated_intervals_cover_the_model_s_performance_on_new_rows():
    random, covered = np.random.default_rng(4), []
    for _ in range(80):
        x = random.normal(size=(3000, 2))
        data = pd.DataFrame(x, columns=["x", "z"]).assign(
            y=random.random(3000) < expit(x @ [1, 0.3] - 1), new=np.arange(3000) >= 300
        )
        table = evaluated("y ~ x + z", data, test="new", folds=10)["performance"]
        covered.append([])
        for metric in ("auc", "observed_expected", "calibration_slope"):
            _, low, high = limits(table, sample="cv", metric=metric)
            covered[-1].append(low < limits(table, sample="test", metric=metric)[0] < high)
    close(np.mean(covered, axis=0), 0.93, rtol=0, atol=0.06)


def test_decision_curves_suit_a_rare_event():
    random = np.random.default_rng(1)
    x = random.normal(size=20_000)
    tables = evaluated("y ~ x", pd.DataFrame({"x": x, "y": random.random(len(x)) < expit(x - 6)}))
    thresholds = {row["threshold"] for row in tables["decision_curve"]}
    assert {0.0005, 0.004, 0.015, 0.4, 0.99} <= thresholds


def test_the_report_and_the_tables_account_for_test_rows(study):
    data = pd.concat([DATA[:1].astype(str).map(lambda _: "a question"), DATA])
    study.write(
        f"""
        data: {{path: data.csv, skip_rows: 1}}
        validation: {{test: {LATE}, by: b, folds: 3, repeats: 1}}
        report: {{aim: predict, model: m}}
        figures: {{dpi: 50}}
        models: {{m: y ~ gap + a, score: y ~ 0 + offset(x - 0.5)}}
        """,
        data,
    ).run()
    late = DATA[(DATA["year"] >= 2010) & DATA["gap"].notna()]
    assert study.row("sample", step="skip_rows")["removed"] == 1
    assert study.row("sample", step="analysed")["test_rows"] == len(late)
    close(study.row("descriptives", variable="gap", group="test")["mean"], late["gap"].mean())
    rows = study.table("predictions", sample="test")
    assert list(rows["row"]) == list(late.index + 1)
    assert rows["fitted_m"].isna().all()
    close(rows["test_score"], expit(late["x"] - 0.5))
    close(rows["test_m"], lf.load(study.results / "models/m.npz").predict(late))
    auc = study.row("performance", model="m", sample="test", metric="auc")
    said = f"On the {len(late)} test rows, “m” has an AUC of {auc['estimate']:.3f} (95% CI"
    for words in (said, "The test rows beside the training rows", "Performance of m by subgroup"):
        assert words in study.report
