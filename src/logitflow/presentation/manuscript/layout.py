"""What the Word and the LaTeX manuscript share: their tables, and how each fits a page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from logitflow.presentation.grid import Grid
from logitflow.presentation.language import Language
from logitflow.presentation.manuscript.effects_table import effects_table
from logitflow.presentation.manuscript.regression_table import regression_table
from logitflow.presentation.manuscript.table_one import table_one
from logitflow.presentation.report.prediction_tables import performance
from logitflow.presentation.report.sample_tables import training_and_test
from logitflow.presentation.results import Results

LINE_BREAK = "\N{LINE SEPARATOR}"  # within a cell
# In points, for 9-point type on A4 or letter paper.
PORTRAIT, LANDSCAPE = 468, 648
_PADDING, _INDENT, _MOST_SPARE = 7, 12, 40
_WRAPPED_NAMES, _WIDEST_NAMES = 120, 230  # of a column of words
_BOLD = 1.05  # times as wide
_SHORT = 25  # rows


@dataclass(frozen=True)
class Printed:
    grid: Grid
    widths: list[float]  # in points
    is_landscape: bool
    continues: bool = False  # the table before it, whose number it keeps

    @property
    def page(self) -> float:
        return LANDSCAPE if self.is_landscape else PORTRAIT

    @property
    def is_short(self) -> bool:
        return len(self.grid.rows) <= _SHORT

    def keeps_with_next(self, row: int) -> bool:
        """A short table stays on one page, and a heading with its first level."""
        indented = self.grid.indented
        return self.is_short or (row not in indented and row + 1 in indented)


def printed_tables(results: Results) -> list[Printed]:
    grids = [table_one(results), regression_table(results), effects_table(results)]
    grids += [
        training_and_test(results),
        performance(results, results.study["publication"]["digits"]),
    ]
    return [part for grid in grids if grid.rows for part in _parts(grid, results.language)]


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\ufffe\uffff]+", " ", text)


def _parts(grid: Grid, _: Language) -> Iterator[Printed]:
    """The whole table if any page holds it; else as few equal parts as will do."""
    columns = range(grid.words, len(grid.header))
    for size in range(len(columns), 0, -1):
        size = -(-len(columns) // -(-len(columns) // size))
        starts = range(0, len(columns), size)
        parts = [_on_a_page(_only(grid, columns[at : at + size])) for at in starts]
        if all(fits for __, fits in parts) or size == 1:
            yield parts[0][0]
            for part, __ in parts[1:]:
                continued = replace(part.grid, caption=grid.caption + _(" (continued)"))
                yield replace(part, grid=continued, continues=True)
            return


def _on_a_page(grid: Grid) -> tuple[Printed, bool]:
    """Upright if it fits, with each interval under its number if need be; else sideways."""
    columns = list(zip(*grid.rows, strict=True))[: grid.words]
    names = [min(_INDENT + max(map(_points, each)), _WIDEST_NAMES) for each in columns]
    least = sum(min(each, _WRAPPED_NAMES) for each in names)
    stacked = replace(
        grid, rows=[[*row[: grid.words], *map(_stacked, row[grid.words :])] for row in grid.rows]
    )
    choices = [(each, page) for page in (PORTRAIT, LANDSCAPE) for each in (grid, stacked)]
    fitting = [(each, page) for each, page in choices if least + sum(_number_widths(each)) <= page]
    shown, page = (fitting or choices[-1:])[0]
    numbers = _number_widths(shown)
    for_names = min(max(page - sum(numbers), least), sum(names))
    spare = min((page - for_names - sum(numbers)) / len(numbers), _MOST_SPARE)
    widths = [*(each * for_names / sum(names) for each in names), *(n + spare for n in numbers)]
    measures = grid.measures
    if any(_BOLD * _points(text) > width for text, width in zip(measures, widths, strict=False)):
        measures = [text.replace(" (", f"{LINE_BREAK}(") for text in measures]
    return Printed(replace(shown, measures=measures), widths, page == LANDSCAPE), bool(fitting)


def _number_widths(grid: Grid) -> list[float]:
    def width(at: int) -> float:
        lines = (line for row in grid.rows for line in row[at].split(LINE_BREAK))
        words = " ".join([grid.header[at], *grid.measures[at : at + 1]]).split()
        return max([*map(_points, lines), *(_BOLD * _points(word) for word in words)])

    return [width(at) for at in range(grid.words, len(grid.header))]


def _points(text: str) -> float:
    """About how wide a column must be for it, in the wider of the two files' fonts."""
    return _PADDING + sum(
        3.1 if each in " .,()ilt" else 4.7 if each.isdigit() or each.islower() else 7.4
        for each in text
    )


def _stacked(cell: str) -> str:
    """With an interval on a line of its own. A percentage or an error has no space in it."""
    return re.sub(r" (?=\([^)]* \S+ )", LINE_BREAK, cell)


def _only(grid: Grid, columns: range) -> Grid:
    """The names, some of the other columns, and the rows that those have anything in."""
    places = [*range(grid.words), *columns]
    kept: list[int] = []
    for at in reversed(range(len(grid.rows))):
        heads_one = at not in grid.indented and kept[-1:] and kept[-1] in grid.indented
        is_whole = len(places) == len(grid.header)
        if is_whole or heads_one or any(grid.rows[at][place] for place in columns):
            kept.append(at)
    kept.reverse()
    return replace(
        grid,
        header=[grid.header[place] for place in places],
        measures=[grid.measures[place] for place in places] if grid.measures else [],
        rows=[[grid.rows[at][place] for place in places] for at in kept],
        indented=frozenset(new for new, at in enumerate(kept) if at in grid.indented),
        rule_before=grid.rule_before and sum(at < grid.rule_before for at in kept),
    )
