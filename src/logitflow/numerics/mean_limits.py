"""A prediction's interval, from that of its linear predictor."""

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.families import Family

_MEANS = {"binomial": (0, 1), "poisson": (0, np.inf), "gamma": (0, np.inf)}


def mean_limits(family: Family, eta: Array, margin: Array) -> tuple[Array, Array]:
    """The means within `margin` of each linear predictor that the family allows."""
    with np.errstate(divide="ignore"):
        mean = family.link.mean(eta)
        ends = np.array([family.link.mean(eta - margin), family.link.mean(eta + margin)])
    if family.link.name == "inverse":  # past its pole at 0, the mean would change sign
        ends = np.where(ends * mean < 0, np.copysign(np.inf, mean), ends)
    least, most = _MEANS.get(family.name, (-np.inf, np.inf))
    possible = (least <= mean) & (mean <= most)  # an extrapolation may not be
    ends = np.where(possible, np.clip(ends, least, most), ends)
    return ends.min(axis=0), ends.max(axis=0)
