"""How models, tables and figures show themselves, in a terminal and in Jupyter."""

from functools import partial
from html import escape
from io import BytesIO
from typing import TYPE_CHECKING

import pandas as pd

from logitflow.inference.summary import Summary
from logitflow.presentation.results import Results
from logitflow.results.registry import Drawing
from logitflow.results.tables import Table, header

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Jupyter would otherwise set whatever lies between two dollar signs as mathematics.
_AS_TYPED = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'
_FIGURE_DPI = 120


class WholeTable(pd.DataFrame):
    """Printed with every column: pandas would hide the middle ones, such as AIC."""

    def __repr__(self) -> str:
        with pd.option_context("display.max_columns", None):
            return super().__repr__()

    def _repr_html_(self) -> str | None:
        with pd.option_context("display.max_columns", None):
            page = super()._repr_html_()  # type: ignore[misc]
        return page and _AS_TYPED.format(page)


def as_frame(name: str, table: Table, without: tuple[str, ...] = ("model",)) -> pd.DataFrame:
    """With the columns of the workflow's table."""
    return pd.DataFrame(
        table, columns=[each for each in header(name, table) if each not in without]
    )


def as_text(summary: Summary) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*summary.cells, strict=True))
    lines = [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in summary.cells
    ]
    blocks = ([summary.formula, summary.about], lines, summary.variances, summary.notes)
    return "\n\n".join("\n".join(block) for block in blocks if block)


def as_html(summary: Summary) -> str:
    titles, *rows = ([escape(cell) for cell in row] for row in summary.cells)
    head = "".join(f"<th>{title}</th>" for title in titles)
    body = "".join(
        f'<tr><th style="text-align: left">{name}</th><td>{"</td><td>".join(cells)}</td></tr>'
        for name, *cells in rows
    )
    notes = "<br>".join(map(escape, [*summary.variances, *summary.notes]))
    return _AS_TYPED.format(
        f"<p><code>{escape(summary.formula)}</code><br>{escape(summary.about)}</p>"
        f'<table class="dataframe"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
        f"<p>{notes}</p>"
    )


def as_figure(results: Results, drawing: Drawing) -> "Figure":
    """In the workflow's style, which the user's own figures do not catch."""
    import matplotlib as mpl

    from logitflow.presentation.figures.drawing import draw
    from logitflow.presentation.figures.style import use_style

    use_style.cache_clear()
    try:
        with mpl.rc_context():
            figure = draw(results, drawing, _FIGURE_DPI)
    finally:
        use_style.cache_clear()
    # Without this, Jupyter shows figures only once pyplot has drawn one.
    vars(figure)["_repr_png_"] = partial(_png, figure)
    return figure


def _png(figure: "Figure") -> bytes:
    figure.savefig(content := BytesIO(), format="png")
    return content.getvalue()
