"""Folds and bootstrap replicates, as how many of each row's individuals they hold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logitflow.numerics.arrays import Array, group_sums
from logitflow.numerics.survey import Survey

_FOLD_STREAM, _BOOTSTRAP_STREAM = 0, 1
_HYPERGEOMETRIC_LIMIT = 10**9  # numpy's


def deal_folds(classes: Array, clusters: Array | None, folds: int, seed: int, repeat: int) -> Array:
    """Each row's fold, stratified by `classes`, with clusters kept whole."""
    random = np.random.default_rng([seed, _FOLD_STREAM, repeat])
    share = classes if clusters is None else np.bincount(clusters, classes) / np.bincount(clusters)
    order = random.permutation(len(share))
    order = order[np.argsort(share[order], kind="stable")[::-1]]
    deal = np.tile(np.arange(folds, dtype=np.int16), (-(-len(share) // folds), 1))
    if clusters is not None:  # their shares seldom tie, so the shuffle alone would change nothing
        deal = random.permuted(deal, axis=1)
    assigned = np.empty(len(share), np.int16)
    assigned[order] = deal.ravel()[: len(share)]
    return assigned if clusters is None else assigned[clusters]


def split_counts(
    classes: Array, counts: Array, folds: int, seed: int, repeat: int
) -> Iterator[Array]:
    """Each fold's part of every count, as if the individuals had been dealt one by one."""
    random = np.random.default_rng([seed, _FOLD_STREAM, repeat])
    left = counts.astype(np.int64)
    for remaining in range(folds, 0, -1):
        held = np.zeros_like(left)
        for index, each in enumerate(np.unique(classes)[::-1]):
            members, rounding = classes == each, np.floor if index % 2 else np.ceil
            total = left[members].sum()
            if total >= _HYPERGEOMETRIC_LIMIT:
                held[members] = random.binomial(left[members], 1 / remaining)
            elif total:
                size = int(rounding(total / remaining))
                held[members] = random.multivariate_hypergeometric(left[members], size)
        left -= held
        yield held


@dataclass(frozen=True)
class Bootstrap:
    """Draws clusters within strata. Rao–Wu draws n − 1 of n and scales them up; else n of n."""

    survey: Survey
    rao_wu: bool

    def draw(self, replicates: int, seed: int, batch: int) -> Array:
        """Each row's weight multiplier, per replicate. The stream depends on `batch` alone."""
        random = np.random.default_rng([seed, _BOOTSTRAP_STREAM, batch])
        survey, strata = self.survey, self.survey.cluster_strata
        draws = np.maximum(survey.sizes - self.rao_wu, 0)
        if survey.frequencies is None:
            times = self._draw_single(random, replicates, strata, draws)
        else:
            times = np.zeros((replicates, len(strata)))
            for stratum in np.unique(strata):
                frequencies = survey.frequencies[members := strata == stratum]
                drawn = random.multinomial(
                    draws[stratum], frequencies / frequencies.sum(), replicates
                )
                times[:, members] = drawn / np.maximum(frequencies, 1)
        if self.rao_wu:
            times = times * (survey.sizes / np.maximum(draws, 1))[strata]
        return times if survey.clusters is None else times[:, survey.clusters]

    def _draw_single(
        self, random: np.random.Generator, replicates: int, strata: Array, draws: Array
    ) -> Array:
        """Line up all clusters by stratum, the analysed ones first, and count draws per seat."""
        sizes = self.survey.sizes
        starts = np.cumsum(sizes) - sizes
        shape = (replicates, int(draws.sum()))
        if len(sizes) == 1:
            drawn, seats = random.integers(sizes[0], size=shape), slice(len(strata))
        else:
            drawn = np.repeat(starts, draws) + random.integers(np.repeat(sizes, draws), size=shape)
            analysed = np.bincount(strata, minlength=len(sizes))
            place = np.argsort(np.argsort(strata, kind="stable"))
            seats = place + (starts - (np.cumsum(analysed) - analysed))[strata]
        return group_sums(drawn, np.ones(shape), int(sizes.sum()))[:, seats]
