"""Who was analysed: the flow of rows, and each variable overall and by outcome."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from logitflow import limits
from logitflow.columns.column import Categories, Column, as_categories, conform
from logitflow.data.publication import check_names, table_one_groups
from logitflow.data.sample import Sample
from logitflow.data.screening import screen
from logitflow.numerics.arrays import Array, quantiles
from logitflow.results.tables import Row, Table
from logitflow.syntax.terms import parse_formula
from logitflow.syntax.uses import factored

_MOST_CLASSES = 7  # that Table 1 has a column for, unasked
_STEPS = ("read", "test", "filter", "missing", "zero", "analysed")


def flow(sample: Sample, test: Sample | None = None) -> Table:
    """Rows that remain after each step. A row counts against the first column that it lacks."""
    sides = {"": _removed(sample.account.steps)}
    left = {"": sample.account.steps[0]["rows"]}
    if test is not None:
        sides["test_"], left["test_"] = _removed(test.account.steps), test.account.steps[0]["rows"]
    steps = dict.fromkeys(step for removed in sides.values() for step in removed)
    table: Table = []
    if skipped := sample.recipe.skip_rows:
        table.append({"step": "skip_rows", "rows": left[""], "removed": skipped})
    unplaced = ("missing", sample.recipe.test)  # such rows go as the file is split
    for step in sorted(
        steps, key=lambda step: _STEPS.index("test" if step == unplaced else step[0])
    ):
        row: Row = {"step": ": ".join(filter(None, step))}
        for side, removed in sides.items():
            left[side] -= removed.get(step, 0)
            if not (side and step[0] == "read" and sample.recipe.test):  # not yet set apart
                row |= {f"{side}rows": left[side], f"{side}removed": removed.get(step, 0)}
        table.append(row)
    return table


def _removed(steps: list[dict]) -> dict[tuple[str, str], int]:
    return {
        (step["step"], step["column"]): before["rows"] - step["rows"]
        for before, step in pairwise([steps[0], *steps])
    }


def describe(
    sample: Sample,
    formulas: list[str],
    publication: dict[str, Any],
    test: Sample | None = None,
    completed: Iterable[tuple[Sample, Sample | None]] = (),
) -> dict[str, Any]:
    """Table 1 is the mean over the `completed` pairs of samples, if their gaps were imputed."""
    parsed = [parse_formula(text, sample.account.others) for text in formulas]
    predictors = [name for formula in parsed for name in formula.columns]
    factors = {name for formula in parsed for node in formula.components for name in factored(node)}
    survey, by, tables = sample.survey, publication["table_one_by"], []
    if by is None and 1 < len(sample.account.classes) <= _MOST_CLASSES:
        by = sample.roles.outcome
    for whole, whole_test in completed or [(sample, test)]:
        check_names(whole, predictors, factors, publication["per"], publication["hide"])
        split = table_one_groups(whole, by)
        groups = {f"{by}={level}": rows for level, rows in split.items()}
        tables.append(descriptives(whole, predictors, factors, groups, whole_test))
    return {
        "sample": flow(sample, test),
        "descriptives": _averaged(tables),
        "table_one_levels": dict(zip(groups, split, strict=True)),
        "account": vars(sample.account),
        "survey": {"clusters": survey.analysed_clusters, "strata": survey.analysed_strata},
        **screen(sample, parsed, test),
    }


def _averaged(tables: list[Table]) -> Table:
    alike: dict[tuple[str, ...], Table] = {}
    for row in (row for table in tables for row in table):
        alike.setdefault((row["variable"], row["group"], row["level"]), []).append(row)
    for first, *rest in (rows for rows in alike.values() if len(rows) > 1):
        for key in first.keys() - {"variable", "group", "level", "missing"}:
            first[key] += sum(row[key] - first[key] for row in rest) / (len(rest) + 1)
        first["n"] = round(first["n"])
    return [rows[0] for rows in alike.values()]


def descriptives(
    sample: Sample,
    predictors: Collection[str],
    factors: Collection[str],
    further_groups: Mapping[str, Array],
    test: Sample | None = None,
) -> Table:
    """`n` counts observations; sampling weights weigh everything else."""
    groups: dict[str, Array | slice] = {"overall": slice(None)}
    if sample.outcome.has_two_classes:
        y = sample.expanded.y
        groups |= {"other": np.flatnonzero(y == 0), "event": np.flatnonzero(y == 1)}
    groups |= further_groups
    table: Table = []
    for name in dict.fromkeys([sample.roles.outcome, *predictors]):
        column = _expanded_column(sample, name)
        if name in factors or (name != sample.roles.outcome and _is_indicator(column)):
            column = as_categories(column)
        for group, rows in groups.items():
            missing = sample.account.missing.get(name, 0) if group == "overall" else None
            found = _summary(sample, column, rows)
            table += [
                {"variable": name, "group": group, **row, "missing": missing} for row in found
            ]
        if test is not None:
            other, missing = _expanded_column(test, name), test.account.missing.get(name, 0)
            other = conform(other, column) if isinstance(column, Categories) else other
            found = _summary(test, other, slice(None))
            table += [
                {"variable": name, "group": "test", **row, "missing": missing} for row in found
            ]
    return table


def _expanded_column(sample: Sample, name: str) -> Column:
    expanded, column = sample.expanded, sample.frame[name]
    if name == sample.roles.outcome and sample.roles.trials:
        return Categories.of(expanded.y.astype(np.intp), ("0", "1"))
    return column[expanded.of_rows(np.arange(len(sample)))] if expanded.per_row > 1 else column


def _is_indicator(column: Column) -> bool:
    return not isinstance(column, Categories) and bool(((column == 0) | (column == 1)).all())


def _summary(sample: Sample, column: Column, rows: Array | slice) -> Table:
    expanded, part = sample.expanded, column[rows]
    weights = None if sample.is_plain else expanded.weights[rows]
    counts = None if expanded.counts is None else expanded.counts[rows]
    if isinstance(part, Categories):
        return list(_levels(part, weights, counts))
    return [_numbers(part, weights, counts)]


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
