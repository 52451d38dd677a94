"""The independent units behind forecasts that a design makes dependent, and variances over them."""

from dataclasses import dataclass

import numpy as np

from logitflow.data.sample import Sample
from logitflow.inference.covariance import takes_jackknife
from logitflow.inference.jackknife import jackknife
from logitflow.models.records import WorkingRows
from logitflow.numerics.arrays import Array, number_groups
from logitflow.numerics.matrix import Matrix
from logitflow.numerics.survey import Survey, independent_rows


@dataclass(frozen=True)
class Units:
    """Clusters, or else rows. A subgroup keeps the whole sample's design, as a domain does."""

    of_forecast: Array
    survey: Survey  # with a row for each unit
    jackknifed: bool

    @classmethod
    def of(cls, sample: Sample, expanded_rows: Array) -> "Units":
        whole, rows = sample.units, expanded_rows % len(sample)
        if whole.clusters is not None:
            present, unit = number_groups(whole.clusters[rows], whole.analysed_clusters)
            if len(present) > 1:
                survey = Survey(whole.cluster_strata[present], whole.sizes)
                return cls(unit, survey, takes_jackknife(sample.roles) or sample.is_grouped)
        present, unit = number_groups(rows, len(sample))
        counts = None if sample.frequencies is None else sample.frequencies[present]
        if whole.clusters is not None:  # all are of one cluster, which the results are then about
            return cls(unit, independent_rows(len(present), counts), False)
        return cls(unit, Survey(whole.strata[present], whole.sizes, None, counts), False)

    @property
    def df(self) -> float:
        return self.survey.degrees_of_freedom or np.nan

    def totals(self, values: Array) -> Array:
        return np.bincount(self.of_forecast, values, len(self.survey.strata))

    def variance(self, *means: tuple[Array, Array]) -> float:
        """Of a sum of weighted means, each given as the units' totals of influence and of weight.

        The jackknife has none if one cluster holds all of a mean's weight.
        """
        if not self.jackknifed:
            return self._sandwich(np.sum([influence for influence, _ in means], axis=0))
        if any(np.count_nonzero(weights) < 2 for _, weights in means):
            return np.nan
        changes = np.sum([each / (1 - weights / weights.sum()) for each, weights in means], axis=0)
        return float(changes @ changes) * (1 - 1 / len(changes))

    def last_std_error(self, root: Array, rows: WorkingRows) -> float:
        """Of a regression on the forecasts. `root` is of its inverse information."""
        if self.jackknifed and rows.x.width <= 2:
            return self._jackknife_of_line(root, rows)
        if self.jackknifed:
            root, alone = jackknife(*rows, self.of_forecast)
            return np.nan if alone[-1] else float(np.linalg.norm(root[-1]))
        influence = rows.scores * rows.x.times(root @ root[-1])
        return float(np.sqrt(self._sandwich(self.totals(influence))))

    def _jackknife_of_line(self, root: Array, rows: WorkingRows) -> float:
        """With so few columns, all the clusters are solved at once."""
        columns = rows.x.times(root.T)  # in which the whole information is the identity
        scores = np.array([self.totals(rows.scores * each) for each in columns]).T
        shares = [[self.totals(rows.information * a * b) for a in columns] for b in columns]
        left = np.eye(len(columns)) - np.array(shares).T
        if np.linalg.eigvalsh(left).min() < 1e-8:  # one cluster alone shows the line
            return np.nan
        changes = np.linalg.solve(left, scores[..., None])[..., 0] @ root[-1]
        return float(np.sqrt(changes @ changes * (1 - 1 / len(changes))))

    def _sandwich(self, totals: Array) -> float:
        return max(self.survey.variance(Matrix.of(len(totals), []), totals).item(), 0)
