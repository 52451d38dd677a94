"""Predictions averaged over the rows while some columns are changed, with their gradients.

Changing a variable changes only the columns of its own terms, so only those are built again.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logitflow.columns.column import Frame, take
from logitflow.errors import Refusal
from logitflow.models.model import Fitted
from logitflow.models.patterns import Rows
from logitflow.models.protocol import Derivatives, Predictors
from logitflow.numerics.arrays import Array, weighted_draw
from logitflow.numerics.matrix import Matrix

_SHORT, _VAST = 1e-5, 1e120


class Average(NamedTuple):
    values: Array  # per class
    jacobian: Array  # (classes, parameters)

    def flat(self) -> "Average":
        return Average(self.values.ravel(), self.jacobian.reshape(self.values.size, -1))

    def unless_certain(self) -> "Average":
        """What is predicted with certainty lies where the delta method fails. What is too vast
        to square is no estimate."""
        values = np.where(np.abs(self.values) < _VAST, self.values, np.nan)
        known = self.jacobian.any(axis=1) & (np.abs(self.jacobian) < _VAST).all(axis=1)
        return Average(values, np.where(np.expand_dims(known, 1), self.jacobian, np.nan))


@dataclass(frozen=True)
class Scenario:
    """A value for each class and pattern, which `average` takes over any group of rows."""

    change: "Change"
    values: Array
    derivatives: Derivatives
    own: list[tuple[Matrix, Array]]  # versions of the changed columns, each with its derivatives
    replaces: bool = False  # whether those stand in for the actual columns, or add to them

    @np.errstate(invalid="ignore", over="ignore")  # far from the data, a count can overflow
    def average(self, weights: Array) -> Average:
        fitted, columns = self.change.fitted, self.change.columns
        fit, share = fitted.model.fit, weights / weights.sum()
        by_predictor, by_parameter = self.derivatives
        by_column = _cross(fitted.data.rows.x, by_predictor * share)
        if self.replaces:
            by_column[..., columns] = 0
        by_column[..., columns] += sum(_cross(x, each * share) for x, each in self.own)
        jacobian = np.zeros((len(self.values), len(fit.beta) + 1))  # the last takes layout's -1
        jacobian[:, fit.layout] = by_column
        if by_parameter is not None:
            jacobian[:, np.flatnonzero(fitted.model.column_of < 0)] = by_parameter @ share
        return Average(self.values @ share, jacobian[:, :-1])


@dataclass(frozen=True)
class Change:
    """Of some of the data's columns."""

    fitted: Fitted
    names: Collection[str]

    @cached_property
    def columns(self) -> Array:
        """Those of the model matrix that change."""
        design = self.fitted.data.design
        terms = set(design.terms_with(self.names))
        changed = [term in terms for term in design.formula.terms]
        return np.append(changed, False).astype(bool)[design.term_of]

    @cached_property
    def parameters(self) -> Array:
        return np.append(self.columns, False)[self.fitted.model.column_of]

    def to(self, frame: Frame) -> Scenario:
        """The predictions with the data as in `frame`."""
        fit, (x, moved) = self.fitted.model.fit, self._part(frame)
        if not np.isfinite(moved.finite).all():
            raise Refusal("a term is not defined there, as with the log of zero.")
        rest = self._rest
        margin = None if rest.margin is None else rest.margin + moved.margin
        predictors, rows = Predictors(rest.finite + moved.finite, margin), self._rows(frame)
        derivatives = fit.derivatives(predictors, rows)
        own = [(x, derivatives.by_predictor)]
        return Scenario(self, fit.means(predictors, rows), derivatives, own, replaces=True)

    def departures(self, frame: Frame, weights: list[Array], holds_steps: bool = False) -> Array:
        """See `Replicated`."""
        replicated = self.fitted.replicated
        assert replicated is not None
        return replicated.departures(self.names, self.columns, frame, weights, holds_steps)

    def slope(self, high: Frame, low: Frame, width: Array | float) -> Scenario:
        """The predictions' derivative, from the data at either end of a short interval. Steps,
        such as `cut`, do not move. A pattern's value is not finite where a term is undefined."""
        in_sample, data = self.fitted.in_sample, self.fitted.data
        at, first = in_sample.predictors, in_sample.derivatives.by_predictor
        (high_x, above), (low_x, below) = (self._part(each, data.frame) for each in (high, low))
        with np.errstate(all="ignore"):
            rate = (above.finite - below.finite) / width
            # Second derivatives, from a step that is short for the linear predictors.
            size = 1 if in_sample.fit.spec.link_function.logarithmic else np.abs(at.finite[0])
            step = np.nan_to_num(_SHORT * size / np.abs(rate).max(axis=0), nan=1, posinf=1)
            step[step == 0] = 1
            up, down = (
                in_sample.fit.derivatives(Predictors(at.finite + move, at.margin), data.rows)
                for move in (step * rate, -step * rate)
            )
            second = (
                None if a is None else (a - b) / (2 * step) for a, b in zip(up, down, strict=True)
            )
            own = [(high_x, first / width), (low_x, -first / width)]
            return Scenario(self, (first * rate).sum(axis=1), Derivatives._make(second), own)

    @cached_property
    def _rest(self) -> Predictors:
        """Without the changed columns."""
        whole, own = self.fitted.in_sample.predictors, self._part(self.fitted.data.frame)[1]
        margin = None if whole.margin is None else whole.margin - own.margin
        return Predictors(whole.finite - own.finite, margin)

    def _part(self, frame: Frame, held: Frame | None = None) -> tuple[Matrix, Predictors]:
        """The changed columns, and what they add to the linear predictors."""
        fit, data = self.fitted.model.fit, self.fitted.data
        x, offset = data.design.partial(frame, len(data), self.names, held)
        with np.errstate(all="ignore"):
            finite = x.times(fit.slopes[:, self.columns])
            finite[0] += offset
            if not fit.direction.any():
                return x, Predictors(finite)
            return x, Predictors(finite, x.times(fit.by_column(fit.direction)[:, self.columns]))

    def _rows(self, frame: Frame) -> Rows:
        return self.fitted.data.rows._replace(frame=frame)


def thinned(fitted: Fitted, weights: Array, most: int) -> Fitted:
    """On at most `most` patterns whose averages are close to those under `weights`: they are
    drawn evenly along the predictions. It serves for averages alone."""
    data, (rows, weights) = fitted.data, weighted_draw(weights, 50 * most)
    if len(rows) > most:
        order = np.argsort(fitted.in_sample.predictors.finite[0, rows], kind="stable")
        drawn, weights = weighted_draw(weights[order], most)
        rows = rows[order[drawn]]
    frame, x, offset = data.rows
    some = Rows(take(frame, rows), x.take(rows), None if offset is None else offset[rows])
    data = replace(data, rows=some, y=data.y[rows], weights=weights)
    replicated = fitted.replicated and replace(fitted.replicated, data=data)
    return Fitted(fitted.model, data, replicated=replicated)


def _cross(x: Matrix, values: Array) -> Array:
    return x.cross(values.reshape(-1, x.rows)).reshape(*values.shape[:-1], x.width)
