"""Means over a normal random effect: E μ(η + s·u), for each row's η and variance s²."""

from collections.abc import Iterator

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.links import LOGIT, Link

_MOST_NODES = 1_000  # on each side


def marginal_predictor(link: Link, eta: Array, variance: Array) -> Array:
    """The link of the mean."""
    if not link.is_cdf:
        return eta + variance / 2
    if not variance.any():
        return eta
    mean = sum(weight * link.mean(at) for weight, at in _nodes(link, eta, variance))
    return np.where(np.isinf(eta), eta, link(np.clip(mean, 1e-300, 1 - 1e-15)))


def marginal_slopes(link: Link, eta: Array, variance: Array) -> tuple[Array, Array]:
    """Of the mean, in a finite η and in the variance."""
    if not link.is_cdf:
        mean = link.mean(eta + variance / 2)
        return mean, mean / 2
    first, second = np.zeros((2, len(eta)))
    for weight, at in _nodes(link, eta, variance):
        slope = weight * link.slope(at)
        first += slope
        second += slope * link.bend(at)
    return first, second / 2


def _nodes(link: Link, eta: Array, variance: Array) -> Iterator[tuple[float, Array]]:
    """The trapezoid rule. Unlike Gauss's, it keeps nine digits at any variance, given a step that
    is short for both the normal curve and the link."""
    sd = np.sqrt(variance)
    widest = float(sd.max(initial=1e-9))
    span = 6.3 + min(widest, 3)  # a rare event's mean comes from the tail
    step = max(min(0.7, (0.8 if link is LOGIT else 0.4) / widest), span / _MOST_NODES)
    nodes = step * np.arange(-int(span / step), int(span / step) + 1)
    weights = np.exp(-(nodes**2) / 2)
    return (
        (weight, eta + node * sd)
        for node, weight in zip(nodes, weights / weights.sum(), strict=True)
    )
