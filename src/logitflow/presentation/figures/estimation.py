"""Figures of the fit: the link, the likelihood and the comparison of models."""

from math import isfinite
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from logitflow.checks import choices
from logitflow.checks.favoured import aic_applies
from logitflow.presentation import vocabulary
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, GREY, GUIDE, INK, RED, WIDTH, wrap
from logitflow.presentation.results import Results
from logitflow.results.tables import Row


def link(results: Results) -> Figure:
    _, curves = results.language, results.bundle["links"]
    predictor = results.bundle["predictor_line"]
    figure = style.canvas(WIDTH if predictor else 4.6, 3.1)
    *left, axes = figure.subplots(1, 2 if predictor else 1, squeeze=False).flat
    entries = [_predictor_line(results, each, predictor) for each in left]
    for index, (name, curve) in enumerate(curves.items()):
        (line,) = axes.plot(curve["eta"], curve["mean"], **style.series(index))
        entries.append((line, _("{link} link", link=_(vocabulary.LINKS[name].name))))
    if results.two_classes:
        axes.axhline(0.5, **GUIDE)
        axes.axvline(0, **GUIDE)
    scales = {vocabulary.LINKS[name].scale for name in curves}
    axes.set_xlabel(_(scales.pop()) if len(scales) == 1 else _("Linear predictor"))
    axes.set_ylabel(_(results.outcome_words.mean))
    style.legend(figure, entries)
    return figure


def _predictor_line(results: Results, axes: Axes, line: Row) -> tuple[Any, str]:
    _, values = results.language, line["values"]
    band = axes.fill_between(
        values, line["conf_low"], line["conf_high"], color=INK, alpha=0.12, linewidth=0
    )
    (drawn,) = axes.plot(values, line["estimate"], color=INK)
    axes.set_xlabel(wrap(results.label(line["variable"]), 40))
    axes.set_ylabel(_(results.link_words(line["model"]).scale))
    style.few_ticks(axes, 5)
    return (band, drawn), _(
        "{model}, with {interval}", model=line["model"], interval=results.interval
    )


def likelihood_surface(results: Results) -> Figure:
    _, surface = results.language, results.bundle["surface"]
    best, *probes = results.rows("likelihood_grid")
    figure = style.canvas(5.4, 3.9)
    axes = figure.subplots()
    drop = best["log_lik"] - np.array(surface["log_lik"])
    reach = drop[np.isfinite(drop)].max(initial=1)
    # Steps that grow, so that both the summit and the far slopes show.
    steps = [step * 10**power for power in range(-1, 12) for step in (1, 3)]
    levels = [0, *[step for step in steps if step < reach][-6:], max(reach, 1e-9)]
    colours = mpl.colormaps["viridis_r"](np.linspace(0, 0.92, len(levels) - 1))
    filled = axes.contourf(*surface["axes"], np.clip(drop, 0, reach), levels, colors=colours)
    bar = figure.colorbar(filled, label=_("Log-likelihood below the maximum"), ticks=levels[:-1])
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, __: _.count(value)))
    bar.ax.invert_yaxis()
    entries: list[tuple[Line2D, str]] = []
    for row in (best, *probes[:6]):
        point = (row["beta_0"], row["beta_1"])
        if all(
            min(axis) <= value <= max(axis)
            for axis, value in zip(surface["axes"], point, strict=True)
        ):
            look = (
                {"marker": "*", "markersize": 11, "color": RED}
                if row is best
                else {"marker": style.marker(len(entries) - 1)["marker"], "color": "white"}
            )
            (mark,) = axes.plot(
                *point,
                linestyle="",
                markeredgecolor=INK,
                markeredgewidth=0.6,
                clip_on=False,
                **look,
            )
            place = "; ".join(
                _.fixed(value, 4) if row is best else _.short(value) for value in point
            )
            name = _("Maximum") if row is best else _("Probe")
            entries.append((mark, f"{name} ({place}): {_.fixed(row['log_lik'], 2)}"))
    names = [results.coefficient(row["parts"]) for row in results.coefficients(best["model"])]
    axes.set(xlabel=wrap(f"β₀: {names[0]}", 55), ylabel=wrap(f"β₁: {names[1]}", 45))
    style.legend(figure, entries)
    return figure


def comparison(results: Results) -> Figure:
    _, rows = results.language, results.rows("comparison")
    names = [wrap(row["model"], 20) for row in rows]
    criteria = [row for row in rows if row["model"] in results.models and isfinite(row["aic"])]
    criteria = criteria if aic_applies(results) else []
    figure = style.canvas(WIDTH, 0.9 + len(rows) * (0.16 + 0.14 * style.lines_in(names)))
    left, *right = figure.subplots(1, 2 if criteria else 1, squeeze=False, sharey=True).flat
    entries = (_deviances if choices.deviances_compare(results) else _likelihoods)(results, left)
    style.few_ticks(left)
    style.name_rows(left, names)
    for axes in right:
        for index, (key, shift) in enumerate((("aic", -0.1), ("bic", 0.1)), 1):
            places = [rows.index(row) + shift for row in criteria]
            (dots,) = axes.plot(
                [row[key] for row in criteria], places, linestyle="", **style.marker(index)
            )
            entries.append((dots, key.upper()))
        for place, row in enumerate(rows):
            if row not in criteria and isfinite(row["aic"]):  # it would squash the others
                text = f"AIC {_.fixed(row['aic'], 0)}; BIC {_.fixed(row['bic'], 0)}"
                axes.text(
                    0.5,
                    place,
                    text,
                    transform=axes.get_yaxis_transform(),
                    ha="center",
                    va="center",
                    size=8,
                    color=GREY,
                )
        axes.set_xlabel(_("AIC and BIC (lower is better)"))
        style.few_ticks(axes)
        axes.tick_params(axis="y", length=0)
    style.legend(figure, entries)
    return figure


def _deviances(results: Results, axes: Axes) -> list[tuple[Any, str]]:
    _, rows = results.language, results.rows("comparison")
    deviances = [row["deviance"] for row in rows]
    bars = axes.barh(range(len(rows)), deviances, 0.6, color=BLUE)
    null = rows[0]["null_deviance"] if isfinite(rows[0]["null_deviance"]) else max(deviances)
    for place, deviance in enumerate(deviances):
        inside = deviance > 0.45 * null
        axes.annotate(
            _.fixed(deviance, 1),
            (deviance, place),
            (-4 if inside else 4, 0),
            textcoords="offset points",
            ha="right" if inside else "left",
            va="center",
            size=8,
            color="white" if inside else INK,
        )
    look: dict[str, Any] = {"color": INK, "linewidth": 1, "linestyle": "--"}
    if choices.nulls_differ(results):
        centres, nulls = np.arange(len(rows)), [row["null_deviance"] for row in rows]
        null_line: Artist = axes.vlines(nulls, centres - 0.45, centres + 0.45, **look)
    else:
        null_line = axes.axvline(null, **look)
    axes.set_xlabel(_("Deviance (0 is the saturated model)"))
    return [(bars, _("Deviance")), (null_line, _("Null deviance"))]


def _likelihoods(results: Results, axes: Axes) -> list[tuple[Any, str]]:
    _, rows = results.language, results.rows("comparison")
    (dots,) = axes.plot([row["log_lik"] for row in rows], range(len(rows)), "o", color=BLUE)
    axes.set_xlabel(_("Log-likelihood"))
    return [(dots, _("Log-likelihood"))]
