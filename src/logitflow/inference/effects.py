"""What a model means on the outcome's own scale: marginal effects and predicted curves."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from logitflow.columns.column import Categories, Column, is_missing, take
from logitflow.errors import Refusal
from logitflow.inference.covariance import Covariance
from logitflow.inference.fitting import Fitted
from logitflow.inference.variables import Variable
from logitflow.numerics.arrays import Array, evenly, quantile_bins, spanning
from logitflow.numerics.distributions import wald
from logitflow.numerics.matrix import Matrix
from logitflow.results.tables import ROBUST_COLUMNS, Row, Table, rows_of

MOST_LEVELS = 50  # each contrast is a pass over the rows, and nobody reads a thousand


def marginal_effects(fitted: Fitted, variables: list[Variable], level: float) -> Table:
    """Averaged over the sample, with delta-method errors."""
    averager = _Averager(fitted)
    table = []
    for variable in variables:
        if variable.values is None:
            effects = [("slope", *averager.slope(variable))]
        elif len(variable.labels) <= MOST_LEVELS:
            (base, base_gradient), *rest = averager.levels(variable)
            effects = [
                (label, mean - base, gradient - base_gradient)
                for label, (mean, gradient) in zip(variable.labels[1:], rest, strict=True)
            ]
        else:
            continue
        own = averager.columns(variable)
        for contrast, estimate, gradient in effects:
            row = {
                "variable": variable.name,
                "contrast": contrast,
                "reference": "".join(variable.labels[:1]),
            }
            table.append(row | _tested(fitted, estimate, gradient, own, level))
    return table


def _tested(fitted: Fitted, estimate: float, gradient: Array, own: Array, level: float) -> Row:
    """`own` marks the variable's columns, which alone decide whether its effect has an error."""
    blind = fitted.model.blind
    if abs(gradient @ blind) > 1e-6 * np.abs(gradient) @ np.abs(blind):  # it needs an aliased term
        estimate, gradient = np.nan, gradient * np.nan

    def under(covariance: Covariance) -> Row:
        error = np.linalg.norm(gradient @ covariance.root) or np.nan
        error = error if covariance.covers(gradient * own) else np.nan
        return {
            key: float(value)
            for key, value in wald(
                np.array(estimate), np.array(error), level, covariance.df
            ).items()
            if key != "statistic"
        }

    row = under(fitted.model.covariance)
    if fitted.model.overdispersed:
        robust = under(fitted.model.overdispersed)
        row |= {f"robust_{key}": robust[key] for key in ROBUST_COLUMNS}
    return row


class _Averager:
    """Changing a variable changes only the columns of its own terms, so only they are rebuilt."""

    def __init__(self, fitted: Fitted) -> None:
        self.cells, self.fit, self.link = fitted.cells, fitted.model.fit, fitted.model.family.link
        self.x, self.share = fitted.problem.x, fitted.problem.weights / fitted.problem.weights.sum()
        offset = fitted.problem.offset
        self.finite = self.x.times(self.fit.beta) + (0 if offset is None else offset)
        self.margin = self.x.times(self.fit.direction) if self.fit.direction.any() else None
        eta = np.clip(fitted.eta, *self.link.span)
        self.first = self.share * np.where(np.isinf(fitted.eta), 0, self.link.slope(eta))
        self.second = self.first * self.link.bend(eta)

    def slope(self, variable: Variable) -> tuple[float, Array]:
        values, own = np.asarray(self.cells.frame[variable.name], float), self.columns(variable)
        step: Array | float = 1e-5 * (float(values[evenly(len(values), 100_000)].std()) or 1)
        for _ in range(0 if self.fit.separated[own].any() else 2):  # an infinite slope has no mean
            (high, high_offset), (low, low_offset) = (
                self._partial(variable, values + side * step, hold_steps=True) for side in (1, -1)
            )
            with np.errstate(all="ignore"):
                beta = self.fit.beta[own]
                rate = (high.times(beta) - low.times(beta) + high_offset - low_offset) / (2 * step)
            if np.isfinite(rate).all():
                gradient = self.x.cross(self.second * rate)
                gradient[own] += high.cross(self.first / (2 * step)) - low.cross(
                    self.first / (2 * step)
                )
                return float(self.first @ rate), gradient
            step = np.where(
                np.isfinite(rate) | (values == 0), step, 1e-5 * np.abs(values)
            )  # stay in log's domain
        return np.nan, np.full(self.x.width, np.nan)

    def levels(self, variable: Variable) -> Iterator[tuple[float, Array]]:
        """The average prediction, and its gradient, with everyone set to each value in turn."""
        assert variable.values is not None
        own, frame = self.columns(variable), self.cells.frame
        actual, actual_offset = self.cells.design.partial(frame, self.x.rows, variable.columns)
        rest = self.finite - actual.times(self.fit.beta[own]) - actual_offset
        for index in range(len(variable.labels)):
            try:
                x, offset = self._partial(variable, variable.values[np.full(self.x.rows, index)])
            except Refusal:  # a derived column is then missing, or has a level that no row has
                yield np.nan, np.full(self.x.width, np.nan)
                continue
            eta = rest + x.times(self.fit.beta[own]) + offset
            slope = self.link.slope(eta) * self.share
            if self.margin is not None:
                margin = (
                    self.margin
                    + x.times(self.fit.direction[own])
                    - actual.times(self.fit.direction[own])
                )
                certain = np.abs(margin) > 1e-4
                eta, slope = np.where(certain, np.copysign(np.inf, margin), eta), slope * ~certain
            gradient = self.x.cross(slope)
            gradient[own] = x.cross(slope)
            mean = float(self.share @ self.link.mean(eta))
            # A level that is predicted with certainty lies where the delta method fails.
            yield mean, gradient if slope.any() else gradient * np.nan

    def columns(self, variable: Variable) -> Array:
        design = self.cells.design
        terms = design.terms_with(variable.columns)
        return np.isin(design.term_of, list(map(design.formula.terms.index, terms)))

    def _partial(
        self, variable: Variable, values: Column, hold_steps: bool = False
    ) -> tuple[Matrix, Array | float]:
        design, held = self.cells.design, self.cells.frame if hold_steps else None
        frame = variable.moved(self.cells.frame, values, held)
        return design.partial(
            design.conform(frame, variable.followers), self.x.rows, variable.columns, held
        )


def effect_curves(fitted: Fitted, variables: list[Variable], level: float) -> Table:
    """Predictions along each variable, with the others at their mean or commonest value."""
    weights, frame = fitted.problem.weights, fitted.cells.frame
    design, leaders = fitted.cells.design, {each.name: each for each in variables}
    typical = {name: _typical(column, leaders.get(name), weights) for name, column in frame.items()}
    table = []
    for each in variables:
        if each.exposure or len(each.labels) > MOST_LEVELS:
            continue
        values = each.values if each.values is not None else _grid(np.asarray(frame[each.name]))
        rows = take(typical, np.zeros(len(values), np.intp)) | {each.name: values}
        with suppress(Refusal):  # a term need not be defined at the others' means
            for other in variables:
                rows = design.conform(other.moved(rows, rows[other.name]), other.followers)
            curve = fitted.model.mean_at(rows, len(values), level)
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


def _grid(values: Array) -> Array:
    """The whole range or, where there are many values, all but the outer thousandths."""
    trim = 0.001 * (len(values) > 5_000)
    return spanning(
        np.quantile(values[evenly(len(values), 100_000)].astype(float), [trim, 1 - trim]), 60
    )


def observed_and_fitted(fitted: Fitted, variables: list[Variable]) -> Row:
    """Mean outcomes in groups of the only variable, or else of the linear predictor."""
    problem = fitted.problem
    alone = len(variables) == 1 and variables[0].values is None and problem.offset is None
    along = np.asarray(fitted.cells.frame[variables[0].name], float) if alone else fitted.eta
    usable = np.isfinite(along) & (problem.weights > 0)
    along, y, weights = along[usable], problem.y[usable], problem.weights[usable]
    row: Row = {
        "variable": variables[0].name if alone else None,
        "x": [],
        "observed": [],
        "weight": [],
    }
    if len(along):
        bins, _ = quantile_bins(along, int(np.clip(fitted.model.summary.n // 30, 5, 20)), weights)
        totals = np.bincount(bins, weights)
        x, observed = (np.bincount(bins, weights * each) / totals for each in (along, y))
        row |= {"x": x, "observed": observed, "weight": totals}
        if not alone:
            grid = _grid(along)
            row |= {"grid": grid, "curve": fitted.model.family.link.mean(grid)}
    return row
