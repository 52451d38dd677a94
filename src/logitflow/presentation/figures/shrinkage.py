"""What a penalty does to a model, and how far its predictions move from sample to sample."""

import numpy as np
from matplotlib.figure import Figure

from logitflow.checks.favoured import favoured
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, GUIDE, INK, PALE, WIDTH, wrap
from logitflow.presentation.results import Results

_MOST_NAMED, _MOST_PANELS = 6, 6


def penalty(results: Results, model: str) -> Figure:
    _, choice = results.language, results.models[model]["choice"]
    is_tuned = bool(len(choice["inner_deviance"]))
    figure = style.canvas(WIDTH if is_tuned else 4.6, 3)
    figure.suptitle(wrap(model, 45), x=0.01, ha="left", size=9.5, weight="bold")
    left, *right = figure.subplots(1, 2 if is_tuned else 1, squeeze=False).flat
    places, rows, entries = np.log(choice["penalties"]), results.coefficients(model), []
    for index, (column, path) in enumerate(zip(choice["columns"], choice["path"], strict=True)):
        if index < _MOST_NAMED:
            (line,) = left.plot(places, path, linewidth=1.3, **style.series(index))
            entries.append((line, wrap(results.coefficient(rows[column]["parts"]), 36)))
        else:
            (line,) = left.plot(places, path, color=PALE, linewidth=0.8, zorder=0.5)
            entries += [(line, _("Other terms"))] if index == _MOST_NAMED else []
    left.axhline(0, **GUIDE)
    left.set_ylabel(_("Coefficient, per SD"))
    for axes in right:
        mean, error = (np.array(choice[key]) for key in ("inner_deviance", "inner_error"))
        mean, error = np.where(np.isfinite(mean + error), [mean, error], np.nan)
        axes.fill_between(places, mean - error, mean + error, color=INK, alpha=0.12, linewidth=0)
        axes.plot(places, mean, color=INK)
        axes.set_ylabel(_("Held-out deviance, ±1 error"))
    for axes in (left, *right):
        mark = axes.axvline(np.log(choice["penalty"]), color=INK, linewidth=0.9, linestyle="--")
        style.ratio_ticks(axes.xaxis, _, 4)
        axes.set_xlabel(_("Penalty (λ)"))
    name = _("Chosen: λ = {penalty}", penalty=_.number(choice["penalty"]))
    style.legend(
        figure, [*entries, (mark, name if is_tuned else f"λ = {_.short(choice['penalty'])}")]
    )
    return figure


def instability(results: Results) -> Figure:
    _, first = results.language, favoured(results).model
    rows = sorted(results.rows("instability"), key=lambda row: row["model"] != first)[:_MOST_PANELS]
    across = style.across(len(rows))
    height = 3.6 if across == 1 else 5.6 / across + 0.2
    figure, panels = style.panels(max(len(rows), 1), across, height, sharex=True, sharey=True)
    entries = []
    for axes, row in zip(panels, rows, strict=False):
        x, (low, lower, upper, high) = row["predicted"], row["quantiles"]
        wide = axes.vlines(x, low, high, color=BLUE, linewidth=0.8)
        narrow = axes.vlines(x, lower, upper, color=BLUE, linewidth=3)
        axes.axline((x[0], x[0]), slope=1, **GUIDE)
        axes.set_title(wrap(row["model"], 66 // across))
        style.few_ticks(axes, 5)
        entries = [(narrow, _("Half of the replicates")), (wide, _("95% of the replicates"))]
    for axes in panels[-across:]:
        axes.set_xlabel(_("The model's prediction"))
        axes.tick_params(labelbottom=True)
    figure.supylabel(_("Prediction by a replicate's model"), size=9)
    if entries:
        style.legend(figure, entries)
    return figure
