"""Figures of one model: its fitted curve and its effects."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, INK, wrap
from logitflow.presentation.results import Results
from logitflow.results.tables import Table, where

_MOST_PANELS = 24


def fitted(results: Results, model: str) -> Figure:
    _, picture = results.language, results.row("pictures", model=model)["observed"]
    figure = style.canvas(4.6, 3.3)
    axes = figure.subplots()
    if variable := picture["variable"]:
        line = _curve(axes, results.rows("effect_curves", model=model, variable=variable))
        entries = [(line, _("Fitted, with {interval}", interval=results.interval))]
        axes.set_xlabel(wrap(results.label(variable), 60))
    else:
        (line,) = axes.plot(picture.get("grid", []), picture.get("curve", []), color=BLUE)
        entries = [(line, _("Fitted"))]
        axes.set_xlabel(_(results.link_words(model).scale))
    weights = np.array(picture["weight"])
    sizes = 8 + 40 * weights / weights.max(initial=0)
    dots = axes.scatter(picture["x"], picture["observed"], sizes, INK, zorder=3, clip_on=False)
    axes.set_ylabel(wrap(results.response, 42))
    axes.set_title(wrap(model, 45))
    if results.two_classes:
        axes.set_ylim(0, min(axes.get_ylim()[1], 1))
    style.legend(figure, [*entries, (dots, _("Observed, in groups"))])
    return figure


def effects(results: Results, model: str) -> Figure:
    _, table = results.language, results.rows("effect_curves", model=model)
    variables = list(dict.fromkeys(row["variable"] for row in table))
    shown = variables[:_MOST_PANELS]
    names = {
        each: [
            results.level(row["value"])
            for row in where(table, variable=each)
            if isinstance(row["value"], str)
        ]
        for each in shown
    }
    across = style.across(len(shown))
    room = 66 // across  # characters across a panel
    crowded = [each for each in names.values() if each and not _fit_upright(each, room)]
    height = (3 if across == 1 else 2.1) + 0.045 * min(
        max((len(name) for each in crowded for name in each), default=0), 24
    )
    figure, panels = style.panels(max(len(shown), 1), across, height, sharey=True)
    for axes, variable in zip(panels, shown, strict=False):
        rows = where(table, variable=variable)
        if names[variable]:
            _points(axes, rows, names[variable], room)
        else:
            _curve(axes, rows)
            style.few_ticks(axes, 5 if 0.1 < abs(rows[-1]["value"]) < 1e3 else 3)
        axes.set_xlabel(wrap(results.label(variable), room + 4))
    if results.two_classes:
        panels[0].set_ylim(0, min(panels[0].get_ylim()[1], 1))
    figure.supylabel(wrap(results.response, int(figure.get_size_inches()[1] * 12)), size=9)
    title = model
    if len(shown) < len(variables):
        title += _(
            " (the first {shown} of {total} variables)", shown=len(shown), total=len(variables)
        )
    figure.suptitle(
        wrap(title, 45 if across == 1 else 70),
        x=0.01,
        ha="left",
        size=9.5,
        weight="bold",
    )
    return figure


def _drawn_limits(rows: Table) -> np.ndarray:
    """Estimates and limits. An infinite limit is drawn as far out as anything else is."""
    values = np.array([[row[key] for row in rows] for key in ("estimate", "conf_low", "conf_high")])
    finite = values[np.isfinite(values)]
    return np.clip(values, finite.min(), finite.max()) if len(finite) else values


def _curve(axes: Axes, rows: Table) -> object:
    x, (estimate, low, high) = [row["value"] for row in rows], _drawn_limits(rows)
    band = axes.fill_between(x, low, high, color=BLUE, alpha=0.18, linewidth=0)
    return band, axes.plot(x, estimate, color=BLUE)[0]


def _fit_upright(names: list[str], room: int) -> bool:
    width = room // len(names)
    return (
        all(len(word) <= width for name in names for word in name.split())
        and max(map(len, names)) <= 3 * width
    )


def _points(axes: Axes, rows: Table, names: list[str], room: int) -> None:
    places = range(len(rows))
    axes.vlines(places, *_drawn_limits(rows)[1:], color=BLUE)
    axes.plot(
        places,
        [row["estimate"] for row in rows],
        "o",
        color=BLUE,
        markersize=4.5 if len(rows) < 15 else 2.5,
        clip_on=False,
    )
    axes.set_xlim(-0.6, len(rows) - 0.4)
    if _fit_upright(names, room):
        axes.set_xticks(places, [wrap(name, room // len(names)) for name in names])
    else:
        step = -(-len(names) // (room * 2 // 3))
        width = 24 if len(names) < room / 3 else 60
        axes.set_xticks(
            places[::step], [wrap(name, width) for name in names[::step]], rotation=90, size=7
        )
