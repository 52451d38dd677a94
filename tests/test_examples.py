"""The examples run, and their reports say what their data is known to show."""

import pytest
from support import ROOT

FINDINGS = {
    "exposure": ["23.8% against 18.0%", "there is no clear difference: 19.1% against 19.7%"],
    "clinical": ["On the 332 test rows, “lasso” has an AUC of 0.86", "ask for 352 observations"],
    "survey": ["5,696 of the 8,591 rows", "31 clusters and 15 strata", "AIC does not apply"],
    "multilevel": ["60 groups of “District”", "the median odds ratio", "Gauss–Hermite"],
    "ordinal": ["“Very” 21.1% against 32.9%", "differs between thresholds for “Region”"],
    "poisson": ["34 of the 40 rows", "rate ratio 1.47", "overdispersion"],
}


@pytest.mark.parametrize("name", FINDINGS)
def test_example(study, name):
    study.copy_from(ROOT / "examples" / name)
    if name == "clinical":  # whose every refit imputes again
        study.edit("datasets: 50", "datasets: 3")
        study.edit("bootstrap: 50", "bootstrap: 4")
    study.run()
    for finding in FINDINGS[name]:
        assert finding in study.report
