"""The folds that tune a fit, dealt from nothing but the weights that it gives its patterns.

Those weights may be a training fold's, or a bootstrap replicate's. Were a person's copies on both
sides of a split, their noise would pass for signal, and the penalty would be too small.
"""

import numpy as np

from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array, group_sums, number_groups
from logitflow.numerics.draws import deal_folds, split_counts

FOLDS = 10
_REPEAT = 2**20  # past any repeat of the study's own folds, so that the streams differ


def held_out_shares(data: Patterns, seed: int) -> Array:
    """The share of each pattern's weight in each fold, as (folds, patterns)."""
    groups = data.sample.whole_groups
    held = _by_person(data, seed) if groups is None else _by_group(data, groups, seed)
    totals = held.sum(axis=0)
    return held[held.any(axis=1)] / np.where(totals > 0, totals, 1)


def _by_person(data: Patterns, seed: int) -> Array:
    """A pattern's weight does not say which of its people a replicate drew how often. So the
    people are dealt, and the draws are made again among them, which has the same distribution."""
    rows, used = data.sample.expanded, np.flatnonzero(data.weights)
    people = data.collapse(rows.individuals)[used]
    drawn = people * data.weights[used] / data.collapse(rows.weights)[used]
    has_copies = (drawn > people * (1 + 1e-9)).any()
    drawn = np.maximum(np.rint(drawn), 1).astype(np.int64)
    people = people if has_copies else drawn
    strata = data.sample.outcome.fold_strata(data.y[used])
    held = np.zeros((FOLDS, len(data)))
    if (people == 1).all():
        held[deal_folds(strata, None, FOLDS, seed, _REPEAT), used] = 1
        return held
    dealt = np.array(list(split_counts(strata, people, FOLDS, seed, _REPEAT)))
    if has_copies:
        dealt = np.random.default_rng([seed, _REPEAT]).multinomial(drawn, (dealt / people).T).T
    held[:, used] = dealt
    return held


def _by_group(data: Patterns, groups: Array, seed: int) -> Array:
    """A pattern that several groups share is divided as their rows' weights are. A group with any
    pattern that has lost its weight must itself have been left out."""
    rows = data.sample.expanded
    groups, patterns = rows.of_rows(groups), data.to_expanded(np.arange(len(data)))
    lost = (data.weights[patterns] == 0) & (rows.weights > 0)
    used = np.flatnonzero((np.bincount(groups, lost) == 0)[groups] & (rows.weights > 0))
    if not len(used):
        return np.zeros((0, len(data)))
    present = number_groups(groups[used], int(groups.max()) + 1)[1]
    strata = data.sample.outcome.fold_strata(rows.y[used])
    folds = deal_folds(strata, present, FOLDS, seed, _REPEAT).astype(np.intp)
    cells = folds * len(data) + patterns[used]
    return group_sums(cells, rows.weights[used], FOLDS * len(data)).reshape(FOLDS, -1)
