"""Logistic regression and its relatives, with R's numbers. See docs/python.md."""

from typing import TYPE_CHECKING, Any

from logitflow.errors import Refusal

if TYPE_CHECKING:
    from logitflow.api import Curve, Regression, compare, fit, load, nested_tests, read, roc

__all__ = [
    "Curve",
    "Refusal",
    "Regression",
    "compare",
    "fit",
    "load",
    "nested_tests",
    "read",
    "roc",
]


def __getattr__(name: str) -> Any:
    """The notebook's interface needs pandas, which the workflow's jobs should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'logitflow' has no attribute '{name}'")
    from logitflow import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
