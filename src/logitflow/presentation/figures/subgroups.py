"""A forest plot of how well the findings' model predicts in each subgroup."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logitflow.presentation import vocabulary
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, GUIDE, WIDTH, wrap
from logitflow.presentation.results import Results
from logitflow.presentation.subgroups import Subgroup, subgroups
from logitflow.results.registry import FEATURED, Drawing

_MOST_ROWS = 80
# Each panel's mark of chance or of perfection, and the most that its axis shows: one small
# group's interval must not flatten the others'.
_PANELS = {
    "auc": (0.5, (0.0, 1.0)),
    "observed_expected": (1.0, (0.0, 4.0)),
    "calibration_slope": (1.0, (-1.0, 4.0)),
}


def performance(results: Results) -> Figure:
    _, model = results.language, results.subject_of(Drawing("subgroups", FEATURED)) or ""
    rows: list[tuple[str, Subgroup | None]] = []
    for heading, groups in subgroups(results, model).items():
        rows.append((heading, None))
        rows += [
            (f"{each.name} ({_.count(each.events)}/{_.count(each.n)})", each) for each in groups
        ]
    shown = rows[:_MOST_ROWS]
    names = [wrap(name, 32) for name, _ in shown]
    heights = np.array([style.lines_in([name]) + 0.6 for name in names])
    places = np.cumsum(heights) - heights / 2
    figure = style.canvas(WIDTH, 1.15 + 0.14 * heights.sum())
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, metric in zip(panels, _PANELS, strict=True):
        found = [group.metrics.get(metric, {}) if group else {} for _, group in shown]
        keys = ("estimate", "conf_low", "conf_high")
        values = np.array([[row.get(key, np.nan) for row in found] for key in keys])
        _panel(axes, places, values, *_PANELS[metric])
        axes.set_xlabel(wrap(_(vocabulary.METRICS[metric]), 20))
    panels[0].set_yticks(places, names)
    panels[0].set_ylim(max(heights.sum(), 1), 0)
    for text, (__, group) in zip(panels[0].get_yticklabels(), shown, strict=True):
        text.set_fontweight("normal" if group else "bold")
    title = _("{model}, by subgroup (events/n)", model=model)
    if len(shown) < len(rows):
        title += ": " + _("{shown} of {total} rows", shown=len(shown), total=len(rows))
    figure.suptitle(wrap(title, 75), x=0.01, ha="left", size=9.5, weight="bold")
    return figure


def _panel(
    axes: Axes, places: np.ndarray, values: np.ndarray, mark: float, widest: tuple[float, float]
) -> None:
    estimates, lows, highs = np.where(np.isfinite(values), values, np.nan)
    axes.axvline(mark, **GUIDE)
    axes.hlines(places, lows, highs, color=BLUE, linewidth=1.3)
    axes.plot(estimates, places, "o", color=BLUE, markersize=4)
    (low, high), known = axes.get_xlim(), estimates[~np.isnan(estimates)]
    axes.set_xlim(
        max(low, known.min(initial=widest[0]) - 0.02),
        min(high, known.max(initial=widest[1]) + 0.02),
    )
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    style.few_ticks(axes)
