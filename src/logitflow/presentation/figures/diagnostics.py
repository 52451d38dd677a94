"""A model's residuals, influence and collinearity in one figure."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, GREY, GUIDE, RED, WIDTH, wrap
from logitflow.presentation.results import Results
from logitflow.results.tables import Row

_MOST_BARS = 12


def diagnostics(results: Results, model: str) -> Figure:
    _, picture = results.language, results.row("pictures", model=model)
    inflation = sorted(
        results.rows("variance_inflation", model=model), key=lambda row: -row["adjusted"]
    )[:_MOST_BARS]
    names = [wrap(results.term(model, row["term"]), 40) for row in inflation]
    lower = 0.8 + len(names) * (0.05 + 0.13 * style.lines_in(names)) if names else 0
    figure = style.canvas(WIDTH, 2.8 + lower)
    figure.suptitle(wrap(model, 70), x=0.01, ha="left", size=9.5, weight="bold")
    heights = [2.6, lower] if names else [2.6]
    top, *bottom = figure.subfigures(len(heights), squeeze=False, height_ratios=heights).flat
    left, *right = top.subplots(1, 2 if picture["influence"] else 1, squeeze=False).flat

    binned = {key: np.array(values) for key, values in picture["binned"].items()}
    outside = np.abs(binned["residual"]) > binned["margin"]
    left.fill_between(
        binned["fitted"], -binned["margin"], binned["margin"], color=GREY, alpha=0.18, linewidth=0
    )
    left.axhline(0, **GUIDE)
    for chosen, look in (
        (~outside, {"color": BLUE, "marker": "o"}),
        (outside, {"color": RED, "marker": "D"}),
    ):
        left.plot(
            binned["fitted"][chosen],
            binned["residual"][chosen],
            linestyle="",
            markersize=3.5,
            **look,
        )
    left.set(xlabel=_("Fitted value"), ylabel=_("Mean residual"))
    left.set_title(_("Binned residuals, ±2 errors"), weight="normal")

    for axes in right:
        _influence(results, axes, picture["influence"])
    for axes in (left, *right):
        style.few_ticks(axes)

    for part in bottom:
        axes = part.subplots()
        values = [row["adjusted"] for row in inflation]
        bars = axes.barh(range(len(names)), values, 0.6, color=BLUE)
        axes.bar_label(bars, [_.number(value) for value in values], padding=3, size=8)
        axes.set_xlim(0, max(*values, 5) * 1.15)
        axes.set_title(_("Variance inflation, per degree of freedom"), weight="normal")
        style.name_rows(axes, names)
    return figure


def _influence(results: Results, axes: Axes, influence: Row) -> None:
    _ = results.language
    axes.plot(
        influence["leverage"],
        influence["cook"],
        "o",
        color=BLUE,
        alpha=0.5,
        markersize=3,
        markeredgewidth=0,
    )
    axes.set(xlabel=_("Leverage"), ylabel=_("Cook's distance"))
    title = _("Influence")
    if (smallest := results.study["report"]["smallest_group"]) > 1:
        title = _("Influence: means of {count} rows", count=_.count(smallest))
        axes.axhline(influence["largest_cook"], **GUIDE)
        place = (0.02, influence["largest_cook"]), (0, -3), axes.get_yaxis_transform()
        axes.annotate(_("Largest of any row"), *place, "offset points", va="top", size=8)
    axes.set_title(title, weight="normal")
