"""Forest plots: of every model's coefficients, and of the answers to the study's questions."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from logitflow.checks import answers, choices
from logitflow.presentation import effect_words
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import INK, WIDTH, wrap
from logitflow.presentation.results import Results
from logitflow.presentation.terms import Terms, term_of
from logitflow.results.tables import CRUDE, Row

_MOST_ESTIMATES = 160  # rows of a forest plot that still fit a page or two
_KEYS = ("estimate", "conf_low", "conf_high")


class Line(NamedTuple):
    model: str
    rows: Sequence[Row]  # one for each panel, on its scale; empty where there is none


class Band(NamedTuple):
    name: str
    lines: list[Line]  # none in a heading


def coefficients(results: Results) -> Figure:
    """A band for each term, with a line in it for each model that has the term. Ratios that
    differ in scale from model to model have the average effects beside them."""
    _, models = results.language, results.with_terms
    ratios = {results.ratio_name(model) for model in models}
    ratio = ratios.pop() if len(ratios) == 1 else None
    bands: dict[tuple[str, str, bool], Band] = {}
    for model in models:
        rows = [row for row in choices.coefficients(results, model) if row["parts"]]
        effects, terms = choices.effects(results, model), Terms(results, results.models[model])
        rows = [row for row in rows if not results.is_dropped(model, row)]
        for row in (row for row in rows if row["status"] != "aliased"):
            name = terms.qualified(results.coefficient(row["parts"]), term_of(row))
            band = bands.setdefault(
                (row["term"], name, terms.is_curve(term_of(row))), Band(name, [])
            )
            # An average over everyone does not belong beside a coefficient for one group.
            is_overall = name == results.coefficient(row["parts"])
            effect = _effect_of(results, row, effects) if is_overall else {}
            line = (
                f"{model}: {results.against_reference(row['class'])}" if "class" in row else model
            )
            band.lines.append(Line(line, [row, effect]))
    # A curve's columns mean nothing one by one.
    plain = [band for (*__, is_curve), band in bands.items() if not is_curve]
    shown = _first(plain or list(bands.values()))
    limits = _limits(results, models)
    labels = [(ratio if ratio and plain else _("Coefficient")) + limits]
    if len({results.models[model]["link"] for model in models}) > 1 and not (ratio and plain):
        labels = [_("Coefficient, on each model's own scale") + limits]
    is_rescaled = any(results.models[model]["link"] not in ("identity", "log") for model in models)
    if is_rescaled and any(sum(bool(each.rows[1]) for each in band.lines) > 1 for band in shown):
        name = _("Average effect, in points") if results.two_classes else _("Average effect")
        labels.append(name)
    figure, panels = _forest(results, shown, labels)
    if ratio and plain:
        style.ratio_ticks(panels[0].xaxis, _, 6 if len(panels) == 1 else 4)
    if len(shown) < len(bands):
        title = _("{shown} of {total} terms", shown=len(shown), total=_.count(len(bands)))
        panels[0].set_title(title)
    return figure


def contrasts(results: Results) -> Figure:
    """A heading for each comparison, and a band for each of its groups."""
    _, bands, unit = results.language, [], results.outcome_words.effect_unit
    for questions in answers.asked(results):
        first = questions[0]
        for label in first["settings"][1:]:
            contrast = effect_words.contrast(results, first, label)
            own = [
                Band(
                    _band_name(results, group["parts"], name),
                    [_line(view, each, label, group["name"], unit) for each in questions],
                )
                for group in first["groups"]
                for name, view in (results.by_class or {"": results}).items()
            ]
            heading = f"{results.label(first['variable'])}: {contrast}"
            for test in (
                row for row in answers.interactions(results, first)[:1] if row["p_value"] >= 0
            ):
                heading += " (" + _("interaction {p}", p=_.p_phrase(test["p_value"])) + ")"
            bands += [Band(heading, []), *own]
    shown = _first(bands)
    labels = [effect_words.difference_name(results), effect_words.ratio_name(results)]
    labels = labels[results.is_matched :]  # which has no differences
    limits = _limits(results, [line.model for band in shown for line in band.lines])
    figure, panels = _forest(results, shown, [each + limits for each in labels])
    style.ratio_ticks(panels[-1].xaxis, _, 4)
    if len(shown) < len(bands):
        panels[0].set_title(_("{shown} of {total} rows", shown=len(shown), total=len(bands)))
    return figure


def _limits(results: Results, models: Sequence[str]) -> str:
    """What the lines are, for an axis: after shrinkage or selection, no confidence intervals."""
    kinds = [results.interval] if set(models) - set(results.chosen) else []
    if results.has_bootstrap and set(models) & set(results.chosen):
        kinds.append(results.language("bootstrap interval"))
    return f" ({' / '.join(kinds)})" if kinds else ""


def _band_name(results: Results, parts: effect_words.Parts, of_class: str) -> str:
    if of_class and not parts:
        return results.level(of_class)
    return effect_words.with_class(results, effect_words.group(results, parts), {"class": of_class})


def _line(results: Results, question: Row, contrast: str, group: str, unit: float) -> Line:
    rows = answers.contrasts(results, question, contrast=contrast, group=group)
    if not rows:  # this model cuts the variable elsewhere
        return Line(question["model"], [{}, {}])
    difference, ratio, *_ = rows * 2 if results.is_matched else rows
    with np.errstate(all="ignore"):
        logarithms = {key: np.log(ratio[key]) for key in _KEYS}
    if results.is_matched:
        return Line(question["model"], [logarithms])
    return Line(question["model"], [{key: unit * difference[key] for key in _KEYS}, logarithms])


def _effect_of(results: Results, row: Row, effects: list[Row]) -> Row:
    """The marginal effect that a main effect's coefficient belongs to."""
    (part, *others), unit = row["parts"], results.outcome_words.effect_unit
    expression = results.expressions[part["component"]]
    if others or not expression["is_plain"] or results.several_classes:
        return {}
    for effect in effects:
        if [effect["variable"]] == expression["columns"] and part["suffix"] in (
            "",
            effect["contrast"],
        ):
            return {key: unit * effect[key] for key in _KEYS}
    return {}


def _first(bands: list[Band]) -> list[Band]:
    totals = accumulate(len(band.lines) for band in bands)
    return [band for band, total in zip(bands, totals, strict=True) if total <= _MOST_ESTIMATES]


def _forest(results: Results, bands: list[Band], labels: list[str]) -> tuple[Figure, list[Axes]]:
    names = [
        wrap(band.name, (38 if len(labels) == 1 else 32) - 3 * (not band.lines)) for band in bands
    ]
    heights = np.array(
        [
            max(0.7 * len(band.lines), style.lines_in([name])) + 0.6
            for band, name in zip(bands, names, strict=True)
        ]
    )
    middles = np.cumsum(heights) - heights / 2
    figure = style.canvas(WIDTH, 0.75 + 0.15 * len(labels) + 0.14 * heights.sum())
    panels = list(figure.subplots(1, len(labels), sharey=True, squeeze=False).flat)
    has_headings = not all(band.lines for band in bands)
    series = [line.model for band in bands for line in band.lines]  # a class may have its own
    if set(series) <= {*results.models, CRUDE}:
        series = [*results.predicting, *results.models, CRUDE]
    index = {model: at for at, model in enumerate(dict.fromkeys(series))}
    for panel, (axes, label) in enumerate(zip(panels, labels, strict=True)):
        drawn: dict[int, list[list[float]]] = {}
        for at, (band, middle, height) in enumerate(zip(bands, middles, heights, strict=True)):
            if not band.lines if has_headings else at % 2:
                top, bottom = middle - height / 2, middle + height / 2
                axes.axhspan(top, bottom, color="#F2F2F2", linewidth=0, zorder=0)
            for step, (model, rows) in enumerate(band.lines):
                place, row = middle + 0.7 * (step - (len(band.lines) - 1) / 2), rows[panel]
                if row.get("status") == "separated":
                    word = results.language("separated")
                    _mark_separated(axes, place, row["estimate"], word, index[model])
                elif row:
                    drawn.setdefault(index[model], []).append([place, *(row[k] for k in _KEYS)])
        for at, found in drawn.items():
            places, estimates, lows, highs = np.array(found).T
            axes.hlines(places, lows, highs, color=style.marker(at)["color"], linewidth=1.3)
            axes.plot(estimates, places, linestyle="", markersize=4, **style.marker(at))
        axes.axvline(0, color=INK, linewidth=0.7, zorder=1)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.set_xlabel(wrap(label, 56 // len(labels)))
        if len(labels) > 1:
            style.few_ticks(axes)
    panels[0].set_yticks(middles, names)
    panels[0].set_ylim(max(heights.sum(), 1), 0)
    for text, band in zip(panels[0].get_yticklabels(), bands, strict=True):
        text.set_fontweight("normal" if band.lines else "bold")
    models = sorted({line.model for band in bands for line in band.lines}, key=index.__getitem__)
    if models:
        style.legend(
            figure,
            [
                (Line2D([], [], **style.marker(index[each])), results.model_name(each))
                for each in models
            ],
        )
    return figure, panels


def _mark_separated(axes: Axes, place: float, estimate: float, word: str, index: int) -> None:
    text, x, side = (
        (f"← {word}", 0.01, "left")
        if estimate < 0
        else (f"{word} →" if estimate > 0 else word, 0.99, "right")
    )
    axes.text(
        x,
        place,
        text,
        transform=axes.get_yaxis_transform(),
        ha=side,
        va="center",
        size=7,
        color=style.marker(index)["color"],
    )
