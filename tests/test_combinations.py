"""Every cell of the table in docs/models.md is a result, or a refusal for the reason it gives."""

import re

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from benchmarks.in_process import analyse
from logitflow.checks.review import review
from logitflow.errors import Refusal

TEXT = (ROOT / "docs/models.md").read_text(encoding="utf-8").split("\n## ")[1]
HEADER, _, *LINES = (
    [cell.strip() for cell in line.strip("|").split("|")]
    for line in TEXT.splitlines()
    if line.startswith("|")
)
REASONS = dict(re.findall(r"^(\d+)\. .*?\*(.+?)\*", TEXT, re.M))  # the words in italics
# The family, the outcome, and what the formula adds
KINDS = {
    "Binomial": ("binomial", "event", ""),
    "Poisson": ("poisson", "count", ""),
    "Negative binomial": ("negative_binomial", "count", ""),
    "Gaussian": ("gaussian", "amount", ""),
    "Gamma": ("gamma", "amount", ""),
    "Ordinal": ("ordinal", "grade", ""),
    "Multinomial": ("multinomial", "grade", ""),
    "Penalised": ("binomial", "event", ""),
    "Backward selection": ("binomial", "event", ""),
    "Conditional": ("binomial", "event", " + strata(g)"),
    "Mixed binomial": ("binomial", "event", " + (1 | g)"),
    "Mixed Poisson": ("poisson", "count", " + (1 | g)"),
}
METHODS = {"Penalised": {"method": "lasso"}, "Backward selection": {"method": "backward"}}
# What each column adds to the config's sections, or to the model's
OPTIONS = {
    "Frequency weights": {"design": {"weights": "w", "weight_kind": "frequency"}},
    "Survey": {
        "design": {"weights": "w", "weight_kind": "sampling", "cluster": "g", "strata": "s"}
    },
    "Clusters": {"design": {"cluster": "g"}},
    "Robust errors": {"inference": {"covariance": "robust"}},
    "Firth": {"model": {"method": "firth"}},
    "Profile intervals": {"inference": {"intervals": "profile"}},
    "Bootstrap": {"inference": {"bootstrap": 4}},
    "Trials": {"outcome": {"trials": "n"}},
    "Offset": {"terms": " + offset(o)"},
    "Test data": {"test": True},
    "Imputation": {"imputation": {"datasets": 2}},
}


def rows(seed):
    random, g = np.random.default_rng(seed), np.arange(144) % 12
    x = random.normal(size=len(g))
    eta = 0.6 * x + random.normal(0, 0.7, 12)[g]
    latent = eta + random.logistic(size=len(g))
    return pd.DataFrame(
        {
            "x": x,
            "g": g,
            "s": g % 2,
            "w": random.integers(1, 3, len(g)),
            "n": 3,
            "o": random.uniform(0, 0.05, len(g)),
            "event": (latent > 0) * 1,
            "grade": np.digitize(latent, [-0.7, 0.7]),
            "count": random.poisson(np.exp(eta)),
            "amount": random.gamma(9, 1 / 9, len(g)) / (1 - 0.1 * np.tanh(eta)),
        }
    )


@pytest.mark.parametrize(
    ("kind", "option", "cell"),
    [
        (kind, *each)
        for kind, *cells in LINES
        for each in zip(HEADER[1:], cells, strict=True)
        if each[1] != "–"
    ],
)
def test_a_cell(kind, option, cell):
    (family, column, groups), config = KINDS[kind], dict(OPTIONS[option])
    model = {"formula": f"{column} ~ x{config.pop('terms', '')}{groups}", **config.pop("model", {})}
    config |= {
        "outcome": {"column": column, "family": family, **config.get("outcome", {})},
        "models": {"m": model | METHODS.get(kind, {})},
        "validation": {"folds": 2, "repeats": 1},
    }
    test = rows(2) if config.pop("test", False) else None
    data = rows(1)
    if "imputation" in config:
        data.loc[::7, "x"] = np.nan
    if cell != "yes":
        with pytest.raises(Refusal, match=REASONS[cell]):
            analyse(config, data, test)
        return
    results = analyse(config, data, test, explains=True)
    slope = results.row("coefficients", term="x")
    assert np.isfinite(slope["estimate"])
    if results.models["m"]["has_errors"]:
        assert slope["conf_low"] < slope["estimate"] < slope["conf_high"]
    last = {"Test data": "test", "Bootstrap": "optimism_corrected"}.get(option, "cv")
    assert np.isfinite(results.row("performance", sample=last)["estimate"])
    assert review(results)
