"""What every reader gives, and the search for a header among title rows."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from logitflow import limits
from logitflow.columns.column import Column, fold, tidy
from logitflow.columns.labels import Labels
from logitflow.columns.text import MISSING, read_numbers
from logitflow.columns.times import looks_like_date
from logitflow.errors import Refusal

HEADER_SEARCH = 100  # rows
_MOST_CAPTIONS = 6


@dataclass(frozen=True)
class Options:
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    expected: Collection[str] = ()  # column names, which tell the header from a title
    keep_empty: bool = False  # rows, so that each keeps its place
    skip_rows: int = 0
    training: bool = True

    def rows_to_skip(self, rows: Sequence[Sequence[str]]) -> int:
        """`skip_rows` describes the training file. Another loses only rows that are not data."""
        return self.skip_rows if self.training else min(self.skip_rows, count_captions(rows))


@dataclass(frozen=True)
class Source:
    names: list[str]
    read: Callable[[list[int]], list[Column]]  # by position; text is not yet interpreted
    decimal: str | None = None
    point_is_usual: bool = True  # if not, 1.234 may be a thousand
    # Only for formats that do not tell text from numbers: everything as text, so 007 stays 007.
    read_as_typed: Callable[[list[int]], list[Column]] | None = None
    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, Labels] = field(default_factory=dict)
    captions: int = 0  # first rows that seem to be questions or units


def find_header(rows: Sequence[Sequence[str]], expected: Collection[str]) -> tuple[int, int]:
    """The first row that names the most expected columns, and how many it names.

    Among equals it is the first that is about as wide as the table.
    """
    wanted = {fold(name) for name in expected}
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:HEADER_SEARCH]]
    if not any(filled):
        raise Refusal("the file is empty.")
    usual = Counter(filter(None, filled)).most_common(1)[0][0]
    ranks = [
        (
            len(wanted.intersection(map(fold, row))),
            count > 0 and count >= min(usual, max(usual - 1, 2)),
        )
        for row, count in zip(rows, filled, strict=False)
    ]
    best = ranks.index(max(ranks))
    return best, ranks[best][0]


def count_captions(rows: Sequence[Sequence[str]]) -> int:
    """How many of the first rows seem to hold questions or units: they have no number, and no
    value that comes again in its column."""
    for count, row in enumerate(rows[:_MOST_CAPTIONS]):
        words = {at: cell.strip() for at, cell in enumerate(row) if cell.strip() not in MISSING}
        texts = list(words.values())
        numeric = not np.isnan([read_numbers(texts, mark) for mark in ("point", "comma")]).all()
        later = (each[at : at + 1] == [row[at]] for at in words for each in rows[count + 1 :])
        if not words or numeric or any(map(looks_like_date, texts)) or any(later):
            return count
    return 0


def check_expansion(path: Path, size: int) -> None:
    if size > max(limits.EXPANSION * path.stat().st_size, limits.ANY_EXPANSION):
        raise Refusal(
            f"it expands to over {limits.EXPANSION} times its size, which is the limit for a "
            "compressed file. If it really holds so much data, give it as a plain CSV file."
        )


def is_blank(row: Sequence[str]) -> bool:
    return not "".join(row).strip()


def is_note(row: Sequence[str], width: int) -> bool:
    """A sentence alone in its row, such as a source line under the table."""
    cells = [cell for cell in row if cell.strip()]
    return width > 1 and len(cells) == 1 and cells[0] == row[0] and " " in cells[0].strip()


def check_last_row(last: Sequence[str], earlier: Sequence[Sequence[str]]) -> None:
    """A row of totals would be analysed as one more observation."""
    place, word = next(((i, tidy(cell)) for i, cell in enumerate(last) if cell.strip()), (0, ""))
    is_total = fold(word).rstrip(":") in ("total", "totals", "totales", "grand total", "sum")
    if is_total and not any(word in row[place : place + 1] for row in earlier):
        raise Refusal(f"the last row starts with '{word}', so it seems to hold totals. Delete it.")
