"""What the Word and the LaTeX manuscript share."""

import re

from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.regression_table import side_by_side
from logitflow.presentation.manuscript.table_one import table_one
from logitflow.presentation.results import Results

_FIRST_COLUMN = 0.28  # of the text's width, at least


def printed_tables(results: Results) -> list[Grid]:
    return [grid for grid in (table_one(results), *side_by_side(results)) if grid.rows]


def column_widths(grid: Grid) -> list[float]:
    others = len(grid.header) - 1
    each = min((1 - _FIRST_COLUMN) / others, 0.25)
    return [min(1 - others * each, 0.5), *[each] * others]


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f]+", " ", text)
