"""Collapse equal rows, so that a million rows of a few categories are fitted as a few hundred."""

from collections.abc import Sequence

import numpy as np

from logitflow.columns.column import Categories, Column, distinct_numbers, small_integers
from logitflow.numerics.arrays import Array, evenly, number_groups
from logitflow.threads import spread

_PROBE_ROWS, _SEARCH_ROWS = 4_096, 65_536


def find_patterns(columns: Sequence[Column]) -> tuple[Array, Array] | None:
    """A row of each distinct pattern, and each row's pattern; None if too few rows repeat."""
    return all_patterns(columns) if _repeats_enough(columns) else None


def all_patterns(columns: Sequence[Column]) -> tuple[Array, Array]:
    rows = len(columns[0])
    key, size = np.zeros(rows, np.int8), 1
    for codes, count in spread(_codes, columns, rows):
        if size * count >= 2**62:
            seen, key = number_groups(key, size)
            size = len(seen)
        size *= count
        key = key.astype(np.min_scalar_type(-size - 1), copy=False)  # narrow integers are quicker
        key *= count
        np.add(key, codes, out=key, casting="unsafe")
    seen, pattern = number_groups(key, size)
    example = np.full(len(seen), -1)
    for start in range(0, rows, _SEARCH_ROWS):
        part = pattern[start : start + _SEARCH_ROWS]
        example[part] = np.arange(start, start + len(part))
        if len(seen) < _SEARCH_ROWS and example.min() >= 0:
            break
    return example, pattern


def _codes(column: Column) -> tuple[Array, int]:
    if isinstance(column, Categories):
        return column.codes, len(column.levels)
    if found := small_integers(column):
        return found[0], found[2]
    values, codes = distinct_numbers(column)
    return codes, len(values)


def _repeats_enough(columns: Sequence[Column]) -> bool:
    """Estimate the number of patterns from how often a few rows coincide."""
    rows = len(columns[0])
    probe, mixed = evenly(rows, _PROBE_ROWS), 0.0
    with np.errstate(all="ignore"):
        for index, column in enumerate(columns):
            values = column.codes if isinstance(column, Categories) else column
            mixed = mixed + values[probe] * np.sqrt(np.pi + index)
    repeats = len(probe) - len(np.unique(mixed))
    return repeats > 0.4 * len(probe) ** 2 / rows  # m rows of k patterns repeat m² / 2k times
