"""Figures of the predictions of several classes. Each class keeps its colour and its mark."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from logitflow.checks import choices
from logitflow.presentation import vocabulary
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import GUIDE, INK, WIDTH, wrap
from logitflow.presentation.results import Results

_MOST_ANNOTATED = 10  # classes whose cells have room for their figures


def key(results: Results) -> list[tuple[Any, str]]:
    return [
        (Line2D([], [], **style.series(at) | style.marker(at)), results.level(name))
        for at, name in enumerate(results.by_class)
    ]


def confusion(results: Results, model: str) -> Figure:
    _, size = results.language, len(results.by_class)
    sample = choices.fairest_sample(results)
    sample = sample if results.row("confusion", model=model, sample=sample) else "apparent"
    rows = results.rows("confusion", model=model, sample=sample)
    counts = np.reshape([row["n"] for row in rows], (size, size))
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1e-9)
    width = min(2.2 + 0.7 * size, WIDTH)
    figure = style.canvas(width, 0.8 * width)
    axes, edges = figure.subplots(), np.arange(size + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.15, edgecolor="white")
    for (observed, predicted), share in np.ndenumerate(shares if size <= _MOST_ANNOTATED else []):
        text = f"{_.count(round(counts.item(observed, predicted)))}\n{_.percent(share, 0)}"
        colour = "white" if share > 0.7 else INK
        axes.text(predicted, observed, text, ha="center", va="center", size=8, color=colour)
    names = [wrap(results.level(name), 13) for name in results.by_class]
    style.name_rows(axes, names)
    is_crowded = size > 5 and max(map(len, names)) > 3
    axes.set_xticks(range(size), names, rotation=90 * is_crowded)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set(xlabel=_("Most probable class"), ylabel=_("Observed"))
    axes.set_title(wrap(f"{model}: {_(vocabulary.SAMPLES[sample]).lower()}", 34))
    return figure


def roc(results: Results) -> Figure:
    _, sample = results.language, choices.fairest_sample(results)
    figure, panels = _panels(results, sample, _("1 − specificity"), _("Sensitivity"))
    for model, axes in panels.items():
        for at, view in enumerate(results.by_class.values()):
            if points := view.row("roc_lines", model=model, sample=sample):
                x = 1 - np.array(points["specificity"])
                axes.plot(x, points["sensitivity"], linewidth=1.3, **style.series(at))
    return figure


def calibration(results: Results) -> Figure:
    _, sample = results.language, choices.fairest_sample(results)
    figure, panels = _panels(results, sample, _("Predicted probability"), _("Observed proportion"))
    for model, axes in panels.items():
        for at, view in enumerate(results.by_class.values()):
            rows = view.rows("calibration", model=model, sample=sample)
            columns = ("predicted", "observed", "conf_low", "conf_high")
            x, y, low, high = ([row[column] for row in rows] for column in columns)
            line, tenths = (
                style.series(at),
                view.row("calibration_tenths", model=model, sample=sample),
            )
            axes.fill_between(x, low, high, color=line["color"], alpha=0.12, linewidth=0)
            axes.plot(x, y, linewidth=1.3, **line)
            points = (tenths.get(column, []) for column in columns[:2])
            axes.plot(*points, linestyle="", markersize=2.5, **style.marker(at))
    tables = (results.rows(each, sample=sample) for each in ("calibration", "calibration_tenths"))
    drawn = [
        np.max(row[key]) for rows in tables for row in rows for key in ("predicted", "observed")
    ]
    top = min(1.1 * max(drawn, default=1), 1)
    for axes in panels.values():
        axes.set(xlim=(0, top), ylim=(0, top))
    return figure


def _panels(results: Results, sample: str, x: str, y: str) -> tuple[Figure, dict[str, Axes]]:
    """A unit square for each model."""
    models, across = results.predicting, style.across(len(results.predicting))
    figure, panels = style.panels(len(models), across, {1: 4, 2: 3, 3: 2.1}[across], extra=0.5)
    for place, (axes, model) in enumerate(zip(panels, models, strict=True)):
        axes.plot([0, 1], [0, 1], **GUIDE)
        axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), ylabel="" if place % across else y)
        axes.set_xlabel(x if place >= len(panels) - across else "")
        axes.set_title(wrap(model, 54 // across - 2))
    figure.suptitle(results.language(vocabulary.SAMPLES[sample]), x=0.01, ha="left", size=9.5)
    style.legend(figure, key(results))
    return figure, dict(zip(models, panels, strict=True))
