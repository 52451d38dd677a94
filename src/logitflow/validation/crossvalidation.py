"""Refit a model without each fold, and score it on that fold."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product
from math import sqrt

import numpy as np

from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array
from logitflow.numerics.roc import Ranking
from logitflow.outcomes.binary import risk
from logitflow.outcomes.classes import against_the_rest
from logitflow.results.tables import Table
from logitflow.validation.classification import Rules, confusion_row, confusions
from logitflow.validation.folds import Folds
from logitflow.validation.matched import WithinSets
from logitflow.validation.refitting import (
    Arrays,
    Shard,
    join,
    known_mean,
    metrics_of,
    of_class,
    refit_flags,
    with_progress,
)

OF_PAIRS = ("auc", "concordance")
_POOLED_FORECASTS = 2_000_000  # repeats past this many add nothing to a pooled curve
_BATCH_VALUES, _LARGEST_BATCH = 2**18, 100


def cross_validate(
    fitted: Fitted, folds: Folds, rules: Rules, shard: Shard, label: str | None = None
) -> Arrays:
    """Arrays that concatenate over folds and shards: `metric_*`, `fold_*` and `flags` per fold,
    `rule_*` per fold and rule, and `held_*` per out-of-fold forecast."""
    if fitted.model.is_fixed:
        return {}
    data, weights = fitted.data, fitted.sample.expanded.weights
    tasks = list(product(range(folds.repeats_for(fitted.model)), range(folds.count)))
    size = int(np.clip(_BATCH_VALUES // len(weights), 1, _LARGEST_BATCH))
    size = 1 if fitted.datasets else size
    batches = shard.of([tasks[at : at + size] for at in range(0, len(tasks), size)])
    shares = _held_shares(folds, [task for batch in batches for task in batch])
    pooled_repeats = max(_POOLED_FORECASTS // len(data.sample), 1)
    results = []
    for batch in with_progress(batches, label):
        share = np.array([next(shares) for _ in batch])
        held, training = data.collapse(weights * share), data.collapse(weights * (1 - share))
        refits = fitted.refit(training)
        results.append({"flags": refit_flags(data, refits, held)})
        each = zip(batch, refits.forecasts(), refits.failed, held, training, strict=True)
        for (repeat, fold), forecast, failed, own, others in each:
            rows = np.zeros(0, np.intp) if failed else np.flatnonzero(own)
            kept = rows if repeat < pooled_repeats else rows[:0]
            results.append(
                {
                    **_judge_fold(fitted, forecast, rows, own[rows], others, rules),
                    "fold_repeat": np.array([repeat]),
                    "held_fold": np.full(len(kept), repeat * folds.count + fold, np.int32),
                    "held_pattern": kept.astype(np.int32),
                    "held_forecast": forecast.T[kept],
                    "held_weight": own[kept],
                }
            )
    return join(results)


def repeats_of(results: Mapping[str, Array]) -> int:
    return int(results["fold_repeat"].max()) + 1


def pooled_metrics(results: Mapping[str, Array]) -> dict[str, float]:
    """Losses over all the held-out rows, and the AUC over all the pairs that share a fold."""
    pooled = {}
    for name, values in metrics_of(results).items():
        weights = results["fold_pairs" if name in OF_PAIRS else "fold_weight"]
        if name.startswith("auc_"):  # of one class
            weights = results[name.replace("auc", "fold_pairs")]
        if name == "rmse":
            pooled[name] = sqrt(known_mean(values**2, weights))
        else:
            pooled[name] = known_mean(values, weights)
    return pooled


def summed_classification(results: Mapping[str, Array]) -> Table:
    """Counts summed over folds and averaged over repeats. A best threshold is the folds' median."""
    table = []
    for place in np.unique(results["rule_place"]):
        chosen = results["rule_place"] == place
        thresholds = results["rule_threshold"][chosen]
        median = float(np.quantile(thresholds, 0.5, method="nearest"))
        counts = results["rule_counts"][chosen].sum(axis=0) / repeats_of(results)
        table.append(confusion_row(str(results["rule_name"][chosen][0]), median, *counts.tolist()))
    return table


def out_of_fold(fitted: Fitted, folds: Folds, results: Mapping[str, Array]) -> Array:
    """Each row's prediction by the refit without its fold, in the first repeat."""
    data, classes = fitted.data, np.shape(fitted.model.predicted_classes or 0)
    predicted = np.full((len(fitted.sample), *classes), np.nan)
    if fitted.model.is_fixed:
        return data.sample.outcome.mean(data.to_rows(fitted.forecast(unseen=True)))
    if folds.splits_rows or "held_fold" not in results:
        return predicted.T
    assigned, pattern_of_row = folds.of_rows(0), data.to_rows(np.arange(len(data)))
    for fold in range(folds.count):
        held, rows = results["held_fold"] == fold, assigned == fold
        by_pattern = np.full((len(data), *classes), np.nan)
        by_pattern[results["held_pattern"][held]] = results["held_forecast"][held]
        predicted[rows] = by_pattern[pattern_of_row[rows]]
    return data.sample.outcome.mean(predicted.T) if fitted.model.spec.kind.has_risks else predicted


def _held_shares(folds: Folds, tasks: Sequence[tuple[int, int]]) -> Iterator[Array]:
    for repeat, group in groupby(tasks, key=lambda task: task[0]):
        wanted = {fold for _, fold in group}
        yield from (share for fold, share in enumerate(folds.held_out(repeat)) if fold in wanted)


def _judge_fold(
    fitted: Fitted, forecast: Array, rows: Array, held: Array, training: Array, rules: Rules
) -> Arrays:
    """`held` weighs the fold's `rows` of the patterns; `forecast` and `training` cover them all."""
    data, outcome = fitted.data, fitted.sample.outcome
    if fitted.sample.is_matched:
        within = WithinSets(data, forecast, np.bincount(rows, held, len(data)))
        sizes = {"fold_weight": within.weights.sum(), "fold_pairs": within.weights @ within.pairs}
        found = sizes | {f"metric_{name}": value for name, value in within.metrics.items()}
        return {name: np.atleast_1d(value) for name, value in found.items()}
    metrics = outcome.losses(data.y[rows], forecast[..., rows], held)
    result = {"fold_weight": held.sum(keepdims=True)}
    if outcome.has_two_classes:
        risks = risk(forecast)
        ranking = Ranking.of(data.y[rows], risks[rows], None if data.is_unweighted else held)
        metrics = {"auc": np.array(ranking.auc), **metrics}
        seen = Ranking.of(data.y, risks, training > 0 if data.is_unweighted else training)
        chosen = rules.choose(seen if fitted.model.has_predictors else None)
        result |= {
            "fold_pairs": np.array([ranking.events.total * ranking.others.total], float),
            "rule_place": np.arange(len(chosen)),
            "rule_name": np.array([name for name, _ in chosen]),
            "rule_threshold": np.array([threshold for _, threshold in chosen]),
            "rule_counts": confusions(ranking, chosen),
        }
    for at in range(len(fitted.model.predicted_classes)):
        risks = risk(against_the_rest(forecast[:, rows], at))
        ranking = Ranking.of(1.0 * (data.y[rows] == at), risks, held)
        metrics[of_class("auc", at)] = np.array(ranking.auc)
        pairs = ranking.events.total * ranking.others.total
        result[of_class("fold_pairs", at)] = np.array([pairs], float)
    return result | {f"metric_{name}": np.atleast_1d(value) for name, value in metrics.items()}
