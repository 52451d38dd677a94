"""The everyday functions beside R's, and the recodes in which R would mislead."""

import json

import numpy as np
import pandas as pd
import pytest
from support import DATA, NEW, ROOT, close

import logitflow as lf
from logitflow.columns.column import Categories
from logitflow.columns.labels import labelled
from logitflow.data.cleaning import clean
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.formula import compare
from logitflow.formula.design import Design
from logitflow.formula.evaluate import Scope
from logitflow.formula.values import Value
from logitflow.inference.answers import Answers
from logitflow.inference.effects import marginal_effects
from logitflow.inference.fitting import fit_model
from logitflow.inference.variables import variables
from logitflow.models.protocol import Spec
from logitflow.syntax.parser import parse
from logitflow.syntax.terms import Usage

R = json.loads((ROOT / "tests/reference/functions.json").read_text(encoding="utf-8"))
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def frame_of(data):
    return Recipe().load(open_frame(data), list(data.columns)).frame


def study(formula, data=DATA, roles=None, **recipe):
    roles = Roles("y", **roles or {})
    sample = clean(open_frame(data), Recipe(**recipe), roles, Usage.of([formula]))
    return fit_model(sample, Spec(formula))


def derived(text, **columns):
    data = pd.DataFrame(columns)
    column = (
        Recipe(derive={"new": text}).load(open_frame(data), ["new"], training=True).frame["new"]
    )
    if isinstance(column, Categories):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    return [None if np.isnan(value) else value for value in column]


@pytest.mark.parametrize("case", R["values"], ids=lambda case: case["text"])
def test_function(case):
    ours = Value(Scope(frame_of(DATA), len(DATA)).column(parse(case["text"])), "").numbers
    np.testing.assert_allclose(ours, np.array(case["values"], float), 1e-12, 1e-12)


@pytest.mark.parametrize("case", R["matrices"], ids=lambda case: case["right"])
def test_spline(case):
    rows = case["rows"]
    design, x, _ = Design.learn(f"y ~ {case['right']}", [], Scope(frame_of(DATA[:rows]), rows))
    assert design.names == case["names"]
    close(x.cross(np.arange(1.0, rows + 1)), case["sums"], atol=1e-7)
    again, _ = design.matrix(design.conform(frame_of(NEW)), len(NEW))
    close(again.times(np.sqrt(np.arange(1, x.width + 1))), case["replayed"])


def test_levels_sort_as_in_r():
    assert list(frame_of(pd.DataFrame({"w": R["levels"][::-1]}))["w"].levels) == R["levels"]


def test_a_dot_crosses():
    crossed = lf.fit("y ~ .^2", DATA[["y", "x", "z", "b"]]).coefficients
    assert crossed.equals(lf.fit("y ~ (x + z + b)^2", DATA).coefficients)


def test_a_recode_keeps_no_answer_missing():
    school = ["low", "high", None]
    assert derived("s %in% c('low')", s=school) == ["TRUE", "FALSE", None]
    assert derived("s %in% c('low', NA)", s=school) == ["TRUE", "FALSE", "TRUE"]
    for rest in ("TRUE ~ 'b'", ".default = 'b'"):
        assert derived(f"case_when(s == 'low' ~ 'a', {rest})", s=school) == ["a", "b", None]
    data = DATA.assign(a=DATA["a"].mask(DATA["k"] == 0))
    kept = study("y ~ x", data, filter="!(a %in% c('low'))").model.training.n
    assert kept == (data["a"] != "low").sum()


@pytest.mark.parametrize(
    ("formula", "recipe"),
    [
        ("y ~ x", {"filter": "a != 'tpo'"}),
        ("y ~ d", {"derive": {"d": "a %in% c('low', 'tpo')"}}),
        ("y ~ d", {"derive": {"d": "na_if(a, 'tpo')"}}),
        ("y ~ I(a == 'tpo')", {}),
        ("y ~ I('tpo' == factor(a))", {}),
    ],
)
def test_a_misspelt_level_is_refused(formula, recipe):
    with pytest.raises(lf.Refusal, match=r"never 'tpo'. Did you mean 'top'"):
        study(formula, **recipe)


def test_a_level_that_is_listed_or_dropped_or_absent_from_new_rows_is_not_misspelt():
    listed = {"a": ["low", "Mid", "top", "vast"]}
    assert study("y ~ x", filter="a != 'vast'", levels=listed).model.training.n == len(DATA)
    model = study("y ~ I(a %in% c('low', 'top'))", filter="a != 'top'").model
    predicted = model.predict(open_frame(pd.DataFrame({"a": ["Mid"]})))["estimate"]
    close(predicted, DATA.query("a == 'Mid'")["y"].mean())


def test_a_recode_keeps_the_order_of_factors():
    """As dplyr's if_else and coalesce do."""
    order = ["low", "mid", "high"]
    s, t = (pd.Categorical(each, order) for each in (["high", None, "low"], ["low", "mid", "low"]))
    assert derived("as.integer(if_else(s == 'low', NA_character_, s))", s=s) == [3, None, None]
    assert derived("as.integer(coalesce(s, t))", s=s, t=t) == [3, 2, 1]
    assert derived("coalesce(s, t) > 'low'", s=s, t=t) == ["TRUE", "TRUE", "FALSE"]


def test_a_recode_keeps_the_codes_that_labelled_columns_share():
    def either(other_labels):
        labels = {1.0: "Primary", 2.0: "High school", 5.0: "College"}
        own = labelled(np.array([5, np.nan, 1]), labels)
        other = labelled(np.array([1.0, 2, 5]), other_labels or labels)
        return Scope({"own": own, "other": other}, 3).column(parse("coalesce(own, other)"))

    assert either(None).levels == ("Primary", "High school", "College")
    assert list(Value(either(None), "").numbers) == [5, 2, 1]
    with pytest.raises(lf.Refusal, match="not numbers"):
        _ = Value(either({1.0: "College", 2.0: "High school", 5.0: "Primary"}), "").numbers


@pytest.mark.parametrize("later", [[5, 2], ["5", "2"], pd.Categorical([5, 2])])
@pytest.mark.parametrize(("stored", "expected"), [(pd.Categorical, [2, 1]), (list, [5, 2])])
def test_the_training_file_says_whether_a_column_is_a_factor(stored, expected, later):
    recipe = Recipe(derive={"number": "as.integer(dose)"})
    first, new = (open_frame(pd.DataFrame({"dose": each})) for each in (stored([2, 5, 10]), later))
    recipe.load(first, ["number"], training=True)
    assert list(recipe.load(new, ["number"]).frame["number"]) == expected


def test_a_list_of_identifiers_takes_one_pass(monkeypatch):
    monkeypatch.delattr(compare, "compare")
    assert derived("id %in% c('A1', 'a3')", id=["a1", "a2", "a3"]) == ["TRUE", "FALSE", "TRUE"]
    assert derived("id %in% 2:5000", id=[1, 2, None]) == ["FALSE", "TRUE", None]


def test_summaries_are_learnt_once_and_count_frequency_weights():
    roles, derive = {"weights": "f", "weight_kind": "frequency"}, {"c": "z - median(z)"}
    formula, repeated = "y ~ c + I(x > mean(x))", DATA.loc[DATA.index.repeat(DATA["f"])]
    model = study(formula, roles=roles, derive=derive).model
    by_hand = lf.fit(
        f"y ~ I(z - {repeated['z'].median()}) + I(x > {repeated['x'].mean()})", repeated
    )
    close(model.fit.estimate, by_hand.coefficients["estimate"])
    close(model.predict(open_frame(NEW))["estimate"], by_hand.predict(NEW))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max(x, 0)", r"pmax\(\)"),
        ("case_when(x > 0, 1)", "condition ~ value"),
        ("quantile(x, 2)", "between 0 and 1"),
        ("x %in% seq(1, 5, -1)", "must reach its end"),
        ("rowSums(cbind(x, x))", r"as in a \+ b"),
        ("difftime(x, x, units = 'days')", "Subtract the dates"),
        ("x - '2020-01-01'", "is a date and x is not"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(lf.Refusal, match=message):
        derived(text, x=[1, 2])


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-02-01", "2024-03-13"],
        ["01/02/2024", "13/03/2024"],
        ["2/1/2024", "3/13/2024"],
        ["1.2.2024", "13.3.2024"],
        ["01feb2024", "13mar2024"],
        ["Feb 1, 2024", "March 13, 2024"],
        ["1 de febrero de 2024", "13-Mar-2024"],
        ["2024-02-01T00:00:00+01:00", "2024/03/13 12:00 AM"],
    ],
)
def test_spellings_of_dates(texts):
    assert derived("d - '2024-01-31'", d=texts) == [1, 42]
    assert derived("d >= '2024-03-01'", d=texts) == ["FALSE", "TRUE"]
    assert derived("year(d + 300) * 100 + month(d)", d=texts) == [202402, 202503]


def test_dates_are_never_guessed():
    texts = ["01/02/2024", "03/04/2024"]
    with pytest.raises(lf.Refusal, match=r"'01/02/2024' does not tell.*as.Date"):
        derived("d > '2024-01-15'", d=texts)
    assert derived("as.Date(d, '%m/%d/%Y')", d=texts) == ["2024-01-02", "2024-03-04"]
    with pytest.raises(lf.Refusal, match="'soon' is not a date"):
        derived("d - min(d)", d=["2024-01-01", "soon"])
    days = ["2024-01-03", None, "2024-01-01"]
    assert derived("coalesce(d, max(d)) - min(d)", d=days) == [2, 2, 0]


@pytest.mark.parametrize("form", ["as.Date(c({}))", "c({})"])
def test_dates_are_cut_as_in_r(form):
    days = ["2020-01-01", "2020-03-01", "2020-06-01", "2021-01-01"]
    first, second = days[0], days[2]
    cut = "cut(d, " + form.format("'2020-06-01', '2020-01-01', '2021-01-01'")
    assert derived(f"{cut})", d=days) == [first, first, second, None]
    assert derived(f"{cut}, right = TRUE)", d=days) == [None, first, first, second]
    assert derived(f"{cut}, c('a', 'b'), include.lowest = TRUE)", d=days) == list("aabb")
    assert derived("cut(d, quantile(d, c(0, 1)), include.lowest = TRUE)", d=days) == [first] * 4
    with pytest.raises(lf.Refusal, match="needs dates as breaks"):
        derived("cut(d, 'month')", d=days)


@pytest.mark.parametrize(
    ("formula", "derive"),
    [
        ("z + z2", {"z2": "z^2", "z": "z - 5"}),
        ("c + z4", {"z2": "z^2", "z4": "z2^2", "z": "z - 5", "c": "z / 2"}),
        ("z2 + z3", {"z2": "z^2", "z3": "z2 * z", "z": "z - 5"}),
        ("z2 + c", {"z2": "z^2", "c": "z - 1", "z": "z - 5"}),
    ],
)
def test_an_overwritten_source_is_refused(formula, derive):
    with pytest.raises(lf.Refusal, match="Give the new 'z' a name of its own"):
        study(f"y ~ {formula}", derive=derive)


@pytest.mark.parametrize(
    ("formula", "derive", "expected"),
    [
        ("z + z2", {"z": "z - 5", "z2": "z^2"}, ["z"]),
        ("z2 + x", {"z2": "z^2", "z": "z - 5"}, ["z2", "x"]),
        ("gap + lost", {"lost": "is.na(gap)", "gap": "coalesce(gap, 0)"}, ["gap", "lost"]),
        ("x + c", {"c": "z - mean(x)"}, ["x", "c"]),
        ("x + z + c", {"c": "(z - mean(x))^2", "x": "x * 2"}, ["x", "z"]),
    ],
)
def test_which_columns_have_an_effect_of_their_own(formula, derive, expected):
    fitted = study(f"y ~ {formula}", derive=derive)
    table = pd.DataFrame(marginal_effects(fitted, variables(fitted.data), 0.95))
    assert list(table["variable"]) == expected
    assert (table["std_error"] > 0).all()


def test_times_are_compared_as_times():
    assert derived("t > '9:30'", t=["10:00", "08:15:00", "26:00"]) == ["TRUE", "FALSE", "TRUE"]
    with pytest.raises(lf.Refusal, match="holds times"):
        derived("t > 3", t=["10:00", "26:00"])


@pytest.mark.parametrize(
    ("formula", "recipe", "same_as"),
    [
        ("z + z2 + b", {"derive": {"z2": "z^2"}}, "z + I(z^2) + b"),
        ("z + high", {"derive": {"high": "z > 5"}}, "z + I(z > 5)"),
        ("z + z3", {"derive": {"z2": "z^2", "z3": "z2 * z"}}, "z + I(z^3)"),
        ("z + zx", {"derive": {"zx": "z * x"}}, "z + I(z * x)"),
        ("a + x + ax", {"derive": {"ax": "x * (a == 'top')"}}, "a + x + I(x * (a == 'top'))"),
        ("c + s", {"derive": {"c": "z - mean(z)", "s": "z^2"}}, "z + I(z^2)"),
        (
            "k + x + kx",
            {"derive": {"kx": "k * x"}, "levels": {"k": ["0", "1", "2", "3"]}},
            "factor(k) + x + I(k * x)",
        ),
    ],
)
def test_derived_columns_move_with_their_source(formula, recipe, same_as):
    ours, theirs = study(f"y ~ {formula}", **recipe), study(f"y ~ {same_as}")

    def contrasts(fitted, found, level):
        tables = Answers("", fitted, found, level).to([], with_curves=False).tables
        return [row for row in tables["contrasts"] if row["group"] == "all"]

    for table in (marginal_effects, contrasts):
        one, other = (
            pd.DataFrame(table(each, variables(each.data), 0.95)) for each in (ours, theirs)
        )
        other = other[other["variable"].isin(one["variable"])]
        assert not set(one["variable"]) & set(recipe["derive"])
        close(one[["estimate", "conf_low"]], other[["estimate", "conf_low"]], 1e-5)


@pytest.mark.parametrize(
    ("chained", "bracketed"),
    [("m %/% 5 %/% 2", "m %/% 10"), ("m %/% 10 %in% 1:2", "(m %/% 10) %in% 1:2")],
)
def test_a_chain_of_divisions_has_the_effect_of_its_bracketed_form(chained, bracketed):
    one, other = (lf.fit(f"y ~ I({each})", DATA) for each in (chained, bracketed))
    close(one.marginal_effects()["estimate"], other.marginal_effects()["estimate"])


def test_rounding_leaves_a_slope():
    rounded = lf.fit("y ~ floor(m / 10)", DATA).marginal_effects()
    tens = lf.fit("y ~ m", DATA.assign(m=DATA["m"] // 10)).marginal_effects()
    close(rounded["estimate"], tens["estimate"] / 10)
    named = lf.fit(
        "y ~ risk_factor + cut(risk_factor, 2)", DATA.rename(columns={"z": "risk_factor"})
    )
    assert list(named.marginal_effects()["contrast"]) == ["slope"]
