"""The rows that every model shares, with their outcome, weights and survey design."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from logitflow.catalogue import outcome_kind
from logitflow.columns.column import Categories, Column, Frame, distinct_numbers, is_missing, take
from logitflow.columns.distinct import all_patterns
from logitflow.data.recipe import Recipe
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array, is_nested, number_groups
from logitflow.numerics.survey import Survey, independent_rows
from logitflow.outcomes import KINDS
from logitflow.outcomes.outcome import Expanded, Outcome

_MOST_PEOPLE = 5_000_000  # with gaps, once frequencies are written out


@dataclass(frozen=True)
class Roles:
    """The columns that have a part other than predictor."""

    outcome: str
    family: str = "binomial"
    event: str | None = None
    trials: str | None = None
    weights: str | None = None
    weight_kind: str | None = None
    cluster: str | None = None
    strata: str | None = None
    fold: str | None = None

    @property
    def columns(self) -> list[str]:
        names = (self.outcome, self.trials, self.weights, self.cluster, self.strata, self.fold)
        return [name for name in names if name]

    @property
    def identifiers(self) -> list[str]:
        return list(filter(None, (self.cluster, self.strata)))

    @property
    def counted_by(self) -> str | None:
        """The frequency weights."""
        return None if self.sampled else self.weights

    @property
    def kind(self) -> Outcome:
        """Of the outcome. `family` is the study's, and a model may have another."""
        name = outcome_kind(self.family, self.event, self.trials)
        return KINDS[name](self.outcome, self.event, self.trials)

    @property
    def sampled(self) -> bool:
        return self.weight_kind == "sampling"

    @property
    def is_survey(self) -> bool:
        return bool(self.sampled or self.cluster or self.strata)


@dataclass(frozen=True)
class Account:
    """What cleaning found and did."""

    steps: list[dict]  # step, column, rows
    missing: dict[str, int]  # per column, among the rows that pass the filter
    columns: list[str]  # all that the file has, and the derived
    others: list[str]  # the columns that a dot in a formula stands for
    classes: list[str]  # in order; of two, the other value and then the event
    stratum_sizes: list[int]  # clusters per stratum
    labels: dict[str, str] = field(default_factory=dict)  # the file's own
    # By column, the labelled codes among the rows analysed that may be no quantity.
    doubtful_codes: dict[str, dict[str, str]] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)  # see Value.words
    sources: list[str] = field(default_factory=list)  # kept so that derived columns can be moved
    carried: list[str] = field(default_factory=list)  # in the sample, with any gaps, for its groups
    lost: dict = field(default_factory=dict)  # see LostRows.beside
    groupings: list[list[str]] = field(default_factory=list)  # see Usage
    sets: list[list[str]] = field(default_factory=list)  # those groupings that are matched sets
    auxiliary: list[str] | None = None  # a list if the predictors' gaps were kept, to be imputed

    @property
    def keeps_gaps(self) -> bool:
        return self.auxiliary is not None


@dataclass(frozen=True)
class Sample:
    frame: Frame
    places: Array  # each row's place among the file's rows, from 1
    roles: Roles
    recipe: Recipe
    account: Account

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def outcome(self) -> Outcome:
        return self.roles.kind

    @cached_property
    def y(self) -> Array:
        """0 or 1 for a binary outcome; otherwise the outcome's own numbers."""
        return self.outcome.values(self.frame)

    @property
    def trials(self) -> Array | None:
        return self._numbers(self.roles.trials)

    @cached_property
    def frequencies(self) -> Array | None:
        return None if self.roles.sampled else self._numbers(self.roles.weights)

    @cached_property
    def weights(self) -> Array:
        """Sampling weights are scaled to a mean of 1, as `svyglm` does."""
        weights = self._numbers(self.roles.weights)
        if weights is None:
            return np.broadcast_to(1.0, len(self))
        return weights / weights.mean() if self.roles.sampled else weights

    @property
    def observations(self) -> int:
        return len(self) if self.frequencies is None else int(self.frequencies.sum())

    @property
    def is_plain(self) -> bool:
        """Whether every row is one observation of weight 1."""
        return not (self.roles.weights or self.roles.trials)

    @cached_property
    def expanded(self) -> Expanded:
        return self.outcome.expand(self.frame, Expanded(self.y, self.weights, self.frequencies))

    @cached_property
    def survey(self) -> Survey:
        """Without clusters or strata, each observation is a cluster of the one stratum."""
        if not self.roles.is_survey:
            return independent_rows(len(self), self.frequencies)
        strata, clusters = design_codes(self.frame, self.roles, len(self))
        frequencies = self.frequencies if clusters is None else None
        return Survey(strata, np.array(self.account.stratum_sizes), clusters, frequencies)

    @property
    def is_matched(self) -> bool:
        """Its share of events is then the design's, so every model is judged within the sets."""
        return bool(self.account.sets)

    @cached_property
    def whole_groups(self) -> Array | None:
        """Each row's, which folds and replicates do not split: the design's cluster; or else, of
        the models' matched sets and groups, the first, or any other that holds those whole."""
        if self.roles.cluster:
            return self.survey.clusters
        if self.roles.trials and self.account.keeps_gaps:  # imputation reads a row's whole count
            return np.arange(len(self))
        found = None
        for grouping in self.account.groupings:
            groups = all_patterns([self.frame[name] for name in grouping])[1]
            if found is None or is_nested(found, groups):
                found = groups
        return found

    @property
    def is_grouped(self) -> bool:
        """Whether the models' groups or sets, for want of a design, are the independent units."""
        return bool(self.account.groupings) and not self.roles.is_survey

    @cached_property
    def units(self) -> Survey:
        """What validation takes for independent."""
        if not self.is_grouped or (groups := self.whole_groups) is None:
            return self.survey
        return Survey(self.survey.strata, np.array([groups.max() + 1]), groups)

    def _numbers(self, name: str | None) -> Array | None:
        return None if name is None else np.asarray(self.frame[name], float)


def design_codes(frame: Frame, roles: Roles, rows: int) -> tuple[Array, Array | None]:
    """Each row's stratum, and its cluster, which is identified within the stratum."""
    strata = _codes(frame[roles.strata]) if roles.strata else np.zeros(rows, np.intp)
    if not roles.cluster:
        return strata, None
    clusters = _codes(frame[roles.cluster])
    size = int(clusters.max()) + 1
    return strata, number_groups(strata * size + clusters, (int(strata.max()) + 1) * size)[1]


def _codes(column: Column) -> Array:
    codes = column.codes if isinstance(column, Categories) else distinct_numbers(column)[1]
    return codes.astype(np.intp, copy=False)


def one_row_each(sample: Sample, columns: Iterable[str]) -> Sample:
    """The people of a frequency-weighted row need not share the value that it lacks, so each row
    with a gap in these columns becomes one row for each of them."""
    if (counts := sample.frequencies) is None:
        return sample
    has_gap = np.zeros(len(sample), bool)
    for name in columns:
        has_gap |= is_missing(sample.frame[name])
    if (people := int(counts[has_gap].sum())) > _MOST_PEOPLE:
        raise Refusal(
            f"the rows with gaps stand for {people:,} people, each of whom needs a value of their "
            f"own, past the limit of {_MOST_PEOPLE:,}. Analyse the complete rows instead."
        )
    rows = np.repeat(np.arange(len(sample)), np.where(has_gap, counts, 1).astype(np.intp))
    weights = {str(sample.roles.weights): np.where(has_gap, 1.0, counts)[rows]}
    return replace(sample, frame=take(sample.frame, rows) | weights, places=sample.places[rows])
