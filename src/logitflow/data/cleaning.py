"""From a source to the sample, accounting for every row lost.

The steps run one way: load, select the rows, check the codes, take the rows in their final types,
code the outcome and the weights, and give the account.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

import numpy as np

from logitflow import limits
from logitflow.columns.column import (
    Categories,
    Column,
    Frame,
    as_categories,
    caseless,
    find_column,
    is_missing,
    is_sound,
    observed,
)
from logitflow.columns.labels import check_quantities, code_numbers
from logitflow.columns.text import check_spellings, settle
from logitflow.data.lineage import Lineage
from logitflow.data.lost_rows import LostRows
from logitflow.data.readers.source import Source
from logitflow.data.recipe import Loaded, Recipe
from logitflow.data.sample import Account, Roles, Sample, one_row_each
from logitflow.data.split import Split
from logitflow.data.survey_design import check_clusters, count_clusters, weights_of
from logitflow.errors import Refusal, UnknownColumn, quoted
from logitflow.numerics.arrays import Array
from logitflow.syntax.parser import parse
from logitflow.syntax.terms import Usage
from logitflow.syntax.uses import quantities
from logitflow.threads import spread


def clean_file(
    path: str,
    recipe: Recipe,
    roles: Roles,
    usage: Usage,
    carried: Sequence[str] = (),
    auxiliary: list[str] | None = None,
) -> Sample:
    source = recipe.open(path, [*roles.columns, *usage.columns, *recipe.filtered_by], training=True)
    recipe.check_names(source.names)
    return clean(source, recipe, roles, usage, carried=carried, auxiliary=auxiliary)


def clean_like(
    path: str, training: Sample, columns: list[str], carried: Sequence[str] = ()
) -> Sample:
    """Test rows: a second file, or those that the training file held out. They need no folds, and
    their clusters, strata and groups count if they have them. Matched sets they must have."""
    recipe, roles = training.recipe, replace(training.roles, fold=None)
    sets, groupings = training.account.sets, training.account.groupings
    usage = Usage([*columns, *training.account.others], None, list(chain(*groupings)), sets, sets)
    expected = [*roles.columns, *usage.columns, *recipe.filtered_by]
    source = recipe.open(path, expected, training=bool(recipe.test))
    present = set(map(caseless, (*source.names, *recipe.derive)))
    if absent := [name for name in usage.grouped if caseless(name) not in present]:
        raise Refusal(
            f"a conditional model is judged within matched sets, so it needs {quoted(absent)}."
        )
    if not recipe.test:
        if caseless(roles.cluster or "") not in present:
            roles = replace(roles, cluster=None)
        if caseless(roles.strata or "") not in present:
            roles = replace(roles, strata=None)
    if auxiliary := training.account.auxiliary:
        auxiliary = Lineage(recipe).available(auxiliary, source.names)
    groupings = [each for each in groupings if present.issuperset(map(caseless, each))]
    carried = list(dict.fromkeys([*carried, *chain(*groupings)]))
    test = clean(source, recipe, roles, usage, training.frame[roles.outcome], carried, auxiliary)
    known = [each for each in groupings if all(is_sound(test.frame[name]) for name in each)]
    return replace(test, account=replace(test.account, groupings=known))


def clean(
    source: Source,
    recipe: Recipe,
    roles: Roles,
    usage: Usage,
    like: Column | None = None,
    carried: Sequence[str] = (),
    auxiliary: list[str] | None = None,
) -> Sample:
    """The rows that pass the filter and are complete in every column in use. With a list of
    `auxiliary` columns, even an empty one, the predictors keep their gaps for imputation.

    With the training outcome as `like`, the source is test data, whose outcome need not vary.
    """
    others, training = _others(source, recipe, roles, usage), like is None
    used = list(dict.fromkeys([*roles.columns, *usage.columns, *others, *usage.grouped]))
    required = used
    if auxiliary is not None:
        required, used = [*roles.columns, *usage.grouped], list(dict.fromkeys([*used, *auxiliary]))
    with _naming_captions(source, recipe):
        split = Split.of(source, recipe, roles)
        own = split.places(training) if split else None
        wanted = [*used, *carried, *recipe.filtered_by]
        loaded = recipe.load(
            source, wanted, roles.identifiers, roles.counted_by, training, usage.factors, own
        )
        flow = _Flow(np.arange(loaded.rows) if own is None else own)
        flow.steps = split.steps(training) if split else flow.steps
        _select_rows(flow, loaded, recipe, roles, used, required)
        if flow.kept[: flow.places.searchsorted(source.captions)].any():
            raise Refusal("the rows under the header would be analysed.")
    doubtful = _check_codes(loaded, recipe, roles, flow.kept)
    design = split.design if split else {name: loaded.frame[name] for name in roles.columns}
    lineage = Lineage(recipe)  # only once loaded does it know which spellings are one column
    ancestors = dict.fromkeys(each for name in used for each in lineage.ancestors(name))
    sources = lineage.sources(used) if auxiliary is None else ancestors
    sources = [name for name in sources if name in loaded.frame]
    places = np.flatnonzero(flow.kept)
    lost = LostRows.of(loaded, recipe, used, flow.lost)
    typed, words = _take_rows(loaded, recipe, [*used, *sources, *carried], places)
    _check_finite(typed, flow.missing)
    frame = typed | _code_roles(typed, roles, like)
    if not training and roles.cluster and len(as_categories(frame[roles.cluster]).levels) == 1:
        roles = replace(roles, cluster=None)  # one centre held out: the results are of that centre

    outcome = frame[roles.outcome]
    account = Account(
        steps=[*flow.steps, {"step": "analysed", "column": "", "rows": len(places)}],
        missing=flow.missing,
        columns=list(dict.fromkeys([*source.names, *recipe.derive, *used])),
        others=others,
        classes=list(outcome.levels) if isinstance(outcome, Categories) else [],
        stratum_sizes=_stratum_sizes(frame, design, roles, training),
        labels=_variable_labels(source, frame),
        doubtful_codes=doubtful,
        words=words,
        sources=sources,
        carried=list(carried),
        lost=lost.beside(frame, roles, [*usage.columns, *others]),
        groupings=usage.groupings,
        sets=usage.sets,
        auxiliary=auxiliary,
    )
    sample = Sample(frame, flow.places[places] + 1, roles, recipe, account)
    return one_row_each(sample, flow.missing) if training and account.keeps_gaps else sample


def _check_codes(
    loaded: Loaded, recipe: Recipe, roles: Roles, kept: Array
) -> dict[str, dict[str, str]]:
    """Refuse the codes for no answer that cleaning takes for quantities. Returns all the doubtful
    codes, for each model to judge its own columns by."""
    doubtful = loaded.doubtful_among(kept)
    measured = [roles.trials, roles.weights, roles.outcome if roles.kind.is_quantity else None]
    filtered = quantities(parse(recipe.filter)) if recipe.filter else set()
    check_quantities({*loaded.quantities, *filtered, *filter(None, measured)}, doubtful)
    return doubtful


def _check_finite(frame: Frame, names: Iterable[str]) -> None:
    for name in names:
        if not is_sound(observed(frame[name])):
            raise Refusal(
                f"'{name}' has values that are not finite. Correct them, or list them under "
                "data.missing."
            )


def _stratum_sizes(frame: Frame, whole: Frame, roles: Roles, training: bool) -> list[int]:
    """A survey's subgroup keeps the `whole` file's design."""
    if not roles.is_survey:
        return []
    strata = as_categories(frame[roles.strata]) if roles.strata else None
    sizes = count_clusters(whole if roles.sampled else frame, roles, strata)
    if training:
        check_clusters(sizes, roles, strata)
    return sizes


def _variable_labels(source: Source, frame: Frame) -> dict[str, str]:
    labels = {caseless(name): label for name, label in source.labels.items()}
    return {name: labels[caseless(name)] for name in frame if labels and caseless(name) in labels}


@contextmanager
def _naming_captions(source: Source, recipe: Recipe) -> Iterator[None]:
    """Questions or units under the header spoil every column, so they are the cause to name."""
    try:
        yield
    except UnknownColumn:
        raise
    except Refusal as refusal:
        if not source.captions:
            raise
        count = recipe.skip_rows + source.captions
        rows = "row under the header seems" if count == 1 else f"{count} rows under the header seem"
        raise Refusal(
            f"the first {rows} to hold questions or units, not data. To skip that, set "
            f"data.skip_rows: {count}. As it is, {refusal}"
        ) from None


def _select_rows(
    flow: "_Flow",
    loaded: Loaded,
    recipe: Recipe,
    roles: Roles,
    used: list[str],
    required: list[str],
) -> None:
    whole = loaded.frame
    if recipe.filter:
        flow.drop("filter", "", ~recipe.passes(loaded))
    for name, outside in loaded.undefined.items():
        if (outside & flow.kept).any():
            raise Refusal(
                f"data.derive.{name} takes the log or root of a negative number, first in row "
                f"{flow.places[outside & flow.kept][0] + 1}. Use ifelse(), or data.filter those "
                "rows."
            )
    sound = spread(is_sound, [whole[name] for name in used], loaded.rows)
    gaps = {name: is_missing(whole[name]) for name, ok in zip(used, sound, strict=True) if not ok}
    flow.missing = {name: int((gap & flow.kept).sum()) for name, gap in gaps.items()}
    for name, gap in gaps.items():
        if name in required:
            flow.drop("missing", name, gap)
    for name in filter(None, (roles.weights, roles.trials)):
        flow.drop("zero", name, code_numbers(whole[name]) == 0)


def _take_rows(
    loaded: Loaded, recipe: Recipe, names: list[str], places: Array
) -> tuple[Frame, dict[str, list[str]]]:
    """The columns in their final types; and the words that each has had, but has no longer."""
    frame, words = {}, {}
    for name in dict.fromkeys(names):
        # Each column is let go as its rows are taken, so that the data is never held twice.
        whole = loaded.frame.pop(name)
        column = whole[places] if len(places) < loaded.rows else whole
        frame[name] = column = settle(recipe.declare(name, column, loaded.labels.get(name)))
        few = isinstance(whole, Categories) and len(whole.levels) <= limits.PARAMETERS
        had = [
            *loaded.words[name],
            *(whole.levels if isinstance(whole, Categories) and few else ()),
        ]
        has = set(column.levels) if isinstance(column, Categories) and had else set()
        if gone := [word for word in had if word not in has]:
            words[name] = gone
    return frame, words


class _Flow:
    def __init__(self, places: Array) -> None:
        if not (rows := len(places)):
            raise Refusal("the data has no rows.")
        self.places = places  # in the file, from 0
        self.kept = np.ones(rows, bool)
        self.steps = [{"step": "read", "column": "", "rows": rows}]
        self.missing: dict[str, int] = {}
        self.lost = np.zeros(rows, bool)  # to missing values

    def drop(self, step: str, column: str, rows: Array) -> None:
        if step != "filter" and not (rows & self.kept).any():
            return
        if step == "missing":
            self.lost |= rows & self.kept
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
        caseless(name): name
        for name in (*roles.columns, *spelt, *recipe.derive)
        if name not in source.names
    }
    names = dict.fromkeys(
        spelling.get(caseless(name), name) for name in (*source.names, *recipe.derive) if name
    )
    return [name for name in names if name not in roles.columns and name not in without]


def _code_roles(frame: Frame, roles: Roles, like: Column | None) -> Frame:
    checked = roles.kind.code(frame, like)
    if like is None:
        roles.kind.check_variation(checked)
    if roles.weights:
        checked[roles.weights] = weights_of(frame[roles.weights], roles)
    for name in filter(None, (roles.strata, roles.fold)):
        check_spellings(as_categories(frame[name]), name)
    return checked
