"""Each row's log-likelihood given its groups' effects, with derivatives in the linear predictor.

They share their exponentials, and stay finite far into the tails, where quadrature has nodes.
"""

from collections.abc import Callable
from math import log, pi
from typing import NamedTuple

import numpy as np

from logitflow.numerics.arrays import Array


class Density(NamedTuple):
    log_lik: Array  # less the saturated model's
    score: Array
    information: Array  # the observed one
    skew: Callable[[], Array]  # the derivative of the information


def _logit(y: Array, eta: Array) -> Density:
    sign = 2 * y - 1
    against = eta * -sign  # in place from here on: this is the hottest loop
    np.exp(np.minimum(against, 600, out=against), out=against)
    total = against + 1
    miss = np.divide(against, total, out=against)
    score, information = miss * sign, miss / total
    log_lik = np.negative(np.log(total, out=total), out=total)
    return Density(log_lik, score, information, lambda: information * sign * (2 * miss - 1))


def _probit(y: Array, eta: Array) -> Density:
    from scipy.special import log_ndtr

    sign = 2 * y - 1
    toward = np.clip(sign * eta, -1e3, 1e3)
    log_lik = log_ndtr(toward)
    ratio = np.exp(-(toward**2 + log(2 * pi)) / 2 - log_lik)
    gap = ratio + toward
    return Density(
        log_lik, sign * ratio, ratio * gap, lambda: sign * ratio * (1 - gap * (gap + ratio))
    )


def _cloglog(y: Array, eta: Array) -> Density:
    event = y > 0
    hazard = np.exp(np.clip(eta, -300, np.where(event, 6.5, 100)))
    risk = -np.expm1(-hazard)
    ratio = hazard * np.exp(-hazard) / risk
    gap = np.maximum(hazard + ratio - 1, 0)
    return Density(
        np.where(event, np.log(risk), -hazard),
        np.where(event, ratio, -hazard),
        np.where(event, ratio * gap, hazard),
        lambda: np.where(event, ratio * (hazard - gap * (gap + ratio)), hazard),
    )


def _poisson(y: Array, eta: Array) -> Density:
    eta = np.minimum(eta, 100)
    mean = np.exp(eta)
    score = y - mean
    return Density(y * (eta - np.log(np.where(y > 0, y, 1))) + score, score, mean, lambda: mean)


DENSITIES = {"logit": _logit, "probit": _probit, "cloglog": _cloglog, "log": _poisson}  # by link
