"""Several models side by side: their criteria, and the tests between them."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from logitflow.api.display import WholeTable, as_frame
from logitflow.api.regression import Regression
from logitflow.columns.column import Categories, Column, conform
from logitflow.errors import Refusal
from logitflow.inference import comparison, hypotheses
from logitflow.models.model import Fitted
from logitflow.models.patterns import Patterns
from logitflow.results.tables import where

Models = Mapping[str, Regression] | Iterable[Regression]


def compare(models: Models) -> pd.DataFrame:
    """The comparison table. Models fitted on different rows are refused."""
    named = _comparable(models)
    table = comparison.comparison({key: each._fitted or each._model for key, each in named.items()})
    return WholeTable(as_frame("comparison", table, without=()))


def nested_tests(models: Models) -> pd.DataFrame:
    """Each model against every other that holds it."""
    named, table = _comparable(models), []
    for (first, small), (second, large) in permutations(named.items(), 2):
        ours, theirs = small._with_study.sample.frame, large._with_study.sample.frame
        if changed := [key for key in ours if key in theirs and not _same(ours[key], theirs[key])]:
            raise Refusal(
                f"'{changed[0]}' has other values, or another order of rows, in '{first}' than in "
                f"'{second}'. Fit both to one DataFrame."
            )
        pair = {first: _beside(small._with_data, large._with_data), second: large._with_data}
        table += where(hypotheses.nested_tests(pair), smaller=first)
    if not table:
        warnings.warn(
            "There is no test: none of these models lies within another, with the same link and "
            "offset and without shrinkage or selection.",
            stacklevel=2,
        )
    return WholeTable(as_frame("nested_tests", table))


def _comparable(models: Models) -> dict[str, Regression]:
    """By name. Those in a list go by their formulas."""
    listed = models.values() if isinstance(models, Mapping) else models
    listed = list(listed) if isinstance(listed, Iterable) else []
    if not listed or not all(isinstance(each, Regression) for each in listed):
        raise Refusal("give fitted models, as [crude, adjusted] or {'name': model}.")
    if isinstance(models, Mapping):
        named = dict(models)
    else:
        formulas = [each._model.spec.formula for each in listed]
        times = Counter(formulas)
        names = [
            f"{text} ({at})" if times[text] > 1 else text for at, text in enumerate(formulas, 1)
        ]
        named = dict(zip(names, listed, strict=True))
    comparison.check_comparable({name: each._model for name, each in named.items()})
    return named


def _same(first: Column, second: Column) -> bool:
    if isinstance(known := first if isinstance(first, Categories) else second, Categories):
        first, second = conform(first, known).codes, conform(second, known).codes
    return np.array_equal(np.asarray(first), np.asarray(second), equal_nan=True)


def _beside(small: Fitted, large: Fitted) -> Fitted:
    """Each model filled the gaps in its own way, and nesting is judged on the larger's rows."""
    model = small.model
    if not (large.datasets and set(model.design.columns) <= set(large.sample.frame)):
        return small
    return Fitted(model, Patterns.build(large.sample, model.spec.formula, model.design))
