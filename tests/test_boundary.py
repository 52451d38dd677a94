"""Links whose range is bounded, against a search along the one free coefficient."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import bernoulli, chi2, poisson
from support import close

import logitflow as lf

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# The range of the linear predictor, and the distribution.
KINDS = {
    ("binomial", "log"): (-30, 0, bernoulli),
    ("binomial", "identity"): (0, 1, bernoulli),
    ("poisson", "identity"): (0, 100, poisson),
}


def simulate(family, link, seed, rows=60):
    random = np.random.default_rng(seed)
    age = random.integers(20, 80, rows)
    mean = np.exp(-2.4 + 0.027 * age) if link == "log" else 0.1 + 0.013 * (age - 20)
    y = random.binomial(1, mean) if family == "binomial" else random.poisson(2 * mean)
    return pd.DataFrame({"y": y, "age": age, "g": random.choice(list("abc"), rows)})


def best_log_lik(family, link, y, offset, column):
    """Over the coefficient of a positive column; also whether it is at the end of its range."""
    low, high, distribution = KINDS[family, link]
    ends = sorted([((low - offset) / column).max(), ((high - offset) / column).min()])

    def loss(beta):
        eta = np.clip(offset + beta * column, low, high)
        return -distribution.logpmf(y, np.exp(eta) if link == "log" else eta).sum()

    inside = minimize_scalar(loss, bounds=ends, options={"xatol": 1e-12}).fun
    at_end = min(map(loss, ends))
    return -min(inside, at_end), at_end <= inside


@pytest.mark.parametrize(("family", "link"), KINDS)
def test_profile_limits_reach_the_boundary(family, link):
    on_boundary = 0
    for seed in range(16):
        data = simulate(family, link, seed)
        try:
            model = lf.fit("y ~ age", data, family=family, link=link, intervals="profile")
        except lf.Refusal:
            continue
        table, x = model.coefficients, np.array([np.ones(len(data)), data["age"]])
        top, at_end = best_log_lik(family, link, data["y"], table["estimate"][1] * x[1], x[0])
        assert not at_end
        for index in (0, 1):
            for limit in table.loc[index, ["conf_low", "conf_high"]]:
                found, at_end = best_log_lik(
                    family, link, data["y"], limit * x[index], x[1 - index]
                )
                rise = 2 * (top - found)
                if rise < 3.84:  # the range itself ends there: some means are at each end of it
                    eta = limit * x[1] if index else limit * (1 - x[1] / x[1].min())
                    close(np.ptp(eta), 1)
                else:
                    close(rise, chi2.ppf(0.95, 1), 1e-5)
                on_boundary += at_end
    assert on_boundary >= 2


@pytest.mark.parametrize(("family", "link"), KINDS)
def test_no_limit_or_test_goes_missing(family, link):
    fits = 0
    for seed in range(8):
        data = simulate(family, link, seed, 120)
        try:
            model = lf.fit("y ~ age + g", data, family=family, link=link, intervals="profile")
        except lf.Refusal:
            continue
        fits += 1
        table = model.coefficients
        assert (table["conf_low"] < table["estimate"]).all()
        assert (table["estimate"] < table["conf_high"]).all()
        assert table["p_value"].notna().all()
        assert model.term_tests()["p_value"].notna().all()
    assert fits >= 3


@pytest.mark.parametrize("link", ["log", "identity"])
def test_an_estimate_on_the_boundary_is_refused(link):
    data = pd.DataFrame({"g": list("aaaabbb"), "y": [0, 1, 0, 0, 1, 1, 1]})
    with pytest.raises(lf.Refusal, match="edge of what the link allows"):
        lf.fit("y ~ g", data, link=link)
