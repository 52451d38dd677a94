"""What the models of several classes share: their rows, forecasts, intervals and scores."""

from abc import abstractmethod
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from logitflow.models.concave import ConcaveInSample, ModelObjective
from logitflow.models.patterns import Patterns, Rows
from logitflow.models.protocol import Fit
from logitflow.models.records import Covariance, WorkingRows
from logitflow.numerics.arrays import Array, pilot_rows
from logitflow.numerics.basis import find_basis
from logitflow.numerics.families import xlogy
from logitflow.numerics.links import LOGIT
from logitflow.numerics.matrix import Matrix

_PILOT_ROWS = 8_192


class ClassObjective(ModelObjective):
    """On the patterns that have weight."""

    def __init__(self, data: Patterns) -> None:
        self.classes = len(data.sample.account.classes)
        (_, self.original, self.offset), self.y, self.weights = data.rows, data.y, data.weights
        self.x = self.original
        if not self.weights.all():
            self._keep(np.flatnonzero(self.weights))
            self.original = self.x
        self.rows, self.totals = len(self.y), np.bincount(self.y, self.weights, self.classes)
        self.basis = find_basis(self.x, np.ones(self.rows, bool))
        self.x = self.basis.matrix
        self.column_axes = self.basis.restore(np.eye(self.basis.rank)).T

    def pilot(self) -> Self | None:
        size = max(_PILOT_ROWS, 50 * len(self.scale))
        if self.rows < 4 * size:
            return None
        pilot = copy(self)
        pilot._keep(pilot_rows(self.rows, size))
        return pilot if np.bincount(pilot.y, minlength=self.classes).min() > 20 else None

    def null_deviance(self) -> float:
        return -2 * float(xlogy(self.totals, self.totals / self.totals.sum()).sum())

    def fit_fields(self) -> dict[str, Any]:
        return {"classes": self.classes}

    def _keep(self, rows: Array) -> None:
        self.x, self.y, self.weights = self.x.take(rows), self.y[rows], self.weights[rows]
        self.offset = None if self.offset is None else self.offset[rows]


@dataclass(frozen=True)
class ClassFit(Fit):
    classes: int

    def gradients(self, x: Matrix, by_predictor: Array, by_parameter: Array | None) -> Matrix:
        """Each row's, over the parameters. Those outside the layout come first."""
        others = {} if by_parameter is None else dict(enumerate(by_parameter))
        return x.placed(by_predictor, self.layout, others)

    def limits(self, rows: Rows, covariance: Covariance, reach: float) -> tuple[Array, Array]:
        """Wald's for each probability's log-odds."""
        predictors = self.predictors(rows)
        means, (by_predictor, by_parameter) = (
            self.means(predictors, rows),
            self.derivatives(predictors, rows),
        )
        errors = np.empty_like(means)
        for at in range(self.classes):
            own = None if by_parameter is None else by_parameter[at]
            x = self.gradients(rows.x, by_predictor[at], own)
            errors[at] = np.sqrt(x.quadratic(covariance.root))
            if (alone := covariance.unreplicated) is not None:
                errors[at, np.abs(x.times(alone)) > 1e-6 * np.sqrt(x.quadratic(self.root))] = np.nan
        with np.errstate(all="ignore"):
            centre, margin = LOGIT(means), reach * errors / (means * (1 - means))
            return LOGIT.mean(centre - margin), LOGIT.mean(centre + margin)

    def forecast(self, data: Patterns, unseen: bool) -> Array:
        risks = self.means(self.predictors(data.rows), data.rows)
        if unseen and not risks.all():
            risks = np.where(risks > 0, risks, 1 / (2 * self.trained_on + 2))
            risks /= risks.sum(axis=0)
        with np.errstate(divide="ignore"):
            return np.log(risks)


class Runs(NamedTuple):
    """The working rows, before they are multiplied out."""

    patterns: Array
    by_predictor: Array
    by_threshold: Array | None
    scores: Array
    information: Array


@dataclass(frozen=True)
class ClassInSample(ConcaveInSample):
    fit: ClassFit

    @abstractmethod
    def runs(self) -> Runs: ...

    @cached_property
    def _runs(self) -> Runs:
        return self.runs()

    def working_rows(self) -> WorkingRows:
        patterns, by_predictor, by_threshold, *totals = self._runs
        x = self.data.rows.x.take(patterns)
        return WorkingRows(self.fit.gradients(x, by_predictor, by_threshold), *totals)

    def loadings(self) -> Array:
        return self._runs.by_predictor

    def split(self, scores: Array, information: Array) -> tuple[Array, Array, Array, Array]:
        """From each pattern's score and information for its few linear predictors, as
        (patterns, few) and (patterns, few, few): as many working rows per row of the sample.

        Returns their patterns, their loadings on the predictors, their scores and their weights.
        """
        values, vectors = np.linalg.eigh(information)
        along = np.einsum("npk,np->kn", vectors, scores)
        data, few = self.data, scores.shape[1]
        patterns, weights = data.to_rows(np.arange(len(data))), data.sample.weights
        loadings = vectors[patterns].transpose(1, 2, 0).reshape(few, -1)
        along, values = along[:, patterns] * weights, np.maximum(values.T[:, patterns], 0) * weights
        return np.tile(patterns, few), loadings, along.ravel(), values.ravel()
