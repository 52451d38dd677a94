"""What must be known of a workbook before it is loaded, and what its reader does not tell."""

import io
import re
import shutil
import zipfile
from collections import defaultdict
from pathlib import Path
from xml.parsers import expat

from python_calamine import CalamineWorkbook, ZipError

from logitflow import limits
from logitflow.data.readers.source import check_expansion
from logitflow.errors import Refusal

Merge = tuple[tuple[int, int], tuple[int, int]]  # its first and its last cell, as (row, column)
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>]*><(?:\w+:)?(?:v|f|is)[ >]')
_CHUNK = 2**24


def open_workbook(path: Path) -> tuple[CalamineWorkbook, dict[str, list[Merge]] | None]:
    """With an OpenDocument's merged cells, by sheet. Excel's come with each sheet."""
    merges = None
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_expansion(path, sum(entry.file_size for entry in archive.infolist()))
            if "content.xml" in archive.namelist():
                merges = _OpenDocument(archive).merges
            for name in archive.namelist():
                if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                    _check_excel_sheet(archive, name)
    try:
        return CalamineWorkbook.from_path(path), merges
    except ZipError:  # it rejects archives whose two records of a file's time differ, as R's can
        return CalamineWorkbook.from_filelike(_repacked(path)), merges


def _check_extent(rows: int, columns: int) -> None:
    """The reader lays out the whole rectangle, however little of it is filled."""
    if rows * columns > limits.SHEET_CELLS:
        raise Refusal(
            f"a sheet has values as far as row {rows:,} and column {columns:,}, past the limit of "
            f"{limits.SHEET_CELLS:,} cells. Clear any stray cell beyond the table (Ctrl+End finds "
            "it), or save the table as CSV."
        )


def _check_excel_sheet(archive: zipfile.ZipFile, name: str) -> None:
    """Its stated size includes cells that are only formatted, so a large one is checked."""
    with archive.open(name) as sheet:
        stated = _DIMENSION.search(text := sheet.read(4096))
        if stated and _column_number(stated[1]) * int(stated[2]) <= limits.SHEET_CELLS:
            return
        rows = columns = 0
        while text:
            if cells := _FILLED_CELL.findall(text):
                rows = max(rows, int(cells[-1][1]))
                columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
                _check_extent(rows, columns)
            text = (more := sheet.read(_CHUNK)) and text[-200:] + more


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


class _OpenDocument:
    """One pass over the cells, which checks each sheet's extent and notes its merges."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.merges: dict[str, list[Merge]] = defaultdict(list)
        self._sheet, self._rows, self._columns, self._widest = "", 0, 0, 0
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._start
        with archive.open("content.xml") as content:
            parser.ParseFile(content)

    def _start(self, tag: str, about: dict[str, str]) -> None:
        if tag == "table:table":
            self._sheet, self._rows, self._widest = about.get("table:name", ""), 0, 0
        elif tag == "table:table-row":
            self._rows += int(about.get("table:number-rows-repeated", 1))
            self._columns = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            row, column = self._rows - 1, self._columns
            if (height := int(about.get("table:number-rows-spanned", 1))) > 1:
                self.merges[self._sheet].append(((row, column), (row + height - 1, column)))
            self._columns += int(about.get("table:number-columns-repeated", 1))
            if "office:value-type" in about:
                self._widest = max(self._widest, self._columns)
                _check_extent(self._rows, self._widest)


def _repacked(path: Path) -> io.BytesIO:
    with (
        zipfile.ZipFile(path) as archive,
        zipfile.ZipFile(copy := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as fresh,
    ):
        for name in archive.namelist():
            with archive.open(name) as source, fresh.open(name, "w") as target:
                shutil.copyfileobj(source, target)
    copy.seek(0)
    return copy
