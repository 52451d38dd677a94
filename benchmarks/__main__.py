"""python -m benchmarks [PART ...]   Prints Markdown tables, by default for all of PARTS."""

import sys
import warnings

from benchmarks import (
    coverage,
    imputation,
    library,
    models,
    prediction,
    reviewer,
    separation,
    studies,
    width,
)

PARTS = {
    "library": library.main,
    "models": models.main,
    "prediction": prediction.main,
    "studies": studies.main,
    "scale": studies.scale,
    "width": width.main,
    "coverage": coverage.main,
    "reviewer": reviewer.main,
    "imputation": imputation.main,
    "separation": separation.main,
}

warnings.simplefilter("ignore")  # the peers' notices of convergence and deprecation
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
