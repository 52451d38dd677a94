"""The equations of one set of training rows: the outcome's, and each incomplete column's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from statistics import NormalDist

import numpy as np

from logitflow.imputation import regressions
from logitflow.imputation.regressions import Regression
from logitflow.imputation.terms import Terms, Values
from logitflow.imputation.variables import Span, Variable
from logitflow.numerics.arrays import Array, evenly
from logitflow.numerics.links import LOGIT

# A column of the outcome's model is a product of these: a component, and its level or its column.
Product = tuple[tuple[str, int], ...]
_MOST_PREDICTORS = 100  # of one column
_MOST_PIECES = 6
_ROWS_PER_PIECE = 50


@dataclass(frozen=True)
class Predictors:
    """Columns after an intercept, centred and scaled as at the start."""

    start: Array  # (columns, rows)
    centre: Array
    scale: Array
    is_dummy: Array

    @classmethod
    def of(cls, columns: Sequence[Array], rows: int) -> "Predictors":
        x = np.array([np.ones(rows), *columns], float)
        is_dummy = ((x == 0) | (x == 1)).all(axis=1)
        centre = np.append(0, x[1:].mean(axis=1))
        scale = np.where(is_dummy | (np.ptp(x, axis=1) == 0), 1, x.std(axis=1))
        return cls((x - centre[:, None]) / scale[:, None], centre, scale, is_dummy)

    def take(self, places: Array) -> "Predictors":
        return Predictors(*(each[places] for each in vars(self).values()))

    def scaled(self, place: int, column: Array) -> Array:
        return (column - self.centre[place]) / self.scale[place]

    def prior(self, strength: float = 0.25) -> Array:
        """A precision. Most is that of a fraction of one row, which treats raw powers as it does
        orthogonal ones; a dummy's keeps an empty cell's log-odds within about ±5."""
        x = self.start[:, evenly(self.start.shape[1], 20_000)]
        prior = strength * x @ x.T / x.shape[1] + np.diag(np.where(self.is_dummy, 0.16, 1e-3))
        prior[0], prior[:, 0], prior[0, 0] = 0, 0, 1e-3
        return prior

    def closest(self, targets: Array, rows: Array, among: Array, most: int) -> Array:
        """The intercept, and at `most` those columns that go best with any of the `targets`."""
        if len(among) > most:
            rows = rows[evenly(len(rows), 5_000)]
            targets = targets[:, rows] - targets[:, rows].mean(axis=1, keepdims=True)
            targets /= targets.std(axis=1, keepdims=True) + 1e-12
            x = self.start[:, rows]
            strength = (np.abs(targets @ x.T).max(axis=0) / (x.std(axis=1) + 1e-12))[among]
            among = np.sort(among[np.argsort(-strength, kind="stable")[:most]])
        return np.append(0, among)


@dataclass(frozen=True)
class OutcomeEquation:
    kind: str
    y: Array  # as its regression takes it
    products: list[Product]  # the columns after the intercept; the design's come last
    predictors: Predictors
    prior: Array

    @classmethod
    def learn(
        cls,
        kind: str,
        y: Array,
        terms: Terms,
        union: Collection[tuple[str, ...]],
        start: Values,
        design: list[Array],
    ) -> "OutcomeEquation":
        """With too many columns for the rows, it keeps the strongest, and shrinks them."""
        rows, evaluated = y.shape[1], terms.evaluate(start, terms.components)
        products = _products(terms, union, evaluated)
        columns = [multiply(each, terms, evaluated) for each in products]
        predictors = Predictors.of([*columns, *design], rows)
        if kind in ("binary", "ordered", "nominal"):
            y = np.unique(y[0], return_inverse=True)[1][None]
        elif kind == "continuous":
            y = (y - y.mean()) / (y.std() or 1)
        if len(products) <= rows / 2:
            return cls(kind, y, products, predictors, predictors.prior())
        targets = y[:1] / y[1] if kind == "trials" else y
        targets = 1.0 * (y == np.unique(y)[:, None] if kind == "nominal" else targets)
        kept = predictors.closest(targets, np.arange(rows), 1 + np.arange(len(products)), rows // 5)
        predictors = predictors.take(np.append(kept, np.arange(-len(design), 0)))
        products = [products[place - 1] for place in kept[1:]]
        return cls(kind, y, products, predictors, predictors.prior(len(kept)))

    @property
    def candidates(self) -> int:
        """For each gap in each cycle. A number says more of its row than a class does."""
        return 5 if self.kind in ("binary", "ordered", "nominal") else 24

    def regression(self, groups: list[Array]) -> Regression:
        y, prior = self.y, self.prior
        match self.kind:
            case "continuous":
                return regressions.Gaussian(prior, groups, np.zeros(1))
            case "positive":
                return regressions.Gamma(prior, groups, np.log(y.mean(axis=1)))
            case "count":
                return regressions.NegativeBinomial(prior, groups, np.log(y.mean(axis=1) + 1e-6))
            case "trials":
                risk = (y[0].sum() + 0.5) / (y[1].sum() + 1)
                return regressions.Binomial(prior, groups, LOGIT(np.array([risk])))
        sizes = np.bincount(y[0], minlength=2) + 0.5
        return regressions.of_classes(sizes, self.kind == "ordered", prior, groups)


@dataclass(frozen=True)
class ColumnEquation:
    """An incomplete column given the others: its class, and then its place within the span."""

    variable: Variable
    gaps: Array
    observed: Array  # its values
    places: Array  # of its predictors, among the features
    prior: Array

    @classmethod
    def learn(
        cls, variable: Variable, values: Array, features: Predictors, own: Array
    ) -> "ColumnEquation":
        gaps, seen = np.flatnonzero(np.isnan(values)), np.flatnonzero(~np.isnan(values))
        others = np.setdiff1d(np.arange(1, len(features.start)), own)
        most = min(_MOST_PREDICTORS, len(seen) // 3)
        if len(others) > len(values) / 2:  # most would then be chosen by chance
            most = min(most, 10)
        places = features.closest(features.start[own], seen, others, most) if len(own) else own
        prior = features.take(places).prior() if len(own) else np.zeros((0, 0))
        return cls(variable, gaps, values[seen], places, prior)

    def class_regression(self, groups: list[Array]) -> Regression | None:
        if self.variable.class_count == 1:
            return None
        sizes = np.bincount(self.variable.classes(self.observed))
        return regressions.of_classes(sizes, self.variable.ordered, self.prior, groups)

    def span_regression(self, groups: list[Array]) -> regressions.Transformed | None:
        if (span := self.variable.span) is None:
            return None
        within = self.observed[~np.isin(self.observed, self.variable.atoms)]
        spread = float(span.straighten(within).std())
        return regressions.Transformed(self.prior, groups, _knots(span, within), spread)


def multiply(factors: Product, terms: Terms, evaluated: Mapping[str, list[Array]]) -> Array:
    columns = (
        evaluated[text][0] == at if terms.components[text] else evaluated[text][at]
        for text, at in factors
    )
    return reduce(np.multiply, columns)


def _products(
    terms: Terms, union: Collection[tuple[str, ...]], evaluated: Mapping[str, list[Array]]
) -> list[Product]:
    """A factor drops its first level where the term without it is there too."""
    present = {frozenset[str](), *map(frozenset, union)}

    def choices(term: tuple[str, ...], text: str) -> list[tuple[str, int]]:
        if (outline := terms.components[text]) is None:
            return [(text, at) for at in range(len(evaluated[text]))]
        first = frozenset(term) - {text} in present
        return [(text, at) for at in range(first, len(outline["levels"]))]

    return [each for term in union for each in product(*(choices(term, text) for text in term))]


def _knots(span: Span, values: Array) -> Array:
    """Evenly spread over normal scores, so that the tails have pieces of their own. Each lies
    between two values, so that ties fall on one side."""
    pieces = min(_MOST_PIECES, len(values) // _ROWS_PER_PIECE)
    shares = [NormalDist().cdf(z) for z in np.linspace(-2.4, 2.4, pieces + 1)[1:-1]]
    distinct, counts = np.unique(values, return_counts=True)
    below = np.searchsorted(counts.cumsum() / len(values), shares)
    below = np.unique(below[below < len(distinct) - 1])
    inner = (distinct[below] + distinct[below + 1]) / 2
    return np.unique(span.straighten(np.array([span.low, *inner, span.high])))
