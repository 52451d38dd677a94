"""Each coefficient's likelihood-ratio test and profile limits."""

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import chi_square, critical_value
from logitflow.solver.glm import Fit
from logitflow.solver.problem import Problem
from logitflow.solver.profile import Profile

PROFILE_COLUMNS = ("statistic", "p_value", "conf_low", "conf_high")


def profile_columns(problem: Problem, fit: Fit, dispersion: float, level: float) -> Array:
    """A row for each of PROFILE_COLUMNS, and a column per coefficient."""
    profile, rise = Profile(problem, fit), dispersion * critical_value(level) ** 2
    found = np.full((len(PROFILE_COLUMNS), len(fit.beta)), np.nan)
    for index in np.flatnonzero(np.isfinite(fit.estimate)).tolist():
        without = profile.deviance(np.arange(len(fit.beta)) == index)
        test = chi_square("lr", (without - fit.deviance) / dispersion, 1)
        signed_root = np.copysign(np.sqrt(test.statistic), fit.beta[index])
        limits = (profile.limit(index, rise, side) for side in (-1, 1))
        found[:, index] = signed_root, test.p_value, *limits
    return found
