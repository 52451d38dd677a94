"""The regression table that a paper prints: the models side by side."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import isnan

from logitflow.checks import choices
from logitflow.checks.favoured import aic_applies
from logitflow.presentation import groups, vocabulary
from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.cells import Cells
from logitflow.presentation.manuscript.model_columns import Block, Entry, Shown
from logitflow.presentation.results import Results
from logitflow.presentation.terms import MOST_COEFFICIENTS


@dataclass(frozen=True)
class _Column:
    name: str
    model: str | None  # None for each variable alone
    fits: list[Shown]
    is_further: bool = False  # a class after its model's first

    @cached_property
    def entries(self) -> list[Entry]:
        every = (entry for fit in self.fits for entry in fit.entries())
        return list(islice(every, MOST_COEFFICIENTS + 1))


def regression_table(results: Results) -> Grid:
    _, columns = results.language, list(_columns(results, results.study["publication"]["show"]))
    caption = _("Models of {outcome}", outcome=results.outcome_label)
    columns = _by_class(columns)
    statistics = [
        [
            name,
            *("" if each.is_further else cell for each, cell in zip(columns, cells, strict=True)),
        ]
        for name, *cells in _statistics(results, columns)
    ]
    return _side_by_side(results, caption, columns, statistics)


def _by_class(columns: list[_Column]) -> list[_Column]:
    parted = []
    for column in columns:
        each = [fit.by_class() for fit in column.fits]
        for at, title in enumerate(dict.fromkeys(title for fit in each for title in fit)):
            name = f"{column.name}: {title}" if title else column.name
            fits = [fit[title] for fit in each if title in fit]
            parted.append(_Column(name, column.model, fits, at > 0))
    return parted


def marginal_effects_table(results: Results) -> Grid:
    """Empty where there are none, or the regression table holds them already."""
    _, columns = results.language, []
    is_shown = results.study["publication"]["show"] == "marginal_effect"
    if results.explains and not (is_shown or results.is_matched):
        columns = [
            _Column(name, name, [Shown.model(results, "marginal_effect", name)])
            for name in results.predicting
        ]
    return _side_by_side(results, _("Average marginal effects"), _by_class(columns), [])


def _side_by_side(
    results: Results, caption: str, columns: list[_Column], statistics: list[list[str]]
) -> Grid:
    _ = results.language
    rows, indented = _terms(columns)
    measures = [column.fits[0].measure for column in columns]
    notes = []
    if set(measures) == {_("Odds ratio")}:
        measures, notes = [_("OR")] * len(columns), [_("OR: odds ratio.")]
    return Grid(
        caption,
        ["", *(column.name for column in columns)],
        [*rows, *statistics],
        [*notes, *_reading_notes(results, columns), *_model_notes(results)],
        rule_before=len(rows) or None,
        indented=frozenset(indented),
        measures=["", *map(Cells(results).heading, measures, (each.model for each in columns))],
    )


def _columns(results: Results, show: str) -> Iterator[_Column]:
    """The variables alone come before the first model that was fitted as they were."""

    def manner(outline: dict) -> tuple:
        groupings = (tuple(each["columns"]) for each in outline["groups"])
        keys = ("family", "link", "structure")
        method = outline["method"] if outline["has_errors"] else "ml"
        return method, *(outline[key] for key in keys), *outline["offsets"], *groupings

    alone: dict[tuple, list[Shown]] = {}
    for fit in results.rows("univariable_fits"):
        alone.setdefault(manner(fit["outline"]), []).append(Shown.alone(results, show, fit))
    for name, outline in results.models.items():
        if fits := alone.pop(manner(outline), None):
            yield _Column(results.language("Unadjusted"), None, fits)
        yield _Column(name, name, [Shown.model(results, show, name)])


def _terms(columns: list[_Column]) -> tuple[list[list[str]], set[int]]:
    """The rows, and the places of those that stand under a heading."""
    blocks: dict[Block, dict[str, list[str]]] = {}
    for at, column in enumerate(columns):
        for block, level, cell, _ in column.entries[:MOST_COEFFICIENTS]:
            lines = blocks.setdefault(block, {"": [""] * len(columns)})
            lines.setdefault(level, [""] * len(columns))[at] = cell
    order = {each: at for at, each in enumerate(dict.fromkeys(b.variables for b in blocks))}
    rows, indented = list[list[str]](), set()
    for block in sorted(blocks, key=lambda b: (len(b.variables), order[b.variables])):
        for level, cells in blocks[block].items():
            if level:
                indented.add(len(rows))
            rows.append([level or block.heading, *cells])
    return rows, indented


def _statistics(results: Results, columns: list[_Column]) -> Iterator[list[str]]:
    _ = results.language
    fits = [results.row("comparison", model=each.model) if each.model else {} for each in columns]
    yield [_("Observations"), *[_.count(fits[-1]["n"])] * len(columns)]
    yield from _group_lines(results, [each.model for each in columns])
    lines = [(_("Parameters"), "parameters", 0)]
    if aic_applies(results):
        lines += [(_("Log-likelihood"), "log_lik", 2), ("AIC", "aic", 2), ("BIC", "bic", 2)]
    # Another family, or no intercept, would measure it from another null model.
    alike = all(each.fits[0].terms.has_intercept for each in columns)
    alike = alike and not results.models_differ_in("family")
    alike = alike and choices.deviances_compare(results) and not choices.nulls_differ(results)
    alike = alike and len({tuple(each["sets"]) for each in results.models.values()}) == 1
    alike = alike and not results.mixed  # whose groups would pass for what the terms explain
    if results.predicts and alike and not isnan(fits[-1]["deviance"]):
        lines.append((results.explained, "r2_mcfadden", 3))
    for name, key, decimals in lines:
        yield [name, *(_.fixed(fit.get(key), decimals) if fit else "" for fit in fits)]
    for parameter, symbol in vocabulary.VARIANCE_PARAMETERS.items():
        found = [
            results.row("variance_parameters", model=each.model, parameter=parameter)
            for each in columns
        ]
        if any(found):
            yield [symbol, *(_.number(row["estimate"]) if row else "" for row in found)]


def _group_lines(results: Results, models: list[str | None]) -> Iterator[list[str]]:
    _, lines = results.language, dict[str, list[str]]()
    for at, model in enumerate(models):
        if model is None:
            continue
        outline, cells = results.models[model], {}
        for each in outline["groups"]:
            group = groups.grouping(results, ":".join(each["columns"]))
            name = _("Matched sets") if outline["sets"] else _("Groups of {group}", group=group)
            cells[name] = _.count(each["count"])
        if outline["sets"]:
            cells[_("Informative sets")] = _.count(outline["informative_sets"])
        for row in groups.variances(results, model):
            cells[groups.parameter(results, row)] = groups.estimate(results, row)
        for name, cell in cells.items():
            lines.setdefault(name, [""] * len(models))[at] = cell
    yield from ([name, *cells] for name, cells in lines.items())


def _reading_notes(results: Results, columns: list[_Column]) -> Iterator[str]:
    _, asked = results.language, results.study["publication"]
    fits = [column.fits[0] for column in columns]
    yield from Cells(results).notes(any(fit.is_ratio for fit in fits))
    if any(fit.is_risk_difference for fit in fits):
        yield _("Risk differences are in percentage points.")
    if any(fit.show == "marginal_effect" for fit in fits) and results.outcome_words.effect_note:
        yield _(results.outcome_words.effect_note)
    if results.two_classes and not results.outcome["trials"]:
        yield _("The event is {event}.", event=_.quote(results.classes["event"]))
    if any(fit.show != "marginal_effect" for fit in fits):
        yield from results.reading_classes(results.with_terms)
    yield from results.unequal_slopes(results.with_terms)
    if any(column.model is None for column in columns):
        yield _("Unadjusted: each variable alone, on the same rows.")
    yield from dict.fromkeys(
        n for column in columns for entry in column.entries for n in entry.notes
    )
    for column in columns:
        if len(column.entries) > MOST_COEFFICIENTS:
            yield _(
                "{model}: the first {count} rows; the CSV tables have all.",
                model=column.name,
                count=MOST_COEFFICIENTS,
            )
    for name in asked["hide"]:
        having = [
            column.name
            for column, fit in zip(columns, fits, strict=True)
            if column.model and any(name in fit.terms.columns(term) for term in fit.terms.all)
        ]
        yield _(
            "Also adjusted for {variable}, which is not shown: {models}.",
            variable=results.label(name),
            models=_.join(having, len(having)),
        )


def _model_notes(results: Results) -> Iterator[str]:
    _ = results.language
    if results.sampled:
        yield _("Estimates are weighted.")
    if results.datasets:
        yield _("Pooled over {count} imputed data sets.", count=results.datasets)
    if results.jackknifed:
        yield _("Errors are by the jackknife over clusters.")
    elif results.is_survey:
        yield _("Errors are design-based (sandwich).")
    elif results.is_robust:
        yield _("Standard errors are robust (sandwich).")
    offsets: dict[str, list[str]] = {}
    for model, outline in results.models.items():
        features = []
        if results.models_differ_in("family"):
            features.append(_("{family} family", family=_(results.family_words(model).name)))
        if results.models_differ_in("link") or not results.ratio_name(model):
            features.append(_("{link} link", link=_(results.link_words(model).name)))
        if outline["sets"]:
            features.append(_("conditional on the matched sets"))
        elif outline["groups"]:
            features.append(_("a mixed model, whose coefficients hold within a group"))
        if outline["method"] == "firth":
            features.append(_("Firth's method"))
        if not outline["has_errors"]:
            features.append(results.method_name(model, in_full=True))
        elif outline["overdispersed"]:
            features.append(_("robust errors, because of overdispersion"))
        elif outline["is_robust"] and not results.is_robust:
            features.append(_("robust errors"))
        if features:
            yield f"{model}: {', '.join(features)}."
        for offset in outline["offsets"]:
            offsets.setdefault(offset, []).append(model)
    yield from results.notes_after_selection(results.models)
    if chosen := results.chosen:
        yield _(
            "{models}: the parameters counted are all the candidates.",
            models=_.join(chosen, len(chosen)),
        )
    for offset, models in offsets.items():
        yield _(
            "Offset: {offset} ({models}).", offset=results.expression(offset), models=_.join(models)
        )
