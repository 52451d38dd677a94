"""One look for every figure: colour-blind safe, printable in grey, and with text kept as typed."""

import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from logitflow.presentation.figures import fonts
from logitflow.presentation.language import Language

# Okabe and Ito's palette
BLUE, ORANGE, GREEN, RED, PINK, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"
_COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY, INK)
_LINES, _MARKERS = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1))), "osD^vPX<>*hp"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": ":", "zorder": 1}
WIDTH = 6.5  # inches: a journal's full page


@cache
def use_style() -> None:
    mpl.rcdefaults()
    mpl.rcParams.update(
        {
            "font.family": fonts.MAIN,
            "font.size": 9,
            "axes.titlesize": 9.5,
            "axes.titlelocation": "left",
            "axes.titleweight": "bold",
            "axes.titley": 1.0,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.edgecolor": INK,
            "axes.linewidth": 0.7,
            "axes.formatter.useoffset": False,
            "axes.formatter.limits": (-5, 8),
            "xtick.labelsize": 8,
            "ytick.labelsize": 8,
            "legend.fontsize": 8,
            "legend.frameon": False,
            "lines.linewidth": 1.6,
            "lines.markersize": 4.5,
            "figure.constrained_layout.h_pad": 0.06,
            "figure.constrained_layout.w_pad": 0.06,
            "figure.constrained_layout.wspace": 0.04,
            "text.parse_math": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "logitflow",
            "pdf.fonttype": 42,
        }
    )


def canvas(width: float, height: float) -> Figure:
    use_style()
    return Figure((width, height), layout="constrained")


def across(count: int) -> int:
    """How many of so many panels go in a row."""
    return 2 if count == 4 else min(max(count, 1), 3)


def panels(
    count: int, columns: int, height: float, extra: float = 0.3, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A grid of `count` panels, each `height` inches tall."""
    rows = -(-count // columns)
    figure = canvas(WIDTH if columns > 1 else 4.6, rows * height + extra)
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def series(index: int) -> dict[str, Any]:
    """A model's colour and dash, the same in every figure."""
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _LINES[index % len(_LINES)]}


def marker(index: int) -> dict[str, Any]:
    return {"color": series(index)["color"], "marker": _MARKERS[index % len(_MARKERS)]}


def wrap(text: str, width: int) -> str:
    characters = width * len(text) // _breadth(text) if text else width
    return textwrap.fill(text, max(characters, 1), break_on_hyphens=False)


def _breadth(text: str) -> int:
    """In Latin letters, of which a Chinese character takes two."""
    return sum(2 if east_asian_width(each) in "WF" else 1 for each in text)


def lines_in(texts: Sequence[str]) -> int:
    return max((text.count("\n") + 1 for text in texts), default=1)


def legend(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """Under the panels, where it covers nothing. The figure grows to make room."""
    width, height = figure.get_size_inches()
    labels = [wrap(label, int(width * 12)) for _, label in entries]
    longest = max(_breadth(line) for label in labels for line in label.splitlines() or [""])
    columns = max(min(int(width / (0.068 * longest + 0.55)), len(labels)), 1)
    figure.legend(
        [handle for handle, _ in entries], labels, loc="outside lower center", ncols=columns
    )
    figure.set_size_inches(
        width, height + 0.1 + 0.17 * lines_in(labels) * -(-len(labels) // columns)
    )


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Categories down the left side, the first at the top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


class _LocalNumbers(ScalarFormatter):
    def __init__(self, language: Language) -> None:
        super().__init__()
        self.language = language

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.language.localise(super().__call__(x, pos))


def few_ticks(axes: Axes, most: int = 4) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))


def ratio_ticks(axis: Axis, language: Language, most: int = 6) -> None:
    """The axis holds logarithms; label it with round ratios."""
    low, high = np.clip(axis.get_view_interval(), -690, 690)
    decades = (high - low) / np.log(10)
    if decades < 0.75:
        ticks = np.asarray(
            MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(np.exp(low), np.exp(high))
        )
    else:
        multiples = (1, 2, 5) if decades < 0.45 * most else (1,)
        stride = int(decades // most) + 1
        ticks = np.array(
            [
                each * 10.0**power
                for power in range(-300 // stride * stride + stride, 300, stride)
                for each in multiples
            ]
        )
    ticks = ticks[(ticks >= np.exp(low)) & (ticks <= np.exp(high))]
    axis.set_ticks(np.log(ticks), [language.localise(f"{tick:g}") for tick in ticks])


def localise_ticks(figure: Figure, language: Language) -> None:
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if type(axis.get_major_formatter()) is ScalarFormatter:
                axis.set_major_formatter(_LocalNumbers(language))
