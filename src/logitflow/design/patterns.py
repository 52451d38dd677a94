"""Collapse equal rows, so that a million rows of a few categories are fitted as a few hundred."""

from collections.abc import Sequence

import numpy as np

from logitflow.data.columns import Categories, Column, distinct_numbers
from logitflow.stats.arrays import Array, evenly, number_groups
from logitflow.threads import spread

_PROBE_ROWS = 4_096


def find_patterns(columns: Sequence[Column]) -> tuple[Array, Array] | None:
    """A row of each distinct pattern, and each row's pattern; None if too few rows repeat."""
    return all_patterns(columns) if _repeats_enough(columns) else None


def all_patterns(columns: Sequence[Column]) -> tuple[Array, Array]:
    rows = len(columns[0])
    key, size = np.zeros(rows, np.intp), 1
    for codes, count in spread(_codes, columns) if rows > 100_000 else map(_codes, columns):
        if size * count >= 2**62:
            seen, key = number_groups(key, size)
            size = len(seen)
        key *= count
        key += codes
        size *= count
    seen, pattern = number_groups(key, size)
    example = np.empty(len(seen), np.intp)
    example[pattern] = np.arange(rows)
    return example, pattern


def _codes(column: Column) -> tuple[Array, int]:
    if isinstance(column, Categories):
        return column.codes, len(column.levels)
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
