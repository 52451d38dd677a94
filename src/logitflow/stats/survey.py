"""Clusters within strata, and the one sandwich formula."""

from dataclasses import dataclass

import numpy as np

from logitflow.stats.arrays import Array
from logitflow.stats.matrix import Matrix


@dataclass(frozen=True)
class Survey:
    strata: Array  # each row's
    sizes: Array  # each stratum's clusters, counting those without an analysed row
    clusters: Array | None = None  # each row's, numbered from 0; None if rows are the clusters
    copies: Array | None = None  # rows stand for this many clusters each (frequency weights)

    @property
    def analysed_clusters(self) -> int:
        if self.clusters is not None:
            return int(self.clusters.max()) + 1
        return len(self.strata) if self.copies is None else int(self.copies.sum())

    @property
    def analysed_strata(self) -> int:
        return int(np.count_nonzero(np.bincount(self.strata)))

    @property
    def cluster_strata(self) -> Array:
        if self.clusters is None:
            return self.strata
        strata = np.empty(self.analysed_clusters, np.intp)
        strata[self.clusters] = self.strata
        return strata

    def degrees_of_freedom(self, parameters: int) -> int:
        design = self.analysed_clusters - self.analysed_strata
        return design + 1 - parameters if design + 1 - parameters >= 1 else design

    def variance(self, x: Matrix, scores: Array) -> Array:
        """The design's variance of the total Σ scoreᵢ xᵢ: the sandwich's filling."""
        inflation = self.sizes / np.maximum(self.sizes - 1, 1)
        if self.clusters is None:
            squares = scores**2 if self.copies is None else scores**2 / self.copies
            raw = x.gram(inflation[self.strata] * squares)
        else:
            totals = x.group_totals(scores, self.clusters, self.analysed_clusters)
            totals *= np.sqrt(inflation[self.cluster_strata])[:, None]
            raw = totals.T @ totals
        if len(self.sizes) == 1:
            by_stratum = x.cross(scores)[None]
        else:
            by_stratum = x.group_totals(scores, self.strata, len(self.sizes))
        return raw - (by_stratum.T * inflation / np.maximum(self.sizes, 1)) @ by_stratum


def independent_rows(rows: int, copies: Array | None = None) -> Survey:
    total = rows if copies is None else int(copies.sum())
    return Survey(np.zeros(rows, np.int8), np.array([total]), copies=copies)


def sandwich_root(bread_root: Array, filling: Array) -> Array:
    """A root of B F B, where B is `bread_root` times its transpose."""
    values, vectors = np.linalg.eigh(bread_root.T @ filling @ bread_root)
    values = np.where(values > 1e-13 * values.max(initial=0), values, 0)
    return bread_root @ (vectors * np.sqrt(values))
