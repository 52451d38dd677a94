"""Excel and OpenDocument spreadsheets."""

from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook

from logitflow.data.columns import Categories, Column, tidy
from logitflow.data.readers.source import (
    HEADER_SEARCH,
    Options,
    Source,
    check_last_row,
    find_header,
    is_blank,
    is_note,
    spell_cell,
)
from logitflow.errors import Refusal, quoted, suggestion

Rows = list[list[Any]]


def open_sheet(path: Path, options: Options) -> Source:
    with CalamineWorkbook.from_path(path) as workbook:
        rows = _choose(workbook, options.sheet)
    at, _ = find_header(list(map(_texts, rows[:HEADER_SEARCH])), options.expected)
    names, body = list(map(tidy, _texts(rows[at]))), rows[at + 1 :]
    while body and (is_blank(last := _texts(body[-1])) or is_note(last, len(names))):
        body.pop()
    if not body:
        raise Refusal("there are no rows under the header.")
    check_last_row(_texts(body[-1]), list(map(_texts, body[-1000:-1])))
    if not options.keep_empty:
        body = [row for row in body if any(not isinstance(c, str) or c.strip() for c in row)]

    def read(wanted: list[int]) -> list[Column]:
        return [_column([row[index] for row in body], options.decimal) for index in wanted]

    return Source(names, read, options.decimal, read_as_typed=read)  # a cell's type is no guide


def _choose(workbook: CalamineWorkbook, sheet: str | None) -> Rows:
    names = workbook.sheet_names
    if sheet is not None and sheet not in names:
        raise Refusal(f"there is no sheet '{sheet}'. {suggestion(sheet, names)}")
    sheets = {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in ([sheet] if sheet else names)
    }
    tables = [name for name, rows in sheets.items() if _holds_a_table(rows)]
    if len(tables) > 1:
        raise Refusal(f"several sheets hold data: {quoted(tables)}. Name one in data.sheet.")
    return sheets[tables[0]] if tables else max(sheets.values(), key=len)


def _holds_a_table(rows: Rows) -> bool:
    return sum(len(row) - row.count("") > 1 for row in rows[:HEADER_SEARCH]) > 1


def _texts(row: list[Any]) -> list[str]:
    return list(map(spell_cell, row))


def _column(cells: list[Any], decimal: str | None) -> Column:
    if all(type(cell) in (int, float) or cell == "" for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    texts = _texts(cells)
    if decimal == "comma":  # numeric cells are then spelt like the text beside them
        texts = [
            t.replace(".", ",") if isinstance(c, float) else t
            for c, t in zip(cells, texts, strict=True)
        ]
    levels: dict[str, int] = {}
    codes = np.array([levels.setdefault(text, len(levels)) for text in texts], np.int32)
    return Categories.of(codes, levels, "text")
