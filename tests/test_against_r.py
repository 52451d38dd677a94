"""Formulas, expressions, fits and survey errors, beside R's."""

import numpy as np
import pytest
from support import DATA, NEW, R, close

import logitflow as lf
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.formula.design import Design
from logitflow.formula.evaluate import Scope
from logitflow.formula.values import Value
from logitflow.syntax.parser import parse


def cases(kind, name="formula"):
    return pytest.mark.parametrize("case", R[kind], ids=[case[name] for case in R[kind]])


def frame_of(data):
    return Recipe().load(open_frame(data), list(data.columns)).frame


def fit_as_r_did(case):
    model = lf.fit(case["formula"], DATA, **case["options"])
    ours, theirs = model.coefficients, case["coefficients"]
    assert list(ours["term"]) == theirs["term"]
    close(ours["estimate"], theirs["estimate"], atol=1e-8)
    close(ours["std_error"], theirs["std_error"])
    close(ours["p_value"], theirs["p_value"], rtol=1e-4, atol=0)
    return model


@cases("matrices", "right")
def test_model_matrix(case):
    design, x, _ = Design.learn(f"y ~ {case['right']}", [], Scope(frame_of(DATA), len(DATA)))
    assert design.names == case["names"]
    close(x.cross(np.arange(1.0, len(DATA) + 1)), case["sums"], atol=1e-7)
    if case["replayed"]:
        again, _ = design.matrix(design.conform(frame_of(NEW)), len(NEW))
        close(again.times(np.sqrt(np.arange(1, x.width + 1))), case["replayed"])


@cases("values", "text")
def test_expression(case):
    value = Scope(frame_of(DATA), len(DATA)).column(parse(case["text"]))
    close(Value(value, "").numbers[:40], case["values"], equal_nan=True)


@cases("fits")
def test_fit(case):
    model = fit_as_r_did(case)
    for name in ("log_lik", "deviance", "null_deviance", "aic", "bic"):
        close(getattr(model, name), case[name])
    close(model.predict(NEW.assign(x=NEW["x"] / 5, gap=NEW["x"] / 5)), case["predicted"])
    if expected := case["term_tests"]:
        tests = model.term_tests().query("test == 'lr'")
        assert list(tests["term"]) == expected["term"]
        assert list(tests["df"]) == expected["df"]
        close(tests["statistic"], expected["statistic"], atol=1e-7)


@cases("firth")
def test_firth(case):
    fit_as_r_did(case)


@cases("surveys")
def test_survey(case):
    (test,) = fit_as_r_did(case).term_tests().query("term == 'a'").to_dict("records")
    assert test["test"] == "wald"
    close(
        [test["statistic"], test["p_value"]],
        [case["wald"]["statistic"], case["wald"]["p_value"]],
        1e-5,
    )


def test_overdispersed_errors_are_the_jackknife_of_rows():
    with pytest.warns(UserWarning, match="Overdispersion"):
        model = lf.fit("wild ~ x + b + offset(log(z))", DATA, family="poisson")
    close(model.coefficients["robust_std_error"], R["study"]["overdispersed"])


def test_profile_limits_are_exact_roots():
    table = lf.fit("y ~ z + b", DATA, intervals="profile", level=0.9).coefficients
    close(table["conf_low"], R["study"]["profile"]["low"])
    close(table["conf_high"], R["study"]["profile"]["high"])


def test_roc_with_delong_interval():
    curve = lf.roc(DATA["y"], lf.fit("y ~ poly(x, 2) + z + a * b", DATA).predict(DATA))
    close([curve.conf_low, curve.auc, curve.conf_high], R["study"]["auc"])
    close(curve.classification()["threshold"], R["study"]["best"])


def test_a_whole_study(study):
    NEW.to_csv(study.folder / "new.csv", index=False)
    study.write("""
        models:
          small: y ~ x
          large: y ~ poly(x, 2) + z + a * b
          apart: y ~ z + b
        classification: {costs: {false_negative: 3}}
        validation: {fold_column: fold}
        predict: {path: new.csv}
    """).run("tables")
    r, rows = R["study"], study.table("predictions")[:12]
    (nested,) = study.table("nested_tests", smaller="small").to_dict("records")
    assert nested["larger"] == "large"  # by their spans: the names x and poly(x, 2)1 differ
    close(nested["statistic"], r["nested"])
    close(study.row("auc_tests")["statistic"], r["paired"])  # the one pair that is not nested
    close(
        study.row("classification", model="large", sample="apparent", rule="cost")["threshold"],
        r["cheapest"],
    )
    for ours, theirs in (
        ("leverage", "leverage"),
        ("cooks_distance", "cook"),
        ("residual", "residual"),
    ):
        close(rows[f"{ours}_large"], r[theirs])
    close(rows["out_of_fold_apart"], r["out_of_fold"])
    assert list(rows["fold"]) == list(DATA["fold"][:12])
    close(study.table("variance_inflation", model="large")["vif"], r["vif"])
    for metric, key in (("auc", "cv_auc"), ("calibration_slope", "cv_slope")):
        close(
            study.row("performance", model="apart", sample="cv", metric=metric)["estimate"], r[key]
        )
    close(
        study.row("goodness_of_fit", model="large", test="hosmer_lemeshow")["statistic"],
        r["hosmer_lemeshow"],
    )
    for variable, expected in r["effects"].items():
        effect = study.row("marginal_effects", model="large", variable=variable)
        close([effect["estimate"], effect["std_error"]], expected, 1e-5)
    close(study.table("scored")["conf_low_large"], r["scored_low"])
