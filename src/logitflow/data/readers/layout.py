"""How a text file is laid out, judged from its first lines."""

import csv
import io
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Any

import charset_normalizer

from logitflow.columns.column import tidy
from logitflow.columns.text import decimal_marks
from logitflow.data.readers.source import Options, check_skipped, find_header, is_blank
from logitflow.errors import Refusal

_LINES = 500
_SEPARATORS = "\t;|, "  # of two that fit equally, the earlier is less likely to be part of a value


@dataclass(frozen=True)
class Layout:
    separator: str
    skip: int  # lines before the first row of data
    names: list[str]
    head: list[list[str]]  # the first rows of data
    padded: bool  # spaces stand between a separator and an opening quote

    def decimal(self) -> tuple[str | None, bool]:
        """The file's decimal mark, if that is plain; and whether 1.234 is safe to read as it is."""
        cells = [cell.strip() for row in self.head for cell in row if "," in cell or "." in cell]
        marks = decimal_marks(cells[:2000])
        if self.separator == "," or "point" in marks:
            return None, True
        if self.separator == ";":
            return "comma" if marks else None, False
        return None, not marks


def encoding_of(content: bytes) -> str:
    """The first that fits. Windows-1252 fits nearly anything, so it comes last."""
    usual = ["utf_8", "utf_16", "cp1252"]
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=usual, threshold=inf, preemptive_behaviour=False
    )
    if not matches:
        raise Refusal("this is not text in UTF-8, UTF-16 or Windows-1252. Set data.encoding.")
    return min((name for match in matches for name in match.could_be_from_charset), key=usual.index)


def split_rows(lines: Iterable[str], separator: str) -> Any:
    csv.field_size_limit(2**30)
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_layout(head: str, options: Options) -> Layout:
    lines = io.StringIO(head.lstrip("\ufeff"), newline=None).readlines()[:_LINES]
    layout = max((_try(lines, each, options) for each in _SEPARATORS), key=lambda pair: pair[0])[1]
    if options.skip_rows and options.training:
        rows = list(split_rows(lines[: layout.skip], layout.separator))
        skipped = [row for row in rows if not is_blank(row)][-options.skip_rows :]
        check_skipped([*skipped, *layout.head], len(skipped), len(rows) - len(skipped) - 1)
    return layout


def _try(lines: list[str], separator: str, options: Options) -> tuple[tuple, Layout]:
    """The layout under one separator, after a rank of how well it fits."""
    reader = split_rows(lines, separator)
    numbered = [(row, reader.line_num) for row in reader]
    rows = [row for row, _ in numbered]
    at, named = find_header(rows, options.expected)
    names = [tidy(cell) for cell in rows[at]]
    filled = [(row, line) for row, line in numbered[at + 1 :] if not is_blank(row)]
    skipped = options.rows_to_skip([row for row, _ in filled])
    skip = [numbered[at], *filled[:skipped]][-1][1]
    body = [row for row, _ in filled[skipped:]]
    if body and all(len(row) == len(names) + 1 for row in body) and len(names) > 1:
        trailing = not any(row[-1].strip() for row in body)
        # Among bare commas, the further value is as likely to be a decimal's second half.
        certain = separator != "," or '"' in lines[at]
        if not trailing and len({row[0] for row in body}) == len(body) and certain:
            names = ["", *names]  # R's write.table gives its row names no heading
        names += [""] * trailing
    elif body and not names[-1] and all(len(row) == len(names) - 1 for row in body):
        names.pop()
    regular = sum(len(row) == len(names) for row in body) / max(len(body), 1)
    padded = any(f'{separator} "' in line or line.startswith(' "') for line in lines)
    rank = (named, len(names) > 1 and regular > 0.5, regular)
    return rank, Layout(separator, skip, names, body, padded)
