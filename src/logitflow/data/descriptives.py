"""Who was analysed: the flow of rows, and each variable overall and by outcome."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from logitflow import limits
from logitflow.columns.column import Categories, as_categories
from logitflow.data.sample import Sample
from logitflow.numerics.arrays import Array, quantiles
from logitflow.results.tables import Row, Table
from logitflow.syntax.terms import parse_formula
from logitflow.syntax.uses import factored


def flow(sample: Sample) -> Table:
    """Rows that remain after each step. A row counts against the first column that it lacks."""
    steps = sample.account.steps
    return [
        {
            "step": ": ".join(filter(None, (step["step"], step["column"]))),
            "rows": step["rows"],
            "removed": before["rows"] - step["rows"],
        }
        for before, step in pairwise([steps[0], *steps])
    ]


def describe(sample: Sample, formulas: list[str]) -> dict[str, Any]:
    parsed = [parse_formula(text, sample.account.others) for text in formulas]
    predictors = [name for formula in parsed for name in formula.columns]
    factors = {name for formula in parsed for node in formula.components for name in factored(node)}
    survey = sample.survey
    return {
        "descriptives": descriptives(sample, predictors, factors),
        "account": vars(sample.account),
        "survey": {"clusters": survey.analysed_clusters, "strata": survey.analysed_strata},
    }


def descriptives(sample: Sample, predictors: Collection[str], factors: Collection[str]) -> Table:
    """`n` counts observations; sampling weights weigh everything else."""
    roles, expanded = sample.roles, sample.expanded
    groups: dict[str, Array | slice] = {"overall": slice(None)}
    if sample.outcome.has_two_classes:
        groups |= {
            "other": np.flatnonzero(expanded.y == 0),
            "event": np.flatnonzero(expanded.y == 1),
        }
    table: Table = []
    for name in dict.fromkeys([roles.outcome, *predictors]):
        column = sample.frame[name]
        if name == roles.outcome and roles.trials:
            column = Categories.of(expanded.y.astype(np.intp), ("0", "1"))
        elif expanded.per_row > 1:
            column = column[expanded.of_rows(np.arange(len(sample)))]
        if name in factors or (
            not isinstance(column, Categories)
            and ((column == 0) | (column == 1)).all()
            and name != roles.outcome
        ):
            column = as_categories(column)
        for group, rows in groups.items():
            weights = None if sample.is_plain else expanded.weights[rows]
            counts = None if expanded.counts is None else expanded.counts[rows]
            part = column[rows]
            found = (
                _levels(part, weights, counts)
                if isinstance(part, Categories)
                else [_numbers(part, weights, counts)]
            )
            missing = sample.account.missing.get(name, 0) if group == "overall" else None
            table += [
                {"variable": name, "group": group, **row, "missing": missing} for row in found
            ]
    return table


def _levels(column: Categories, weights: Array | None, counts: Array | None) -> Iterator[Row]:
    if len(column.levels) > limits.PARAMETERS:  # an identifier: listing it would list the rows
        column = Categories.of(np.zeros(len(column), np.intp), [f"({len(column.levels)} levels)"])
    sizes, totals = (
        np.bincount(column.codes, each, len(column.levels)) for each in (counts, weights)
    )
    for level, size, share in zip(column.levels, sizes, totals / totals.sum(), strict=True):
        yield {"level": level, "n": int(size), "percent": 100 * share}


def _numbers(values: Array, weights: Array | None, counts: Array | None) -> Row:
    n = len(values) if counts is None else int(counts.sum())
    if weights is None:
        values = np.sort(values)  # one fast sort gives every quantile
    else:
        values, weights = values[weights > 0], weights[weights > 0] * (n / weights.sum())
    with np.errstate(invalid="ignore"):
        mean = float(np.average(values, weights=weights))
        variance = (
            np.average((values - mean) ** 2, weights=weights) * n / (n - 1) if n > 1 else np.nan
        )
        q1, median, q3 = quantiles(values, np.array([0.25, 0.5, 0.75]), weights).tolist()
    return {
        "level": "",
        "n": n,
        "mean": mean,
        "sd": float(np.sqrt(variance)),
        "min": float(values.min()),
        "q1": q1,
        "median": median,
        "q3": q3,
        "max": float(values.max()),
    }
