"""python -m benchmarks [library] [studies] [scale] [width] [coverage]   Prints Markdown tables."""

import sys
import warnings

from benchmarks import coverage, library, studies, width

PARTS = {
    "library": library.main,
    "studies": studies.main,
    "scale": studies.scale,
    "width": width.main,
    "coverage": coverage.main,
}

warnings.simplefilter("ignore")  # the peers' notices of convergence and deprecation
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
