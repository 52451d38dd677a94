"""The Python interface: what it shares with the workflow, and what it must keep track of."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from support import DATA, R, close

import logitflow as lf


@pytest.mark.parametrize(
    ("formula", "options", "changed"),
    [
        ("s ~ x", {"trials": "m"}, {"m": DATA["m"] + 5}),
        ("s ~ x", {"trials": "m"}, {"m": DATA["m"] + np.append([-1, 1], np.zeros(238))}),
        ("y ~ x", {}, {"y": 1 - DATA["y"]}),
    ],
)
def test_compare_refuses_other_trials_or_outcomes(formula, options, changed):
    model = lf.fit(formula, DATA, **options)
    assert len(lf.compare({"a": model, "b": lf.fit(formula, DATA[::-1], **options)})) == 2
    with pytest.raises(lf.Refusal, match="different rows, outcomes, trials"):
        lf.compare({"a": model, "b": lf.fit(formula, DATA.assign(**changed), **options)})


def test_a_saved_model_keeps_its_level_and_profile(tmp_path):
    model = lf.fit("y ~ z + b", DATA, intervals="profile", level=0.9)
    model.save(tmp_path / "model.npz")
    loaded = lf.load(tmp_path / "model.npz")
    close(loaded.coefficients["conf_low"], R["study"]["profile"]["low"])
    assert loaded.predict_interval(DATA).equals(model.predict_interval(DATA))
    assert repr(loaded) == repr(model)


def test_a_study_s_model_keeps_its_level_and_profile(study):
    study.write("""
        models: {m: y ~ z + b}
        inference: {level: 0.9, intervals: profile}
    """).run("results/models/m.npz")
    table = lf.load(study.results / "models/m.npz").coefficients
    close(table["conf_high"], R["study"]["profile"]["high"])


@pytest.mark.parametrize("kind", ["Int64", "UInt16", "Float64", "string", "int64[pyarrow]"])
@pytest.mark.parametrize("first", [0, 999, None])
def test_a_nullable_index_is_only_labels(kind, first):
    data = DATA.set_axis(pd.Index(pd.array([first, *range(1, len(DATA))], kind)))
    model = lf.fit("y ~ gap", data)
    close(model.deviance, lf.fit("y ~ gap", DATA).deviance)
    assert model.predict(data).index.equals(data.index)
    assert len(lf.compare({"a": model, "b": lf.fit("y ~ x", data.dropna())})) == 2


def test_roc_pairs_series_by_their_index():
    expected = lf.roc(*DATA[["y", "x"]].to_numpy().T, weights=DATA["f"].to_numpy()).auc
    close(lf.roc(DATA["y"], DATA["x"].sort_values(), weights=DATA["f"][::-1]).auc, expected)
    kept = DATA.dropna()
    with pytest.raises(lf.Refusal, match="indexes differ"):
        lf.roc(kept["y"], kept["x"].reset_index(drop=True))


def test_an_impossible_null_model_leaves_r2_empty():
    table = lf.compare({"m": lf.fit("y ~ 0 + a", DATA, link="log")})
    assert table[["r2_mcfadden", "r2_nagelkerke"]].isna().all(axis=None)
    assert table["r2_tjur"][0] > 0


KINDS = {
    "logistic": ("y ~ x + b", {}),
    "survey": ("y ~ x", {"weights": "f", "weight_kind": "sampling", "filter": "z > -1"}),
    "trials": ("s ~ x", {"trials": "m"}),
    "gaussian": ("z ~ x", {"family": "gaussian"}),
    "negative_binomial": ("s ~ x", {"family": "negative_binomial"}),
    "ordinal": ("grade ~ x", {"family": "ordinal"}),
    "multinomial": ("grade ~ x", {"family": "multinomial"}),
    "mixed": ("y ~ x + (1 | set)", {}),
    "matched": ("y ~ x + strata(set)", {}),
    "lasso": ("y ~ x + z", {"method": "lasso", "penalty": 0.02}),
    "imputed": ("y ~ x + gap", {"imputation": {"datasets": 2}}),
}
ROWS = DATA.assign(grade=pd.qcut(DATA["z"], 3, labels=False), set=np.arange(len(DATA)) // 12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_is_validated_checked_and_drawn(kind):
    formula, options = KINDS[kind]
    model = lf.fit(formula, ROWS, **options)
    assert set(model.validate(folds=2)["sample"]) == {"apparent", "cv"}
    checks = model.checks(folds=2)
    assert ((checks["status"] == "concern") == (checks["message"] != "")).all()
    assert model.plot("coefficients", folds=2).axes
    own = model.predict()
    assert len(own) == model.n
    close(own, model.predict(ROWS.loc[own.index]))


def test_validation_and_checks_are_the_workflow_s(study):
    study.write("models: {m: y ~ gap + b}").run(
        "results/tables/performance.csv", "results/tables/checks.csv"
    )
    model = lf.fit("y ~ gap + b", lf.read(study.folder / "data.csv"))
    close(model.validate()["estimate"], study.table("performance")["estimate"], equal_nan=True)
    assert list(model.checks()["status"]) == list(study.table("checks")["status"])


def test_a_plot_leaves_matplotlib_as_it_was_and_says_what_it_needs():
    import matplotlib as mpl

    model = lf.fit("y ~ x", DATA)
    with mpl.rc_context({"font.size": 17}):
        assert model.plot("roc", folds=0)._repr_png_().startswith(b"\x89PNG")
        assert mpl.rcParams["font.size"] == 17
    with pytest.raises(lf.Refusal, match="Did you mean 'calibration'"):
        model.plot("calibraton")
    with pytest.raises(lf.Refusal, match="needs effects="):
        model.plot("contrasts")


def test_importing_and_fitting_load_no_matplotlib():
    code = "import sys, logitflow; logitflow.fit; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_lists_of_models_are_compared_and_tested():
    crude, adjusted = lf.fit("y ~ x", DATA), lf.fit("y ~ x + z", DATA)
    assert " aic " in repr(lf.compare([crude, adjusted]))
    assert len(lf.compare([crude, lf.fit("y ~ x", DATA, link="probit")])) == 2
    (test,) = lf.nested_tests([adjusted, crude]).to_dict("records")
    assert (test["smaller"], test["larger"], test["df"]) == ("y ~ x", "y ~ x + z", 1)
    close(test["statistic"], crude.deviance - adjusted.deviance)
    with pytest.raises(lf.Refusal, match="'x' has other values"):
        lf.nested_tests([lf.fit("y ~ x", DATA.assign(x=DATA["x"] ** 2)), adjusted])
    with pytest.warns(UserWarning, match="no test"):
        assert lf.nested_tests([crude, lf.fit("y ~ z", DATA)]).empty


def test_models_imputed_apart_are_still_nested():
    line, curve = (
        lf.fit(formula, DATA, imputation={"datasets": 3})
        for formula in ("y ~ gap", "y ~ poly(gap, 2)")
    )
    (statistic,) = lf.nested_tests([line, curve])["statistic"]
    close(statistic, curve.coefficients["statistic"][2] ** 2)


def test_a_filter_keeps_a_survey_s_whole_design():
    design = {"weights": "f", "weight_kind": "sampling", "cluster": "set"}
    subgroup = lf.fit("y ~ 1", ROWS, filter="set < 5", **design).coefficients
    alone = lf.fit("y ~ 1", ROWS[ROWS["set"] < 5], **design).coefficients
    close(subgroup["estimate"], alone["estimate"])
    close(subgroup["std_error"] ** 2 / alone["std_error"] ** 2, (20 / 19) / (5 / 4))


def test_a_labelled_file_keeps_its_labels_and_codes(tmp_path):
    ages = np.where(DATA.index < 4, 99, 20 + DATA.index % 50)
    coded = pd.DataFrame({"y": DATA["y"] + 1, "sex": 1 + DATA.index % 2, "age": ages})
    labels = {"y": {1: "well", 2: "ill"}, "sex": {1: "men", 2: "girls"}, "age": {99: "Refused"}}
    pyreadstat.write_dta(coded, path := tmp_path / "a.dta", variable_value_labels=labels)
    data = lf.read(path)
    assert list(data["sex"].cat.categories) == ["men", "girls"]
    data.to_parquet(tmp_path / "a.parquet")
    by_code = lf.fit("y ~ sex", data, event=2)
    assert by_code.coefficients.equals(lf.fit("y ~ sex", data, event="ill").coefficients)
    with pytest.raises(lf.Refusal, match=r"labelled code 99.*`missing=`"):
        lf.fit("y ~ age", data[1:], event="ill")
    assert lf.fit("y ~ age", data, event="ill", missing={"age": "Refused"}).n == 236
    assert lf.fit("y ~ age", lf.read(path, missing={"age": []}), event="ill").n == 240
    data["sex"] = (data["sex"] == "girls").astype(int)
    assert lf.fit("y ~ sex", data, event="ill").coefficients["term"][1] == "sex"


def test_a_text_file_is_read_in_its_own_types(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "dose;day;ill;town\n1,5;2020-01-31;TRUE;Vigo\n?;2020-02-01;FALSE;NA\n"
    )
    data = lf.read(path)
    assert list(data.iloc[0]) == [1.5, pd.Timestamp("2020-01-31"), True, "Vigo"]
    assert list(data.iloc[1].isna()) == [True, False, False, True]


def test_polars_tables_are_taken_as_they_are():
    data = DATA[["y", "gap"]].assign(town=np.resize(["c", "a", "b"], len(DATA)))
    table = pl.from_pandas(data)
    expected = lf.fit("y ~ gap + town", data)
    for kind in (pl.String, pl.Categorical):
        model = lf.fit("y ~ gap + town", typed := table.cast({"town": kind}))
        assert model.coefficients.equals(expected.coefficients)
        close(model.predict(typed), expected.predict(data), equal_nan=True)
    declared = lf.fit("y ~ town", table.cast({"town": pl.Enum(["b", "c", "a"])}))
    assert [term[-1] for term in declared.coefficients["term"].str.rstrip("]")[1:]] == ["c", "a"]
    close(lf.roc(table["y"], table["gap"]).auc, lf.roc(data["y"], data["gap"]).auc)


def test_users_text_stays_text_in_jupyter():
    model = lf.fit("y ~ tag", DATA.assign(tag=np.resize(["<b>$1", "<i>$2"], len(DATA))))
    for page in (model._repr_html_(), lf.compare({"<i>$2": model})._repr_html_()):
        assert "&lt;i&gt;$2" in page and "<i>" not in page and "mathjax_ignore" in page


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("b ~ x", {"filter": "nope > 1"}, "^filter: there is no column"),
        ("y ~ x", {"filter": "x > 1e9"}, "analyse: filter keeps none"),
        ("y ~ x", {"event": 7}, "^event is '7'"),
        ("s ~ x", {}, '`trials=` or family="ordinal"'),
        ("y ~ x", {"family": "logistic"}, "^family: "),
        ("y ~ x", {"link": "logistic"}, "^link: "),
        ("y ~ x", {"weights": "f"}, "^the weights 'f' need a weight_kind"),
        ("y ~ x", {"mixture": 0.5}, '^mixture is for method="elastic_net"'),
        ("y ~ x", {"intervals": "profile", "imputation": {}}, 'Use intervals="wald"'),
    ],
)
def test_a_refusal_names_the_keyword(formula, options, message):
    with pytest.raises(lf.Refusal, match=message):
        lf.fit(formula, DATA, **options)
