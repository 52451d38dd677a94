"""From a source to the sample, accounting for every row lost."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from logitflow.data import roles as checks
from logitflow.data.columns import (
    Categories,
    Column,
    Frame,
    as_categories,
    find_column,
    fold,
    is_missing,
    is_sound,
)
from logitflow.data.interpret import check_spellings, settle
from logitflow.data.readers.source import Source
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Account, Roles, Sample
from logitflow.errors import Refusal
from logitflow.stats.arrays import Array
from logitflow.syntax.formula import Usage
from logitflow.threads import spread


def clean_file(path: str, recipe: Recipe, roles: Roles, usage: Usage) -> Sample:
    source = recipe.open(path, [*roles.columns, *usage.columns, *recipe.filtered_by])
    recipe.check_names(source.names)
    return clean(source, recipe, roles, usage)


def clean_like(path: str, training: Sample, columns: list[str]) -> Sample:
    """Test data. It needs no folds or strata, and its clusters count if it has them."""
    recipe, roles = training.recipe, replace(training.roles, fold=None, strata=None)
    usage = Usage([*columns, *training.account.others], None)
    source = recipe.open(path, [*roles.columns, *usage.columns, *recipe.filtered_by])
    if roles.cluster not in (*source.names, *recipe.derive):
        roles = replace(roles, cluster=None)
    return clean(source, recipe, roles, usage, training.frame[roles.outcome])


def clean(
    source: Source,
    recipe: Recipe,
    roles: Roles,
    usage: Usage,
    like: Column | None = None,
) -> Sample:
    """The rows that pass the filter and are complete in every column in use.

    With the training outcome as `like`, the source is test data, whose outcome need not vary.
    """
    others = _others(source, recipe, roles, usage)
    used = list(dict.fromkeys([*roles.columns, *usage.columns, *others]))
    whole, rows, undefined = recipe.load(
        source, [*used, *recipe.filtered_by], list(filter(None, (roles.cluster, roles.strata)))
    )

    flow = _Flow(rows)
    if recipe.filter:
        flow.drop("filter", "", ~recipe.passes(whole, rows))
    for name, outside in undefined.items():
        if (outside & flow.kept).any():
            raise Refusal(
                f"data.derive.{name} takes the log or root of a negative number, first in row "
                f"{np.argmax(outside & flow.kept) + 1}. Use ifelse(), or data.filter those rows."
            )
    sound = spread(is_sound, [whole[name] for name in used], rows)
    gaps = {name: is_missing(whole[name]) for name, ok in zip(used, sound, strict=True) if not ok}
    missing = {name: int((gap & flow.kept).sum()) for name, gap in gaps.items()}
    for name, gap in gaps.items():
        flow.drop("missing", name, gap)
    for name in filter(None, (roles.weights, roles.trials)):
        if not isinstance(column := settle(whole[name]), Categories):
            flow.drop("zero", name, column == 0)

    design = {name: whole[name] for name in roles.columns}
    places = np.arange(rows) if flow.kept.all() else np.flatnonzero(flow.kept)
    # Each column is let go as its rows are taken, so that the data is never held twice.
    frame = {name: whole.pop(name)[places] if len(places) < rows else whole[name] for name in used}
    frame = {name: settle(column) for name, column in recipe.declare(frame).items()}
    for name in (name for name in gaps if not is_sound(frame[name])):
        raise Refusal(
            f"'{name}' has values that are not finite. Correct them, or list them under "
            "data.missing."
        )
    frame |= _checked_roles(frame, roles, like)

    strata = as_categories(frame[roles.strata]) if roles.strata else None
    outcome = frame[roles.outcome]
    account = Account(
        steps=[*flow.steps, {"step": "analysed", "column": "", "rows": len(places)}],
        missing=missing,
        columns=list(dict.fromkeys([*source.names, *recipe.derive, *used])),
        others=others,
        classes=list(outcome.levels) if isinstance(outcome, Categories) else [],
        stratum_sizes=checks.count_clusters(design if roles.sampled else frame, roles, strata)
        if roles.is_survey
        else [],
        labels={
            name: label
            for name in used
            for key, label in source.labels.items()
            if fold(key) == fold(name)
        },
        labelled_numbers=_labelled_numbers(frame, source.value_labels),
    )
    places += 1
    return Sample(frame, places, roles, recipe, account)


class _Flow:
    def __init__(self, rows: int) -> None:
        if not rows:
            raise Refusal("the data has no rows.")
        self.kept = np.ones(rows, bool)
        self.steps = [{"step": "read", "column": "", "rows": rows}]

    def drop(self, step: str, column: str, rows: Array) -> None:
        if step != "filter" and not (rows & self.kept).any():
            return
        self.kept &= ~rows
        self.steps.append({"step": step, "column": column, "rows": int(self.kept.sum())})
        if not self.kept.any():
            cause = (
                "data.filter keeps none"
                if step == "filter"
                else f"'{column}' is {step} in all that remain"
            )
            raise Refusal(f"no rows are left to analyse: {cause}.")


def _others(source: Source, recipe: Recipe, roles: Roles, usage: Usage) -> list[str]:
    """What a dot stands for, spelt as the formulas spell it."""
    if (without := usage.all_but) is None:
        return []
    spelt = [*usage.columns, *without]
    for name in without:  # a misspelt `. - id` would leave the column in
        if name not in recipe.derive:
            find_column(name, source.names)
    spelling = {
        fold(name): name
        for name in (*roles.columns, *spelt, *recipe.derive)
        if name not in source.names
    }
    names = dict.fromkeys(
        spelling.get(fold(name), name) for name in (*source.names, *recipe.derive) if name
    )
    return [name for name in names if name not in roles.columns and name not in without]


def _checked_roles(frame: Frame, roles: Roles, like: Column | None) -> Frame:
    checked: Frame
    if roles.family == "binomial" and not roles.trials:
        checked = {roles.outcome: checks.two_classes(frame[roles.outcome], roles, like)}
    else:
        checked = checks.measured_outcome(frame, roles)
        if like is None:
            checks.check_variation(checked, roles)
    if roles.weights:
        checked[roles.weights] = checks.weights_of(frame[roles.weights], roles)
    for name in filter(None, (roles.strata, roles.fold)):
        check_spellings(as_categories(frame[name]), name)
    return checked


def _labelled_numbers(frame: Frame, value_labels: Mapping[str, Mapping[float, str]]) -> dict:
    """Labelled values in a numeric column, such as 99 "Refused", which may be missing codes."""
    found = {
        name: {
            f"{code:g}": label
            for code, label in value_labels[name].items()
            if (column == code).any()
        }
        for name, column in frame.items()
        if name in value_labels and not isinstance(column, Categories)
    }
    return {name: codes for name, codes in found.items() if codes}
