"""The imputation model, which fills in held-out, test and new rows without their outcome.

Of each completed data set it keeps the columns' distributions, on a grid, and the means and
covariance of their features. A gap takes a value of the grid with that value's share, times the
normal likelihood of what the row does hold, as in discriminant analysis. That is direct for any
pattern of gaps, and keeps each column's shape.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from logitflow.columns.column import Categories, Frame, conform, is_missing
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Sample
from logitflow.imputation.chains import Chains, Training
from logitflow.imputation.regressions import choose
from logitflow.imputation.terms import Terms, Values, decode, filled, is_defined
from logitflow.imputation.variables import PER_VALUE, Variable
from logitflow.numerics.arrays import Array, group_sums

_GRID = 40
_MOST_FACTORS = 100
_ATTEMPTS = 20
_BLOCK = 100_000  # values
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class ImputationModel:
    terms: Terms
    variables: dict[str, Variable]
    grids: dict[str, list[float]]  # classes, or the means of bins: never one row's value
    wanted: list[str]  # the columns that the formulas need; the others only inform them
    seed: int
    datasets: list[int]
    # By data set: the grids' `shares`, end to end; the features' `centre` and `scale`; and their
    # correlation, as `loadings` on common factors plus each one's `uniqueness`.
    arrays: dict[str, Array]

    @classmethod
    def learn(
        cls, chains: Chains, wanted: list[str], seed: int, datasets: list[int]
    ) -> "ImputationModel":
        training, grids, shares = chains.training, {}, []
        for name, variable in training.variables.items():
            grids[name], bins = _grid(variable, training.values[name], chains.values[name])
            weights = np.broadcast_to(training.weights / training.weights.sum(), bins.shape)
            shares.append(group_sums(bins, weights, len(grids[name])))
        moments = zip(*(_moments(training, each) for each in chains.features), strict=True)
        keys = ("centre", "scale", "loadings", "uniqueness")
        arrays = dict(zip(keys, map(np.array, moments), strict=True), shares=np.hstack(shares))
        return cls(training.terms, training.variables, grids, wanted, seed, datasets, arrays)

    @classmethod
    def join(cls, parts: Sequence["ImputationModel"]) -> "ImputationModel":
        return replace(
            parts[0],
            datasets=[index for part in parts for index in part.datasets],
            arrays=stacked([part.arrays for part in parts]),
        )

    def header(self) -> dict[str, Any]:
        """Everything but the `arrays`, as JSON."""
        return {
            key: each for key, each in asdict(replace(self, arrays={})).items() if key != "arrays"
        }

    @classmethod
    def restore(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "ImputationModel":
        terms = Terms(**header["terms"] | {"recipe": Recipe(**header["terms"]["recipe"])})
        variables = {name: Variable.from_json(each) for name, each in header["variables"].items()}
        return cls(**{**header, "terms": terms, "variables": variables}, arrays=dict(arrays))

    def complete(self, frame: Frame, rows: int) -> list[Frame]:
        """The frame once for each data set, with the gaps in the formulas' columns filled. It may
        lack any column. Unknown levels stay, as does a gap that no value would make usable."""
        values = self.terms.encoded(frame, rows)
        drawn, frames = self.draw(values, self.wanted), [dict(frame) for _ in self.datasets]
        for name, each in drawn.items():
            column = decode(values[name], self.terms.columns[name])
            if name in frame and isinstance(column, Categories):
                column = conform(frame[name], column)
            gaps = np.flatnonzero(is_missing(column))
            fills = each[:, is_missing(column)[np.isnan(values[name])]]
            for completed, fill in zip(frames, fills, strict=True):
                completed[name] = filled(column, gaps, fill)
        return frames

    def samples(self, sample: Sample) -> list[Sample]:
        """Completed by each data set in turn, whatever the rows' outcomes."""
        return [replace(sample, frame=each) for each in self.complete(sample.frame, len(sample))]

    def draw(self, values: Values, names: Collection[str]) -> Values:
        """For each of the columns that has gaps, their values as (data sets, gaps)."""
        gaps = {name: np.isnan(values[name]) for name in names}
        gaps = {name: gap for name, gap in gaps.items() if gap.any()}
        if not gaps:
            return {}
        rows = np.flatnonzero(np.logical_or.reduce(list(gaps.values())))
        unknown = np.array(
            [~each.knows(values[name][rows]) for name, each in self.variables.items()]
        )
        rows = rows[np.lexsort(np.packbits(unknown, axis=0))]  # equal patterns then share a block
        places = {name: np.cumsum(gap) - 1 for name, gap in gaps.items()}
        found = {name: np.empty((len(self.datasets), gap.sum())) for name, gap in gaps.items()}
        for block in np.array_split(rows, min(len(rows) * len(values) // _BLOCK + 1, len(rows))):
            drawn = self._defined_draws({name: each[block] for name, each in values.items()}, names)
            for name, gap in gaps.items():
                found[name][:, places[name][block[gap[block]]]] = drawn[name][:, gap[block]]
        return found

    def _defined_draws(self, values: Values, names: Collection[str]) -> Values:
        """A draw that leaves a term undefined, as in log(x − z), is made again."""
        terms, count, keys = self.terms, len(self.datasets), _row_keys(values, self.seed)
        components = {text for name in names for text in terms.readers[name]}
        found = {name: np.tile(values[name], (count, 1)) for name in names}
        pending, rows = np.ones((count, len(keys)), bool), np.arange(len(keys))
        for attempt in range(_ATTEMPTS):
            some = {name: each[rows] for name, each in values.items()}
            trial = self._draw(some, _mix(keys[rows] + np.uint64(attempt)), names)
            trial = terms.follow(
                {key: each.ravel() for key, each in trial.items()}, terms.followers
            )
            for name, each in found.items():
                fresh = trial[name].reshape(count, -1)
                each[:, rows] = np.where(pending[:, rows], fresh, each[:, rows])
            defined = is_defined(terms.evaluate(trial, components), count * len(rows))
            pending[:, rows] &= ~defined.reshape(count, -1)
            if not len(rows := np.flatnonzero(pending.any(axis=0))):
                break
        return found

    def _draw(self, values: Values, keys: Array, names: Collection[str]) -> Values:
        """Gap after gap, each given the row's values so far, by way of the common factors."""
        loadings, uniqueness = self.arrays["loadings"], self.arrays["uniqueness"][..., None]
        drawn = {name: np.tile(each, (len(loadings), 1)) for name, each in values.items()}
        known = np.array([each.knows(values[name]) for name, each in self.variables.items()])
        seen = np.repeat(known, [len(each) for each in self._own.values()], axis=0)
        features = np.hstack([self._features(name, values[name]) for name in self.variables])
        weighted = loadings / uniqueness
        pull = weighted.mT @ np.where(seen, features, 0)
        whole = np.eye(loadings.shape[2]) + weighted.mT @ loadings
        order = list(self.variables)
        patterns, members = np.unique(known, axis=1, return_inverse=True)
        for at, pattern in enumerate(patterns.T):
            rows = np.flatnonzero(members.ravel() == at)
            lost = ~seen[:, rows[0]]
            covariance = np.linalg.inv(whole - weighted[:, lost].mT @ loadings[:, lost])
            mean = covariance @ pull[..., rows]
            missing = [order[place] for place in np.flatnonzero(~pattern) if order[place] in names]
            for turn, name in enumerate(missing):
                own, (grid, points, log_prior) = self._own[name], self._points[name]
                cross = loadings[:, own] @ covariance
                inverse = np.linalg.inv(
                    cross @ loadings[:, own].mT + uniqueness[:, own] * np.eye(len(own))
                )
                expected, scaled = loadings[:, own] @ mean, inverse @ points
                base = log_prior - (scaled * points).sum(axis=1) / 2
                uniform = self._uniform(keys[rows], turn)
                chosen = choose(base[..., None] + scaled.mT @ expected, uniform)
                given = values[name][rows]  # a level that training lacked is no gap
                drawn[name][:, rows] = np.where(np.isnan(given), grid[chosen], given)
                gain = cross.mT @ inverse
                mean = mean + gain @ (np.take_along_axis(points, chosen[:, None], 2) - expected)
                covariance = covariance - gain @ cross
        return drawn

    def _uniform(self, keys: Array, turn: int) -> Array:
        """A row's first gap is spread evenly over the data sets, which steadies their mean."""
        datasets = np.array(self.datasets)[:, None]
        if not turn:
            return (keys / 2.0**64 + datasets * _GOLDEN) % 1
        return _mix(keys ^ _mix(datasets.astype(np.uint64) + np.uint64(turn << 32))) / 2.0**64

    @cached_property
    def _own(self) -> dict[str, Array]:
        return feature_places(self.variables)

    def _features(self, name: str, values: Array) -> Array:
        """Standardised, as (data sets, features, rows)."""
        own = self._own[name]
        features = np.array(self.variables[name].features(values), float).reshape(-1, len(values))
        return (features - self.arrays["centre"][:, own, None]) / self.arrays["scale"][:, own, None]

    @cached_property
    def _points(self) -> dict[str, tuple[Array, Array, Array]]:
        """Each grid, its features, and its log shares over their own normal density."""
        found, start = {}, 0
        for name, grid in self.grids.items():
            own, points = self._own[name], self._features(name, np.array(grid))
            loadings, uniqueness = (self.arrays[key][:, own] for key in ("loadings", "uniqueness"))
            covariance = loadings @ loadings.mT + uniqueness[..., None] * np.eye(len(own))
            distance = (np.linalg.solve(covariance, points) * points).sum(axis=1)
            shares = self.arrays["shares"][:, start : (start := start + len(grid))]
            found[name] = (np.array(grid), points, np.log(shares) + distance / 2)
        return found


def feature_places(variables: Mapping[str, Variable]) -> dict[str, Array]:
    widths = [len(each.features(np.zeros(0))) for each in variables.values()]
    places = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])
    return dict(zip(variables, places, strict=True))


def stacked(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _grid(variable: Variable, values: Array, completed: Array) -> tuple[list[float], Array]:
    """The grid, from the observed `values`; and each of the `completed` values' place on it."""
    classes = variable.classes(completed)
    if variable.span is None:
        return variable.atoms, classes
    within = np.sort(values[~np.isnan(values) & ~np.isin(values, variable.atoms)])
    count = int(np.clip(len(within) // PER_VALUE, 1, _GRID))
    edges = np.unique(within[np.arange(1, count) * len(within) // count])
    edges = edges[np.searchsorted(within, edges) >= PER_VALUE]
    bins = np.searchsorted(edges, within, "right")
    means = np.bincount(bins, within) / np.bincount(bins)
    grid = [*variable.atoms, *(np.rint(means) if variable.span.whole else means).tolist()]
    spanned = classes == len(variable.atoms)
    return grid, classes + spanned * np.searchsorted(edges, completed, "right")


def _moments(training: Training, features: Array) -> tuple[Array, Array, Array, Array]:
    """With many features for the rows, only the leading factors: all would give the rows away."""
    own = slice(1, 1 + sum(map(len, training.own.values())))
    x, weights = features[own], training.weights / training.weights.sum()
    (width, rows), mean = x.shape, x @ weights
    x = (x - mean[:, None]) * np.sqrt(weights)
    spread = np.sqrt(np.einsum("ij,ij->i", x, x))
    spread[spread < 1e-9] = 1
    x /= spread[:, None]
    count = min(width, _MOST_FACTORS, rows // 2 if width <= rows // 2 else rows // 10 + 1)
    if width <= rows:
        sizes, vectors = np.linalg.eigh(x @ x.T)
        loadings = (vectors * np.sqrt(np.maximum(sizes, 0)))[:, width - count :]
    else:
        loadings = x @ np.linalg.eigh(x.T @ x)[1][:, rows - count :]
    loadings = loadings * np.sqrt(1 - width / (width + 4 * rows))  # shrunk towards independence
    scale = training.features.scale[own]
    centre = training.features.centre[own] + scale * mean
    return centre, scale * spread, loadings, 1 - (loadings**2).sum(axis=1)


def _row_keys(values: Values, seed: int) -> Array:
    """A row's randomness comes from its own values, so neither company nor order changes it."""
    keys = np.full(len(next(iter(values.values()))), seed % 2**64, np.uint64)
    for each in values.values():
        with np.errstate(over="ignore"):  # in single precision, which every file format keeps
            bits = (np.where(np.isnan(each), np.inf, each) + 0.0).astype(np.float32).view(np.uint32)
        keys = _mix(keys ^ bits)
    return keys


def _mix(keys: Array) -> Array:
    """SplitMix64."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))
