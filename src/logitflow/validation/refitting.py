"""What cross-validation and the bootstrap share: scoring refits, and counting their mishaps."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from logitflow.inference.fitting import Fitted
from logitflow.numerics.arrays import Array
from logitflow.numerics.roc import Ranking
from logitflow.results.tables import Row
from logitflow.solver import glm
from logitflow.validation import calibration as prediction

Item = TypeVar("Item")
Arrays = dict[str, Array]
Resampled = Callable[[str], Arrays]  # a model's results by its name; empty if there are none
MISHAPS = ("separated", "lost_level", "one_class", "not_converged")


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


def with_progress(items: Sequence[Item], label: str | None) -> Iterator[Item]:
    """A bar appears only once the work has taken a few seconds."""
    start = time.monotonic()
    for done, item in enumerate(items):
        if label and time.monotonic() - start > 3:
            from tqdm import tqdm

            yield from tqdm(items[done:], label, len(items), initial=done, mininterval=1)
            return
        yield item


def refit_predictors(fitted: Fitted, refits: glm.Refits) -> Array:
    """Every cell's linear predictor under each refit."""
    problem = fitted.problem
    eta = glm.linear_predictor(problem.x, problem.offset, refits)
    return prediction.temper(problem.family, eta, fitted.model.summary.total_weight)


def mishaps(fitted: Fitted, refits: glm.Refits, judged: Array) -> Array:
    """Per refit, a flag for each of MISHAPS. `judged` holds the weights that score it."""
    one_class = np.zeros(len(judged), bool)
    if fitted.model.family.name == "binomial":
        y = fitted.problem.y
        one_class = (judged @ y == 0) | (judged @ (1 - y) == 0)
    failed = np.isnan(refits.beta).any(axis=1)
    return np.column_stack([refits.direction.any(axis=1), refits.lost, one_class, failed])


def mishap_row(method: str, flags: Array) -> Row:
    return {
        "method": method,
        "total": len(flags),
        **dict(zip(MISHAPS, flags.sum(axis=0).tolist(), strict=True)),
    }


def aucs(y: Array, scores: Array, weights: Array) -> Array:
    """One per row of `scores`; NaN where a class is absent or the refit failed."""
    weights = np.broadcast_to(weights, scores.shape)
    if not np.ptp(scores, axis=1).any() and (weights @ y).all() and (weights @ (1 - y)).all():
        return np.full(len(scores), 0.5)  # a null model's scores all tie
    return np.array(
        [
            np.nan if np.isnan(score[0]) else Ranking.of(y, score, weight).auc
            for score, weight in zip(scores, weights, strict=True)
        ]
    )


def metrics_of(results: Mapping[str, Array]) -> Arrays:
    """Each metric's value per refit."""
    return {
        key.removeprefix("metric_"): values
        for key, values in results.items()
        if key.startswith("metric_")
    }


def known_mean(values: Array, weights: Array | None = None) -> float:
    """The mean of those that are defined."""
    if not (known := ~np.isnan(values)).any():
        return np.nan
    return float(np.average(values[known], weights=None if weights is None else weights[known]))
