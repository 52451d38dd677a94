"""The ROC curve of any score."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from logitflow.api.keywords import naming_keywords
from logitflow.columns.column import Categories, is_missing
from logitflow.columns.text import interpret
from logitflow.config import schema
from logitflow.config.loader import validate
from logitflow.data.readers.frames import from_series
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array
from logitflow.numerics.roc import Ranking
from logitflow.outcomes.binary import Binary
from logitflow.validation.auc import auc_interval
from logitflow.validation.classification import Rules, classification, roc_columns
from logitflow.validation.rates import with_intervals


@dataclass(frozen=True)
class Curve:
    """An ROC curve, with DeLong's interval for its area."""

    auc: float
    conf_low: float
    conf_high: float
    _ranking: Ranking = field(repr=False)
    _level: float = field(repr=False)

    @cached_property
    def points(self) -> pd.DataFrame:
        """Threshold, specificity and sensitivity, at up to 10,000 points."""
        return pd.DataFrame(roc_columns(self._ranking))

    def classification(self, *thresholds: float) -> pd.DataFrame:
        """Counts and metrics at these thresholds, and at the best ones."""
        table = classification(self._ranking, Rules(list(thresholds)).choose(self._ranking))
        return pd.DataFrame(with_intervals(table, self._level))


@naming_keywords()
def roc(
    y: ArrayLike,
    score: ArrayLike,
    *,
    event: object = None,
    weights: ArrayLike | None = None,
    level: float = 0.95,
) -> Curve:
    """A higher score always means the event. `weights` are counts.

    Series are paired by their index, and incomplete pairs are dropped.
    """
    level = validate(schema.Inference, {"level": level}).level
    y, score, weights = _aligned(y, score, weights)
    scores, counts = (
        np.asarray(score, float),
        None if weights is None else np.asarray(weights, float),
    )
    events, known = _events(y, event)
    if scores.shape != events.shape or (counts is not None and counts.shape != events.shape):
        raise Refusal("y, score and weights must be vectors of one length.")
    if counts is not None and not (counts >= 0).all():
        raise Refusal("weights must be counts, 0 or more.")
    if known is not None or np.isnan(scores.min()):
        rows = ~np.isnan(scores) & (True if known is None else known)
        events, scores, counts = (
            events[rows],
            scores[rows],
            None if counts is None else counts[rows],
        )
    ranking = Ranking.of(events, scores, counts)
    if not ranking.has_both_classes:
        raise Refusal("an ROC curve needs scores for both classes.")
    area = auc_interval(*ranking.delong(), np.inf, level)
    return Curve(area["estimate"], area["conf_low"], area["conf_high"], ranking, level)


def _aligned(*vectors: Any) -> list[Any]:
    """Each Series in the order of the first."""
    series = [each for each in vectors if isinstance(each, pd.Series)]
    if all(each.index.equals(series[0].index) for each in series):
        return list(vectors)
    index = series[0].index
    for each in series:
        if not (each.index.is_unique and len(each) == len(index) and each.index.isin(index).all()):
            raise Refusal(
                "the Series' indexes differ, so their rows cannot be paired. Give them the same "
                "labels or, to pair them by position, pass .to_numpy()."
            )
    return [each.reindex(index) if isinstance(each, pd.Series) else each for each in vectors]


def _events(y: Any, event: object) -> tuple[Array, Array | None]:
    """Which entries are the event, and which are known if some are not."""
    if np.ndim(y) != 1 or not len(y):
        raise Refusal("y must be a vector.")
    column = interpret(from_series(pd.Series(y, copy=False)))
    if event is None and not isinstance(column, Categories):
        events = column == 1
        if np.count_nonzero(events) == np.count_nonzero(column):  # already 0/1
            return events, None
    classes = Binary("y", None if event is None else str(event)).classes(column)
    return classes.codes == 1, ~is_missing(classes)
