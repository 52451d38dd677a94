"""Score tests of a model's form: of a spline in each number that enters as a line, and of slopes
that differ between an ordinal model's thresholds.

They need no refit, and nothing of a model but its working rows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from logitflow.data.lineage import Lineage
from logitflow.inference.covariance import row_scores
from logitflow.models.model import Fitted
from logitflow.models.records import WorkingRows
from logitflow.numerics.arrays import Array, evenly, quantiles
from logitflow.numerics.basis import find_basis
from logitflow.numerics.distributions import f_test
from logitflow.numerics.matrix import Matrix
from logitflow.numerics.splines import restricted_cubics
from logitflow.numerics.survey import Survey
from logitflow.results.tables import Row

# Rows that hold this much information show a departure of 0.1 with a χ² of 100.
_AMPLE_INFORMATION, _FEWEST_ROWS = 10_000, 30_000
_BATCH_VALUES = 10_000_000
_MOST_ADDED = 200  # columns of one test


def shape(fitted: Fitted) -> Row:
    """What the checks of a model's form rest on.

    `information` turns an excess of χ² into the mean square of a departure from the model: on the
    link's scale or, where that has a unit, in the outcome's residual standard deviations.
    `lines` has a test for each number that enters as a line, and `slopes` for each variable of an
    ordinal model.
    `outside` is the share of impossible risks, where the family does not rule them out.
    """
    model, lines = fitted.model, _lines(fitted) if fitted.model.fit.has_errors else {}
    slopes = _shared_slopes(fitted)
    rows, loadings = fitted.in_sample.working_rows(), fitted.in_sample.loadings()
    information = float(model.training.n)
    if rows is not None and model.spec.link_function.logarithmic:
        each = rows.information if loadings is None else (loadings**2).sum(0) * rows.information
        information = float(each.sum()) / (model.likelihood.dispersion or 1)
    tests, parallel = dict[str, Row](), dict[str, Row]()
    if (
        (lines or slopes)
        and rows is not None
        and information > 0
        and model.likelihood.dispersion > 0
    ):
        scored = _ScoreTests.of(fitted, rows, information)
        tests = dict(scored.run(scored.bends(lines)))
        parallel = dict(scored.run(scored.by_threshold(slopes), in_doubt=True)) if slopes else {}
    untested = {"departure": np.nan, "p_value": np.nan}
    return {
        "information": information,
        "is_saturated": _is_saturated(fitted),
        "outside": _outside(fitted) if model.training.is_quasi else None,
        "lines": [{"column": name, **tests.get(name, untested)} for name in lines],
        "slopes": [{"column": name, **parallel.get(name, untested)} for name in slopes],
    }


def _outside(fitted: Fitted) -> float:
    is_outside = np.abs(fitted.in_sample.means[0] - 0.5) > 0.5 + 1e-8
    return float(np.average(is_outside, weights=fitted.data.weights))


def _shared_slopes(fitted: Fitted) -> dict[str, list[int]]:
    """By variable, or product of variables: its columns, if several thresholds share them."""
    model, design = fitted.model, fitted.model.design
    if sum(each.kind == "threshold" for each in model.parameters) < 2:
        return {}
    places = defaultdict(list)
    for place, term in enumerate(design.term_of):
        if term >= 0 and np.isfinite(model.fit.estimate[model.fit.layout[0, place]]):
            names = (name for node in design.formula.terms[term] for name in node.columns())
            places[":".join(dict.fromkeys(names))].append(place)
    return places


def _is_saturated(fitted: Fitted) -> bool:
    """Whether each distinct row of the model matrix has a mean of its own: no term can be added."""
    x, rank = fitted.data.rows.x, fitted.model.fit.column_rank
    mixed = x.take(evenly(x.rows, 10 * rank + 1_000)).times(np.sqrt(np.pi + np.arange(x.width)))
    return len(np.unique(mixed)) <= rank


def _lines(fitted: Fitted) -> dict[str, int]:
    """By name, the place in the model matrix of each number that has a term of one column, and
    enters in no other form. That column may be a function of it, such as its log."""
    model, design, data = fitted.model, fitted.model.design, fitted.data
    formula = design.formula
    forms = Counter(name for node in formula.components for name in node.columns())
    for leader, followers in Lineage(model.recipe).followers(formula.columns, data.frame).items():
        forms.update([leader, *followers] if followers else [])
    places = {}
    for place, (term, parts) in enumerate(zip(design.term_of, design.parts, strict=True)):
        if len(parts) != 1 or parts[0].is_level or parts[0].suffix:
            continue
        names = formula.terms[term][0].columns()
        is_aliased = model.fit.aliased[model.fit.layout[0, place]]
        if len(names) == 1 and forms[names[0]] == 1 and not is_aliased:
            values = data.rows.x.column(place)
            if len(np.unique(values[evenly(len(values), 5_000)])) > 2:
                places[names[0]] = place
    return places


@dataclass(frozen=True)
class _ScoreTests:
    fitted: Fitted
    rows: WorkingRows
    survey: Survey
    information: float
    x: Matrix  # the model matrix, of one run of the rows
    loadings: Array | None

    @classmethod
    def of(cls, fitted: Fitted, rows: WorkingRows, information: float) -> "_ScoreTests":
        """On a random part of a sample that is far larger than the tests need."""
        survey, loadings = fitted.sample.survey, fitted.in_sample.loadings()
        x = rows.x if loadings is None else fitted.data.by_row(fitted.data.rows.x)
        count = x.rows
        wanted = max(count * _AMPLE_INFORMATION / information, _FEWEST_ROWS, 50 * rows.x.width)
        if wanted > count / 2:
            return cls(fitted, rows, survey, information, x, loadings)
        some = np.sort(np.random.default_rng(0).choice(count, int(wanted), replace=False))
        runs = (np.arange(0, rows.x.rows, count)[:, None] + some).ravel()
        part = WorkingRows(rows.x.take(runs), rows.scores[runs], rows.information[runs])
        share = part.information.sum() / rows.information.sum()
        x, loadings = (part.x, None) if loadings is None else (x.take(some), loadings[:, runs])
        return cls(fitted, part, survey.take(some), information * share, x, loadings)

    def bends(self, lines: dict[str, int]) -> Iterator[tuple[str, Array]]:
        for name, place in lines.items():
            spline = self._spline(self.x.column(place))
            yield name, spline if self.loadings is None else _products(self.loadings, spline)

    def by_threshold(self, slopes: dict[str, list[int]]) -> Iterator[tuple[str, Array]]:
        """Slopes of their own for each threshold after the first."""
        count = int((self.fitted.model.column_of < 0).sum())
        thresholds = np.array([self.rows.x.column(at) for at in range(1, count)])
        for name, places in slopes.items():
            if len(places) * len(thresholds) <= _MOST_ADDED:
                columns = np.array([self.x.column(place) for place in places])
                yield name, _products(thresholds, columns - columns.mean(axis=1, keepdims=True))

    def run(
        self, additions: Iterable[tuple[str, Array]], in_doubt: bool = False
    ) -> Iterator[tuple[str, Row]]:
        """Of each set of added columns. `in_doubt`: whether the model's variance is, whatever the
        design, as it is with a thin class."""
        x, _, weights = self.rows
        basis = find_basis(x, weights > 0).matrix
        root = basis.information(weights).inverse().root()[0]
        for batch in _batches(additions):
            added = np.concatenate(list(batch.values()))
            # What the model's own columns cannot mimic
            mimic = basis.cross(added * weights) @ root @ root.T
            for block in basis.blocks():
                added[:, block.rows] -= block.times(mimic)
            ends = np.cumsum([len(each) for each in batch.values()])[:-1]
            for (name, own), rest in zip(batch.items(), np.split(added, ends), strict=True):
                yield name, self._test(rest, float(((own**2) @ weights).max()), in_doubt)

    def _spline(self, values: Array) -> Array:
        """The bends of a restricted cubic spline with four knots. They level off past the outer
        hundredths of the values, so that no far-out row decides the test."""
        some, counts = evenly(len(values), 5_000), self.survey.frequencies
        at = np.array([0.01, 0.05, 0.35, 0.65, 0.95, 0.99])
        low, *knots, high = quantiles(values[some], at, None if counts is None else counts[some])
        if len(set(knots)) < 3:  # a heap of rows at one value
            low, *knots, high = np.quantile(np.unique(values[some]), at)
        if len(set(knots)) < 3:
            return np.zeros((1, len(values)))
        return np.array(restricted_cubics(np.clip(values, low, high), sorted(set(knots)))[1:])

    def _test(self, added: Array, size: float, in_doubt: bool) -> Row:
        """Where the model's variance is in doubt, the weaker of its test and the design's."""
        model, (_, scores, weights) = self.fitted.model, self.rows
        squares, directions = np.linalg.eigh((added * weights) @ added.T)
        new = squares > 1e-8 * size
        if not (df := int(new.sum())):  # the other terms already bend in this way
            return {"departure": 0.0, "p_value": 1.0}
        added = (directions[:, new] / np.sqrt(squares[new])).T @ added
        score = added @ scores
        statistic = float(score @ score) / model.likelihood.dispersion
        p_value = f_test("score", statistic, df, np.inf).p_value
        if model.is_robust or model.overdispersed or model.fit.has_dispersion:
            p_value = np.maximum(p_value, self._robust_p(added, score))
        elif in_doubt:
            p_value = np.fmax(p_value, self._robust_p(added, score))
        departure = np.sqrt(max(statistic - df, 0) / self.information)
        return {"departure": float(departure), "p_value": float(p_value)}

    def _robust_p(self, added: Array, score: Array) -> float:
        """Hotelling's T² of the clusters' scores."""
        x, df = Matrix.of(added.shape[1], list(added), intercept=False), len(score)
        scores = self.rows.scores
        if self.loadings is not None:
            x, scores = row_scores(self.rows._replace(x=x), self.x.rows), np.ones(self.x.rows)
        variance, free = self.survey.variance(x, scores), self.survey.degrees_of_freedom
        if free < df or np.linalg.matrix_rank(variance) < df:
            return np.nan
        statistic = float(score @ np.linalg.solve(variance, score)) * (free - df + 1) / free
        return f_test("score", statistic, df, free - df + 1).p_value


def _products(loadings: Array, columns: Array) -> Array:
    """Each loading of the working rows times each column, which every run of them repeats."""
    repeated = np.tile(columns, loadings.shape[1] // columns.shape[1])
    return (loadings[:, None] * repeated).reshape(-1, loadings.shape[1])


def _batches(additions: Iterable[tuple[str, Array]]) -> Iterator[dict[str, Array]]:
    batch = {}
    for name, columns in additions:
        batch[name] = columns
        if sum(each.size for each in batch.values()) >= _BATCH_VALUES:
            yield batch
            batch = {}
    if batch:
        yield batch
