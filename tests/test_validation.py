"""Folds, replicates and new rows; and seeded simulations of what the methods claim."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from support import DATA, ROOT, close, fitted

import logitflow as lf
from logitflow.inference.goodness import goodness_of_fit
from logitflow.numerics.draws import Bootstrap
from logitflow.validation.auc import auc_row
from logitflow.validation.bootstrap import bootstrap, mean_optimism
from logitflow.validation.classification import Rules
from logitflow.validation.crossvalidation import (
    cross_validate,
    pooled_metrics,
    summed_classification,
)
from logitflow.validation.folds import Folds
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.refitting import Shard, flag_counts, join

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def expit(eta):
    return 1 / (1 + np.exp(-eta))


def validated(model, folds=10, repeats=1):
    return cross_validate(model, Folds(model.sample, folds, repeats, 1), Rules([0.5]), Shard())


def test_noise_looks_good_only_in_sample():
    found = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        data = (
            pd.DataFrame(random.normal(size=(200, 30)))
            .add_prefix("x")
            .assign(y=random.integers(2, size=200))
        )
        model = fitted("y ~ .", data)
        apparent, optimism = (
            Forecasts.of(model).ranking.auc,
            mean_optimism(bootstrap(model, 50, 1, Shard())),
        )
        results = validated(model)
        youden = summed_classification(results)[1]["balanced_accuracy"]
        found.append(
            [
                apparent,
                pooled_metrics(results)["auc"],
                youden,
                optimism["auc"],
                optimism["calibration_slope"],
            ]
        )
    apparent, unseen, youden, optimism, slope_optimism = np.mean(found, axis=0)
    assert apparent > 0.7
    assert abs(unseen - 0.5) < 0.04
    assert abs(youden - 0.5) < 0.04  # it would be higher had the threshold seen its fold
    assert optimism > 0.1
    assert slope_optimism > 0.4


def test_intervals_cover_95_percent():
    random, covered = np.random.default_rng(1), []
    grid = random.normal(size=10**6)
    true_effect = np.mean(0.8 * expit(0.8 * grid - 0.5) * expit(0.5 - 0.8 * grid))
    for _ in range(500):
        x = random.normal(size=300)
        model = lf.fit(
            "y ~ x", pd.DataFrame({"x": x, "y": random.random(300) < expit(0.8 * x - 0.5)})
        )
        y = np.arange(300) < 100
        curve = lf.roc(y, x + y)
        slope, effect = model.coefficients.iloc[1], model.marginal_effects().iloc[0]
        covered.append(
            [
                slope["conf_low"] < 0.8 < slope["conf_high"],
                effect["conf_low"] < true_effect < effect["conf_high"],
                curve.conf_low < NormalDist().cdf(0.5**0.5) < curve.conf_high,
            ]
        )
    close(np.mean(covered, axis=0), 0.95, atol=0.025)


def test_clustered_intervals_cover_95_percent():
    random, covered, cluster = np.random.default_rng(2), [], np.repeat(np.arange(60), 8)
    for _ in range(300):
        y = cluster % 2
        score = y + 0.8 * random.normal(size=60)[cluster] + 0.6 * random.normal(size=480)
        model = fitted(
            "y ~ score", pd.DataFrame({"y": y, "score": score, "c": cluster}), cluster="c"
        )
        auc = auc_row(Forecasts.of(model), 0.95)
        covered.append(auc["conf_low"] < NormalDist().cdf(0.5**0.5) < auc["conf_high"])
    assert 0.92 < np.mean(covered) < 0.98


def test_tests_of_fit_hold_their_size():
    random, rejected = np.random.default_rng(3), []
    for _ in range(400):
        x = random.normal(size=250)
        data = pd.DataFrame(
            {
                "x": x,
                "y": random.random(250) < expit(x),
                "n": random.poisson(np.exp(x / 2 - 0.5)),
                "m": 4,
            }
        )
        models = [
            fitted("y ~ x", data),
            fitted("n ~ x", data, family="poisson"),
            fitted("s ~ x", data.assign(s=random.binomial(4, expit(x))), trials="m"),
        ]
        tests = [
            {row["test"]: row["p_value"] < 0.05 for row in goodness_of_fit(each)} for each in models
        ]
        rejected.append(
            [tests[0]["hosmer_lemeshow"], tests[1]["overdispersion"], tests[2]["overdispersion"]]
        )
    close(np.mean(rejected, axis=0), 0.05, atol=0.03)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x", {}),
        ("y ~ x", {"weights": "f", "weight_kind": "frequency"}),
        ("s ~ x + z + a + b", {"trials": "m"}),
        ("y ~ x", {"method": "firth"}),
        ("size ~ x", {"family": "gamma", "link": "log"}),
        (
            "y ~ x",
            {"weights": "w", "weight_kind": "sampling", "cluster": "psu", "strata": "stratum"},
        ),
    ],
)
def test_bootstrap_spread_matches_the_errors(formula, options):
    model = lf.fit(formula, DATA, **options)
    draws = model.bootstrap(1000, seed=4)
    assert list(draws.columns) == list(model.coefficients["term"])
    close(draws.std(), model.coefficients["std_error"], rtol=0.12)
    close(draws[:300], model.bootstrap(300, seed=4))
    assert not np.allclose(draws[:10], model.bootstrap(10, seed=5))


def test_rao_wu_draws_one_cluster_fewer():
    survey = fitted("y ~ x", DATA, cluster="psu", strata="stratum").sample.survey
    draws = Bootstrap(survey, rao_wu=True).draw(20, seed=1, batch=0).reshape(20, 4, 6, 10) * 5 / 6
    assert (draws == draws[..., :1]).all()
    close(draws[..., 0].sum(axis=2), 5)
    close(draws, draws.round())


def test_folds_are_stratified_and_keep_clusters_whole():
    plain = Folds(fitted("y ~ x", DATA).sample, 10, 2, 1)
    counts = pd.crosstab(plain.of_rows(0), DATA["y"])
    assert (counts.max() - counts.min() <= 1).all()
    assert (plain.of_rows(0) != plain.of_rows(1)).any()
    clustered = Folds(fitted("y ~ x", DATA, cluster="g").sample, 10, 1, 1).of_rows(0)
    assert (pd.Series(clustered).groupby(DATA["g"]).nunique() == 1).all()
    assert len(set(clustered)) == 10


@pytest.mark.parametrize(
    ("formula", "roles"),
    [("y ~ x", {"weights": "f", "weight_kind": "frequency"}), ("s ~ x", {"trials": "m"})],
)
def test_folds_split_counts_into_individuals(formula, roles):
    sample = fitted(formula, DATA, **roles).sample
    held = np.array(list(Folds(sample, 10, 1, 1).held_out(0))) * sample.expanded.counts
    close(held.sum(axis=0), sample.expanded.counts)
    assert np.ptp((held @ sample.expanded.y).round()) <= 1


def test_unequal_folds_pool_their_rows():
    data = DATA.assign(fold=np.digitize(DATA["z"], [1.5, 3]))

    def held_out(formula, **options):
        fits = {k: lf.fit(formula, data[data["fold"] != k], **options) for k in range(3)}
        return pd.concat(fit.predict(data[data["fold"] == k]) for k, fit in fits.items())

    counts = pooled_metrics(validated(fitted("wild ~ x", data, family="poisson", fold="fold")))
    errors = data["wild"] - held_out("wild ~ x", family="poisson")
    close(counts["rmse"], np.mean(errors**2) ** 0.5)
    data["p"] = held_out("y ~ x + b")
    found = pooled_metrics(validated(fitted("y ~ x + b", data, fold="fold")))
    close(found["brier"], np.mean((data["y"] - data["p"]) ** 2))
    pairs = data.query("y == 1").merge(data.query("y == 0"), on="fold")
    close(found["auc"], np.mean(np.sign(pairs["p_x"] - pairs["p_y"]) + 1) / 2)


def test_default_repeats_steady_a_small_sample_s_auc():
    model = fitted("y ~ x + z + a", DATA[:150])

    def spread(repeats):
        draws = (Folds(model.sample, 10, repeats, seed) for seed in range(8))
        results = (cross_validate(model, folds, Rules([0.5]), Shard()) for folds in draws)
        return np.std([pooled_metrics(each)["auc"] for each in results])

    assert spread(None) < 0.003 < spread(1) / 3


def test_repeats_are_not_drawn_where_they_add_nothing():
    def repeats(data, **roles):
        model = fitted("y ~ x", data, **roles)
        return Folds(model.sample, 10, None, 1).repeats_for(model.model)

    assert repeats(DATA) > 30
    assert repeats(DATA, fold="fold") == repeats(DATA, cluster="psu") == 1
    assert repeats(pd.concat([DATA] * 50)) == 1


def test_shards_do_not_change_the_folds():
    model = fitted("y ~ x", DATA)
    folds = Folds(model.sample, 7, 30, 1)
    whole = cross_validate(model, folds, Rules([0.5]), Shard())
    parts = join([cross_validate(model, folds, Rules([0.5]), Shard(at, 4)) for at in range(4)])
    for key, values in whole.items():
        np.testing.assert_array_equal(parts[key], values)


def test_small_data_gets_fewer_folds():
    data = pd.concat([DATA.query("y == 0")[:20], DATA.query("y == 1")[:4]])
    assert len(validated(fitted("y ~ x", data))["flags"]) == 4
    assert Folds(fitted("y ~ x", data[:21]).sample, 10, 1, 1).count == 0


def test_irregular_refits_are_counted_and_scored():
    data = DATA.assign(a=DATA["a"].mask(DATA.index.isin(DATA.groupby("y").head(1).index), "Alone"))
    model = fitted("y ~ a + x", data)
    results = bootstrap(model, 200, 1, Shard())
    row = flag_counts("bootstrap", results["flags"])
    assert 70 < row["separated"] < 115  # one of the level's two rows is drawn: 2 × 0.63 × 0.37
    assert 15 < row["lost_level"] < 40  # neither is: 0.37²
    assert np.isnan(results["estimate"][results["flags"][:, 1], :4]).all()  # it was the reference
    assert np.isfinite(results["estimate"][:, 4]).all()
    assert np.isfinite(results["metric_log_loss"]).all()
    one_class = fitted(
        "y ~ x",
        DATA.assign(fold=DATA["fold"].mask((DATA["fold"] == 1) & (DATA["y"] == 1), 2)),
        fold="fold",
    )
    results = validated(one_class)
    assert flag_counts("cv", results["flags"])["one_class"] == 1
    assert pooled_metrics(results)["auc"] > 0.6


def test_a_held_out_level_does_not_leak():
    rows, random = 60_000, np.random.default_rng(1)
    data = pd.DataFrame({"x": random.normal(size=rows), "fold": np.arange(rows) % 2})
    data["only"] = (data["fold"] == 0) & (data["x"] > 1)
    data["y"] = random.random(rows) < np.where(data["only"], 0.9, 0.2)
    results = validated(fitted("y ~ x + only", data, fold="fold"))
    assert expit(results["held_forecast"][results["held_fold"] == 0]).max() < 0.25


def test_steps_have_contrasts_not_slopes():
    effects = lf.fit(
        "y ~ I(k > 0) + cut(z, c(0, 5, 10)) + rare + x + I(x > 0)", DATA, method="firth"
    ).marginal_effects()
    assert list(effects["contrast"]) == ["k > 0", "(5,10]", "1", "slope"]
    table = lf.fit("y ~ I(k > 0)", DATA).marginal_effects()
    close(table["estimate"], DATA.groupby(DATA["k"] > 0)["y"].mean().diff()[True])


def test_predictions_keep_every_row():
    model = lf.fit("y ~ poly(x, 2) + a", DATA)
    new = pd.DataFrame({"x": [0.5, np.nan, 1], "a": ["top", "top", None]}, index=[7, 8, 9])
    assert model.predict(new).isna().to_dict() == {7: False, 8: True, 9: True}
    close(model.predict(DATA[:1]), model.predict(DATA)[:1])
    with pytest.raises(lf.Refusal, match="level 'new'"):
        model.predict(new.assign(a="new"))


def test_a_saved_model_predicts_without_its_data(tmp_path):
    model = lf.fit("y ~ ns(x, 3) + a + rare", DATA)
    model.save(tmp_path / "model.npz")
    loaded = lf.load(tmp_path / "model.npz")
    assert loaded.coefficients.equals(model.coefficients)
    assert loaded.predict_interval(DATA).equals(model.predict_interval(DATA))
    with pytest.raises(lf.Refusal, match="training rows"):
        loaded.bootstrap(5)
    with pytest.raises(lf.Refusal, match="not a model"):
        lf.load(ROOT / "LICENSE")


def test_a_model_in_format_1_still_opens():
    model = lf.load(ROOT / "tests/reference/format_1.npz")
    close(
        model.predict(pd.DataFrame({"ym": [10], "sex": ["male"], "rate": [4]})),
        expit(0.149861306 + 0.37699456 + 0.249972343 - 4 * 0.411820264 - 16 * 0.008931688),
    )
