"""Performance within each level of some columns: `validation.by`, and the user's own folds."""

from collections.abc import Iterable

import numpy as np

from logitflow import limits
from logitflow.columns.column import as_categories, conform
from logitflow.data.sample import Sample
from logitflow.errors import Refusal
from logitflow.numerics.arrays import group_members
from logitflow.results.tables import Table, labelled
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.performance import Judge


def check_subgroups(sample: Sample, columns: Iterable[str]) -> None:
    for name in columns:
        if (count := len(as_categories(sample.frame[name]).levels)) > limits.SUBGROUPS:
            raise Refusal(
                f"validation.by: '{name}' has {count:,} distinct values, past the limit of "
                f"{limits.SUBGROUPS} subgroups. Group them under data.derive, as with cut()."
            )


def subgroup_performance(judge: Judge, forecasts: Forecasts, sample: str, column: str) -> Table:
    """The `forecasts` are by row. A row that lacks the column is in no group."""
    assert forecasts.rows is not None
    rows, table = forecasts.sample.expanded, []
    groups = conform(
        forecasts.sample.frame[column], as_categories(judge.fitted.sample.frame[column])
    )
    codes = rows.of_rows(groups.codes)
    sizes, events = (
        np.bincount(codes + 1, each)[1:] for each in (rows.individuals, rows.individuals * rows.y)
    )
    for code, members in group_members(codes[forecasts.rows]).items():
        if code >= 0:
            table += labelled(
                judge.metrics(forecasts.take(members), sample, in_subgroup=True),
                group=f"{column}={groups.levels[code]}",
                n=int(sizes[code]),
                events=int(events[code]) if forecasts.sample.outcome.has_two_classes else None,
                variable=column,
                level=groups.levels[code],
            )
    return table
