"""How many rows a model of a binary outcome needs, to predict it (Riley et al. 2019)."""

from math import ceil, exp, log

_SHRINKAGE = 0.9  # the least calibration slope to expect
_OPTIMISM = 0.05  # the most by which Nagelkerke's R² may flatter
_MARGIN = 0.05  # of the overall risk's 95% interval
_DEFAULT_R2 = 0.15  # Nagelkerke's: what to plan for, failing evidence of more


def required_rows(parameters: int, prevalence: float, r2: float) -> int:
    """The most that any of the three criteria asks. `r2` is Cox and Snell's, as anticipated, and
    `parameters` leaves out the intercept."""
    shrinkage = max(_SHRINKAGE, r2 / (r2 + _OPTIMISM * largest_r2(prevalence)))
    little_overfitting = parameters / ((shrinkage - 1) * log(1 - r2 / shrinkage))
    precise_risk = (1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence)
    return ceil(max(little_overfitting, precise_risk))


def anticipated_r2(parameters: int, prevalence: float, n: float, log_loss: float) -> float:
    """From a fitted model's own mean log-loss, less its optimism (van Houwelingen and le Cessie).

    Never under the default: a model that explains nothing would need endless rows.
    """
    gain = 2 * n * (_entropy(prevalence) - log_loss)  # the likelihood ratio's statistic
    adjusted = (1 - parameters / gain) * (1 - exp(-gain / n)) if gain > parameters else 0
    return max(adjusted, _DEFAULT_R2 * largest_r2(prevalence))


def largest_r2(prevalence: float) -> float:
    return 1 - exp(-2 * _entropy(prevalence))


def _entropy(share: float) -> float:
    return -share * log(share) - (1 - share) * log(1 - share)
