"""How the test rows resemble the training rows: too little, or too much."""

from collections.abc import Collection

import numpy as np

from logitflow.columns.column import Categories, Column, Frame, conform, observed
from logitflow.columns.labels import code_numbers
from logitflow.data.sample import Sample
from logitflow.numerics.arrays import Array
from logitflow.numerics.two_groups import Summary, equal_shares_p, kolmogorov_smirnov
from logitflow.results.tables import Row, Table

_COMPARED_ROWS = 20_000


def resemblance(training: Sample, test: Sample, predictors: Collection[str]) -> dict[str, Table]:
    shifts = [
        {"column": name, **found}
        for name in predictors
        if (found := _shift(training.frame[name], test.frame[name]))
    ]
    return {"test_shift": shifts, "test_overlap": [_overlap(training, test, predictors)]}


def _shift(training: Column, test: Column) -> Row | None:
    """Of a number with over two values. A level that training lacks has been refused."""
    if isinstance(training, Categories):
        return None
    seen, new = (_some_sorted(observed(each)) for each in (training, code_numbers(test)))
    if np.count_nonzero(np.diff(seen)) < 2 or not len(new):
        return None
    low, high = np.quantile(seen, [0.005, 0.995], method="nearest").tolist()
    usual, outside = (Summary.of(1.0 * ((each < low) | (each > high))) for each in (seen, new))
    distance, p_value = kolmogorov_smirnov(seen, new)
    return {
        "low": low,
        "high": high,
        "outside": outside.mean,
        "outside_p": equal_shares_p(usual, outside),
        "distance": distance,
        "distance_p": p_value,
        "medians": [float(np.median(each)) for each in (seen, new)],
    }


def _some_sorted(values: Array) -> Array:
    if len(values) > _COMPARED_ROWS:
        values = np.random.default_rng(0).choice(values, _COMPARED_ROWS)
    return np.sort(values.astype(float))


def _overlap(training: Sample, test: Sample, predictors: Collection[str]) -> Row:
    """The `share` of test rows that equal a training row, beside the `chance` of that: the share
    of training rows that equal another."""
    roles = training.roles
    names = list(filter(None, (roles.outcome, roles.trials, *predictors)))
    seen, new = (_keys(each.frame, training.frame, names) for each in (training, test))
    distinct, member = np.unique(seen, return_inverse=True)
    copies = np.bincount(member, training.frequencies)
    chance = float(copies[copies > 1].sum() / copies.sum())
    found = Summary.of(1.0 * np.isin(new, distinct), test.frequencies)
    if np.array_equal(seen, new) and np.array_equal(training.weights, test.weights):
        chance = 0.0  # row for row, as chance would not have it
    elif roles.trials:  # rows laid out by design never repeat one another, and tell nothing of it
        chance = np.nan
    # Training rows coincide in pairs, and so count for half.
    p_value = equal_shares_p(found, Summary.of_share(training.observations / 2, chance))
    return {
        "count": round(found.n * found.mean),
        "share": found.mean,
        "chance": chance,
        "p_value": p_value,
    }


def _keys(frame: Frame, like: Frame, names: list[str]) -> Array:
    """A 64-bit hash of each row."""
    keys = np.zeros(len(frame[names[0]]), np.uint64)
    for name in names:
        column, known = frame[name], like[name]
        if isinstance(known, Categories):
            values = conform(column, known).codes
        else:
            values = code_numbers(column)
        keys ^= (values.astype(float) + 0.0).view(np.uint64)  # -0.0 + 0.0 is 0.0
        keys ^= keys >> np.uint64(31)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys
