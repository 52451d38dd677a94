"""The forest plot of every model's coefficients."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from logitflow.checks import choices
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import INK, WIDTH, wrap
from logitflow.presentation.results import Results

_MOST_ESTIMATES = 160  # rows of a forest plot that still fit a page or two


def coefficients(results: Results) -> Figure:
    """A forest plot: one band per term, with a line in it for each model that has the term."""
    _, models = results.language, results.predicting
    ratios = {results.ratio_name(model) for model in models}
    ratio = ratios.pop() if len(ratios) == 1 else None
    bands: dict[str, list[tuple[int, dict]]] = {}
    names = {}
    for index, model in enumerate(models):
        for row in choices.coefficients(results, model):
            if row["parts"] and row["status"] != "aliased":
                bands.setdefault(row["term"], []).append((index, row))
                names[row["term"]] = wrap(results.coefficient(row["parts"]), 38)
    shown = [
        term
        for term, total in zip(
            bands, np.cumsum([len(each) for each in bands.values()]), strict=True
        )
        if total <= _MOST_ESTIMATES
    ]
    heights = np.array(
        [max(0.7 * len(bands[term]), style.lines_in([names[term]])) + 0.6 for term in shown]
    )
    tops = np.cumsum(heights) - heights
    figure = style.canvas(WIDTH, 0.9 + 0.14 * heights.sum())
    axes = figure.subplots()
    lines: dict[int, list[tuple[float, float, float, float]]] = {}
    for band, (term, top, height) in enumerate(zip(shown, tops, heights, strict=True)):
        if band % 2:
            axes.axhspan(top, top + height, color="#F2F2F2", linewidth=0, zorder=0)
        for order, (index, row) in enumerate(bands[term]):
            place = top + height / 2 + 0.7 * (order - (len(bands[term]) - 1) / 2)
            if row["status"] == "ok":
                lines.setdefault(index, []).append(
                    (place, row["estimate"], row["conf_low"], row["conf_high"])
                )
            else:
                _mark_separated(axes, place, row["estimate"], _("separated"), index)
    for index, found in lines.items():
        places, estimates, lows, highs = np.array(found).T
        axes.hlines(places, lows, highs, color=style.marker(index)["color"], linewidth=1.3)
        axes.plot(estimates, places, linestyle="", markersize=4, **style.marker(index))
    axes.axvline(0, color=INK, linewidth=0.7, zorder=1)
    axes.set_yticks(tops + heights / 2, [names[term] for term in shown])
    axes.set_ylim(max(heights.sum(), 1), 0)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    if ratio:
        _ratio_ticks(axes, results)
    axes.set_xlabel((ratio or _("Coefficient")) + f" ({results.interval})")
    if len(shown) < len(bands):
        axes.set_title(
            _("The first {shown} of {total} terms", shown=len(shown), total=_.count(len(bands)))
        )
    style.legend(
        figure,
        [(Line2D([], [], **style.marker(index)), model) for index, model in enumerate(models)],
    )
    return figure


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


def _ratio_ticks(axes: Axes, results: Results) -> None:
    """The axis holds logarithms; label it with round ratios."""
    low, high = np.clip(axes.get_xlim(), -690, 690)
    decades = (high - low) / np.log(10)
    if decades < 0.75:
        ticks = np.asarray(
            MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(np.exp(low), np.exp(high))
        )
    else:
        multiples = (1, 2, 5) if decades < 2.7 else (1,)
        stride = int(decades // 6) + 1
        ticks = np.array(
            [
                each * 10.0**power
                for power in range(-300 // stride * stride + stride, 300, stride)
                for each in multiples
            ]
        )
    ticks = ticks[(ticks >= np.exp(low)) & (ticks <= np.exp(high))]
    axes.set_xticks(np.log(ticks), [results.language.localise(f"{tick:g}") for tick in ticks])
