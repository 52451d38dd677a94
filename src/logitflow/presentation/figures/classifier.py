"""Figures of a model as a classifier."""

from math import isfinite
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logitflow.checks import choices
from logitflow.presentation import vocabulary
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, GUIDE, INK, ORANGE, wrap
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, Table

_MOST_THRESHOLDS = 6


def _rules(results: Results, model: str) -> list[tuple[Row, str]]:
    """The in-sample thresholds, with their names; rules that agree are shown once."""
    _, found = results.language, dict[float, Table]()
    rows = results.rows("classification", model=model, sample="apparent")
    fixed = [row for row in rows if row["rule"] == "fixed"]
    for row in (*fixed[:_MOST_THRESHOLDS], *rows[len(fixed) :]):
        found.setdefault(row["threshold"], []).append(row)
    return [
        (
            same[0],
            f"{', '.join(_(vocabulary.RULES[row['rule']]) for row in same)}: {_.short(threshold)}",
        )
        for threshold, same in found.items()
    ]


def confusion(results: Results, model: str) -> Figure:
    _ = results.language
    rows = results.rows("classification", model=model, sample="apparent", rule="fixed")[
        :_MOST_THRESHOLDS
    ]
    names = [wrap(results.classes[key], 16) for key in ("other", "event")]
    figure, panels = style.panels(len(rows), min(len(rows), 2), 2.3 + 0.14 * style.lines_in(names))
    for axes, row in zip(panels, rows, strict=True):
        counts = np.array([[row["tn"], row["fp"]], [row["fn"], row["tp"]]])
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.pcolormesh(
            [-0.5, 0.5, 1.5],
            [-0.5, 0.5, 1.5],
            shares,
            cmap="Blues",
            vmin=0,
            vmax=1.15,
            edgecolor="white",
            linewidth=2,
        )
        kinds = ((_("TN"), _("FP")), (_("FN"), _("TP")))
        for (observed, predicted), share in np.ndenumerate(shares):
            count = _.count(counts.item(observed, predicted))
            text = f"{kinds[observed][predicted]} {count}\n{_.percent(share)}"
            axes.text(
                predicted,
                observed,
                text,
                ha="center",
                va="center",
                color="white" if share > 0.7 else INK,
            )
        style.name_rows(axes, names)
        axes.set_xticks([0, 1], names)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set(xlabel=_("Predicted"), ylabel=_("Observed"))
        axes.set_title(
            wrap(
                _("{model}, threshold {value}", model=model, value=_.short(row["threshold"])),
                34 if len(rows) == 1 else 24,
            )
        )
    return figure


def scores(results: Results, model: str) -> Figure:
    _, spread = results.language, results.row("explorer", model=model, sample="apparent")
    figure = style.canvas(5.4, 3.1)
    axes = figure.subplots()
    entries: list[tuple[Any, str]] = []
    for key, colour, side in (("event", ORANGE, 100), ("other", BLUE, -100)):
        area = axes.stairs(
            side * np.array(spread[f"{key}_shares"]), spread["edges"], fill=True, color=colour
        )
        entries.append((area, results.classes[key]))
    for index, (row, name) in enumerate(_rules(results, model)):
        if isfinite(row["threshold"]):
            look = {"color": INK, "linewidth": 1, "linestyle": style.series(index)["linestyle"]}
            entries.append((axes.axvline(row["threshold"], **look), name))
    axes.axhline(0, color=INK, linewidth=0.7)
    axes.use_sticky_edges = False
    axes.yaxis.set_major_formatter(lambda value, __: _.short(abs(value)))
    axes.set(
        xlabel=wrap(results.response, 70),
        ylabel=wrap(_("Percent of the class, per {width}", width=_.short(spread["width"])), 34),
    )
    axes.set_title(wrap(model, 55))
    style.legend(figure, entries)
    return figure


def roc(results: Results, model: str | None = None) -> Figure:
    """One model on every sample, with its thresholds; or all models on the fairest sample."""
    _ = results.language
    figure = style.canvas(4.6, 4.3)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], **GUIDE)
    axes.set(
        xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=_("1 − specificity"), ylabel=_("Sensitivity")
    )
    if model is None:
        sample = choices.fairest_sample(results)
        entries = [
            _roc_line(axes, results, each, sample, each, index)
            for index, each in enumerate(results.compared)
        ]
        axes.set_title(_(vocabulary.SAMPLES[sample]))
    else:
        samples = [
            each for each in results.samples if results.row("roc_lines", model=model, sample=each)
        ]
        entries = [
            _roc_line(axes, results, model, each, _(vocabulary.SAMPLES[each]), index)
            for index, each in enumerate(samples)
        ]
        for index, (row, name) in enumerate(_rules(results, model)):
            look = {
                "marker": style.marker(index)["marker"],
                "color": "white" if row["rule"] == "fixed" else ORANGE,
            }
            (mark,) = axes.plot(
                1 - row["specificity"],
                row["sensitivity"],
                linestyle="",
                markersize=6.5,
                markeredgecolor=INK,
                clip_on=False,
                zorder=4,
                **look,
            )
            entries.append((mark, name))
        axes.set_title(wrap(model, 45))
    style.legend(figure, entries)
    return figure


def _roc_line(
    axes: Axes, results: Results, model: str, sample: str, name: str, index: int
) -> tuple[Any, str]:
    _, points = results.language, results.row("roc_lines", model=model, sample=sample)
    (line,) = axes.plot(
        1 - np.array(points["specificity"]),
        points["sensitivity"],
        linewidth=1.3,
        **style.series(index),
    )
    auc = results.row("performance", model=model, sample=sample, metric="auc")
    text = f"{name}: AUC {_.fixed(points['auc'])}"
    if sample == "cv":  # the table's AUC compares within folds, and this one across them too
        text += ", " + _("folds pooled")
    elif isfinite(auc["conf_low"]):
        text += f" ({_.span(_.fixed(auc['conf_low']), _.fixed(auc['conf_high']))})"
    if _.fixed(points["area"]) != _.fixed(points["auc"]):
        text += "; " + _("{area} as drawn, in groups", area=_.fixed(points["area"]))
    return line, text
