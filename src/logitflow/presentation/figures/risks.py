"""Figures of a model's risks: whether they are true, and whether acting on them does good."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logitflow.checks import choices
from logitflow.presentation import vocabulary
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, GREY, GUIDE, INK, ORANGE, wrap
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, Table

_STRIP = 0.2  # of a calibration plot's height, under it, for the spread of risks
_DEFAULT_THRESHOLDS = [0.5]  # which says nothing of where decisions lie
_MOST_MARKS = 6


def _column(rows: Table, key: str) -> np.ndarray:
    return np.array([row[key] for row in rows], float)


def calibration(results: Results) -> Figure:
    _, sample, models = results.language, choices.fairest_sample(results), results.compared
    across = style.across(len(models))
    figure, panels = style.panels(len(models), across, {1: 4.4, 2: 3.3, 3: 2.3}[across], extra=0.5)
    drawn = [
        np.max(row[key], initial=1e-6)
        for table in ("calibration", "calibration_tenths")
        for row in results.rows(table, sample=sample)
        for key in ("predicted", "observed", "conf_high")
        if key in row and row["model"] in models
    ]
    top = min(1.08 * max(drawn, default=1), 1)
    for place, (axes, model) in enumerate(zip(panels, models, strict=True)):
        entries = _calibration_curve(axes, results, model, sample)
        axes.set(xlim=(0, top), ylim=(0, top))
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
        axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= top])
        entries += _spread(axes, results, results.row("explorer", model=model, sample=sample), top)
        axes.set_title(wrap(model, 54 // across - 2))
        if not place % across:
            axes.set_ylabel(_("Observed proportion"))
        if place >= len(panels) - across:
            axes.set_xlabel(_("Predicted probability"))
    figure.suptitle(_(vocabulary.SAMPLES[sample]), x=0.01, ha="left", size=9.5)
    style.legend(figure, entries)
    return figure


def _calibration_curve(
    axes: Axes, results: Results, model: str, sample: str
) -> list[tuple[Any, str]]:
    _, rows = results.language, results.rows("calibration", model=model, sample=sample)
    tenths = results.row("calibration_tenths", model=model, sample=sample)
    x, low, high = (_column(rows, key) for key in ("predicted", "conf_low", "conf_high"))
    (ideal,) = axes.plot([0, 1], [0, 1], **GUIDE)
    band = axes.fill_between(x, low, high, color=BLUE, alpha=0.18, linewidth=0)
    (line,) = axes.plot(x, _column(rows, "observed"), color=BLUE)
    points = (tenths.get(key, []) for key in ("predicted", "observed"))
    (dots,) = axes.plot(*points, "o", color=INK, markersize=3.5, clip_on=False)
    smooth = _("Smooth, with {interval}", interval=results.interval)
    return [((band, line), smooth), (dots, _("Tenths of risk")), (ideal, _("Ideal"))]


def _spread(axes: Axes, results: Results, histogram: Row, top: float) -> list[tuple[Any, str]]:
    """Each class's predictions, back to back and each on its own scale."""
    if not histogram:
        return []
    middle, entries = -0.55 * _STRIP * top, []
    for key, colour, side in (("event", ORANGE, 1), ("other", GREY, -1)):
        shares = np.array(histogram[f"{key}_shares"])
        ends = middle + side * 0.42 * _STRIP * top * shares / shares.max()
        bars = axes.stairs(ends, histogram["edges"], baseline=middle, fill=True, color=colour)
        entries.append((bars, results.language("Observed: {group}", group=results.classes[key])))
    axes.axhline(0, color=style.PALE, linewidth=0.7, zorder=0)
    axes.spines["left"].set_bounds(0, top)
    axes.set_ylim(-1.05 * _STRIP * top, top)
    return entries


def decision_curve(results: Results) -> Figure:
    _, sample = results.language, choices.fairest_sample(results)
    figure = style.canvas(5.4, 3.4)
    axes = figure.subplots()
    entries: list[tuple[Any, str]] = []
    for index, model in enumerate(results.compared):
        rows = results.rows("decision_lines", model=model, sample=sample)
        points = (_column(rows, key) for key in ("threshold", "net_benefit"))
        entries.append((axes.plot(*points, linewidth=1.3, **style.series(index))[0], model))
    # Treating all is worth the same whatever the model.
    one_model = results.rows("decision_curve", model=results.predicting[-1], sample=sample)
    points = (_column(one_model, key) for key in ("threshold", "treat_all"))
    entries += [
        (axes.plot(*points, color=GREY, linewidth=1, zorder=1)[0], _("Treat all")),
        (axes.axhline(0, color=INK, linewidth=1, zorder=1), _("Treat none")),
    ]
    fixed = results.rows("classification", model=results.predicting[0], sample=sample, rule="fixed")
    own = [row["threshold"] for row in fixed if 0 < row["threshold"] < 1]
    own = [] if own == _DEFAULT_THRESHOLDS else own
    if 0 < len(own) <= _MOST_MARKS:
        marks = [axes.axvline(each, **GUIDE) for each in own]
        entries.append((marks[0], _("Fixed thresholds")))
    rows = results.rows("decision_curve", sample=sample)
    low, high = _useful_range(rows, own)
    top = _column(rows, "net_benefit")[_column(rows, "threshold") >= low].max(initial=1e-6)
    axes.set(xlim=(low, high), ylim=(-0.2 * top, 1.1 * top), title=_(vocabulary.SAMPLES[sample]))
    axes.set(xlabel=_("Threshold probability"), ylabel=_("Net benefit"))
    style.legend(figure, entries)
    return figure


def _useful_range(rows: Table, own: list[float]) -> tuple[float, float]:
    """Around the config's thresholds, and those where a model or treating all is of some use."""
    thresholds, benefit, everyone = (
        _column(rows, key) for key in ("threshold", "net_benefit", "treat_all")
    )
    gain = benefit - np.maximum(everyone, 0)
    wanted = [*own, *thresholds[gain > 0.1 * gain.max(initial=0)]]
    wanted.append(thresholds[everyone > 0].max(initial=0))  # the prevalence
    low = 1 - 1.25 * (1 - min(wanted))
    return low if low > 0.4 else 0, min(1.25 * max(wanted), 1) or 1
