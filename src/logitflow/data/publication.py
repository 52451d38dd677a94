"""The columns that `publication:` names, held against the sample."""

from collections.abc import Collection

import numpy as np

from logitflow.columns.column import Categories, as_categories, is_missing
from logitflow.data.lineage import Lineage
from logitflow.data.sample import Sample
from logitflow.errors import Refusal, suggestion
from logitflow.numerics.arrays import Array

_MOST_GROUPS = 12


def check_names(
    sample: Sample,
    predictors: Collection[str],
    factors: Collection[str],
    per: Collection[str] = (),
    hide: Collection[str] = (),
) -> None:
    known = [*predictors, *Lineage(sample.recipe).sources(predictors)]
    for key, names in (("per", per), ("hide", hide)):
        for name in names:
            if name not in known:
                raise Refusal(
                    f"publication.{key}: no model has the variable '{name}'. "
                    + suggestion(name, known)
                )
    for name in per:
        column = sample.frame.get(name, np.full(1, np.nan))
        if name in factors or isinstance(column, Categories) or np.isin(column, (0, 1)).all():
            raise Refusal(f"publication.per: '{name}' has categories, and so no units. Remove it.")


def table_one_groups(sample: Sample, by: str | None) -> dict[str, Array]:
    """The expanded rows of each level. Those that lack the column come last, under ''."""
    if by is None or (by == sample.roles.outcome and sample.outcome.has_two_classes):
        return {}
    column = sample.frame[by][sample.expanded.of_rows(np.arange(len(sample)))]
    missing = is_missing(column)
    known = np.flatnonzero(~missing)
    levels = as_categories(column[known]).used()
    if not 1 < len(levels.levels) <= _MOST_GROUPS:
        raise Refusal(
            f"publication.table_one_by: Table 1 takes 2 to {_MOST_GROUPS} groups, and '{by}' has "
            f"{len(levels.levels):,} among the rows analysed. Make groups in data.derive, as "
            "with cut()."
        )
    groups = {level: known[levels.codes == code] for code, level in enumerate(levels.levels)}
    return groups | ({"": np.flatnonzero(missing)} if missing.any() else {})
