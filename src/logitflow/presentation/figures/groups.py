"""The groups' effects in a mixed model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from logitflow.checks.favoured import favoured
from logitflow.presentation import groups
from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, GUIDE, wrap
from logitflow.presentation.results import Results
from logitflow.results.tables import Row

_MOST_NAMED = 30


def effects(results: Results) -> Figure:
    """Of the findings' model, or else of the last that has groups."""
    if (model := favoured(results).model) not in results.mixed:
        model = results.mixed[-1]
    pictures = results.row("pictures", model=model)["groups"]
    named = [len(each["levels"]) for each in pictures if len(each["levels"]) <= _MOST_NAMED]
    height = max(2.9, 1.2 + 0.13 * max(named, default=0))
    figure, panels = style.panels(max(len(pictures), 1), 2 if len(pictures) > 1 else 1, height)
    figure.suptitle(wrap(model, 50), x=0.01, ha="left", size=9.5, weight="bold")
    for axes, picture in zip(panels, pictures, strict=False):
        _panel(results, model, axes, picture)
    return figure


def _panel(results: Results, model: str, axes: Axes, picture: Row) -> None:
    _, ranks, ratio = results.language, picture["ranks"], results.ratio_name(model)
    name = groups.effect(results, model, picture["term"])
    title = wrap(f"{name} ({groups.grouping(results, picture['group'])})", 36)
    if not len(ranks):
        reason = _(
            "No group is shown: each has fewer than {count} observations (report.smallest_group).",
            count=results.study["report"]["smallest_group"],
        )
        axes.set_title(title, weight="normal")
        axes.text(0, 0.95, wrap(reason, 36), va="top", transform=axes.transAxes)
        axes.set_axis_off()
        return
    estimates, margins = np.array(picture["estimates"]), np.array(picture["margins"])
    is_few = len(ranks) <= _MOST_NAMED
    axes.hlines(ranks, estimates - margins, estimates + margins, BLUE, linewidth=0.8, alpha=0.5)
    axes.plot(estimates, ranks, "o", color=BLUE, markersize=3.5 if is_few else 2)
    axes.axvline(0, **GUIDE)
    if is_few:
        axes.set_yticks(ranks, [wrap(level, 24) for level in picture["levels"]])
    else:
        axes.set_ylabel(_("Rank"))
    if picture["too_small"]:
        title += "\n" + _("Too small to show: {count}", count=_.count(picture["too_small"]))
    axes.set_title(title, weight="normal")
    label = _(
        "{level} against {reference}",
        level=ratio or _("Coefficient"),
        reference=_("a typical group"),
    )
    axes.set_xlabel(wrap(f"{label} ({results.interval})", 36))
    if ratio:
        style.ratio_ticks(axes.xaxis, _, 5)
