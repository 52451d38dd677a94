"""Names for arrays, and the few array operations that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_RUN = 64


def group_sums(groups: Array, values: Array, size: int) -> Array:
    """Sum the last axis of `values` within each of `size` groups."""
    if values.ndim == 1:
        return np.bincount(groups, values, size)
    members = len(values)
    slots = groups if members == 1 else groups + size * np.arange(members)[:, None]
    return np.bincount(slots.ravel(), values.ravel(), members * size).reshape(members, size)


def group_members(codes: Array) -> dict[int, Array]:
    """The places of each code that occurs, by ascending code."""
    order = np.argsort(codes, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return {int(codes[part[0]]): part for part in parts if len(part)}


def group_means(groups: Array, weights: Array, *values: Array) -> list[Array]:
    """The total weight, and then the weighted mean of each of `values`, in the groups that have
    any weight."""
    totals = np.bincount(groups, weights)
    filled = totals > 0
    sums = (np.bincount(groups, weights * each)[filled] for each in values)
    return [totals[filled], *(each / totals[filled] for each in sums)]


def number_groups(keys: Array, size: int) -> tuple[Array, Array]:
    """The distinct integers among `keys`, all in range(size), and each key's place among them."""
    if size > 4 * len(keys) + 1024:
        return np.unique(keys, return_inverse=True)
    keys, seen = keys.astype(np.intp, copy=False), np.zeros(size, bool)
    seen[keys] = True
    return np.flatnonzero(seen), keys if seen.all() else (np.cumsum(seen) - 1).take(keys)


def is_nested(inner: Array, outer: Array) -> bool:
    """Whether each of the `inner` groups lies within one of the `outer`."""
    parents = np.zeros(int(inner.max()) + 1, outer.dtype)
    parents[inner] = outer
    return bool((parents[inner] == outer).all())


def triangular_factor(matrix: Array) -> Array:
    """R of the QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def spanning(ends: Array, points: int) -> Array:
    return np.linspace(ends[0], ends[-1], points)


def evenly(count: int, most: int) -> Array:
    """At most `most` indices spread over range(count), the first and last included."""
    return np.arange(count) if count <= most else np.linspace(0, count - 1, most).astype(np.intp)


def weighted_draw(weights: Array, most: int) -> tuple[Array, Array]:
    """At most `most` indices, and weights with which they stand for all. One is drawn from each
    equal stretch of the total weight, the same one every time."""
    if np.count_nonzero(weights) <= most:
        return (rows := np.flatnonzero(weights)), weights[rows]
    ends = np.cumsum(weights)
    places = (np.arange(most) + np.random.default_rng(0).random(most)) * (ends[-1] / most)
    rows, counts = np.unique(ends[:-1].searchsorted(places, "right"), return_counts=True)
    return rows, counts.astype(float)


def pilot_rows(count: int, about: int) -> Array:
    """Rows from all over, in short runs, which are read far faster than rows one by one."""
    if count <= 2 * about:
        return np.arange(count)
    return (evenly(count - _RUN, about // _RUN)[:, None] + np.arange(_RUN)).ravel()


def quantiles(values: Array, probabilities: Array, counts: Array | None = None) -> Array:
    """R's default quantiles, of the values each repeated `counts` times."""
    if counts is None:
        return np.quantile(values, probabilities)
    order = np.argsort(values)
    ends = np.cumsum(counts[order])
    place = np.asarray(probabilities) * (ends[-1] - 1)
    low, high = (
        values[order[np.minimum(np.searchsorted(ends, rank, "right"), len(ends) - 1)]]
        for rank in (np.floor(place), np.ceil(place))
    )
    return low + (place - np.floor(place)) * (high - low)


def quantile_bins(values: Array, most: int, weights: Array | None = None) -> tuple[Array, int]:
    """Each value's bin, among at most `most` of about equal weight. Ties share a bin."""
    rows = evenly(len(values), 100_000)
    order = rows[np.argsort(values[rows])]
    edges = np.unique(values[order])
    if len(edges) > most:
        ends = np.cumsum(np.ones(len(order)) if weights is None else weights[order])
        edges = np.unique(
            values[order[np.searchsorted(ends, np.arange(1, most) / most * ends[-1])]]
        )
    else:
        edges = edges[:-1]
    used, bins = number_groups(np.searchsorted(edges, values), len(edges) + 1)
    return bins, len(used)
