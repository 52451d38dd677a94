"""Figures of the fit: the link, the likelihood, the comparison of models and their coefficients."""

from math import isfinite

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from logitflow.presentation import vocabulary
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, GREY, GUIDE, INK, RED, WIDTH, wrap
from logitflow.presentation.results import Results

_MOST_ESTIMATES = 160  # rows of a forest plot that still fit a page or two


def link(results: Results) -> Figure:
    _, curves = results.language, results.bundle["links"]
    figure = style.canvas(4.6, 3.1)
    axes = figure.subplots()
    entries = []
    for index, (name, curve) in enumerate(curves.items()):
        (line,) = axes.plot(curve["eta"], curve["mean"], **style.series(index))
        entries.append((line, _("{link} link", link=_(vocabulary.LINKS[name]))))
    if results.binomial:
        axes.axhline(0.5, **GUIDE)
        axes.axvline(0, **GUIDE)
    axes.set_xlabel(_("Log-odds") if list(curves) == ["logit"] else _("Linear predictor"))
    axes.set_ylabel(_("Probability") if results.binomial else _("Mean"))
    style.legend(figure, entries)
    return figure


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
    names = [results.term(parts) for parts in results.models[best["model"]]["parts"]]
    axes.set(xlabel=wrap(f"β₀: {names[0]}", 55), ylabel=wrap(f"β₁: {names[1]}", 45))
    style.legend(figure, entries)
    return figure


def comparison(results: Results) -> Figure:
    _, rows = results.language, results.rows("comparison")
    names = [wrap(row["model"], 20) for row in rows]
    criteria = [row for row in rows if row["model"] in results.models and isfinite(row["aic"])]
    figure = style.canvas(WIDTH, 0.9 + len(rows) * (0.16 + 0.14 * style.lines_in(names)))
    left, *right = figure.subplots(1, 1 + bool(criteria), squeeze=False, sharey=True).flat
    deviances = [row["deviance"] for row in rows]
    bars = left.barh(range(len(rows)), deviances, 0.6, color=BLUE)
    null = rows[0]["null_deviance"] if isfinite(rows[0]["null_deviance"]) else max(deviances)
    for place, deviance in enumerate(deviances):
        inside = deviance > 0.45 * null
        left.annotate(
            _.fixed(deviance, 1),
            (deviance, place),
            (-4 if inside else 4, 0),
            textcoords="offset points",
            ha="right" if inside else "left",
            va="center",
            size=8,
            color="white" if inside else INK,
        )
    entries = [
        (bars, _("Deviance")),
        (left.axvline(null, color=INK, linewidth=1, linestyle="--"), _("Null deviance")),
    ]
    left.set_xlabel(_("Deviance (0 is the saturated model)"))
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


def coefficients(results: Results) -> Figure:
    """A forest plot: one band per term, with a line in it for each model that has the term."""
    _, models = results.language, results.predicting
    ratios = {results.ratio_name(model) for model in models}
    ratio = ratios.pop() if len(ratios) == 1 else None
    bands: dict[str, list[tuple[int, dict]]] = {}
    names = {}
    for index, model in enumerate(models):
        for row, parts in zip(
            results.trusted("coefficients", model), results.models[model]["parts"], strict=True
        ):
            if parts and row["status"] != "aliased":
                bands.setdefault(row["term"], []).append((index, row))
                names[row["term"]] = wrap(results.term(parts), 38)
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
