"""Matched data that reaches an unconditional model, whose odds ratios it would bias."""

from collections.abc import Iterator, Sequence

import numpy as np

from logitflow.columns.column import Categories
from logitflow.columns.distinct import all_patterns
from logitflow.errors import Refusal, quoted
from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array
from logitflow.syntax.tree import Name

_FEWEST_SETS = 20
_LEAST_SHARE = 0.8  # of the sets, that have not lost their case to a missing value


def refuse_matched(data: Patterns) -> None:
    if data.design.formula.sets or not data.sample.outcome.has_two_classes:
        return
    for names, given in _candidates(data):
        if _is_matched(data, names):
            raise Refusal(
                f"the sets of {quoted(names)} have exactly one event each, so the data is matched. "
                f"Given as {given}, matched sets bias the odds ratios. Remove that, and add "
                f"strata({', '.join(str(Name(name)) for name in names)}) to the formula, for a "
                "conditional model."
            )


def _candidates(data: Patterns) -> Iterator[tuple[Sequence[str], str]]:
    roles, design = data.sample.roles, data.design
    if roles.cluster:
        yield roles.identifiers, "design.cluster"
    if roles.strata:
        yield [roles.strata], "design.strata"
    for grouping in design.formula.groupings:
        yield grouping, "a random term"
    for node in design.formula.components:
        if len(design.levels(node) or ()) >= _FEWEST_SETS:
            yield list(dict.fromkeys(node.columns())), "a factor"


def _is_matched(data: Patterns, names: Sequence[str]) -> bool:
    sample, rows = data.sample, data.sample.expanded
    sets = rows.of_rows(all_patterns([sample.frame[name] for name in names])[1])
    people, events = (np.bincount(sets, rows.individuals * each) for each in (1, rows.y))
    steps, caseless = sample.account.steps, np.count_nonzero(events == 0)
    lost = steps[0]["rows"] - steps[-1]["rows"]
    return bool(
        events.max() == 1
        and np.count_nonzero((events == 1) & (people > 1)) >= _FEWEST_SETS
        and caseless <= min(lost, (1 - _LEAST_SHARE) * len(events))
        and not _is_follow_up(data, sets)
    )


def _is_follow_up(data: Patterns, sets: Array) -> bool:
    """Whether each set is one person's periods until the event: sets differ in size, and one of
    the model's columns is always highest at the event, as time is. A conditional model would be
    separated."""
    rows = data.sample.expanded
    events, others = ((rows.individuals > 0) & (rows.y == y) for y in (1, 0))
    if np.ptp(np.bincount(sets, rows.individuals)[sets[events]]) == 0:
        return False
    for column in data.frame.values():
        values = data.to_expanded(column.codes if isinstance(column, Categories) else column)
        at_event = np.full(sets.max() + 1, np.inf)
        at_event[sets[events]] = values[events]
        if (values[others] < at_event[sets[others]]).all():
            return True
    return False
