"""Curves: a model's fit, its averaged predictions, and a dose against its reference."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from logitflow.checks import answers
from logitflow.presentation import effect_words
from logitflow.presentation.figures import classes, style
from logitflow.presentation.figures.style import BLUE, INK, wrap
from logitflow.presentation.results import Results
from logitflow.results.tables import Table, where

_MOST_DOSES, _MOST_PANELS = 9, 24
_KEYS = ("estimate", "conf_low", "conf_high")


def fitted(results: Results, model: str) -> Figure:
    _, picture = results.language, results.row("pictures", model=model)["observed"]
    figure = style.canvas(4.6, 3.3)
    axes = figure.subplots()
    if variable := picture["variable"]:
        line = _curve(axes, results.rows("effect_curves", model=model, variable=variable))
        name = _("Fitted, with {interval}", interval=results.interval)
        entries = [(line, _("Fitted") if model in results.chosen else name)]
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
    shown = list(dict.fromkeys(row["variable"] for row in table))
    curves = _by_class(results, [where(table, variable=each) for each in shown])
    figure, panels = _panels(results, curves, sharey=True)
    if results.has_classes:
        panels[0].set_ylim(0, min(panels[0].get_ylim()[1], 1))
    figure.supylabel(wrap(results.response, int(figure.get_size_inches()[1] * 12)), size=9)
    title, total = model, len(results.rows("variable_tests", model=model, hypothesis="overall"))
    if len(shown) < total:
        title += _(" ({shown} of {total} variables)", shown=len(shown), total=total)
    width = 45 if len(panels) == 1 else 70
    figure.suptitle(wrap(title, width), x=0.01, ha="left", size=9.5, weight="bold")
    return figure


def dose_response(results: Results) -> Figure:
    """In the last of the models that the findings quote, for each number asked about."""
    _, chosen = results.language, dict[str, Table]()
    questions = [rows[-1] for rows in answers.asked(results)]
    for question in [each for each in questions if each["kind"] != "levels"] or questions:
        own = {key: question[key] for key in ("model", "variable")}
        chosen.setdefault(question["variable"], results.rows("dose_response", **own))
    curves = _by_class(results, [rows for rows in chosen.values() if rows])[:_MOST_DOSES]
    figure, panels = _panels(results, list(map(_on_its_scale, curves)), above=0.5)
    for axes, (first, *_rest) in zip(panels, curves, strict=False):
        axes.axhline(0, **style.GUIDE)
        name = effect_words.difference_name(results)
        if first["measure"] != "difference":
            name = effect_words.ratio_name(results)
            style.ratio_ticks(axes.yaxis, results.language)
        reference = effect_words.value(results, first["reference"])
        label = _("{level} against {reference}", level=name, reference=reference)
        axes.set_ylabel(wrap(label, 30))
        room = 60 // style.across(len(curves))
        title = [wrap(first["model"], room)]
        test = answers.variable_test(results, first["model"], first["variable"], "nonlinear")
        if test and first["model"] not in results.chosen:
            title.append(wrap(_("Non-linearity: {p}", p=_.p_phrase(test["p_value"])), room))
        axes.set_title("\n".join(title), size=8.5, pad=6 + _legend_points(axes))
    return figure


def _by_class(results: Results, curves: list[Table]) -> list[Table]:
    """Several classes take the lines, so each group then takes a panel."""
    if not results.several_classes:
        return curves
    return [
        [row | {"group": row["class"], "within": group} for row in where(rows, group=group)]
        for rows in curves
        for group in dict.fromkeys(row["group"] for row in rows)
    ][:_MOST_PANELS]


def _on_its_scale(rows: Table) -> Table:
    if rows[0]["measure"] == "difference":
        return rows
    with np.errstate(all="ignore"):
        return [row | {key: np.log(row[key]) for key in _KEYS} for row in rows]


def _panels(
    results: Results, curves: list[Table], above: float = 0, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """One for each variable's rows, with a line or a set of points for each group."""
    across = style.across(len(curves))
    room = 66 // across  # characters across a panel
    names = [_level_names(results, rows) for rows in curves]
    crowded = [name for each in names if each and not _fit_upright(each, room) for name in each]
    groups = [list(dict.fromkeys(row["group"] for row in rows)) for rows in curves]
    keys = [[] if results.several_classes else _key(results, each, room) for each in groups]
    height = (3 if across == 1 else 2.1) + 0.045 * min(max(map(len, crowded), default=0), 24)
    height += above + 0.14 * max((sum(style.lines_in([n]) for n in key) for key in keys), default=0)
    figure, panels = style.panels(max(len(curves), 1), across, height, sharey=sharey)
    for axes, rows, levels, own, key in zip(panels, curves, names, groups, keys, strict=False):
        for index, group in enumerate(own):
            if levels:
                shift = 0.5 * (index - (len(own) - 1) / 2) / len(own)
                _points(axes, where(rows, group=group), index, shift)
            else:
                _curve(axes, where(rows, group=group), index)
        if levels:
            _name_levels(axes, levels, room)
        else:
            style.few_ticks(axes, 5 if 0.1 < abs(rows[-1]["value"]) < 1e3 else 3)
        label = results.label(rows[0]["variable"])
        if parts := results.row("lines", name=rows[0].get("within")).get("parts"):
            label += f" ({effect_words.group(results, parts)})"
        axes.set_xlabel(wrap(label, room + 4))
        if key:
            _legend(axes, key, has_points=bool(levels))
    if results.several_classes:
        style.legend(figure, classes.key(results))
    return figure, panels


def _level_names(results: Results, rows: Table) -> list[str]:
    levels = dict.fromkeys(row["value"] for row in rows if isinstance(row["value"], str))
    return list(map(results.level, levels))


def _key(results: Results, groups: list[str], room: int) -> list[str]:
    """The column that parts the lines, and then each line's level. Empty for a single line."""
    parts = [part for name in groups for part in results.row("lines", name=name).get("parts", [])]
    levels = [wrap(effect_words.value(results, label), room - 4) for _, label in parts]
    return [wrap(results.label(parts[0][0]), room), *levels] if parts else []


def _legend(axes: Axes, key: list[str], has_points: bool) -> None:
    """Above the panel, since each may be parted by another column."""
    title, *labels = key
    handles = [
        Line2D([], [], **(style.marker(at) | {"linestyle": ""} if has_points else style.series(at)))
        for at in range(len(labels))
    ]
    axes.legend(
        handles,
        labels,
        title=title,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        alignment="left",
        fontsize=7.5,
        title_fontsize=7.5,
        labelspacing=0.2,
        borderaxespad=0.1,
    )


def _legend_points(axes: Axes) -> float:
    """About how tall it is."""
    if (legend := axes.get_legend()) is None:
        return 0
    texts = [legend.get_title(), *legend.get_texts()]
    return 4 + 9.5 * sum(style.lines_in([text.get_text()]) for text in texts)


def _drawn_limits(rows: Table) -> np.ndarray:
    """Estimates and limits. An infinite limit is drawn as far out as anything else is."""
    values = np.array([[row[key] for row in rows] for key in _KEYS])
    finite = values[np.isfinite(values)]
    return np.clip(values, finite.min(), finite.max()) if len(finite) else values


def _curve(axes: Axes, rows: Table, index: int = 0) -> object:
    x, (estimate, low, high) = [row["value"] for row in rows], _drawn_limits(rows)
    line = style.series(index)
    band = axes.fill_between(x, low, high, color=line["color"], alpha=0.18, linewidth=0)
    return band, axes.plot(x, estimate, **line)[0]


def _fit_upright(names: list[str], room: int) -> bool:
    width = room // len(names)
    return (
        all(len(word) <= width for name in names for word in name.split())
        and max(map(len, names)) <= 3 * width
    )


def _points(axes: Axes, rows: Table, index: int, shift: float) -> None:
    places, marker = np.arange(len(rows)) + shift, style.marker(index)
    axes.vlines(places, *_drawn_limits(rows)[1:], color=marker["color"])
    estimates, size = [row["estimate"] for row in rows], 4.5 if len(rows) < 15 else 2.5
    axes.plot(places, estimates, linestyle="", markersize=size, clip_on=False, **marker)


def _name_levels(axes: Axes, names: list[str], room: int) -> None:
    places = range(len(names))
    axes.set_xlim(-0.6, len(names) - 0.4)
    if _fit_upright(names, room):
        axes.set_xticks(places, [wrap(name, room // len(names)) for name in names])
    else:
        step = -(-len(names) // (room * 2 // 3))
        width = 24 if len(names) < room / 3 else 60
        axes.set_xticks(
            places[::step], [wrap(name, width) for name in names[::step]], rotation=90, size=7
        )
