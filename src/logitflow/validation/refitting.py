"""What cross-validation and the bootstrap share: shards, progress, and each refit's flags."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from logitflow.models.patterns import Patterns
from logitflow.models.records import Refits
from logitflow.numerics.arrays import Array
from logitflow.results.tables import REFIT_FLAGS, Row

Item = TypeVar("Item")
Arrays = dict[str, Array]
Resampled = Callable[[str], Arrays]  # a model's results by its name; empty if there are none


@dataclass(frozen=True)
class Shard:
    """One job's share of the batches. Batches are the same however many shards there are."""

    index: int = 0
    count: int = 1

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        size = len(items)
        return items[size * self.index // self.count : size * (self.index + 1) // self.count]


def join(parts: Sequence[Mapping[str, Array]]) -> Arrays:
    keys = dict.fromkeys(key for part in parts for key in part)
    return {key: np.concatenate([part[key] for part in parts if key in part]) for key in keys}


def with_progress(items: Sequence[Item], label: str | None) -> Iterable[Item]:
    """A bar appears only once the work has taken a few seconds."""
    if label is None or len(items) < 2:
        return items
    from tqdm import tqdm

    return tqdm(items, label, delay=3, mininterval=1)


def refit_flags(data: Patterns, refits: Refits, judged: Array) -> Array:
    """Per refit, each of REFIT_FLAGS. `judged` holds the weights that score it."""
    one_class = np.zeros(len(judged), bool)
    if data.sample.outcome.has_two_classes:
        one_class = (judged @ data.y == 0) | (judged @ (1 - data.y) == 0)
    return np.column_stack([refits.separated, refits.lost_level, one_class, refits.failed])


def flag_counts(method: str, flags: Array) -> Row:
    counts = dict(zip(REFIT_FLAGS, flags.sum(axis=0).tolist(), strict=True))
    return {"method": method, "total": len(flags), **counts}


def metrics_of(results: Mapping[str, Array]) -> Arrays:
    """Each metric's value per refit."""
    return {
        key.removeprefix("metric_"): values
        for key, values in results.items()
        if key.startswith("metric_")
    }


def of_class(key: str, at: int) -> str:
    """The key of one class's results."""
    return f"{key}_{at}"


def known_mean(values: Array, weights: Array | None = None) -> float:
    """The mean of those that are defined."""
    if not (known := ~np.isnan(values)).any():
        return np.nan
    return float(np.average(values[known], weights=None if weights is None else weights[known]))
