"""Excel and OpenDocument spreadsheets."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from logitflow.columns.column import Column, tidy
from logitflow.columns.stored import from_cells, spell_cell
from logitflow.data.readers.source import (
    HEADER_SEARCH,
    Options,
    Source,
    check_first_rows,
    check_last_rows,
    check_skipped,
    count_captions,
    find_header,
    is_note,
)
from logitflow.data.readers.workbooks import Merge, open_workbook
from logitflow.errors import Refusal, quoted, suggestion


@dataclass
class _Cells:
    """A sheet's rows that hold anything, and where each lies."""

    places: list[int]
    rows: list[list[Any]]
    first_column: int

    @classmethod
    def of(cls, sheet: CalamineSheet) -> "_Cells":
        cells = cls([], [], sheet.start[1] if sheet.start else 0)
        for place, row in enumerate(sheet.iter_rows() if sheet.start else ()):
            if row.count("") < len(row) and any(not isinstance(c, str) or c.strip() for c in row):
                cells.places.append(place)
                cells.rows.append(row)
        return cells

    def keep(self, rows: slice) -> None:
        self.places, self.rows = self.places[rows], self.rows[rows]

    def fill(self, merges: list[Merge]) -> None:
        """A cell that is merged down over several rows holds for all of them."""
        for (top, left), (bottom, _) in merges:
            first, column = bisect_left(self.places, top), left - self.first_column
            rows = self.rows[first : bisect_right(self.places, bottom)]
            if rows and self.places[first] == top and 0 <= column < len(rows[0]):
                for row in rows[1:]:
                    row[column] = rows[0][column]

    def with_empty_rows(self) -> list[list[Any]]:
        filled, empty = dict(zip(self.places, self.rows, strict=True)), [""] * len(self.rows[0])
        return [filled.get(place, empty) for place in range(self.places[0], self.places[-1] + 1)]


def open_sheet(path: Path, options: Options) -> Source:
    workbook, merges = open_workbook(path)
    with workbook:
        sheet = _choose(workbook, options.sheet, with_merges=merges is None)
    cells = _Cells.of(sheet)
    cells.fill(sheet.merged_cell_ranges if merges is None else merges.get(sheet.name, []))
    head = list(map(_texts, cells.rows[: 2 * HEADER_SEARCH]))
    at, _ = find_header(head, options.expected)
    names, skipped = list(map(tidy, head[at])), options.rows_to_skip(head[at + 1 :])
    if skipped and options.training:
        last = cells.places[: at + 1 + skipped][-1]
        check_skipped(head[at + 1 :], skipped, passed_over=last - skipped)
    end = len(cells.rows)
    while end > at and is_note(_texts(cells.rows[end - 1]), len(names)):
        end -= 1
    cells.keep(slice(at + 1 + skipped, end))
    if not cells.rows:
        raise Refusal("there are no rows under the header.")
    check_first_rows(list(map(_texts, cells.rows[:1000])), options)
    check_last_rows(list(map(_texts, cells.rows[-1000:])))
    body = cells.with_empty_rows() if options.keep_empty else cells.rows

    def read(wanted: list[int]) -> list[Column]:
        return [from_cells([row[index] for row in body]) for index in wanted]

    captions = count_captions(head[at + 1 + skipped :])
    # A cell's type is no guide to whether digits are a code.
    return Source(names, read, options.decimal, read_as_typed=read, captions=captions)


def _choose(workbook: CalamineWorkbook, name: str | None, with_merges: bool) -> CalamineSheet:
    """The sheet that is named, or else the one on view that holds a table."""
    if name is not None and name not in workbook.sheet_names:
        raise Refusal(f"there is no sheet '{name}'. {suggestion(name, workbook.sheet_names)}")
    visible = [
        each.name
        for each in workbook.sheets_metadata
        if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
    ]
    sheets = [
        workbook.get_sheet_by_name(each, load_merged_cells=with_merges)
        for each in ([name] if name else visible)
    ]
    tables = list(filter(_holds_a_table, sheets))
    if len(tables) > 1:
        names = quoted(sheet.name for sheet in tables)
        raise Refusal(f"several sheets hold data: {names}. Name one in data.sheet.")
    return tables[0] if tables else max(sheets, key=lambda sheet: sheet.height)


def _holds_a_table(sheet: CalamineSheet) -> bool:
    rows = sheet.to_python(nrows=HEADER_SEARCH)
    return sum(len(row) - row.count("") > 1 for row in rows) > 1


def _texts(row: list[Any]) -> list[str]:
    return list(map(spell_cell, row))
