"""Average marginal effects: each variable's mean slope, or its mean change from the reference."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from logitflow.columns.column import Column
from logitflow.errors import Refusal
from logitflow.inference.estimates import delta_method, pool_tables, with_robust_columns
from logitflow.inference.variables import MOST_LEVELS, Variable
from logitflow.models.averages import Average, Change, Scenario
from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array, evenly
from logitflow.results.tables import Table

_COLUMNS = ("estimate", "std_error", "p_value", "conf_low", "conf_high")


def marginal_effects(fitted: Fitted, variables: list[Variable], level: float) -> Table:
    """Averaged over the sample, with delta-method errors."""
    if fitted.datasets:
        tables = [marginal_effects(each, variables, level) for each in fitted.datasets]
        dfs = {"": fitted.model.covariance.df, "robust_": fitted.model.trusted.df}
        return pool_tables(tables, dfs, level)
    model, table = fitted.model, []
    for variable in (each for each in variables if len(each.labels) <= MOST_LEVELS):
        change = Change(fitted, variable.columns)
        for contrast, (values, jacobian) in _effects(change, variable):
            reference = "".join(variable.labels[:1])
            key = {"variable": variable.name, "contrast": contrast, "reference": reference}
            keys = [key | {"class": name} for name in model.predicted_classes] or [key]
            under = partial(
                delta_method,
                model,
                keys=keys,
                values=values,
                jacobian=jacobian,
                own=change.parameters,
            )
            if fitted.replicated and np.isfinite(values).all():
                draws = values + _departures(change, variable, contrast)
                draws[np.abs(draws) < 1e-6 * np.abs(values)] = 0  # the replicate dropped it
                table += replace(under(model.trusted), draws=draws).table(level, *_COLUMNS)
            else:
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


def _departures(change: Change, variable: Variable, contrast: str) -> Array:
    """Of each bootstrap replicate's effect from the model's."""
    data = change.fitted.data
    if variable.values is None:
        values = np.asarray(data.frame[variable.name], float)
        width = 2 * _step(values)
        frames = [
            variable.set_in(data, data.frame, values + side * width / 2, data.frame)
            for side in (1, -1)
        ]
    else:
        width, places = 1, (variable.labels.index(contrast), 0)
        frames = [
            variable.set_in(data, data.frame, variable.values[np.array([at])]) for at in places
        ]
    high, low = (
        change.departures(each, [data.weights], variable.values is None) for each in frames
    )
    return (high - low) / width


def _step(values: Array) -> float:
    return 1e-5 * (float(values[evenly(len(values), 100_000)].std()) or 1)


def _average(change: Change, scenario: Scenario | None) -> Average:
    if scenario is None:
        unknown = np.full(len(change.fitted.model.predicted_classes) or 1, np.nan)
        return Average(unknown, np.outer(unknown, change.parameters))
    return scenario.average(change.fitted.data.weights).unless_certain()


def _set_to(change: Change, variable: Variable, value: Column) -> Scenario | None:
    """For everyone. None if a derived column is then missing, or has a level that no row has."""
    try:
        return change.to(variable.set_in(change.fitted.data, change.fitted.data.frame, value))
    except Refusal:
        return None


def _slope(change: Change, variable: Variable) -> Scenario | None:
    frame = change.fitted.data.frame
    if change.fitted.model.fit.separated[change.parameters].any():  # an infinite slope has no mean
        return None
    values = np.asarray(frame[variable.name], float)
    step: Array | float = _step(values)
    for _ in range(2):
        high, low = (
            variable.set_in(change.fitted.data, frame, values + side * step, frame)
            for side in (1, -1)
        )
        scenario = change.slope(high, low, 2 * step)
        if (defined := np.isfinite(scenario.values).all(axis=0)).all():
            return scenario
        step = np.where(defined | (values == 0), step, 1e-5 * np.abs(values))  # in log's domain
    return None
