"""The folds, which depend on the sample and the seed alone, and so are the same for all models."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from logitflow import limits
from logitflow.columns.column import Categories, Column, as_categories
from logitflow.data.sample import Sample
from logitflow.errors import Refusal
from logitflow.models.model import Model
from logitflow.numerics.arrays import Array
from logitflow.numerics.draws import deal_folds, split_counts

# With m = events × others / n, this over m repeats keep the AUC's standard deviation between
# seeds under 0.003, by simulation.
_STEADYING = 2_500
_REPEATED_ROWS = 100_000  # default repeats refit no more rows than this, per fold
_REPEATED_ENTRIES = 20_000  # nor information matrices with more entries
_IMPUTED_ROWS = 1_500  # nor do they impute more
_SEPARATED_REPEATS = 5  # each refit of a separated model needs linear programs


@dataclass(frozen=True)
class Folds:
    sample: Sample
    asked: int
    repeats: int | None  # None leaves it to the sample's size
    seed: int

    @cached_property
    def count(self) -> int:
        """As many as asked, but no more than there are clusters or cases of the rarer class."""
        if self._given is not None:
            return len(self._given.levels)
        rows, clusters = self.sample.expanded, self._clusters
        most = rows.individuals.sum() if clusters is None else clusters.max() + 1
        most = min([most, *self._class_sizes])
        return min(self.asked, int(most)) if most > 1 else 0

    def repeats_for(self, model: Model) -> int:
        """By default a model whose refits are slow gets only the first of the repeats."""
        if self.repeats is not None:
            return self.repeats
        affordable = _REPEATED_ENTRIES // max(model.fit.rank, 1) ** 2
        affordable = min(affordable, limits.REPEATS) // model.fit.refit_cost
        if model.datasets:
            affordable = min(affordable // len(model.datasets), _IMPUTED_ROWS // len(self.sample))
        if model.fit.direction.any():
            affordable = min(affordable, _SEPARATED_REPEATS)
        return max(min(self._steady_repeats, affordable), 1)

    @cached_property
    def _steady_repeats(self) -> int:
        """Enough that the AUC's second decimal does not depend on the seed."""
        if not self._class_sizes or self._given is not None or not self.count:
            return 1
        rarest, clusters = min(self._class_sizes), self._clusters
        size = rarest * (1 - rarest / sum(self._class_sizes))
        if clusters is not None:
            if clusters.max() + 1 == self.count:  # each is a fold, whatever the seed
                return 1
            size = min(size, clusters.max() + 1)
        return min(ceil(_STEADYING / size), limits.REPEATS, _REPEATED_ROWS // len(self.sample))

    @property
    def splits_rows(self) -> bool:
        """Whether a row's individuals go to different folds."""
        return (
            self._given is None
            and self._clusters is None
            and self.sample.expanded.counts is not None
        )

    def of_rows(self, repeat: int) -> Array:
        """Each row's fold, from 0. Not for folds that split rows."""
        if self._given is not None:
            return self._given.codes
        clusters = (
            self.sample.expanded.of_rows(self._clusters) if self._clusters is not None else None
        )
        strata = self._strata if self.sample.trials is None else self._event_shares
        return deal_folds(strata, clusters, self.count, self.seed, repeat)[: len(self.sample)]

    def labels(self, repeat: int) -> Column:
        if self.sample.roles.fold:
            return self.sample.frame[self.sample.roles.fold]
        if self.splits_rows or not self.count:
            return np.full(len(self.sample), np.nan)
        return self.of_rows(repeat) + 1

    def held_out(self, repeat: int) -> Iterator[Array]:
        """Per fold, the share of each expanded row that is held out."""
        rows = self.sample.expanded
        if self.splits_rows and rows.counts is not None:
            for held in split_counts(self._strata, rows.counts, self.count, self.seed, repeat):
                yield held / np.maximum(rows.counts, 1)
        else:
            assigned = rows.of_rows(self.of_rows(repeat))
            yield from (assigned == fold for fold in range(self.count))

    @property
    def _clusters(self) -> Array | None:
        return self.sample.whole_groups

    @cached_property
    def _strata(self) -> Array:
        """What the folds are stratified by."""
        return self.sample.outcome.fold_strata(self.sample.expanded.y)

    @cached_property
    def _class_sizes(self) -> list[float]:
        return self.sample.outcome.class_sizes(self.sample.expanded)

    @property
    def _event_shares(self) -> Array:
        return self.sample.expanded.of_rows(self.sample.y / self.sample.trials)

    @cached_property
    def _given(self) -> Categories | None:
        if not (name := self.sample.roles.fold):
            return None
        given = as_categories(self.sample.frame[name])
        if not 2 <= len(given.levels) <= limits.FOLDS:
            raise Refusal(
                f"validation.fold_column: '{name}' has {len(given.levels):,} distinct values, "
                f"where 2 to {limits.FOLDS:,} folds are needed."
            )
        return given
