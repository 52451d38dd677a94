"""Errors with few clusters, with overdispersion and near a link's edge."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr
from scipy.stats import t
from support import DATA, ROOT, close, fitted

import logitflow as lf
from logitflow.checks.choices import decisive
from logitflow.inference.coefficients import coefficients
from logitflow.inference.jackknife import jackknife
from logitflow.numerics.matrix import Coded, Matrix
from logitflow.validation.auc import auc_row
from logitflow.validation.bootstrap import bootstrap_estimates
from logitflow.validation.forecasts import Forecasts

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHIPS = pd.read_csv(ROOT / "examples/poisson/data/ships.csv").query("service > 0")
DAMAGE = "incidents ~ type + factor(year) + factor(period) + offset(log(service))"


def covers(table, truth, prefix=""):
    return (table[f"{prefix}conf_low"] < truth) & (truth < table[f"{prefix}conf_high"])


@pytest.mark.parametrize("sizes", [[1] * 300, [3, 7, 40] * 9, [150, 5, 200, 101, 100, 2]])
@pytest.mark.parametrize("shift", [0, 50])
def test_the_jackknife_follows_its_definition(sizes, shift):
    random = np.random.default_rng(1)
    clusters = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = len(clusters)
    a, b = random.integers(5, size=rows), random.integers(3, size=rows)
    u, v, scores = random.normal(size=(3, rows))
    information = random.random(rows)
    coded = [Coded(a, np.array([-1, 1, 2, 3, 4])), Coded(b, np.array([6, 7, 8]), v)]
    x = Matrix(rows, 9, [np.ones(rows), u + shift], np.array([0, 5]), coded, True)
    dense = np.column_stack([x.column(index) for index in range(9)])
    steps = np.array(
        [
            np.linalg.solve(dense.T * (information * ~own) @ dense, (scores * own) @ dense)
            for own in clusters == np.arange(len(sizes))[:, None]
        ]
    )
    root, alone = jackknife(x, scores, information, clusters)
    close(root @ root.T, steps.T @ steps * (1 - 1 / len(sizes)))
    assert not alone.any()


@pytest.mark.parametrize("cluster", ["g", "psu"])
@pytest.mark.parametrize("copies", [1, 15])
def test_a_cluster_s_own_intercept_has_no_error(cluster, copies):
    data = pd.concat([DATA] * copies)
    model = lf.fit(f"size ~ x + factor({cluster})", data, family="gaussian", cluster=cluster)
    table = model.coefficients.set_index("term")
    assert list(table.dropna(subset="std_error").index) == ["x"]
    assert table["estimate"].notna().all()
    # For a linear model, one step is the whole refit; centring removes the intercepts.
    within = data[["x", "size"]] - data.groupby(cluster)[["x", "size"]].transform("mean").to_numpy()
    rests = (within[(data[cluster] != each).to_numpy()] for each in data[cluster].unique())
    slopes = np.array([np.polyfit(rest["x"], rest["size"], 1)[0] for rest in rests])
    variance = ((slopes - table["estimate"]["x"]) ** 2).sum() * (1 - 1 / len(slopes))
    close(table["std_error"]["x"], variance**0.5)


def test_what_one_cluster_identifies_has_no_error_anywhere(tmp_path):
    data = DATA.assign(only=((DATA["psu"] == 1) & (DATA["z"] > 4)) * 1)
    with pytest.warns(UserWarning, match="one cluster alone identifies 'only'"):
        model = lf.fit("y ~ x + only", data, cluster="psu")
    model.save(tmp_path / "model.npz")
    for each in (model, lf.load(tmp_path / "model.npz")):
        assert list(each.coefficients["p_value"].isna()) == [False, False, True]
        assert list(each.covariance["x"].isna()) == [False, False, True]
        assert list(each.predict_interval(data)["conf_low"].isna()) == list(data["only"] == 1)
    assert list(model.term_tests()["p_value"].isna()) == [False, True]
    assert list(model.marginal_effects()["std_error"].isna()) == [False, True]


def test_a_term_cannot_have_more_df_than_the_clusters():
    tests = lf.fit("y ~ factor(fold) + factor(k)", DATA, cluster="stratum").term_tests()
    assert list(tests["p_value"].isna()) == [True, False]
    assert tests["df_denominator"][1] == 3


def test_separated_rows_leave_the_other_errors_alone():
    whole = lf.fit("y ~ x + rare", DATA, cluster="psu").coefficients
    rest = lf.fit("y ~ x", DATA.query("rare == 0"), cluster="psu").coefficients
    close(whole["std_error"][:2], rest["std_error"])


def test_six_clusters_cover_95_percent():
    random, covered, cluster = np.random.default_rng(1), [], np.repeat(np.arange(6), 50)
    for _ in range(500):
        x, latent = 0.3 * random.normal(size=(2, 6))[:, cluster] + 0.91**0.5 * random.normal(
            size=(2, 300)
        )
        data = pd.DataFrame({"x": x, "y": ndtr(latent) < expit(x / 2), "cluster": cluster})
        covered.append(covers(lf.fit("y ~ x", data, cluster="cluster").coefficients, [0, 0.5]))
    close(np.mean(covered, axis=0), 0.95, rtol=0, atol=0.03)


def test_the_auc_s_interval_is_the_jackknife_s():
    scored = Forecasts.of(fitted("y ~ x", DATA, cluster="psu"))
    row = auc_row(scored, 0.95)
    rests = (DATA[DATA["psu"] != each] for each in range(1, 7))
    changes = np.array([lf.roc(rest["y"], rest["x"]).auc for rest in rests]) - row["estimate"]
    margin = t.ppf(0.975, 5) * (changes @ changes * 5 / 6) ** 0.5
    close(row["conf_high"] - row["estimate"], margin, rtol=0.05)  # one step, against all


def test_overdispersed_intervals_cover_on_few_rows():
    random, covered = np.random.default_rng(1), []
    truth = lf.fit(DAMAGE, SHIPS, family="poisson")
    mean = truth.predict(SHIPS)
    for _ in range(200):
        data = SHIPS.assign(incidents=random.poisson(random.gamma(mean / 3, 3)))
        table = lf.fit(DAMAGE, data, family="poisson").coefficients
        if "robust_std_error" in table and (table["status"] == "ok").all():
            assert (table["robust_std_error"] >= table["std_error"] * (1 - 1e-9)).all()
            covered.append(covers(table, truth.coefficients["estimate"], "robust_"))
    assert len(covered) > 150
    assert 0.93 < np.mean(covered) < 0.98


def test_an_overdispersed_model_has_one_covariance():
    model = lf.fit(DAMAGE, SHIPS, family="poisson")
    table = model.coefficients
    close(np.diag(model.covariance) ** 0.5, table["robust_std_error"])
    baseline = pd.DataFrame({"type": ["A"], "year": [60], "period": [60], "service": [1]})
    limits = model.predict_interval(baseline)[["conf_low", "conf_high"]]
    close(np.log(limits), table[["robust_conf_low", "robust_conf_high"]][:1])
    shown = decisive(model.term_tests().to_dict("records"), "term")
    close(shown["factor(period)"]["p_value"], table["robust_p_value"].iloc[-1])
    assert f"{table['robust_conf_low'][0]:.5g}" in repr(model)
    assert f"{table['conf_low'][0]:.5g}" not in repr(model)


def test_overdispersed_frequency_weights_are_repeated_rows():
    options = {"formula": "wild ~ x + b", "family": "poisson"}
    weighted = lf.fit(data=DATA, weights="f", weight_kind="frequency", **options)
    repeated = lf.fit(data=DATA.loc[DATA.index.repeat(DATA["f"])], **options)
    for column in ("robust_std_error", "robust_conf_low"):
        close(weighted.coefficients[column], repeated.coefficients[column])


@pytest.mark.parametrize("options", [{"covariance": "robust"}, {"strata": "stratum"}, {}])
def test_the_bootstrap_of_clumped_trials_follows_the_errors(options):
    data = DATA.assign(s=np.where(DATA["y"], DATA["m"] - 1, 1))
    model = lf.fit("s ~ x", data, trials="m", **options)
    close(model.bootstrap(1000).std(), np.diag(model.covariance) ** 0.5, rtol=0.1)


def test_the_auc_s_interval_allows_for_clumped_trials():
    data = DATA.assign(s=20 * DATA["y"], m=20)  # each row is one individual, counted 20 times
    row = auc_row(Forecasts.of(fitted("s ~ x", data, trials="m")), 0.95)
    curve = lf.roc(DATA["y"], DATA["x"])
    close(row["conf_high"] - row["conf_low"], curve.conf_high - curve.conf_low, rtol=0.02)


@pytest.mark.parametrize("method", ["ml", "firth"])
def test_a_term_with_two_rows_has_no_bootstrap_interval(method):
    data = DATA.assign(pair=DATA.index.isin(DATA.query("y == 0").index[:2]))
    model = fitted("y ~ x + pair", data, method)
    _, slope, pair = coefficients(model.model, bootstrap_estimates(model, 100, 1))
    assert slope["bootstrap_low"] < slope["estimate"] < slope["bootstrap_high"]
    assert np.isnan([pair["bootstrap_low"], pair["bootstrap_high"]]).all()


def test_an_inverse_link_s_interval_holds_its_estimate():
    random, unbounded = np.random.default_rng(1), 0
    for _ in range(20):
        x = random.random(25)
        data = pd.DataFrame({"x": x, "y": random.exponential(1 / (0.05 + x))})
        table = lf.fit("y ~ x", data, family="gamma").predict_interval(data)
        assert covers(table, table["estimate"]).all()
        assert (table["conf_low"] > 0).all()
        unbounded += np.isinf(table["conf_high"]).any()
    assert unbounded > 5


@pytest.mark.parametrize("link", ["log", "identity"])
def test_a_probability_s_limits_are_probabilities(link):
    data = pd.DataFrame({"x": np.repeat([0, 1], 8), "y": [1, *[0] * 8, *[1] * 7]})
    table = lf.fit("y ~ x", data, link=link).predict_interval(data)
    assert table["conf_low"].min() >= 0
    assert table["conf_high"].max() == 1
