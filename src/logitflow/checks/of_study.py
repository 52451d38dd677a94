"""Checks of the study as a whole. One that does not apply returns no row."""

from itertools import pairwise
from math import isnan

from logitflow.checks import choices
from logitflow.checks.rows import concern_if, concerns_or_passed
from logitflow.results.analysis import Analysis
from logitflow.results.tables import Table

_MOST_LOST = 0.05  # of the rows


def missing_rows(analysis: Analysis) -> Table:
    """The subject is the column that lost the most."""
    steps = analysis.account["steps"]
    losses = [
        (before["rows"] - step["rows"], step["column"])
        for before, step in pairwise(steps)
        if step["step"] == "missing"
    ]
    lost = sum(count for count, _ in losses)
    share = lost / (lost + steps[-1]["rows"])
    _, worst = max(losses, default=(0, ""))
    return concern_if(share > _MOST_LOST, subject=worst, statistic=share, count=lost)


def untested_nesting(analysis: Analysis) -> Table:
    if not (tests := choices.nested_tests(analysis)):
        return []
    return concern_if(any(isnan(row["p_value"]) for row in tests.values()))


def unknown_labels(analysis: Analysis) -> Table:
    if not (labels := analysis.study["data"]["labels"]):
        return []
    columns = analysis.account["columns"]
    return concerns_or_passed([{"subject": name} for name in labels if name not in columns])


def fewer_folds(analysis: Analysis) -> Table:
    validation, folds = analysis.study["validation"], analysis.bundle["folds"]
    asked = validation["folds"] if analysis.predicts else 0
    if validation["fold_column"] or not asked:
        return []
    return concern_if(folds < asked, statistic=folds, asked=asked)
