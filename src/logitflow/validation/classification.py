"""Confusion matrices and their metrics. To add a metric, add it to `confusion_row`."""

from dataclasses import dataclass

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.roc import Ranking
from logitflow.results.tables import Row, Table

Rule = tuple[str, float]  # its name and its threshold


@dataclass(frozen=True)
class Rules:
    thresholds: list[float]
    costs: dict[str, float] | None = None

    def choose(self, training: Ranking | None) -> list[Rule]:
        """Without training scores that vary, there is no best threshold to look for."""
        rules = [("fixed", threshold) for threshold in self.thresholds]
        if training is not None and training.has_both_classes:
            rules += [
                ("youden", training.youden()),
                ("closest_topleft", training.closest_topleft()),
            ]
            rules += [("cost", training.cheapest(**self.costs))] if self.costs else []
        return rules


def confusions(ranking: Ranking, rules: list[Rule]) -> Array:
    """tp, fp, fn and tn, per rule."""
    return ranking.confusion(np.array([threshold for _, threshold in rules])).T


def classification(ranking: Ranking, rules: list[Rule]) -> Table:
    counts = confusions(ranking, rules).tolist()
    return [confusion_row(*rule, *each) for rule, each in zip(rules, counts, strict=True)]


def confusion_row(rule: str, threshold: float, tp: float, fp: float, fn: float, tn: float) -> Row:
    def ratio(part: float, whole: float) -> float:
        return part / whole if whole else np.nan

    total = tp + fp + fn + tn
    sensitivity, specificity = ratio(tp, tp + fn), ratio(tn, tn + fp)
    return {
        "rule": rule,
        "threshold": threshold,
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "accuracy": ratio(tp + tn, total),
        "misclassification": ratio(fp + fn, total),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": ratio(tp, tp + fp),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "prevalence": ratio(tp + fn, total),
        "npv": ratio(tn, tn + fn),
    }


def roc_columns(ranking: Ranking, thresholds: Array | None = None) -> dict[str, Array]:
    thresholds = ranking.thresholds() if thresholds is None else thresholds
    tp, _, _, tn = ranking.confusion(thresholds)
    return {
        "threshold": thresholds,
        "specificity": tn / ranking.others.total,
        "sensitivity": tp / ranking.events.total,
    }


def net_benefit(ranking: Ranking, thresholds: Array) -> dict[str, Array]:
    """Of acting on the model's positives, and on everyone. Acting on no one has 0."""
    tp, fp, _, _ = ranking.confusion(thresholds)
    events, others = ranking.events.total, ranking.others.total
    odds = thresholds / (1 - thresholds)
    total = events + others
    return {"net_benefit": (tp - fp * odds) / total, "treat_all": (events - others * odds) / total}
