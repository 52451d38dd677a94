"""Imputed beside observed values, and the chains, for the columns with the most gaps."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from logitflow.presentation.figures import style
from logitflow.presentation.figures.style import BLUE, ORANGE, WIDTH, wrap
from logitflow.presentation.results import Results

_MOST_TICKS = 6


def imputation(results: Results) -> Figure:
    _, pictures = results.language, results.rows("imputed_values")
    if not pictures:
        figure = style.canvas(WIDTH, 0.6)
        figure.suptitle(_("No column has enough gaps to draw."), size=9)
        return figure
    figure, axes = style.panels(2 * len(pictures), 2, 1.45)
    for picture, left, right in zip(pictures, axes[::2], axes[1::2], strict=True):
        is_factor, places = "levels" in picture, np.arange(len(picture["observed"]))
        for key, shift, colour in (("observed", -0.2, BLUE), ("imputed", 0.2, ORANGE)):
            left.bar(places + shift, 100 * np.array(picture[key]), 0.4, color=colour)
        if is_factor:
            names = [wrap(results.level(level), 10) for level in picture["levels"]]
        else:
            names = list(map(_.short, picture["centres"]))
        every = -(-len(names) // _MOST_TICKS)
        left.set_xticks(places[::every], names[::every])
        left.set_ylabel("%")
        left.set_title(wrap(results.label(picture["variable"]), 40))
        chains = np.transpose(picture["chains"])
        right.plot(np.arange(len(chains)) + 1, chains, color=ORANGE, linewidth=0.7, alpha=0.7)
        right.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        title = _("Share imputed at the commonest level") if is_factor else _("Mean imputed value")
        right.set_title(wrap(title, 40), weight="normal")
    axes[-1].set_xlabel(_("Cycle"))
    style.legend(figure, [(Patch(color=BLUE), _("Observed")), (Patch(color=ORANGE), _("Imputed"))])
    return figure
