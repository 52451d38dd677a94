"""From linear predictors to the forecasts that an outcome scores."""

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.links import LOGIT, Link
from logitflow.outcomes.outcome import Outcome

_NUDGE = 1e-5  # in log-odds: too little to change a loss, and enough to break a tie


def forecast(link: Link, eta: Array, outcome: Outcome, trained_on: float, unseen: bool) -> Array:
    """`trained_on` is the number of individuals that the model has seen."""
    least = 1 / (2 * trained_on + 2)
    if outcome.has_two_classes and not link.is_cdf:  # such a link can overshoot
        return _within_bounds(link, eta, least, unseen)
    if unseen:
        eta = without_certainty(link, eta, least)
    return _log_odds(link, eta) if outcome.has_two_classes else link.mean(eta)


def _within_bounds(link: Link, eta: Array, least: float, unseen: bool) -> Array:
    """Log-odds. On a side where some mean is no probability, all means past `least` or
    1 − `least` are drawn in to just beyond it, in their own order."""
    mean = link.mean(eta)
    certain = np.isinf(eta) & (np.abs(mean - 0.5) == 0.5) & (not unseen)
    with np.errstate(all="ignore"):
        logits = _log_odds(link, eta)
        for side, margin in ((-1, mean), (1, 1 - mean)):
            overshoots = ((margin <= 0) & ~certain).any(axis=-1, keepdims=True)
            if overshoots.any():
                past = np.arcsinh(np.minimum(1 - margin / least, 1e100))
                drawn = side * (np.log(1 / least - 1) + _NUDGE * past)
                logits = np.where(overshoots & (margin < least) & ~certain, drawn, logits)
    return logits


def without_certainty(link: Link, eta: Array, least: float) -> Array:
    """A separated fit's predictions of 0 and 1 become `least` and 1 − `least`."""
    if not (certain := np.isinf(eta)).any():
        return eta
    low, high = link(np.array([least, 1 - least]))
    finite = np.where(certain, low / 2 + high / 2, eta)
    # They stay beyond every other row, so that the ranking is the limit's.
    low = np.minimum(low, finite.min(axis=-1, keepdims=True) - 0.01)
    high = np.maximum(high, finite.max(axis=-1, keepdims=True) + 0.01)
    return np.clip(eta, low, high)


def _log_odds(link: Link, eta: Array) -> Array:
    if link is LOGIT:
        return eta
    within = np.clip(eta, *link.span)
    return np.where(np.isinf(eta), eta, np.log(link.mean(within)) - np.log(link.complement(within)))
