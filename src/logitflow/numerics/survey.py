"""Clusters within strata, and the one sandwich formula."""

from dataclasses import dataclass, replace

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.matrix import Matrix


@dataclass(frozen=True)
class Survey:
    strata: Array  # each row's
    sizes: Array  # each stratum's clusters, counting those without an analysed row
    clusters: Array | None = None  # each row's, numbered from 0; None if rows are the clusters
    frequencies: Array | None = None  # rows stand for this many clusters each (frequency weights)

    @property
    def analysed_clusters(self) -> int:
        if self.clusters is not None:
            return int(self.clusters.max()) + 1
        return len(self.strata) if self.frequencies is None else int(self.frequencies.sum())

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

    @property
    def degrees_of_freedom(self) -> int:
        return self.analysed_clusters - self.analysed_strata

    def take(self, rows: Array) -> "Survey":
        """These rows as a subgroup, which keeps the whole design."""
        clusters = self.clusters
        if clusters is not None:
            clusters = np.unique(clusters[rows], return_inverse=True)[1]
        frequencies = None if self.frequencies is None else self.frequencies[rows]
        return Survey(self.strata[rows], self.sizes, clusters, frequencies)

    def variance(self, x: Matrix, scores: Array) -> Array:
        """The design's variance of the total Σ scoreᵢ xᵢ: the sandwich's filling."""
        inflation = self.sizes / np.maximum(self.sizes - 1, 1)
        if self.clusters is None:
            squares = scores**2 if self.frequencies is None else scores**2 / self.frequencies
            raw = x.gram(inflation[self.strata] * squares)
        else:
            raw = cluster_gram(x, scores * np.sqrt(inflation)[self.strata], self.clusters)
        if len(self.sizes) == 1:
            by_stratum = x.cross(scores)[None]
        else:
            by_stratum = x.group_totals(scores, self.strata, len(self.sizes))
        return raw - (by_stratum.T * inflation / np.maximum(self.sizes, 1)) @ by_stratum


def independent_rows(rows: int, frequencies: Array | None = None) -> Survey:
    total = rows if frequencies is None else int(frequencies.sum())
    return Survey(np.zeros(rows, np.int8), np.array([total]), frequencies=frequencies)


def cluster_gram(x: Matrix, scores: Array, clusters: Array) -> Array:
    """Σ tt′ over the clusters' totals t = Σ scoreᵢ xᵢ. Those of coded columns stay sparse."""
    count, size = int(clusters.max()) + 1, len(x.dense)
    dense = replace(x, width=size, dense_at=np.arange(size), coded=[])
    totals = dense.group_totals(scores, clusters, count)
    if not x.coded:
        return totals.T @ totals
    from scipy.sparse import csr_array

    columns = np.concatenate([part.at[part.codes] for part in x.coded])
    values = np.concatenate([part.scaled(scores) for part in x.coded])
    rows, filled = np.tile(clusters, len(x.coded)), columns >= 0
    coded = csr_array((values[filled], (rows[filled], columns[filled])), (count, x.width))
    gram, mixed = (coded.T @ coded).toarray(), coded.T @ totals
    gram[:, x.dense_at], gram[x.dense_at] = mixed, mixed.T
    gram[np.ix_(x.dense_at, x.dense_at)] = totals.T @ totals
    return gram


def sandwich_root(bread_root: Array, filling: Array, floor: float = 0) -> Array:
    """A root of B F B, where B is `bread_root` times its transpose.

    In no direction is it under `floor` times B.
    """
    values, vectors = np.linalg.eigh(bread_root.T @ filling @ bread_root)
    values = np.where(values > 1e-13 * values.max(initial=0), values, 0)
    return bread_root @ (vectors * np.sqrt(np.maximum(values, floor)))
