"""What must hold for any input."""

from contextlib import suppress
from itertools import product
from math import prod

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.stats import bernoulli
from support import DATA, close, read

import logitflow as lf
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.formula.evaluate import Scope
from logitflow.numerics.matrix import Coded, Matrix
from logitflow.syntax.parser import parse
from logitflow.syntax.signatures import SIGNATURES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SEEDS = st.integers(0, 2**32)
FORMULA = "y ~ poly(z, 2) + a * x + b"
NUMBERS = ["estimate", "std_error", "p_value"]
FRAME = Recipe().load(open_frame(DATA), ["x", "k", "a", "gap"]).frame
OPERATORS = ["+", "-", "*", "/", "^", ":", "&", "|", "==", "<", "%in%", "%%"]
ATOMS = ["x", "k", "a", "gap", "0", "1", "2", "-1.5", "'low'", "NA", "TRUE", "Inf", "c(0, 1, 2)"]
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds(
            "{}({})".format,
            st.sampled_from(["", "!", "-", *SIGNATURES]),
            st.lists(inner, min_size=1, max_size=3).map(", ".join),
        ),
    ),
    max_leaves=6,
)


def dummies(values):
    return list(pd.get_dummies(values).to_numpy(float).T)


# A formula's components, and the columns that each spans.
SPANS = {
    "x": [DATA["x"]],
    "log(z)": [np.log(DATA["z"])],
    "I(x^2 - z / 2)": [DATA["x"] ** 2 - DATA["z"] / 2],
    "scale(w)": [DATA["w"] - DATA["w"].mean()],
    "pmax(m, 12)": [DATA["m"].clip(lower=12)],
    "poly(z, 2, raw = TRUE)": [DATA["z"], DATA["z"] ** 2],
    "ifelse(k > 1, x, 1)": [DATA["x"].where(DATA["k"] > 1, 1)],
    "a": dummies(DATA["a"]),
    "b": dummies(DATA["b"]),
    "factor(k)": dummies(DATA["k"]),
    "I(year > 2010)": dummies(DATA["year"] > 2010),
    "cut(w, c(0, 30, 60, 99))": dummies(pd.cut(DATA["w"], [0, 30, 60, 99])),
}


@settings(max_examples=500)
@given(st.text("xk1.e ()+-*^~:%in,=!<&|`'\"\\") | st.text() | EXPRESSIONS)
def test_any_text_parses_or_is_refused(text):
    with suppress(lf.Refusal):
        tree = parse(text)
        assert str(parse(str(tree))) == str(tree)


@settings(max_examples=1500)
@given(EXPRESSIONS)
def test_any_expression_evaluates_or_is_refused(text):
    with suppress(lf.Refusal):
        assert len(Scope(FRAME, len(DATA)).column(parse(text))) == len(DATA)


@settings(max_examples=200)
@given(EXPRESSIONS)
def test_any_expression_as_a_formula_fits_or_is_refused(right):
    try:
        model = lf.fit(f"y ~ {right}", DATA)
    except lf.Refusal:
        return
    predicted = model.predict(DATA).dropna()
    assert len(predicted) == model.n
    close(model.log_lik, bernoulli.logpmf(DATA["y"][predicted.index], predicted).sum())
    model.marginal_effects()


@settings(max_examples=200)
@given(
    st.lists(
        st.lists(st.sampled_from(list(SPANS)), min_size=1, max_size=2, unique=True),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from([" * ", ":"]),
)
def test_a_formula_fits_as_least_squares_on_its_span(terms, operator):
    """None may be refused. The columns are built here, with no formula code."""
    # As in R, x:z + x:a has no slope for a's first level, so bare products stand alone.
    terms = terms[:1] if operator == ":" else terms
    columns = [np.ones(len(DATA))]
    for term in terms:
        spans = [[*SPANS[name], *([1] if operator == " * " else [])] for name in term]
        columns += [prod(each) * np.ones(len(DATA)) for each in product(*spans)]
    x = np.column_stack(columns)
    beta, _, rank, _ = np.linalg.lstsq(x, DATA["size"], rcond=1e-10)
    right = " + ".join(operator.join(term) for term in terms)
    model = lf.fit(f"size ~ {right}", DATA, family="gaussian")
    assert (model.coefficients["status"] == "ok").sum() == rank
    close(model.predict(DATA), x @ beta)


@settings(max_examples=300)
@given(
    st.sampled_from(["csv", "csv", "csv", "txt.gz", "xlsx", "sav", "parquet"]),
    st.binary(max_size=60)
    | st.text('01.,;"\t \r\nxyNA', max_size=60).map(lambda text: f"y,x\n0,1\n1,2\n{text}".encode()),
)
def test_any_file_is_read_or_refused(tmp_path_factory, suffix, content):
    path = tmp_path_factory.getbasetemp() / f"any.{suffix}"
    path.write_bytes(content)
    with suppress(lf.Refusal):
        assert set(read(path, "y ~ x").y) == {0, 1}


@settings(max_examples=15)
@given(SEEDS, st.floats(-9, 9), st.floats(-1e4, 1e4))
def test_row_order_and_units_change_nothing(seed, power, shift):
    base, moved = lf.fit("y ~ a + z + x", DATA), DATA.sample(frac=1, random_state=seed % 2**32)
    other = lf.fit("y ~ a + z + x", moved.assign(x=(moved["x"] + shift) * 10**power))
    close(other.deviance, base.deviance, 1e-9)
    close(other.coefficients["statistic"][1:], base.coefficients["statistic"][1:])


@settings(max_examples=10)
@given(
    SEEDS,
    st.sampled_from([{}, {"covariance": "robust"}, {"method": "firth"}, {"intervals": "profile"}]),
)
def test_frequency_weights_are_repeated_rows(seed, options):
    data = DATA.assign(f=np.random.default_rng(seed).integers(4, size=len(DATA)))
    weighted = lf.fit(FORMULA, data, weights="f", weight_kind="frequency", **options)
    repeated = lf.fit(FORMULA, data.loc[data.index.repeat(data["f"])], **options)
    close(weighted.coefficients[NUMBERS], repeated.coefficients[NUMBERS])
    close(weighted.marginal_effects()[NUMBERS], repeated.marginal_effects()[NUMBERS], 1e-5)
    close(weighted.bic, repeated.bic)


@settings(max_examples=150)
@given(SEEDS)
def test_separation_agrees_with_a_plain_linear_program(seed):
    random = np.random.default_rng(seed)
    x = random.integers(-2, 3, size=(random.integers(6, 14), 3))
    y = np.append([0, 1], x[2:, 0] + random.normal(size=len(x) - 2) > 0)
    if np.linalg.matrix_rank(ones := np.column_stack([np.ones(len(x)), x])) < 4:
        return
    cone = ones * (2 * y - 1)[:, None]
    reach = [
        [
            -linprog(-side * np.eye(4)[j], -cone, 0 * y, bounds=(-1, 1)).fun > 1e-7
            for side in (1, -1)
        ]
        for j in range(4)
    ]
    table = lf.fit("y ~ .", pd.DataFrame(x, columns=list("abc")).assign(y=y)).coefficients
    limits = {
        (True, False): np.inf,
        (False, True): -np.inf,
        (True, True): np.nan,
        (False, False): 0,
    }
    close(
        table["estimate"].where(table["status"] == "separated", 0),
        [limits[tuple(each)] for each in reach],
        equal_nan=True,
    )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.integers(1, 3)), max_size=12))
def test_auc_and_best_threshold_by_brute_force(rows):
    y, score, weight = np.array([(True, 2, 1), (False, 2, 1), *rows]).T
    curve = lf.roc(y, score, weights=weight)
    events, others = (np.repeat(score[y == side], weight[y == side]) for side in (1, 0))
    close(curve.auc, np.mean([(a > b) + (a == b) / 2 for a, b in product(events, others)]))
    points = curve.points
    index = (points["sensitivity"] + points["specificity"]).round(9)
    assert curve.classification()["threshold"][0] == points["threshold"][index == index.max()].max()


@settings(max_examples=10)
@given(SEEDS, st.sampled_from([50, 70_000]))
def test_coded_columns_act_as_their_dummies(seed, rows):
    random = np.random.default_rng(seed)
    a, b, (u, v, w) = (
        random.integers(4, size=rows),
        random.integers(3, size=rows),
        random.random((3, rows)),
    )
    x = Matrix(
        rows,
        8,
        [np.ones(rows), u],
        np.array([0, 4]),
        [Coded(a, np.array([-1, 1, 2, 3])), Coded(b, np.array([5, 6, 7]), v)],
        True,
    )
    dense = np.column_stack([np.ones(rows), np.eye(4)[a][:, 1:], u, np.eye(3)[b] * v[:, None]])
    root = random.normal(size=(8, 8))
    close(x.times(root), root @ dense.T)
    close(x.cross(w), w @ dense)
    close(x.gram(w), dense.T * w @ dense)
    close(x.quadratic(root), ((dense @ root) ** 2).sum(axis=1))
    close(x.group_totals(w, a, 4), np.eye(4)[a].T * w @ dense)


@pytest.mark.parametrize(("intercept", "link"), [(-0.5, "logit"), (-5, "logit"), (-0.5, "cloglog")])
def test_the_shortcuts_for_many_rows_keep_the_digits(monkeypatch, intercept, link):
    random, rows = np.random.default_rng(3), 220_000
    data = pd.DataFrame(
        {"u": random.normal(size=rows), "g": random.integers(40, size=rows)}
    ).sort_values("u")
    data["v"] = data["u"] + random.lognormal(size=rows) + 100
    data["y"] = random.random(rows) < 1 / (1 + np.exp(-intercept - data["u"] - data["g"] / 50))

    def answers():
        models = [
            lf.fit(formula, data, link=link)
            for formula in ("y ~ u * v + I(g == 3)", "y ~ u + factor(g)")
        ]
        return np.concatenate(
            [
                *(each.coefficients[NUMBERS[:2]].to_numpy().ravel() for each in models),
                models[0].term_tests()["statistic"],
            ]
        )

    quick = answers()
    monkeypatch.setattr("logitflow.solver.glm.LARGE", 10**9)
    monkeypatch.setattr("logitflow.solver.profile.Profile._nearby", lambda *_: None)
    monkeypatch.setattr("logitflow.solver.glm._PILOT_ROWS", 10**9)
    close(quick, answers(), atol=1e-7)
