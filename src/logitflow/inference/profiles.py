"""Each coefficient's likelihood-ratio test and profile limits."""

from contextlib import suppress
from math import sqrt

import numpy as np

from logitflow.models.protocol import InSample, NotConverged
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import chi_square, critical_value

PROFILE_COLUMNS = ("statistic", "p_value", "conf_low", "conf_high")
_STEPS = 60


def profile_columns(in_sample: InSample, dispersion: float, level: float) -> Array:
    """A row for each of PROFILE_COLUMNS, and a column per parameter. Only coefficients have them.

    What a refit cannot reach stays empty: the estimate itself is sound.
    """
    fit, rise = in_sample.fit, dispersion * critical_value(level) ** 2
    found = np.full((len(PROFILE_COLUMNS), len(fit.beta)), np.nan)
    wanted = np.isfinite(fit.estimate) & np.isin(np.arange(len(fit.beta)), fit.layout)
    for index in np.flatnonzero(wanted).tolist():
        with suppress(NotConverged):
            without = in_sample.deviance_at(np.arange(len(fit.beta)) == index)
            test = chi_square("lr", (without - fit.deviance) / dispersion, 1)
            found[:2, index] = np.copysign(np.sqrt(test.statistic), fit.beta[index]), test.p_value
        for limits, side in zip(found[2:], (-1, 1), strict=True):
            with suppress(NotConverged):
                limits[index] = profile_limit(in_sample, index, rise, side)
    return found


def profile_limit(in_sample: InSample, index: int, rise: float, side: int) -> float:
    """The value, on that `side` of the estimate, at which the deviance has risen by `rise`."""
    fit, target = in_sample.fit, sqrt(rise)
    held, estimate = np.arange(len(fit.beta)) == index, fit.beta[index]
    inside, outside, last, last_root = 0.0, np.inf, 0.0, 0.0
    # A flat top gives an error of any size.
    distance = min(target * float(np.linalg.norm(fit.root[index])), in_sample.vast_changes[index])
    # The root of the rise is nearly linear in the distance, so secants converge quickly.
    for _ in range(_STEPS if distance else 0):
        deviance = in_sample.deviance_at(held, estimate + side * distance)
        root = sqrt(max(deviance - fit.deviance, 0))
        inside, outside = (distance, outside) if root < target else (inside, distance)
        slope = (root - last_root) / (distance - last)
        proposal = distance + (target - root) / slope if 0 < slope < np.inf else np.inf
        if outside - inside < 1e-10 * distance:  # the link's range ends here
            break
        settled = abs(proposal - distance) * abs(proposal - last) < 1e-9 * distance**2
        if settled and abs(root - target) < 1e-3 * target:
            return float(estimate + side * proposal)
        if np.isinf(outside):
            proposal = min(proposal, 4 * distance)
        elif root > 10 * target or not inside < proposal < outside:
            proposal = (inside + outside) / 2
        last, last_root, distance = distance, root, proposal
    return side * np.inf if distance and np.isinf(outside) else float(estimate + side * distance)
