"""The notebook's interface: DataFrames in and out, over the code that the workflow runs."""

from logitflow.api.comparison import compare, nested_tests
from logitflow.api.curve import Curve, roc
from logitflow.api.fitting import fit, load
from logitflow.api.reading import read
from logitflow.api.regression import Regression

__all__ = ["Curve", "Regression", "compare", "fit", "load", "nested_tests", "read", "roc"]
