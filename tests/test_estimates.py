"""Pooling over imputed data sets."""

import json

import numpy as np
import pytest
from support import ROOT, close

from logitflow.inference.estimates import Estimates, pool

R = json.loads((ROOT / "tests/reference/pooling.json").read_text())


@pytest.mark.parametrize(("df", "expected"), list(zip([30, np.inf], R["pooled"], strict=True)))
def test_pooling_is_mice_s(df, expected):
    pairs = zip(R["values"], np.sqrt(R["variances"]), strict=True)
    pooled = pool([Estimates.single(*each, df, "log") for each in pairs])
    found = [pooled.values, pooled.std_errors**2, pooled.df, pooled.fraction_missing]
    close(np.ravel(found), [expected[key] for key in ("qbar", "t", "df", "fmi")])
    close(pooled.columns(0.95)["estimate"], np.exp(expected["qbar"]))
