"""Ordinal, multinomial and conditional models, against R."""

import json

import numpy as np
import pandas as pd
import pytest
from support import DATA, ROOT, close, fitted

from logitflow.data.readers.frames import open_frame
from logitflow.inference.coefficients import coefficients
from logitflow.inference.goodness import goodness_of_fit
from logitflow.inference.hypotheses import term_tests
from logitflow.inference.profiles import profile_limit

R = json.loads((ROOT / "tests/reference/classes.json").read_text())
GRADED = DATA.assign(grade=np.searchsorted([0.3, 0.45, 0.65], DATA["s"] / DATA["m"], "right"))
SURVEY = {"weights": "w", "weight_kind": "sampling", "cluster": "psu", "strata": "stratum"}


def column(model, key):
    return np.array([row[key] for row in coefficients(model)])


def agrees(model, answer, rtol=1e-6):
    for key in ("estimate", "std_error"):
        close(column(model, key), answer[key], rtol, rtol / 10)
    if "log_lik" in answer:
        close(model.likelihood.log_lik, answer["log_lik"])


def at_new_rows(model):
    frame = model.recipe.load(open_frame(GRADED[:3]), model.design.formula.columns).frame
    return model.means_at(model.design.conform(frame), 3, 0.95)


@pytest.mark.parametrize("link", R["ordinal"])
def test_ordinal(link):
    model = fitted("grade ~ x + a * b + offset(z/10)", GRADED, family="ordinal", link=link).model
    agrees(model, R["ordinal"][link])
    assert list(column(model, "term")[:4]) == ["0|1", "1|2", "2|3", "x"]
    close(at_new_rows(model)["estimate"].T, R["ordinal"][link]["predicted"])
    close(at_new_rows(model)["conf_low"].T, R["ordinal"][link]["low"])


def test_ordinal_tests_profiles_and_designs():
    plain = fitted("grade ~ x + a", GRADED, family="ordinal")
    close([row["statistic"] for row in term_tests(plain)], R["term_tests"])
    limits = [profile_limit(plain.in_sample, 3, 1.959964**2, side) for side in (-1, 1)]
    close(limits, R["profile"][0], 1e-4)
    counted = {"weights": "f", "weight_kind": "frequency"}
    agrees(fitted("grade ~ x + a", GRADED, family="ordinal", **counted).model, R["counted"])
    agrees(fitted("grade ~ x + a", GRADED, family="ordinal", **SURVEY).model, R["surveyed"], 1e-4)


def test_multinomial():
    model = fitted("grade ~ x + a", GRADED, family="multinomial").model
    agrees(model, R["multinomial"], 1e-5)
    close(at_new_rows(model)["estimate"].T, R["multinomial"]["predicted"], 1e-5)
    surveyed = fitted("grade ~ x + a", GRADED, family="multinomial", **SURVEY).model
    agrees(surveyed, R["multinomial_surveyed"], 1e-5)


@pytest.mark.parametrize(
    ("index", "formula"),
    [
        (0, "y ~ x + a * b + strata(g)"),
        (1, "y ~ x + z + offset(k/5) + strata(stratum, b)"),
        (2, "rare ~ x + z + strata(g)"),
    ],
)
def test_conditional(index, formula):
    agrees(fitted(formula, DATA).model, R["conditional"][index])


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
@pytest.mark.parametrize("design", [{}, {"cluster": "g"}, SURVEY])
@pytest.mark.parametrize("formula", ["y ~ year + I(year^2) + a", "y ~ x + I(2*x) + b", "y ~ x + g"])
def test_two_classes_give_the_logit(family, design, formula):
    """With its aliasing, separation, wide factors and robust errors."""
    data = DATA.assign(y=DATA["y"].where(DATA["g"] != "g07", 1))
    ours, logit = (
        fitted(formula, data, family=each, **design).model for each in (family, "binomial")
    )
    flip = np.where((np.arange(len(logit.fit.beta)) == 0) & (family == "ordinal"), -1, 1)
    close(flip * ours.fit.estimate, logit.fit.estimate, 1e-5, equal_nan=True)
    close(column(ours, "std_error"), column(logit, "std_error"), 1e-4, equal_nan=True)
    close(ours.likelihood[:3], logit.likelihood[:3])


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_a_level_in_one_class_is_separated_and_the_rest_are_fitted(family):
    data = GRADED.assign(grade=GRADED["grade"].where(GRADED["a"] != "top", 3))
    whole = fitted("grade ~ x + a", data, family=family)
    rest = fitted("grade ~ x + a", data[data["a"] != "top"], family=family).model
    own = column(whole.model, "term") == "atop"
    assert whole.model.fit.estimate[own][-1] == np.inf
    assert whole.model.fit.separated[own].all()
    close(whole.model.fit.estimate[~own], rest.fit.estimate)
    close(column(whole.model, "std_error")[~own], column(rest, "std_error"))
    close(whole.data.to_rows(whole.in_sample.means)[3, data["a"] == "top"], 1)


def test_what_the_sets_were_matched_on_is_aliased_and_a_perfect_exposure_is_separated():
    model = fitted("y ~ x + stratum + rare + strata(stratum)", DATA).model
    assert list(column(model, "status")) == ["ok", "aliased", "separated"]
    rest = fitted("y ~ x + strata(stratum)", DATA[DATA["rare"] == 0]).model
    close(model.fit.estimate[0], rest.fit.estimate[0])


def test_frequency_weights_are_people_in_a_set():
    counted = fitted("y ~ x + strata(g)", DATA, weights="f", weight_kind="frequency").model
    repeated = fitted("y ~ x + strata(g)", DATA.loc[DATA.index.repeat(DATA["f"])]).model
    close(column(counted, "statistic"), column(repeated, "statistic"))


@pytest.mark.parametrize(("family", "df"), [("ordinal", 1), ("multinomial", 2)])
def test_the_link_test_finds_a_curve_whichever_class_is_first(family, df):
    random = np.random.default_rng(0)
    x, b = random.normal(size=(2, 600))
    eta = x + b / 4 + x**2 / 2
    y = np.digitize(eta + random.logistic(size=600), [0, 1.5])
    if family == "multinomial":
        y = (np.outer([0, 0.5, 1], eta) + random.gumbel(size=(3, 600))).argmax(axis=0)

    def link(formula, y):
        rows = pd.DataFrame({"x": x, "b": b, "y": y})
        (row,) = goodness_of_fit(fitted(formula, rows, family=family))
        return row

    found = link("y ~ x + b", y)
    assert (found["df"], found["applies"]) == (df, True)
    assert found["p_value"] < 1e-4
    assert link("y ~ x + b", 2 - y)["statistic"] == pytest.approx(found["statistic"])
    assert link("y ~ x + b + I(x^2)", y)["p_value"] > 0.01
