"""The engine of multiple imputation, held to the data from before their gaps were made."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import close

from logitflow.columns.column import is_missing, take
from logitflow.data.cleaning import clean
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles, one_row_each
from logitflow.errors import Refusal
from logitflow.imputation.imputed import Imputed
from logitflow.imputation.imputer import Imputer
from logitflow.inference.coefficients import parameter_estimates
from logitflow.inference.estimates import pool
from logitflow.inference.fitting import fit_model
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Spec
from logitflow.syntax.terms import Usage

pytestmark = pytest.mark.filterwarnings("error")


def sample_of(data, derive=None, **roles):
    """With all its gaps."""
    roles, recipe = Roles("y", **roles), Recipe(derive=derive or {})
    carried = [name for name in (*data, *recipe.derive) if name not in roles.columns]
    return clean(open_frame(data), recipe, roles, Usage([], None), carried=carried)


def with_gaps(data, random, share, *names):
    return data.assign(
        **{name: data[name].mask(random.random(len(data)) < share) for name in names}
    )


def estimates(sample, formula):
    family = sample.roles.family
    model = fit_model(sample, Spec(formula, family, "log" if family == "gamma" else None)).model
    return parameter_estimates(model, model.covariance)


def pooled(sample, formula, datasets=10, **options):
    imputed = Imputer(sample, [formula], **options).impute(range(datasets))
    return pool([estimates(each, formula) for each in imputed.samples(sample)])


def assert_recovers(found, whole):
    """The gaps add up to about one standard error of noise; a flattened term is off by many."""
    close((found.values - whole.values) / found.std_errors, 0, atol=2)


def base(rows, seed=1):
    random = np.random.default_rng(seed)
    z = random.normal(size=rows)
    x = 0.6 * z + 0.8 * random.normal(size=rows)
    y = 1 * (random.random(rows) < expit(x - 0.5 * z))
    return random, pd.DataFrame({"y": y, "x": x, "z": z})


@pytest.fixture(scope="module")
def study():
    """A column of each type, all with gaps."""
    random, data = base(600)
    x, noise = data["x"], lambda: random.normal(size=600)
    data = data.assign(
        dose=np.exp(x + noise()),
        packs=np.where(x + noise() > 0.3, np.ceil(np.exp(2 + noise() / 2)), 0),
        share=expit(2 * x + noise()),
        grade=np.digitize(x + noise(), [-1, 0, 1]) * 2.0,
        flag=(x + noise() > 1) * 1.0,
        kind=np.array(["a", "b", "c"])[np.digitize(x + noise(), [-0.5, 0.5])],
        helper=x + noise() / 5,
    )
    gapped = with_gaps(data, random, 0.2, *data.columns.drop(["y", "z"]))
    sample = sample_of(gapped, {"x2": "(x - mean(x))^2", "high": "dose > 2"})
    formulas = [
        "y ~ x + x2 + log(dose) + high + sqrt(packs) + kind * z",
        "y ~ ns(share, 3) + factor(grade) + flag",
    ]
    imputer = Imputer(sample, formulas, ["helper"], seed=3)
    return data, sample, imputer, imputer.impute(range(6))


def test_intervals_cover_a_square_and_an_interaction():
    formula, beta, covered, found = "y ~ x + z + I(x^2) + x:z", [-1, 0.3, 0.4, 0.5, 0.5], [], []
    for seed in range(40):
        random, data = base(600, seed)
        x, z = data["x"], data["z"]
        data["y"] = 1 * (random.random(600) < expit(beta @ np.array([x**0, x, z, x**2, x * z])))
        data = with_gaps(data, random, expit(-1.3 + data["y"] * (1 + z)), "x")
        columns = pooled(sample_of(data), formula, 5, seed=seed).columns(0.95)
        covered.append((columns["conf_low"] < beta) & (beta < columns["conf_high"]))
        found.append(columns["estimate"])
    assert 0.92 < np.mean(covered) < 0.985
    close(np.mean(found, axis=0), beta, atol=0.07)


OUTCOMES = {
    "gaussian": lambda random, eta: eta + random.normal(size=len(eta)) / 2,
    "poisson": lambda random, eta: random.poisson(np.exp(eta / 2)),
    "negative_binomial": lambda random, eta: random.poisson(random.gamma(2, np.exp(eta / 2))),
    "gamma": lambda random, eta: random.gamma(3, np.exp(eta / 2)),
    "binomial": lambda random, eta: random.binomial(8, expit(eta - 1)),
    "ordinal": lambda random, eta: np.digitize(eta + random.logistic(size=len(eta)), [-1, 0.5, 2]),
    "multinomial": lambda random, eta: np.argmax(
        np.outer(eta, [0, 1, -1]) + random.gumbel(size=(len(eta), 3)), axis=1
    ),
}


@pytest.mark.parametrize("family", OUTCOMES)
def test_each_family_keeps_a_square(family):
    roles = {"family": family} | ({"trials": "n"} if family == "binomial" else {})
    formula, shifts = "y ~ x + I(x^2) + z", []
    for seed in range(5):
        random, data = base(1_500, seed)
        eta = (0.5 * data["x"] ** 2 + 0.5 * data["z"]).to_numpy()
        data = data.assign(y=OUTCOMES[family](random, eta), n=8)
        share = np.where(data["y"] > data["y"].median(), 0.5, 0.2)
        share[[data["x"].argmin(), data["x"].argmax()]] = 0  # nothing is imputed beyond the range
        found = pooled(sample_of(with_gaps(data, random, share, "x"), **roles), formula, 4)
        whole = estimates(sample_of(data, **roles), formula)
        shifts.append((found.values - whole.values) / found.std_errors)
    close(np.mean(shifts, axis=0), 0, atol=1)


@pytest.mark.parametrize("name", ["dose", "packs", "grade", "flag", "kind"])
def test_each_type_of_column_recovers_its_effect(name):
    random, data = base(4_000)
    x = data.pop("x")
    column, effect = {
        "dose": (np.exp(x), np.exp(x) / 3),
        "packs": (packs := np.where(x > 0, np.ceil(10 * x), 0), packs / 10),
        "grade": (grade := np.digitize(x, [-1, -0.3, 0.5, 1.5]), grade / 2),
        "flag": (1.0 * (x > 1), 1.0 * (x > 1)),
        "kind": (np.array(["b", "a", "c"])[np.digitize(x, [-0.5, 0.5])], 1.0 * (abs(x) > 0.5)),
    }[name]
    data[name], data["y"] = column, 1 * (random.random(4_000) < expit(effect - data["z"] - 0.5))
    gapped = with_gaps(data, random, expit(-1.5 + data["y"] * (1 + data["z"])), name)
    formula = f"y ~ {name} + z"
    assert_recovers(pooled(sample_of(gapped), formula), estimates(sample_of(data), formula))


def test_columns_keep_their_type_range_and_shape(study):
    data, sample, _, imputed = study
    values = imputed.values
    for name in ("x", "dose", "packs", "share"):
        observed = sample.frame[name]
        assert np.nanmin(observed) <= values[name].min() < values[name].max() <= np.nanmax(observed)
        lost = data[name][np.isnan(observed)]
        close(np.median(values[name]), lost.median(), atol=data[name].std() / 4)
        assert np.corrcoef(values[name].mean(axis=0), lost)[0, 1] > 0.25
    assert not (values["packs"] % 1).any()
    close((values["packs"] == 0).mean(), (data["packs"] == 0).mean(), atol=0.08)
    assert set(values["grade"].flat) == {0, 2, 4, 6}
    assert set(values["flag"].flat) == {0, 1}
    assert set(values["kind"].flat) == {0, 1, 2}


def test_derived_columns_follow_and_observed_values_stay(study):
    _, sample, _, imputed = study
    for frame in (each.frame for each in imputed.samples(sample)):
        close(frame["x2"], (frame["x"] - np.nanmean(sample.frame["x"])) ** 2)
        assert (frame["high"].codes == (frame["dose"] > 2)).all()
        seen = ~np.isnan(sample.frame["x"])
        assert (frame["x"][seen] == sample.frame["x"][seen]).all()
        assert not any(is_missing(column).any() for column in frame.values())


def test_a_derived_column_with_gaps_of_its_own_is_imputed_as_it_stands():
    random, data = base(400)
    whole = estimates(sample_of(data, {"square": "x^2"}), "y ~ x + square + z")
    coded = data.assign(code=data["x"].mask(random.random(400) < 0.2, 999)).drop(columns="x")
    sample = sample_of(coded, {"x": "ifelse(code == 999, NA, code)", "square": "x^2"})
    assert_recovers(pooled(sample, "y ~ x + square + z"), whole)


def test_knots_are_those_of_the_observed_values(study):
    _, sample, imputer, imputed = study
    formula = "y ~ ns(share, 3) + factor(grade) + flag"
    design = imputer.design(formula)
    close(
        design.memory["ns(share, 3)"]["knots"],
        np.nanquantile(sample.frame["share"], [1 / 3, 2 / 3]),
    )
    assert Patterns.build(next(imputed.samples(sample)), formula, design).rows.x.width == 8


def test_shards_change_nothing(study):
    *_, imputer, imputed = study
    joined = Imputed.join([imputer.impute(each) for each in ([0], [1, 2], range(3, 6))])
    (header, arrays), (expected_header, expected) = joined.stored(), imputed.stored()
    assert header == expected_header
    for key, array in expected.items():
        np.testing.assert_array_equal(arrays[key], array, key)
    assert len({each.tobytes() for each in imputed.values["x"]}) == 6


def test_held_out_rows_reach_nothing_but_their_own_gaps():
    random, data = base(300)
    data, trained = with_gaps(data, random, 0.3, "x", "z"), np.arange(300) >= 100
    changed = data.assign(y=np.where(trained, data["y"], 1 - data["y"]))
    changed.loc[:49, "z"] += 5
    one, other = (
        Imputer(sample_of(each), ["y ~ x * z"]).impute(range(3), trained).values["x"]
        for each in (data, changed)
    )
    moved = np.flatnonzero(data["x"].isna()) < 50
    assert (one[:, ~moved] == other[:, ~moved]).all()
    assert (one[:, moved] != other[:, moved]).any()


def test_row_weights_count():
    random, data = base(2_000)
    slope = np.tile([1, -1], 1_000)
    data = with_gaps(data.assign(x=slope * data["z"] + data["x"] / 9), random, 0.2, "x")
    imputed = Imputer(sample_of(data), ["y ~ x + z"]).impute(range(4), np.where(slope > 0, 4, 1))
    z = data["z"][data["x"].isna()]
    close(np.polyfit(z, imputed.values["x"].mean(axis=0), 1)[0], 0.6 + 0.6 / 9, atol=0.15)


def test_new_rows_are_filled_alone_and_from_a_saved_model(study):
    _, sample, _, imputed = study
    header, arrays = imputed.stored()
    model = Imputed.restore(json.loads(json.dumps(header, allow_nan=False)), arrays).model
    new = {
        name: column[:80] for name, column in sample.frame.items() if name not in ("y", "helper")
    }
    new["z"] = np.where(np.arange(80) % 3, new["z"], np.nan)  # complete in training
    together = imputed.model.complete(new, 80)
    assert not any(is_missing(column).any() for each in together for column in each.values())
    for rows in (np.array([3]), np.arange(80)[::-2]):
        for part, whole in zip(model.complete(take(new, rows), len(rows)), together, strict=True):
            for name in ("x", "x2", "z", "dose", "packs"):
                assert (part[name] == whole[name][rows]).all()
            assert (part["kind"].codes == whole["kind"].codes[rows]).all()
    assert all(np.isfinite(each["x2"]).all() for each in model.complete({}, 1))


def test_new_rows_get_their_conditional_distribution():
    random, data = base(5_000)
    data["flag"] = 1.0 * (random.random(5_000) < expit(data["z"] - 2))
    sample = sample_of(with_gaps(data, random, 0.2, "x"))
    model = Imputer(sample, ["y ~ x + z + flag"]).impute(range(100), cycles=3).model
    frames = model.complete({"z": np.array([-1.0, 1.5])}, 2)
    x, flag = (np.array([each[name] for each in frames]) for name in ("x", "flag"))
    close(x.mean(axis=0), [-0.6, 0.9], atol=0.08)
    close(x.std(axis=0), [0.8, 0.8], atol=0.08)
    close(flag.mean(axis=0), expit([-3, -0.5]), atol=0.1)


def test_the_model_holds_no_values_but_the_range(study):
    _, sample, _, imputed = study
    model, x = imputed.model, np.sort(sample.frame["x"][~np.isnan(sample.frame["x"])])[1:-1]
    text = json.dumps(model.header())
    assert not any(repr(value) in text for value in x.tolist())
    assert all(
        max(each.shape) < 300 and not np.isin(each, x).any() for each in model.arrays.values()
    )


def test_an_auxiliary_column_mends_gaps_that_depend_on_it():
    random, data = base(4_000)
    data["helper"] = data["x"] + data["y"] + random.normal(size=4_000) / 2
    gapped = with_gaps(data, random, expit(2 * data["helper"] - 2), "x")
    sample, whole = sample_of(gapped), estimates(sample_of(data), "y ~ x + z")
    assert_recovers(pooled(sample, "y ~ x + z", auxiliary=["helper"]), whole)
    assert abs(pooled(sample, "y ~ x + z").values[0] - whole.values[0]) > 4 * whole.std_errors[0]


def test_a_frequency_row_becomes_its_people():
    random, data = base(3_000)
    data = data.assign(x=1.0 * (data["x"] > 0), z=1.0 * (data["z"] > 0))
    gapped = with_gaps(data, random, 0.2 + 0.3 * data["y"], "x")
    table = gapped.value_counts(dropna=False).reset_index()
    sample = sample_of(table, weights="count", weight_kind="frequency")
    with pytest.raises(Refusal, match="stands for several people"):
        Imputer(sample, ["y ~ x + z"])
    sample = one_row_each(sample, ["x", "z"])
    assert (sample.observations, len(sample)) == (3_000, 8 + gapped["x"].isna().sum())
    found, plain = (pooled(each, "y ~ x + z", 30) for each in (sample, sample_of(gapped)))
    close(found.values, plain.values, atol=0.05)
    close(found.std_errors, plain.std_errors, rtol=0.15)


@pytest.mark.parametrize("by", ["y", "y and z"])
def test_sampling_weights_that_depend_on_the_outcome(by):
    random, data = base(12_000)
    data["y"] = 1 * (random.random(12_000) < expit(data["x"] ** 2 / 2 - 2))
    data["w"] = np.where(data["y"] & ((by == "y") | (data["z"] > 0)), 1, 4)
    data = data[random.random(12_000) < 1 / data["w"]]
    roles, formula = {"weights": "w", "weight_kind": "sampling"}, "y ~ x + I(x^2) + z"
    gapped = sample_of(with_gaps(data, random, 0.35, "x"), **roles)
    assert_recovers(pooled(gapped, formula), estimates(sample_of(data, **roles), formula))


@pytest.mark.parametrize("role", ["cluster", "strata"])
def test_a_gap_takes_after_its_group(role):
    random, data = base(1_200)
    data["g"] = np.arange(1_200) % 60
    data["x"] = 2 * random.normal(size=60)[data["g"]] + random.normal(size=1_200)
    gapped = with_gaps(data, random, 0.3, "x")
    x = Imputer(sample_of(gapped, **{role: "g"}), ["y ~ x + z"]).impute(range(5)).values["x"]
    close((x - data["x"][gapped["x"].isna()].to_numpy()).std(), 2**0.5, rtol=0.15)


def test_a_column_of_clusters_has_one_value_in_each():
    random, data = base(600)
    data["g"] = np.arange(600) % 20
    data["x"] = random.normal(size=20)[data["g"]]
    sample = sample_of(with_gaps(data, random, 0.3, "x"), cluster="g")
    (completed,) = Imputer(sample, ["y ~ x + z"]).impute([0]).samples(sample)
    close(completed.frame["x"], data["x"])
    with pytest.raises(Refusal, match="describes whole clusters"):
        Imputer(sample_of(data.assign(x=data["x"].mask(data["g"] == 3)), cluster="g"), ["y ~ x"])


def test_perfect_prediction_and_collinear_columns():
    random, data = base(300)
    data = data.assign(
        flag=data["y"] * 1.0, twin=2 * data["x"], side=1.0 * (data["z"] > 0), one=1.0
    )
    gapped = with_gaps(data, random, 0.2, "flag", "x", "side", "one")
    imputed = Imputer(sample_of(gapped), ["y ~ flag + x + twin + side + z + one"]).impute(range(10))
    lost = {name: data[name][gapped[name].isna()].to_numpy() for name in imputed.values}
    assert (imputed.values["flag"] == lost["flag"]).mean() > 0.9
    assert (imputed.values["side"] == lost["side"]).mean() > 0.9
    assert (imputed.values["x"] - lost["x"]).std() < 0.15
    assert (imputed.values["one"] == 1).all()


def test_more_columns_than_rows():
    random, data = base(60)
    noise = pd.DataFrame(random.normal(size=(60, 200))).add_prefix("n")
    data = pd.concat([data.assign(twin=data["x"] + noise["n0"] / 4), noise], axis=1)
    gapped = with_gaps(data, random, 0.25, "x", "n1", "n2")
    formula = f"y ~ {' + '.join(data.columns[1:])}"
    imputed = Imputer(sample_of(gapped), [formula]).impute(range(8), np.arange(60) >= 10)
    assert np.corrcoef(imputed.values["x"].mean(axis=0), data["x"][gapped["x"].isna()])[0, 1] > 0.7
    assert imputed.model.arrays["loadings"].shape[2] < 10


def test_values_stay_inside_a_term_of_two_columns():
    random, data = base(400)
    data["x"] = data["z"] + random.exponential(size=400) / 3
    sample = sample_of(with_gaps(data, random, 0.3, "x", "z"))
    imputed = Imputer(sample, ["y ~ log(x - z)"]).impute(range(4), np.arange(400) >= 80)
    for each in imputed.samples(sample):
        assert (each.frame["x"] > each.frame["z"]).all()


def test_many_levels_random_intercepts_offsets_and_unknown_levels():
    random, data = base(900)
    data = data.assign(
        site=[f"s{at % 90}" for at in range(900)],
        g=np.arange(900) // 30,
        time=random.exponential(size=900),
        kind=random.choice(["a", "b", "c"], 900),
    )
    sample = sample_of(with_gaps(data, random, 0.2, "x", "time", "kind"), {"band": "cut(x, 3)"})
    formulas = ["y ~ band + site + kind + offset(log(time))", "y ~ z + (1 | g)"]
    imputed = Imputer(sample, formulas).impute(range(2), np.arange(900) >= 90)
    assert all(np.isfinite(each).all() for each in imputed.values.values())
    new = sample_of(pd.DataFrame({"y": [0, 1], "kind": ["new", None], "x": [np.nan, 0.0]})).frame
    for frame in imputed.model.complete(new, 2):
        assert frame["kind"].levels[frame["kind"].codes[0]] == "new"
        assert frame["kind"].levels[frame["kind"].codes[1]] in "abc"
        assert not any(is_missing(frame[name]).any() for name in ("site", "band", "time"))


def test_complete_training_rows_still_give_a_model():
    sample = sample_of(base(200)[1])
    imputed = Imputer(sample, ["y ~ x + z"]).impute(range(2))
    assert not imputed.values
    assert all(np.isfinite(each["x"]) for each in imputed.model.complete({"z": np.ones(1)}, 1))


def test_r_hat_tells_chains_that_have_not_mixed(study):
    imputed = study[3]
    assert max(study[2].impute(range(20)).r_hat().values()) < 1.5
    apart = imputed.traces["x"] + np.arange(6)[:, None, None]
    assert replace(imputed, traces={"x": apart}).r_hat()["x"] > 3


@pytest.mark.parametrize(
    ("formula", "auxiliary", "message"),
    [
        ("y ~ z + name", [], "'name' has gaps and 1.. levels"),
        ("y ~ factor(x)", [], "'x' has gaps and 1.. levels"),
        ("y ~ z + empty", [], "'empty' is missing in every row"),
        ("y ~ x + is.na(x)", [], "FALSE in every row"),
        ("y ~ log(x)", [], r"'log\(x\)' is not finite"),
        ("y ~ x + strata(g)", [], "matched sets"),
        ("y ~ x + (x | g)", [], "random slopes"),
        ("y ~ x", ["copy"], "holds the outcome"),
        ("y ~ x", ["status"], "or what it is derived from"),
        ("y ~ x", ["name"], "would all be saved"),
        ("y ~ x", ["seen"], "would all be saved"),
        ("y ~ x", ["nmae"], "Did you mean 'name'"),
    ],
)
def test_refusals(formula, auxiliary, message):
    random, data = base(200)
    data = data.assign(name=[f"p{at}" for at in range(200)], empty=np.nan, g=np.arange(200) // 4)
    data["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(data["g"] // 2, "D")
    data = with_gaps(data, random, 0.2, "x", "name").rename(columns={"y": "status"})
    sample = sample_of(data, {"y": "status == 1", "copy": "2 * y"})
    with pytest.raises(Refusal, match=message):
        Imputer(sample, [formula], auxiliary).impute([0])
