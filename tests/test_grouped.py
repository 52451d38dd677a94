"""Matched sets and a mixed model's groups, through a whole study and the notebook's interface."""

from functools import partial
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from support import close, fitted

import logitflow as lf
from benchmarks.in_process import analyse
from logitflow.checks.favoured import favoured
from logitflow.checks.review import review
from logitflow.errors import Refusal
from logitflow.inference.goodness import goodness_of_fit
from logitflow.presentation.figures import groups as group_figures
from logitflow.presentation.manuscript.effects_table import effects_table
from logitflow.presentation.manuscript.regression_table import regression_table
from logitflow.presentation.report import fit_tables
from logitflow.presentation.report.attention import attention
from logitflow.presentation.report.grouped import differences
from logitflow.results.tables import where


def matched(seed=0, sets=40, size=4, cases=1):
    random, count = np.random.default_rng(seed), sets * size
    rows = pd.DataFrame({"set": np.arange(count) // size, "x": random.normal(size=count).round(1)})
    rows["e"], rows["age"] = random.integers(2, size=count), 30 + rows["set"] % 17
    score = rows["x"] + rows["e"] + random.gumbel(size=count)
    rows["y"] = (score.groupby(rows["set"]).rank(ascending=False) <= cases) * 1
    return rows


def grouped(seed=0, groups=20, size=20, sd=1.0):
    random, g = np.random.default_rng(seed), np.arange(groups * size) // size
    x = random.normal(size=len(g))
    eta = x + random.normal(0, sd, groups)[g]
    return pd.DataFrame({"g": g, "x": x, "y": (eta + random.logistic(size=len(g)) > 0) * 1})


def study_of(rows, test=None, **config):
    defaults = {"outcome": {"column": "y"}, "validation": {"folds": 3, "repeats": 1}}
    return analyse(defaults | config, rows, test, explains=True)


def concerns(results):
    return " ".join(attention(results, review(results)))


@pytest.mark.parametrize("cases", [1, 2, 3])
def test_metrics_within_sets_are_those_of_counting(cases):
    rows, test = matched(cases=cases), matched(1, cases=cases)
    results = study_of(rows, test, models={"m": "y ~ x + e + strata(set)"})
    beta = [row["estimate"] for row in results.rows("coefficients")]
    for sample, data in (("apparent", rows), ("test", test)):
        pairs, losses = [], []
        for _, own in data.groupby("set"):
            eta, is_case = own[["x", "e"]].to_numpy() @ beta, own["y"].to_numpy() == 1
            pairs += [np.sign(a - b) / 2 + 0.5 for a, b in product(eta[is_case], eta[~is_case])]
            total = sum(np.exp(sum(each)) for each in combinations(eta, cases))
            losses.append(np.log(total) - eta[is_case].sum())
        close(results.metric("m", sample, "concordance"), np.mean(pairs))
        close(results.metric("m", sample, "conditional_log_loss"), np.mean(losses))
    held = results.row("performance", sample="cv", metric="concordance")
    assert 0.5 < held["conf_low"] < held["estimate"] < held["conf_high"]


def test_a_conditional_likelihood_compares_only_on_its_own_sets():
    rows = matched().assign(pair=lambda rows: rows["set"] // 2)
    models = {
        "plain": "y ~ x + e",
        "small": "y ~ x + strata(set)",
        "large": "y ~ x + e + strata(set)",
        "other": "y ~ x + e + I(x^2) + strata(pair)",
    }
    results = study_of(rows, models=models)
    assert [(row["smaller"], row["larger"]) for row in results.rows("nested_tests")] == [
        ("small", "large")
    ]
    ranked = [row["model"] for row in results.rows("comparison") if row["delta_aic"] >= 0]
    assert ranked == ["small", "large"]
    assert favoured(results).model in ranked
    assert not any(map(results.rows, ["calibration", "classification", "adjusted_predictions"]))
    with pytest.raises(Refusal, match="same matched sets"):
        lf.compare({name: lf.fit(models[name], rows) for name in ("plain", "large")})


def test_a_conditional_model_gives_odds_ratios_and_no_risks():
    model = lf.fit("y ~ e + strata(set)", rows := matched())
    (effect,), (slope,) = (
        each.to_dict("records") for each in (model.effects("e"), model.coefficients)
    )
    assert effect["measure"] == "odds_ratio"
    for key in ("estimate", "conf_low", "conf_high"):
        close(effect[key], slope[f"exp_{key}"])
    with pytest.warns(UserWarning, match="relative log-odds"):
        close(model.predict(rows), rows["e"] * slope["estimate"])
    for ask in (model.marginal_effects, lambda: model.adjusted_predictions("e")):
        with pytest.raises(Refusal, match="no absolute risks"):
            ask()


def test_folds_may_not_split_sets():
    rows = matched().assign(fold=np.arange(160) % 3)
    with pytest.raises(Refusal, match="split the matched sets"):
        study_of(rows, models={"m": "y ~ x + strata(set)"}, validation={"fold_column": "fold"})


@pytest.mark.parametrize(
    ("terms", "design"),
    [("", {"cluster": "set"}), ("", {"strata": "set"}), ("+ factor(set)", {}), ("+ (1 | set)", {})],
)
def test_matched_data_given_another_way_is_refused(terms, design):
    rows = matched()
    rows.loc[rows["y"].idxmax(), "x"] = np.nan  # a set loses its case
    with pytest.raises(Refusal, match=r"matched.*strata\(set\)"):
        lf.fit(f"y ~ x {terms}", rows, **design)


def test_unmatched_clusters_are_not_refused():
    rare = matched(sets=100)
    rare.loc[rare["set"] % 10 == 0, "y"] = 0  # as when each person is followed until an event
    for rows in (rare, matched(cases=2), matched(sets=19)):
        assert lf.fit("y ~ x", rows, cluster="set").n == len(rows)


@pytest.mark.parametrize("time", ["period", "factor(period)"])
def test_periods_until_an_event_are_not_matched_sets(time):
    random = np.random.default_rng(0)
    ends = random.geometric(0.4, 100)
    rows = pd.DataFrame({"id": np.repeat(np.arange(100), np.minimum(ends, 6))})
    rows["period"], rows["x"] = rows.groupby("id").cumcount() + 1, random.normal(size=len(rows))
    rows["y"] = (rows["period"] == ends[rows["id"]]) * 1
    rows.loc[rows.index[rows["y"] == 0][:15], "x"] = np.nan  # more than are censored
    assert lf.fit(f"y ~ x + {time}", rows, cluster="id").n == len(rows) - 15
    uneven = matched().drop(index=matched().query("y == 0").index[:9:3])
    with pytest.raises(Refusal, match="matched"):
        lf.fit("y ~ x", uneven, cluster="set")


def test_variances_stay_out_of_the_coefficients():
    with pytest.warns(UserWarning, match="Singular fit: 'x | g'"):
        model = lf.fit("y ~ . + (1 + x | g)", grouped())
    assert list(model.covariance) == list(model.bootstrap(2)) == ["(Intercept)", "x"]
    assert list(model.variance_parameters["parameter"]) == ["sd", "sd", "correlation"]


def test_groups_widen_the_intervals_of_performance():
    rows = grouped(sd=2)

    def widths(models):
        results, own = study_of(rows, models=models), {"model": "plain", "sample": "cv"}
        curve = results.rows("calibration", **own)
        level = results.row("performance", **own, metric="calibration_intercept")
        return np.array(
            [row["conf_high"] - row["conf_low"] for row in (level, curve[len(curve) // 2])]
        )

    alone, beside = widths({"plain": "y ~ x"}), widths({"plain": "y ~ x", "m": "y ~ x + (1 | g)"})
    assert (beside > 2 * alone).all()


def test_few_groups_and_a_variance_of_zero_are_reported():
    rows = pd.concat([grouped(groups=1).assign(g=g) for g in range(5)])
    results = study_of(rows, models={"m": "y ~ x + (1 | g)"})
    assert where(review(results), check="singular_fit", status="concern")
    assert "only 5 groups of “g”" in concerns(results)
    assert "variance" not in concerns(study_of(grouped(), models={"m": "y ~ x + (1 | g)"}))


def counts(seed, trials, groups=30, size=8, sd=0.5, extra=0.0):
    random, g = np.random.default_rng(seed), np.arange(groups * size) // size
    rows = pd.DataFrame({"g": g, "row": np.arange(len(g)), "x": random.normal(size=len(g))})
    odds = np.exp(rows["x"] / 2 + random.normal(0, sd, groups)[g] + random.normal(0, extra, len(g)))
    if trials:
        return rows.assign(n=trials, y=random.binomial(trials, odds / (1 + odds)))
    return rows.assign(y=random.poisson(odds))


def fit_test(name, formula, rows, **options):
    (row,) = where(goodness_of_fit(fitted(formula, rows, **options)), test=name)
    return row


@pytest.mark.parametrize(("trials", "outcome"), [(0, {"family": "poisson"}), (12, {"trials": "n"})])
def test_overdispersion_within_groups_is_found_and_its_advice_mends_it(trials, outcome):
    results = analyse(
        {
            "outcome": {"column": "y", **outcome},
            "models": {"m": "y ~ x + (1 | g)", "mended": "y ~ x + (1 | g) + (1 | row)"},
            "validation": {"folds": 2, "repeats": 1},
        },
        counts(0, trials, extra=0.7),
    )
    checks = where(review(results), check="overdispersion")
    assert [row["status"] for row in checks] == ["concern", "passed"]
    assert "add (1 | row)" in concerns(results)
    assert "robust" not in concerns(results)


def test_small_groups_that_differ_much_are_not_taken_for_overdispersion():
    rows = counts(1, 0, groups=1500, size=2, sd=1.5)
    assert fit_test("overdispersion", "y ~ x + (1 | g)", rows, family="poisson")["p_value"] > 0.05


def test_frequency_weights_are_repeated_rows_to_the_test_of_overdispersion():
    rows = counts(2, 5).assign(f=lambda rows: 1 + rows["row"] % 3)
    test = partial(fit_test, "overdispersion", "y ~ x + (1 | g)", trials="n")
    weighted = test(rows, weights="f", weight_kind="frequency")
    repeated = test(rows.loc[rows.index.repeat(rows["f"])])
    assert weighted["statistic"] == pytest.approx(repeated["statistic"], abs=1e-3)


@pytest.mark.parametrize(
    ("term", "rows"), [("strata(set)", matched()), ("(1 | g)", grouped())], ids=["sets", "groups"]
)
def test_the_link_test_of_one_number_is_that_of_its_square(term, rows):
    square = lf.fit(f"y ~ x + I(x^2) + {term}", rows).coefficients["statistic"].iloc[-1]
    found = fit_test("link", f"y ~ x + {term}", rows)
    assert found["statistic"] == pytest.approx(square**2, rel=1e-2)


def test_a_matched_exposure_alone_has_no_fit_to_check():
    assert not where(review(study_of(matched(), models={"m": "y ~ e + strata(set)"})), check="fit")


def test_firth_is_not_advised_where_there_is_none():
    rows = matched().assign(z=lambda rows: rows["y"] * (rows["set"] < 5))
    said = concerns(results := study_of(rows, models={"m": "y ~ x + z + strata(set)"}))
    assert results.row("contrasts", variable="x")["conf_low"] > 1  # which z does not spoil
    assert "separation" in said
    assert "firth" not in said


def test_a_matched_study(study):
    rows = matched()
    rows.loc[rows["set"] == 0, "y"] = 0
    config = """
        models: {m: y ~ x + e + age + strata(set), plain: y ~ x}
        effects: [{of: e}, {of: x, values: [0, 1]}]
        validation: {test: set >= 30, repeats: 2}
        inference: {bootstrap: 20}
        predict: {path: data.csv}
        publication: {univariable: true}
        """
    assert "no risks" in study.write(config, rows).run()
    assert {"relative_log_odds_m", "predicted_plain"} <= set(study.table("scored"))
    assert set(study.table("performance")["metric"]) == {"concordance", "conditional_log_loss"}
    for words in ("30 matched sets, of which 29", "higher odds (odds ratio", "was matched on"):
        assert words in study.report
    assert "percentage points" not in study.report


def test_a_mixed_study_with_new_groups(study):
    rows = grouped()
    rows.loc[:2, "g"] = 99
    grouped(1).drop(columns="g").to_csv(study.folder / "new.csv", index=False)
    config = """
        language: es
        models: {empty: y ~ (1 | g), slopes: y ~ x + (1 + x | g), m: y ~ x + (1 | g)}
        validation: {test_data: new.csv, folds: 3, repeats: 1}
        predict: {path: new.csv}
        """
    study.write(config, rows).run()
    assert study.row("performance", model="m", sample="test", metric="auc")["conf_low"] > 0.5
    (picture,) = study.presented().row("pictures", model="m")["groups"]
    assert (len(picture["levels"]), picture["too_small"]) == (20, 1)
    assert "Razón de odds mediana, por g" in study.report


def test_a_mixed_models_figures_say_what_they_are_of():
    models = {"a": "y ~ x + (1 | g)", "b": "y ~ x + (1 + x | g)"}
    results = study_of(grouped(), models=models, effects=[{"of": "x", "change": 1}])
    assert not any("McFadden" in row[0] for row in regression_table(results).rows)
    assert "averaged over its groups" in " ".join(effects_table(results).notes)
    assert "Laplace's for both" in " ".join(fit_tables.comparison(results).notes)
    assert ["slope is 0" in differences(results, each)[0] for each in models] == [False, True]


def test_a_figure_of_groups_that_are_all_too_small_says_so():
    results = study_of(grouped(groups=80, size=3), models={"m": "y ~ x + (1 | g)"})
    (picture,) = results.row("pictures", model="m")["groups"]
    picture |= {"ranks": [], "levels": [], "estimates": [], "margins": [], "too_small": 80}
    (axes,) = group_figures.effects(results).axes
    assert not axes.axison
    assert "fewer than 5" in axes.texts[0].get_text().replace("\n", " ")


def test_events_per_parameter_counts_only_informative_sets():
    rows = matched().assign(y=lambda rows: rows["y"].where(rows["set"] >= 10, 1))
    results = study_of(rows, models={"m": "y ~ x + e + strata(set)"})
    assert results.models["m"]["events_per_parameter"] == 30 / 2


def test_groups_with_an_ordinal_outcome_are_pointed_to_clusters():
    with pytest.raises(Refusal, match="the design's cluster"):
        lf.fit("y ~ x + (1 | g)", grouped().assign(y=np.arange(400) % 3), family="ordinal")
