"""Averaged predictions along a variable: the curve, its ratio to a reference, and its turns."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from logitflow.inference.contrasts import Answer
from logitflow.inference.estimates import Estimates
from logitflow.inference.questions import Group, Question, Setting, at_numbers, everyone, levels_of
from logitflow.inference.round_values import Spread
from logitflow.inference.shapes import Shape
from logitflow.inference.variables import Variable, grid
from logitflow.models.averages import thinned
from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array, spanning
from logitflow.numerics.distributions import critical_value, percentile_interval
from logitflow.results.tables import Table

_ROWS = 2_000  # that stand for a larger sample, since a curve is a pass over them at each point
_STRAIGHT_POINTS = 25
_TAIL = 0.025  # of the rows at each end, where a turn rests on too few
_TURN_LEVEL = 0.99  # strict, since the point to test was picked from the same curve
_DRAWS = 2_000
_COLUMNS = ("estimate", "conf_low", "conf_high")


class Curves:
    """Of one model."""

    def __init__(self, fitted: Fitted, level: float) -> None:
        self.fitted, self.level = fitted, level
        self._everyone = self._thinned(None)

    def predictions(self, shape: Shape, group: Group) -> Table:
        variable = shape.variable
        rows = self._answer(variable, self._along(shape, group), group).prediction_rows(self.level)
        return [
            {"variable": variable.name, "value": _value(variable, row["value"])}
            | {key: row[key] for key in (*_COLUMNS, "group", "class")}
            for row in rows
        ]

    def against(self, shape: Shape, group: Group, reference: Setting) -> Table:
        """Ratios where the link keeps predictions positive, and otherwise differences."""
        variable, link = shape.variable, self.fitted.model.spec.link_function
        settings = self._along(shape, group)
        if variable.values is None:
            numbers = {float(each.label) for each in (reference, *settings)}
            settings = at_numbers(sorted(numbers))
        answer = self._answer(variable, [reference, *settings], group)
        is_ratio = link.logarithmic or self.fitted.sample.outcome.has_two_classes
        measure = "ratio" if is_ratio else "difference"
        measure = measure if measure in answer.measures else "odds_ratio"
        rows = answer.contrasts(measure).table(self.level, *_COLUMNS)
        return [
            {"variable": variable.name, "value": _value(variable, row.pop("contrast"))} | row
            for row in rows
        ]

    def turns(self, variable: Variable, group: Group) -> Table:
        """Where the curve is lowest or highest, with a clear fall and rise on either side."""
        points = Spread.of(self.fitted.data, variable.name, group.weights).grid(_TAIL)
        if len(points) < 3:
            return []
        answer = self._answer(variable, at_numbers(points), group)
        every, count = answer.predictions(), len(answer.classes)
        return [
            {"variable": variable.name, "group": group.name, "class": name, **turn}
            for at, name in enumerate(answer.classes)
            for turn in _turns(
                np.array(points),
                replace(every, values=every.values[at::count], root=every.root[at::count]),
                self.level,
            )
        ]

    def _along(self, shape: Shape, group: Group) -> list[Setting]:
        """Over the group's own range."""
        if shape.variable.values is not None:
            return levels_of(shape.variable)
        values = np.asarray(self.fitted.data.frame[shape.variable.name])
        points = grid(values[group.weights > 0] if group.parts else values)
        return at_numbers(
            (points if shape.is_curved else spanning(points, _STRAIGHT_POINTS)).tolist()
        )

    def _answer(self, variable: Variable, settings: list[Setting], group: Group) -> Answer:
        is_everyone = group.weights is self.fitted.data.weights
        some = self._everyone if is_everyone else self._thinned(group)
        own = replace(group, weights=some.data.weights, split=None)
        return Answer(some, Question(variable, settings, [own]))

    def _thinned(self, group: Group | None) -> Fitted:
        """Its rows, or everyone's."""
        fitted, group = self.fitted, group or everyone(self.fitted.data)
        if not fitted.datasets:
            return thinned(fitted, group.weights, _ROWS)
        each = tuple(thinned(one, group.on(one.data).weights, _ROWS) for one in fitted.datasets)
        return Fitted(fitted.model, each[0].data, each)


def _value(variable: Variable, label: str) -> str | float:
    return float(label) if variable.values is None else label


def _turns(points: Array, curve: Estimates, level: float) -> Iterator[dict]:
    values, root = curve.values, curve.root
    if not np.isfinite(root).all():
        return
    corners = _corners(curve)
    draws = values[:, None] + root @ np.random.default_rng(0).normal(size=(root.shape[1], _DRAWS))
    for before, at, after in zip(corners, corners[1:], corners[2:], strict=False):
        sign = np.sign(values[before] - values[at])
        places = points[before + (sign * draws[before : after + 1]).argmin(axis=0)]
        low, high = percentile_interval(places, level)
        yield {
            "kind": "lowest" if sign > 0 else "highest",
            **{"value": float(points[at]), "conf_low": low, "conf_high": high},
            **{"from": float(points[before]), "to": float(points[after])},
        }


def _corners(curve: Estimates) -> list[int]:
    """The ends and the extremes between them, less each wiggle that could be chance."""
    values, reach = curve.values, critical_value(_TURN_LEVEL, np.min(curve.df))
    moving = np.flatnonzero(np.abs(np.diff(values)) > 1e-12 * np.abs(values).max())
    rises = np.diff(values)[moving] > 0
    corners = [0, *moving[1:][rises[1:] != rises[:-1]].tolist(), len(values) - 1]
    while len(corners) > 2:
        sizes = [abs(values[a] - values[b]) for a, b in pairwise(corners)]
        errors = [np.linalg.norm(curve.root[a] - curve.root[b]) for a, b in pairwise(corners)]
        unclear = [at for at, size in enumerate(sizes) if size <= reach * errors[at]]
        if not unclear:
            break
        at = min(unclear, key=sizes.__getitem__)
        del corners[max(at, 1) : min(at + 2, len(corners) - 1)]  # the ends stay
    return corners
