"""What the report's threshold explorer and its histograms are drawn from."""

from typing import Any

import numpy as np

from logitflow.validation.classification import Rule
from logitflow.validation.performance import Forecasts

_SLIDER = np.arange(1001) / 1000


def explorer(forecasts: Forecasts, chosen: list[Rule]) -> dict[str, Any]:
    """Confusion counts at every thousandth and every rule, and each class's histogram."""
    thresholds = np.union1d(_SLIDER, [value for _, value in chosen if np.isfinite(value)])
    edges = (
        np.linspace(forecasts.risk.min(), forecasts.risk.max(), 31)
        if forecasts.varies
        else _SLIDER[::40]
    )
    below = forecasts.ranking.confusion(np.concatenate([[-np.inf], edges[1:]]))[2:]
    shares = np.diff(below) / below[:, -1:]
    return {
        "thresholds": thresholds,
        "counts": forecasts.ranking.confusion(thresholds).T,
        "edges": edges,
        "event_shares": shares[0],
        "other_shares": shares[1],
    }
