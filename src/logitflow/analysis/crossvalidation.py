"""Refit a model without each fold, and score it on that fold."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, product

import numpy as np

from logitflow.analysis.classification import Rules, confusion_row, confusions
from logitflow.analysis.folds import Folds
from logitflow.analysis.refitting import (
    Arrays,
    Shard,
    join,
    known_mean,
    mishaps,
    refit_predictors,
    with_progress,
)
from logitflow.analysis.tables import Table
from logitflow.model.fitting import Fitted
from logitflow.stats import glm, prediction
from logitflow.stats.arrays import Array
from logitflow.stats.roc import Ranking

_POOLED_SCORES = 2_000_000  # repeats past this many scores add nothing to a pooled curve


def cross_validate(
    fitted: Fitted, folds: Folds, rules: Rules, shard: Shard, label: str | None = None
) -> Arrays:
    """Arrays that concatenate over folds and shards: `metric_*` and `mishaps` per fold,
    `rule_*` per fold and rule, and `held_*` per out-of-fold score."""
    tasks = shard.of(list(product(range(folds.repeats), range(folds.count))))
    shares = _held_shares(folds, tasks)
    pooled_repeats = max(_POOLED_SCORES // len(fitted.cells.sample), 1)
    results = []
    for repeat, fold in with_progress(tasks, label):
        result = _one_fold(fitted, next(shares), rules)
        result["held_fold"] = np.full(
            len(result["held_cell"]), repeat * folds.count + fold, np.int32
        )
        pooled = repeat < pooled_repeats
        results.append(
            {
                key: value if pooled or not key.startswith("held_") else value[:0]
                for key, value in result.items()
            }
        )
    return join(results)


def mean_metrics(results: Mapping[str, Array]) -> dict[str, float]:
    return {
        key.removeprefix("metric_"): known_mean(values)
        for key, values in results.items()
        if key.startswith("metric_")
    }


def summed_classification(results: Mapping[str, Array], repeats: int) -> Table:
    """Counts summed over folds and averaged over repeats. A best threshold is the folds' median."""
    table = []
    for place in np.unique(results["rule_place"]):
        chosen = results["rule_place"] == place
        thresholds = results["rule_threshold"][chosen]
        median = float(np.quantile(thresholds, 0.5, method="nearest"))
        counts = results["rule_counts"][chosen].sum(axis=0) / repeats
        table.append(confusion_row(str(results["rule_name"][chosen][0]), median, *counts.tolist()))
    return table


def out_of_fold(fitted: Fitted, folds: Folds, results: Mapping[str, Array]) -> Array:
    """Each row's prediction by the refit without its fold, in the first repeat."""
    predicted = np.full(len(fitted.cells.sample), np.nan)
    if folds.splits_rows or "held_fold" not in results:
        return predicted
    assigned, cell_of_row = folds.of_rows(0), fitted.cells.to_rows(np.arange(fitted.problem.x.rows))
    for fold in range(folds.count):
        held, rows = results["held_fold"] == fold, assigned == fold
        by_cell = np.full(fitted.problem.x.rows, np.nan)
        by_cell[results["held_cell"][held]] = results["held_eta"][held]
        predicted[rows] = by_cell[cell_of_row[rows]]
    return fitted.model.family.link.mean(predicted)


def _held_shares(folds: Folds, tasks: Sequence[tuple[int, int]]) -> Iterator[Array]:
    for repeat, group in groupby(tasks, key=lambda task: task[0]):
        wanted = {fold for _, fold in group}
        yield from (share for fold, share in enumerate(folds.held_out(repeat)) if fold in wanted)


def _one_fold(fitted: Fitted, share: Array, rules: Rules) -> Arrays:
    cells, problem, family = fitted.cells, fitted.problem, fitted.model.family
    weights = cells.sample.units.weights
    held, training = cells.collapse(weights * share), cells.collapse(weights * (1 - share))
    refits = glm.refit(problem, fitted.model.fit, training[None])
    flags = mishaps(fitted, refits, held[None])
    eta = refit_predictors(fitted, refits)[0]
    rows = np.flatnonzero(held) if not np.isnan(eta).any() else np.zeros(0, np.intp)
    y, held = problem.y[rows], held[rows]
    metrics = prediction.losses(family, y, eta[rows], held)
    result = {
        "mishaps": flags,
        "held_cell": rows.astype(np.int32),
        "held_eta": eta[rows],
        "held_weight": held,
    }
    if family.name == "binomial":
        scores, weighted = prediction.risk(family, eta), cells.ranking_weights is not None
        ranking = Ranking.of(y, scores[rows], held if weighted else None)
        metrics = {"auc": np.array(ranking.auc), **metrics}
        seen = Ranking.of(problem.y, scores, training if weighted else training > 0)
        chosen = rules.choose(seen if fitted.model.has_predictors else None)
        result |= {
            "rule_place": np.arange(len(chosen)),
            "rule_name": np.array([name for name, _ in chosen]),
            "rule_threshold": np.array([threshold for _, threshold in chosen]),
            "rule_counts": confusions(ranking, chosen),
        }
    return result | {f"metric_{name}": np.atleast_1d(value) for name, value in metrics.items()}
