"""Groups large enough to show: no step of a curve, bar or dot tells fewer people apart."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from logitflow.numerics.arrays import Array

_DECIMALS = 6  # of the finest threshold
_LONGEST_STEP = 0.01  # of the people; a longer one is divided, so that curves stay smooth
_SLACK = 1e-6  # people averaged over repeated folds are not whole


def spaced(running: Array, smallest: float, low: float, high: float) -> list[int]:
    """Places in a running count of people, `smallest` from each other and from both ends."""
    places, step = [], max(smallest - _SLACK, _SLACK)
    place = int(running.searchsorted(low + step))
    while place < len(running) and running[place] + step <= high:
        places.append(place)
        place = int(running.searchsorted(running[place] + step))
    return places


def merged(bins: Array, people: Array, smallest: int) -> Array:
    """Ordered bins, with neighbours joined until each holds enough people."""
    running = np.cumsum(np.bincount(bins, people))
    lasts = spaced(running, smallest, 0, running.max(initial=0))
    return np.searchsorted(lasts, np.arange(len(running)))[bins]


def safe_thresholds(
    people_below: Callable[[Array], Array], exact: Sequence[float], smallest: int
) -> Array:
    """Round thresholds with none, or at least `smallest` people, between neighbours.

    The `exact` ones are among them, however close they are to each other.
    """
    total = people_below(np.array([np.inf]))[0]
    grid = np.union1d(_round_thresholds(people_below, total), exact)
    running, firsts = np.unique(people_below(grid), return_index=True)
    lasts = np.append(firsts[1:], len(grid)) - 1
    fixed = np.union1d([0, total], people_below(np.array(exact, float)))
    runs = np.flatnonzero(np.isin(running, fixed)).tolist()
    for low, high in pairwise(fixed):
        runs += spaced(running, smallest, low, high)
    crowded = np.diff(running, prepend=0, append=total) >= smallest - _SLACK
    decimals = sum(np.round(grid, places) != grid for places in range(_DECIMALS + 1))
    kept = []
    for run in runs:  # of thresholds with the same people below
        first, last = firsts[run], lasts[run]
        kept.append(first + np.argmin(np.asarray(decimals)[first : last + 1]))
        # A run's end places the people beside it, so it shows only where they are many.
        if crowded[run] or smallest == 1:
            kept.append(first)
        if crowded[run + 1] or smallest == 1:
            kept.append(last)
    return np.union1d(grid[kept], exact)


def _round_thresholds(people_below: Callable[[Array], Array], total: float) -> Array:
    """Every thousandth, and further decimals where people are dense."""
    unit = 10**_DECIMALS
    ticks = np.arange(0, unit + 1, unit // 1000)
    for decimals in range(4, _DECIMALS + 1):
        dense = np.diff(people_below(ticks / unit)) > max(_LONGEST_STEP * total, 1)
        finer = np.arange(10) * 10 ** (_DECIMALS - decimals)
        ticks = np.union1d(ticks, ticks[:-1][dense, None] + finer)
    return ticks / unit
