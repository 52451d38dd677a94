"""Adjusted predictions, contrasts, their change between models, and tests of whole variables."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import DATA, ROOT, analysed, close

import logitflow as lf
from logitflow.config.loader import validate
from logitflow.config.schema import Study

R = json.loads((ROOT / "tests/reference/effects.json").read_text())
DESIGNS = {
    "plain": {},
    "counted": {"design": {"weights": "f", "weight_kind": "frequency"}},
    "trials": {"outcome": {"column": "s", "trials": "m"}},
    "clustered": {"design": {"cluster": "g"}},
    "survey": {
        "design": {"weights": "w", "weight_kind": "sampling", "cluster": "psu", "strata": "stratum"}
    },
}


def pair(row, scale=float):
    return scale(row["estimate"]), row["std_error"]


@pytest.mark.parametrize("design", DESIGNS)
def test_each_design_agrees_with_r(design):
    y, r = "s" if design == "trials" else "y", R[design]
    results = analysed(
        DATA,
        models={"crude": f"{y} ~ a", "full": f"{y} ~ a * b + x + I(x^2) + z"},
        effects=[
            {"of": "a"},
            {"of": "a", "by": "b"},
            {"of": "a", "at": {"x": [1]}},
            {"of": "x", "change": 0.5},
        ],
        **DESIGNS[design],
    )

    def contrast(group, measure, label="top"):
        return results.row("contrasts", model="full", contrast=label, group=group, measure=measure)

    assert not results.models["full"]["overdispersed"]
    mid = results.row("adjusted_predictions", model="full", value="Mid", group="all")
    close(pair(mid), r["prediction"])
    close(pair(contrast("all", "odds_ratio"), np.log), r["odds_ratio"])
    close(pair(contrast("b=yes vs b=no", "ratio"), np.log), r["between"])
    close(pair(contrast("x=1", "difference")), r["at"])
    close(pair(contrast("all", "difference", "+0.5")), r["step"])
    close(pair(results.row("effect_changes", contrast="top")), r["change"], 1e-5)


def test_a_rate_model_keeps_each_rows_exposure():
    model = lf.fit("count ~ a + b + x + z + offset(log(z))", DATA, family="poisson")
    table = model.effects("a", by="b")
    assert set(table["measure"]) == {"difference", "ratio"}
    top = model.effects("a").query("contrast == 'top'")
    close(pair(top.iloc[0]), R["rate"])
    close(top.iloc[1]["estimate"], model.coefficients.set_index("term")["exp_estimate"]["atop"])
    # The model's form makes the groups' ratios equal, which is no finding and has no test.
    between = table.query("group == 'b=yes vs b=no' and measure == 'ratio'")
    assert (between["estimate"] == 1).all() and between["p_value"].isna().all()


@pytest.mark.parametrize(
    "formula",
    ["b * (x + I(x^2) + I(x^3))", "b * poly(x, 3)", "b / poly(x, 3)", "0 + b + b:bs(x, 3)"],
)
def test_a_variables_tests_do_not_depend_on_how_its_terms_are_written(formula):
    tests = lf.fit(f"y ~ {formula}", DATA).variable_tests().query("variable == 'x'")
    assert list(tests["hypothesis"]) == list(R["tests"])
    assert list(tests["df"]) == [6, 4, 3]
    close(tests["statistic"], list(R["tests"].values()))


def test_a_curve_that_cannot_be_a_line_has_no_test_of_linearity():
    tests = lf.fit("y ~ log(z) + year + I(year^2) + x * b", DATA).variable_tests()
    assert list(tests.query("hypothesis == 'nonlinear'")["variable"]) == ["year"]


def test_derived_columns_follow_both_the_variable_and_what_is_held():
    effects = [{"of": "x", "values": [0, 1], "at": {"z": [2, 6]}}, {"of": "z", "change": "sd"}]
    derived = analysed(
        DATA,
        data={"path": "", "derive": {"z2": "z^2", "xz": "x * z"}},
        models={"m": "y ~ x + z + z2 + xz"},
        effects=effects,
    )
    written = analysed(DATA, models={"m": "y ~ x * z + I(z^2)"}, effects=effects)
    close(*([pair(row) for row in each.rows("contrasts")] for each in (derived, written)))
    assert derived.row("questions", variable="z")["shift"] == pytest.approx(DATA["z"].std())


def test_groups_may_come_from_any_column_and_have_gaps(data):
    data.loc[:29, "b"], data.loc[200:, "x"] = None, np.nan
    data.index = data.index[::-1]
    model = lf.fit("y ~ x + a", data)
    table = model.adjusted_predictions("a", by="b", values=["top", "low"])
    assert list(table["group"].unique()) == ["b=no", "b=yes"]
    own = data.query("b == 'yes'").assign(a="top")
    close(table["estimate"][2], model.predict(own).mean())


def test_limits_of_a_probability_stay_inside_its_range():
    table = lf.fit("rare ~ x", DATA).adjusted_predictions("x", values=[-2, 0, 2])
    assert (table["estimate"] < 2 * table["std_error"]).any() and (table["conf_low"] > 0).all()


def test_a_value_beyond_the_data_is_flagged():
    model = lf.fit("y ~ z", DATA)
    with pytest.warns(UserWarning, match="'z' at 40 lies outside"):
        model.effects("z", values=[5, 40])
    with warnings.catch_warnings(action="error"):
        model.effects("z", change=1)


@pytest.mark.filterwarnings("ignore:.*outside the data's range")
@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"of": "zz"}, "no model has 'zz'. Did you mean 'z'"),
        ({"of": "a", "values": ["low", "tip"]}, "no level 'tip'.*Did you mean 'top'"),
        ({"of": "a", "values": ["top", "TOP"]}, "twice"),
        ({"of": "a", "change": 1}, "change adds to a number"),
        ({"of": "z", "values": [1, 2], "change": 1}, "not both"),
        ({"of": "z", "values": [1]}, "a reference, and others"),
        ({"of": "z", "values": [1, "high"]}, "'high' is not"),
        ({"of": "z", "values": [1, 0]}, "'z' at 0: a term is not defined"),
        ({"of": "z", "change": -5}, "'z' at -5: a term is not defined"),
        ({"of": "z", "change": 0}, "changes nothing"),
        ({"of": "k", "values": [1, 9]}, "has the level '9'"),
        ({"of": "a", "at": {"z": [-1]}}, "z=-1: a term is not defined"),
        ({"of": "a", "at": {"a": ["low"]}}, "use values"),
        ({"of": "a", "at": {"x": [1]}}, "no model has 'x'"),
        ({"of": "a", "by": "x"}, "too many for groups"),
        ({"of": "a", "by": "y"}, "is the outcome"),
        ({"of": "a", "by": "bb"}, "no column 'bb'"),
    ],
)
def test_a_senseless_question_is_refused(question, words):
    with pytest.raises(lf.Refusal, match=words):
        lf.fit("y ~ log(z) + a + factor(k)", DATA).effects(**question)


def test_the_config_refuses_a_variable_in_no_model_and_the_study_a_follower():
    config = {"outcome": {"column": "y"}, "models": {"m": "y ~ z + z2"}}
    config["data"] = {"path": "", "derive": {"z2": "z^2"}}
    with pytest.raises(lf.Refusal, match="question 2: no model has 'x'"):
        validate(Study, config | {"effects": [{"of": "z"}, {"of": "x"}]})
    with pytest.raises(lf.Refusal, match="'z2' is derived from 'z'"):
        analysed(DATA, **config, effects=[{"of": "z2"}])


def test_a_question_that_no_model_can_answer_is_refused():
    with pytest.raises(lf.Refusal, match="only in a derived column"):
        analysed(
            DATA,
            data={"path": "", "derive": {"high": "z > 5"}},
            models={"one": "y ~ x + high", "other": "y ~ z"},
            effects=[{"of": "x", "at": {"z": [2, 8]}}],
        )


def test_a_curve_on_part_of_the_rows_is_the_average_over_all():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": random.normal(size=30_000), "z": random.normal(size=30_000)})
    data["y"] = 1 * (random.random(len(data)) < expit(data["x"] + 2 * data["z"] - 2))
    model = lf.fit("y ~ x + z", data)
    rows = analysed(data, models={"m": "y ~ x + z"}).rows("effect_curves", variable="x")[::6]
    exact = [model.predict(data.assign(x=row["value"])).mean() for row in rows]
    close([row["estimate"] for row in rows], exact, atol=0.005)
