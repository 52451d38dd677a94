"""Imputation in a study: what is pooled, what is refitted, and what is saved."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import DATA, ROOT, close

import logitflow as lf
from benchmarks.in_process import analyse
from logitflow.checks import of_study
from logitflow.data.cleaning import clean
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.imputation.account import account
from logitflow.imputation.imputer import Imputer
from logitflow.inference.coefficients import coefficients
from logitflow.inference.hypotheses import wald_test
from logitflow.inference.imputed import fit_imputed, fit_pooled
from logitflow.models.model import Fitted
from logitflow.models.protocol import Spec
from logitflow.pipeline.stages import infer
from logitflow.syntax.terms import Usage

FEW = {"datasets": 3}


def rows(count=300, gaps=0.2):
    random = np.random.default_rng(5)
    x, z = random.normal(size=(2, count))
    group = random.choice(list("abc"), count)
    eta = x + 0.5 * z + 0.6 * (group == "b")
    data = pd.DataFrame({"x": x, "z": z, "g": group, "aux": x + random.normal(size=count)})
    data["y"] = 1 * (eta + random.logistic(size=count) > 0)
    data["grade"] = np.digitize(eta + random.logistic(size=count), [-0.5, 1])
    data["count"] = random.poisson(np.exp(eta / 2) * random.gamma(2, 0.5, count))
    data["level"], data["n"] = eta + random.normal(size=count), data["count"] + 3
    data["w"], data["site"] = random.integers(1, 4, count), np.arange(count) % 25
    for name in ("x", "g"):
        data[name] = data[name].mask(random.random(count) < gaps)
    return data


KINDS = {
    "binomial": ("y", {}),
    "firth": ("y", {"method": "firth"}),
    "gaussian": ("level", {"family": "gaussian"}),
    "overdispersed": ("count", {"family": "poisson"}),
    "negative binomial": ("count", {"family": "negative_binomial"}),
    "ordinal": ("grade", {"family": "ordinal"}),
    "multinomial": ("grade", {"family": "multinomial"}),
    "trials": ("count", {"trials": "n"}),
    "frequencies": ("y", {"weights": "w", "weight_kind": "frequency"}),
    "survey": ("y", {"weights": "w", "weight_kind": "sampling", "cluster": "site"}),
    "clusters": ("y", {"cluster": "site"}),
    "lasso": ("y", {"method": "lasso", "penalty": 0.02}),
    "backward": ("y", {"method": "backward"}),
}
pytestmark = pytest.mark.filterwarnings("ignore:Overdispersion")


@pytest.mark.parametrize("kind", KINDS)
def test_without_gaps_the_answers_are_the_plain_ones(kind):
    (outcome, keys), data = KINDS[kind], rows(gaps=0)
    plain, pooled = (
        lf.fit(f"{outcome} ~ x * g + z", data, **keys, imputation=each) for each in (None, FEW)
    )
    for table in (
        lambda fit: fit.coefficients,
        lambda fit: fit.variable_tests(),
        lambda fit: fit.marginal_effects(),
        lambda fit: fit.effects("x", by="g"),
        lambda fit: fit.variance_parameters,
    ):
        expected = table(plain)
        pd.testing.assert_frame_equal(
            table(pooled)[expected.columns], expected, atol=1e-6, check_dtype=False
        )


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_pooled_refitted_and_saved(kind, tmp_path):
    (outcome, keys), data = KINDS[kind], rows()
    fit = lf.fit(f"{outcome} ~ x + g + z", data, **keys, imputation=FEW)
    assert fit.n == (data.w.sum() if kind == "frequencies" else len(data))
    slopes = fit.coefficients.query("term == 'x'")
    assert (slopes.estimate > 0).all()
    if kind not in ("lasso", "backward"):
        assert slopes.fraction_missing.between(1e-4, 1).all() and np.isfinite(slopes.df).all()
        assert np.isfinite(fit.term_tests().df_denominator).all()
        assert fit.effects("x", by="g").query("group == 'g=a'").std_error.iloc[0] > 0
    assert np.isnan(fit.aic) and np.isfinite(fit.bootstrap(1).to_numpy()).all()
    fit.save(tmp_path / "model.npz")
    saved, new = lf.load(tmp_path / "model.npz"), data[["x", "g", "z"]]
    pd.testing.assert_frame_equal(saved.coefficients, fit.coefficients)
    close(saved.predict(new), fit.predict(data))
    with np.load(tmp_path / "model.npz") as file:
        assert all(max(file[key].shape, default=0) < 100 for key in file if key != "header")


@pytest.mark.parametrize("family", ["binomial", "gaussian"])
def test_pooling_and_d1_are_mices(family):
    expected = json.loads((ROOT / "tests/reference/d1.json").read_text())[family]
    formula, places = (
        "y ~ x + z" if family == "binomial" else "z ~ x + y",
        DATA.index.to_numpy() + 1,
    )

    def sample(k):
        x, z = ((places % 3 == 0) * np.sin(k * places + shift) for shift in (0, 1))
        source = open_frame(DATA.assign(x=DATA.x + x, z=DATA.z + z))
        return clean(source, Recipe(), Roles(formula[0], family), Usage.of([formula]), auxiliary=[])

    model = fit_pooled(map(sample, range(1, 7)), Spec(formula, family), 0.95).model
    test, table = wald_test(model, np.eye(3)[1:]), pd.DataFrame(coefficients(model))
    for key in ("statistic", "df_denominator", "p_value"):
        close(getattr(test, key), expected[key], rtol=1e-4, atol=0)
    ours = (table.estimate, table.std_error**2, table.df, table.fraction_missing)
    close(ours, list(expected["pooled"].values()), rtol=1e-4)


def test_a_held_out_outcome_reaches_no_forecast():
    data, training = rows(), 1.0 * (np.arange(300) % 3 > 0)
    flipped = data.assign(y=np.where(training, data.y, 1 - data.y))
    first, second = (
        lf.fit("y ~ x + g", each, imputation=FEW)._with_data.refit(training[None]).forecasts()
        for each in (data, flipped)
    )
    close(first, second, atol=1e-6)


def test_a_prediction_is_the_mean_over_the_data_sets_and_never_reads_the_outcome():
    data = rows()
    fit = lf.fit("y ~ x + g", data, imputation={"datasets": 4, "auxiliary": ["aux"]})
    model, sample = fit._model, fit._with_data.imputer.sample
    close(
        fit.predict(data.drop(columns="y")),
        sample.outcome.mean(Fitted.on(model, sample).forecast()),
    )
    row = data.dropna().head(1)
    each = [one.predict(open_frame(row))["estimate"] for one in model.datasets]
    close(fit.predict(row), np.mean(each))
    assert fit.predict(data[["x", "g"]]).notna().all()  # without the auxiliary column
    limits = fit.predict_interval(data)
    assert (limits.conf_low < limits.estimate).all() and (limits.estimate < limits.conf_high).all()


def test_an_effect_within_an_imputed_group_follows_each_data_sets_members():
    fit = lf.fit("level ~ x + g", rows(), family="gaussian", imputation=FEW)
    found = fit.adjusted_predictions("x", by="g", values=[0, 1]).query("group == 'g=b'")
    table = fit.coefficients.set_index("term").estimate
    close(found.estimate, table["(Intercept)"] + table["gb"] + np.array([0, table["x"]]))


def test_a_selected_models_effects_get_the_bootstraps_limits():
    model = {"formula": "level ~ x + z", "method": "ridge", "penalty": 0.1}
    config = {"outcome": {"column": "level", "family": "gaussian"}, "models": {"m": model}}
    config |= {"imputation": FEW, "inference": {"bootstrap": 4}, "report": {"aim": "explain"}}
    results = analyse(config | {"effects": [{"of": "x", "change": 1}]}, rows(), explains=True)
    slope = results.row("coefficients", term="x")
    expected = [slope[key] for key in ("estimate", "bootstrap_low", "bootstrap_high")]
    for row in (results.row("marginal_effects", variable="x"), results.row("contrasts")):
        close([row[key] for key in ("estimate", "conf_low", "conf_high")], expected, rtol=1e-5)


def test_a_gap_in_a_source_alone_costs_the_complete_rows_nothing():
    data, formula = rows(), "y ~ unmeasured + g"
    recipe = Recipe(derive={"unmeasured": "is.na(x)"})
    sample = clean(open_frame(data), recipe, Roles("y"), Usage.of([formula]), auxiliary=[])
    imputer = Imputer(sample, [formula])
    fitted = fit_imputed(imputer, imputer.impute(range(2)), Spec(formula), 0.95)
    bundle = infer({"one": fitted}, ["one"], lambda _: {}, None, sample)
    assert bundle["complete_cases"][0]["n"] == data["g"].count()


def test_no_pattern_or_bin_is_smaller_than_the_smallest_group():
    imputer = lf.fit("y ~ x + g", rows(100), imputation=FEW)._with_data.imputer
    found = account(imputer.sample, imputer.impute(range(2)), 20)
    sizes = [row["rows"] for row in found["gap_patterns"]]
    assert min(sizes) >= 20 and sum(sizes) == 100
    (x,) = (each for each in found["imputed_values"] if each["variable"] == "x")
    assert (x["observed"] * (100 - x["missing"]) > 19.9).all()


@pytest.mark.parametrize(
    ("datasets", "r_hat", "fraction", "subjects"),
    [(20, 1.25, 0.5, []), (20, 1.6, 0.5, ["x"]), (5, 1.6, 0.5, ["datasets"])],
)
def test_the_check(datasets, r_hat, fraction, subjects):
    tables = {
        "imputation": [{"variable": "x", "r_hat": r_hat}],
        "coefficients": [{"fraction_missing": fraction}],
    }
    found = of_study.imputation(SimpleNamespace(datasets=datasets, rows=tables.get))
    assert [row["subject"] for row in found if row["status"] == "concern"] == subjects


@pytest.mark.parametrize(
    ("formula", "keys", "cause"),
    [
        ("y ~ x", {"intervals": "profile"}, "profile intervals need one likelihood"),
        ("y ~ x + strata(site)", {}, "matched sets"),
        ("y ~ x + (1 | site)", {}, "mixed model"),
        ("y ~ x", {"imputation": {"datasets": 1}}, "datasets"),
        ("y ~ x", {"imputation": {"auxiliary": "y"}}, "holds the outcome"),
    ],
)
def test_what_has_no_valid_method_is_refused(formula, keys, cause):
    with pytest.raises(lf.Refusal, match=cause):
        lf.fit(formula, rows(), **{"imputation": FEW, **keys})


def test_a_study_does_not_depend_on_its_shards(study):
    data = rows()
    data.loc[:4, "y"] = np.nan
    config = """
        data: {path: data.csv, derive: {half: x / 2}}
        imputation: {datasets: 4, auxiliary: [aux]}
        models: {crude: y ~ z, full: y ~ half * g + z}
        effects: [{of: z, by: g}]
        validation: {folds: 2, repeats: 1, test: site < 5, by: g}
        inference: {bootstrap: 2}
        predict: {path: data.csv}
        publication: {univariable: true}
        shards: 1
    """
    study.write(config, data).run()
    names = ("coefficients", "performance", "descriptives", "contrasts", "imputation")
    before = {name: study.table(name) for name in names}
    analysed = study.row("sample", step="analysed")
    assert (analysed["rows"], analysed["test_rows"]) == (240, 55)
    scored = study.table("scored")
    assert scored.predicted_full.notna().all()
    for name, source in (("half", "x"), ("g", "g"), ("z", "z")):
        assert list(scored.imputed_full.fillna("").str.contains(name)) == list(data[source].isna())
    assert f"“x” ({data.query('site >= 5').dropna(subset='y').x.isna().mean():.1%})" in study.report
    assert study.row("complete_cases", model="crude", term="z")["n"] == len(
        data.query("site >= 5").dropna()
    )
    assert study.row("nested_tests")["df_denominator"] > 0
    assert "The pattern of gaps" in (study.results / "report.html").read_text(encoding="utf-8")
    study.edit("shards: 1", "shards: 2")
    assert study.jobs(*(f"results/tables/{name}.csv" for name in names)).count("impute") == 2
    for name in names:
        pd.testing.assert_frame_equal(study.table(name), before[name], rtol=1e-9)
