"""What a model means on the outcome's own scale: marginal effects and predicted curves."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from logitflow.columns.column import Categories, Column, Frame, is_missing, take
from logitflow.errors import Refusal
from logitflow.inference.estimates import delta_method, with_robust_columns
from logitflow.inference.variables import Variable, grid
from logitflow.models.averages import Average, Change, Scenario
from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array, evenly
from logitflow.results.tables import Table, rows_of

MOST_LEVELS = 50  # each contrast is a pass over the rows, and nobody reads a thousand
_COLUMNS = ("estimate", "std_error", "p_value", "conf_low", "conf_high")


def marginal_effects(fitted: Fitted, variables: list[Variable], level: float) -> Table:
    """Averaged over the sample, with delta-method errors."""
    model, table = fitted.model, []
    for variable in (each for each in variables if len(each.labels) <= MOST_LEVELS):
        change = Change(fitted, variable.columns)
        for contrast, (values, jacobian) in _effects(change, variable):
            reference = "".join(variable.labels[:1])
            keys = [{"variable": variable.name, "contrast": contrast, "reference": reference}]
            under = partial(
                delta_method,
                model,
                keys=keys,
                values=values,
                jacobian=jacobian,
                own=change.parameters,
            )
            table += with_robust_columns(model, under, level, *_COLUMNS)
    return table


def _effects(change: Change, variable: Variable) -> Iterator[tuple[str, Average]]:
    if variable.values is None:
        yield "slope", _average(change, _slope(change, variable))
        return
    base, *rest = (
        _average(change, _set_to(change, variable, variable.values[np.array([index])]))
        for index in range(len(variable.labels))
    )
    for label, each in zip(variable.labels[1:], rest, strict=True):
        yield label, Average(each.values - base.values, each.jacobian - base.jacobian)


def _average(change: Change, scenario: Scenario | None) -> Average:
    if scenario is None:
        return Average(np.full(1, np.nan), np.full((1, len(change.parameters)), np.nan))
    values, jacobian = scenario.average(change.fitted.data.weights)
    # What is predicted with certainty lies where the delta method fails.
    return Average(values, np.where(jacobian.any(axis=1, keepdims=True), jacobian, np.nan))


def _set_to(change: Change, variable: Variable, value: Column) -> Scenario | None:
    """For everyone. None if a derived column is then missing, or has a level that no row has."""
    try:
        return change.to(
            _moved(change, variable, value[np.zeros(len(change.fitted.data), np.intp)])
        )
    except Refusal:
        return None


def _slope(change: Change, variable: Variable) -> Scenario | None:
    frame = change.fitted.data.frame
    if change.fitted.model.fit.separated[change.parameters].any():  # an infinite slope has no mean
        return None
    values = np.asarray(frame[variable.name], float)
    step: Array | float = 1e-5 * (float(values[evenly(len(values), 100_000)].std()) or 1)
    for _ in range(2):
        high, low = (_moved(change, variable, values + side * step, frame) for side in (1, -1))
        scenario = change.slope(high, low, 2 * step)
        if (defined := np.isfinite(scenario.values).all(axis=0)).all():
            return scenario
        step = np.where(defined | (values == 0), step, 1e-5 * np.abs(values))  # in log's domain
    return None


def _moved(change: Change, variable: Variable, values: Column, held: Frame | None = None) -> Frame:
    data = change.fitted.data
    return data.design.conform(variable.moved(data.frame, values, held), variable.followers)


def effect_curves(fitted: Fitted, variables: list[Variable], level: float) -> Table:
    """Predictions along each variable, with the others at their mean or commonest value."""
    weights, frame = fitted.data.weights, fitted.data.frame
    design, leaders = fitted.data.design, {each.name: each for each in variables}
    typical = {name: _typical(column, leaders.get(name), weights) for name, column in frame.items()}
    table = []
    for each in variables:
        if each.exposure or len(each.labels) > MOST_LEVELS:
            continue
        values = each.values if each.values is not None else grid(np.asarray(frame[each.name]))
        rows = take(typical, np.zeros(len(values), np.intp)) | {each.name: values}
        with suppress(Refusal):  # a term need not be defined at the others' means
            for other in variables:
                rows = design.conform(other.moved(rows, rows[other.name]), other.followers)
            means = fitted.model.means_at(rows, len(values), level)
            curve = {key: found for key, (found,) in means.items()}
            table += rows_of(
                {"value": each.labels or np.asarray(values), **curve}, variable=each.name
            )
    return table


def _typical(column: Column, variable: Variable | None, weights: Array) -> Column:
    """The mean, or the commonest value."""
    if variable and variable.values is not None and variable.group is not None:
        return variable.values[np.atleast_1d(np.bincount(variable.group, weights).argmax())]
    known = ~is_missing(column)
    if isinstance(column, Categories):
        counts = np.bincount(column.codes[known], weights[known], minlength=1)
        return replace(column, codes=np.atleast_1d(counts.argmax()))
    return np.atleast_1d(
        np.einsum("i,i", column[known], weights[known]) / (weights @ known or np.nan)
    )
