"""Delimited text. Arrow parses it; a file too irregular for Arrow is first tidied row by row."""

import codecs
import csv
import io
import re
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from logitflow.columns.arrow import from_arrow, indices
from logitflow.columns.column import Categories, Column, is_missing
from logitflow.columns.stored import has_long_codes
from logitflow.columns.text import MISSING, is_long_code, read_numbers
from logitflow.data.readers.layout import Layout, encoding_of, find_layout, split_rows
from logitflow.data.readers.source import (
    Options,
    Source,
    check_expansion,
    check_first_rows,
    check_last_rows,
    count_captions,
    is_blank,
    is_note,
)
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array

_CHUNK = 2**20
_SUFFIXES = (".csv", ".tsv", ".txt", ".gz")
_BYTES = pa.dictionary(pa.int32(), pa.binary())


def open_text(path: Path, options: Options) -> Source:
    with pa.input_stream(path) as stream:
        head = stream.read(_CHUNK)
    wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if path.suffix.lower() not in _SUFFIXES and b"\0" in head[:4096] and not wide:
        raise Refusal(
            f"logitflow does not read this kind of '{path.suffix}' file. Save it as delimited "
            "text, .xlsx, .xls, .ods, .dta, .sav or .parquet."
        )
    if len(head) == _CHUNK and not wide:
        head = head[: head.rfind(b"\n") + 1] or head  # not in the middle of a character
    encoding = codecs.lookup(options.encoding or encoding_of(head)).name
    layout = find_layout(head.decode(encoding, "replace"), options)
    check_first_rows(layout.head, options)
    decimal, point_is_usual = (options.decimal, True) if options.decimal else layout.decimal()
    parsed_as = decimal or ("point" if point_is_usual else None)
    file = _File(path, encoding, layout, parsed_as, options.keep_empty)
    as_typed, captions = replace(file, decimal=None).read, count_captions(layout.head)
    return Source(layout.names, file.read, decimal, point_is_usual, as_typed, captions=captions)


class _Irregular(Exception):
    pass


@dataclass
class _File:
    path: Path
    encoding: str
    layout: Layout
    decimal: str | None  # None: leave numbers as text, to be interpreted with care
    keep_empty: bool
    tidied: bytes | None = None

    def read(self, wanted: list[int]) -> list[Column]:
        numeric = set(filter(self._looks_numeric, wanted))
        columns = self._columns(wanted, numeric)
        for at, column in enumerate(columns):  # an identifier that grew long after the first rows
            if not isinstance(column, Categories) and has_long_codes(column):
                columns[at] = self._columns([wanted[at]], set())[0]
        width = len(self.layout.names)
        empty = _empty_rows(columns, MISSING)
        if empty.any() and width > 1:  # the other columns tell whether such a row is blank
            blank = np.flatnonzero(empty)
            empty[blank] = _empty_rows(self._columns(list(range(width)), set(), blank), ("",))
            if self.keep_empty:
                empty = np.logical_and.accumulate(empty[::-1])[::-1]
            columns = [column[~empty] for column in columns] if empty.any() else columns
        return columns

    def _looks_numeric(self, index: int) -> bool:
        cells = [cell.strip() for row in self.layout.head[:100] for cell in row[index : index + 1]]
        cells = [cell for cell in cells if cell not in MISSING]
        if not self.decimal or any(map(is_long_code, cells)):
            return False
        return not np.isnan(read_numbers(cells, self.decimal)).any()

    def _columns(
        self, wanted: list[int], numeric: set[int], rows: Any = slice(None)
    ) -> list[Column]:
        while True:
            try:
                arrays = self._parse(wanted, numeric).columns
                break
            except (pa.ArrowInvalid, _Irregular) as error:
                failed = re.search(r"In CSV column #(\d+)", str(error))
                if failed and int(failed[1]) in numeric:
                    numeric = numeric - {int(failed[1])}
                elif self.tidied is None:
                    self.tidied = self._tidy()
                else:
                    raise
        columns = []
        while arrays:  # one at a time, so that the data is never held twice
            columns.append(_decoded(arrays.pop(0))[rows])
        return columns

    def _parse(self, wanted: list[int], numeric: set[int]) -> Any:
        layout, raw = self.layout, self.tidied is None
        lines, quotes = self._survey if raw else (0, True)
        separator = layout.separator if raw else ","
        table = pyarrow.csv.read_csv(
            self.path if raw else pa.BufferReader(self.tidied),
            pyarrow.csv.ReadOptions(
                skip_rows=layout.skip if raw else 0,
                column_names=[str(index) for index in range(len(layout.names))],
                encoding=self.encoding if raw and self.encoding != "utf-8" else "utf8",
                block_size=4 * _CHUNK,
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=quotes),
            pyarrow.csv.ConvertOptions(
                include_columns=[str(index) for index in wanted],
                column_types={str(i): pa.float64() if i in numeric else _BYTES for i in wanted},
                null_values=list(MISSING),
                decimal_point="," if self.decimal == "comma" else ".",
            ),
        )
        if raw and quotes and table.num_rows != lines - layout.skip:
            raise _Irregular  # a stray quote may have swallowed rows
        return table

    @cached_property
    def _survey(self) -> tuple[int, bool]:
        """The number of lines, and whether any has a quote."""
        layout = self.layout
        size, lines, quotes, tail = 0, 0, False, b""
        with pa.input_stream(self.path) as stream:
            while chunk := stream.read(_CHUNK):
                check_expansion(self.path, size := size + len(chunk))
                lines += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
                quotes, tail = quotes or b'"' in chunk, (tail + chunk[-8192:])[-8192:]
        if layout.separator == " " or layout.padded or not "a".encode(self.encoding).isascii():
            raise _Irregular
        ending = tail.decode(self.encoding, "replace").splitlines()
        rows = [row for row in split_rows(ending, layout.separator) if not is_blank(row)]
        if not rows or is_note(rows[-1], len(layout.names)):
            raise _Irregular
        check_last_rows(rows)
        return lines + 1 - tail[len(tail.rstrip(b"\r\n")) :].count(b"\n"), quotes

    def _tidy(self) -> bytes:
        """The rows as plain CSV, without the notes under them; or a refusal that names the line."""
        layout, width = self.layout, len(self.layout.names)
        # Bytes that the encoding lacks pass through, to be judged only if their column is used.
        text = io.TextIOWrapper(pa.input_stream(self.path), self.encoding, "surrogateescape")
        reader = split_rows(islice(text, layout.skip, None), layout.separator)
        output = io.StringIO()
        writer, notes, recent = (
            csv.writer(output),
            list[tuple[list[str], int]](),
            deque[list[str]](maxlen=1000),
        )

        def write(row: list[str], line: int) -> None:
            if is_blank(row[width:]) and (len(row) >= width or is_blank(row)):
                writer.writerow((row + [""] * width)[:width])
                return
            raise Refusal(
                f"line {line} has {len(row)} values where the header has {width}: "
                f"{layout.separator.join(row)[:80]!r}. Quote values that hold '{layout.separator}'."
            )

        line = layout.skip + 1
        with text:
            for row in reader:
                if any(
                    _swallows_rows(cell, layout.separator, width) for cell in row if "\n" in cell
                ):
                    raise Refusal(f"a quote on line {line} is never closed. Remove it or close it.")
                if is_note(row, width) or (notes and is_blank(row)):
                    notes.append((row, line))
                elif len(row) > 1 or not is_blank(row) or (row and width == 1):
                    for held in notes:
                        write(*held)
                    notes.clear()
                    write(row, line)
                    recent.extend([] if is_blank(row) else [row])
                line = layout.skip + reader.line_num + 1
        if not recent:
            raise Refusal("there are no rows under the header.")
        check_last_rows(list(recent))
        return output.getvalue().encode(errors="surrogateescape")


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a value of several lines holds what looks like a whole further row."""
    return any(
        line.count(separator) == width - 1 and f"{separator} " not in line
        for line in cell.splitlines()[1:]
        if line
    )


def _decoded(array: Any) -> Column:
    if array.type != _BYTES:
        return from_arrow(array)
    array = array.combine_chunks()
    words = array.dictionary.to_pylist()
    encoding = encoding_of(
        b" " + b" ".join(words)
    )  # a file that starts in ASCII shows it only here
    return Categories.of(indices(array), (word.decode(encoding) for word in words), "text")


def _empty_rows(columns: list[Column], words: Collection[str]) -> Array:
    empty = np.ones(len(columns[0]), bool)
    for column in columns:
        if not empty.any():
            break
        if isinstance(column, Categories):
            empty &= column.lookup([level.strip() in words for level in column.levels], True)
        else:
            empty &= is_missing(column)
    return empty
