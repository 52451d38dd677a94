"""What every reader gives, and the search for a header among title rows."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from logitflow import limits
from logitflow.columns.column import Column, caseless, tidy
from logitflow.columns.labels import Labels
from logitflow.columns.text import MISSING, read_numbers
from logitflow.columns.times import looks_like_date
from logitflow.errors import Refusal, quoted

HEADER_SEARCH = 100  # rows
_MOST_CAPTIONS = 6
_TOTAL = re.compile(r"((grand |sub-?)?total(s|es)?|total general|suma?)( ?\(.*\))?:?")
_STATISTIC = re.compile(r"(mean|average|median|s\.?d|min|max|count|media|mediana|promedio)\b.*")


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
    wanted = {caseless(name) for name in expected}
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows[:HEADER_SEARCH]]
    if not any(filled):
        raise Refusal("the file is empty.")
    usual = Counter(filter(None, filled)).most_common(1)[0][0]
    ranks = [
        (
            len(wanted.intersection(map(caseless, row))),
            count > 0 and count >= min(usual, max(usual - 1, 2)),
        )
        for row, count in zip(rows, filled, strict=False)
    ]
    best = ranks.index(max(ranks))
    return best, ranks[best][0]


def check_skipped(rows: Sequence[Sequence[str]], skipped: int, passed_over: int) -> None:
    """Other programs' "skip rows" counts a title and blank rows too, which here would cost data.

    `rows` are those under the header that hold anything; `passed_over` counts the others.
    """
    captions = count_captions(rows)
    if not passed_over or skipped <= captions or len(rows) <= skipped:
        return
    kinds = [list(map(_is_number, row)) for row in rows[skipped - 1 : skipped + HEADER_SEARCH]]
    if kinds[0] in kinds[1:]:
        advice = f"Set it to {captions}" if captions else "Leave it out"
        raise Refusal(
            f"data.skip_rows: {skipped} would skip a row of data, {quoted(rows[skipped - 1], 4)}. "
            f"It counts neither the header, nor a title above it, nor blank rows. {advice}."
        )


def count_captions(rows: Sequence[Sequence[str]]) -> int:
    """How many of the first rows seem to hold questions or units: they have no number, and no
    value that comes again in its column."""
    for count, row in enumerate(rows[:_MOST_CAPTIONS]):
        words = {at: cell.strip() for at, cell in enumerate(row) if cell.strip() not in MISSING}
        texts = list(words.values())
        numeric = any(map(_is_number, texts))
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
    return width > 1 and len(cells) == 1 and cells[0] == row[0] and _is_phrase(cells[0])


def check_first_rows(rows: Sequence[Sequence[str]], options: Options) -> None:
    if not options.keep_empty:  # rows to score are not analysed
        check_last_rows(rows[::-1], "top")


def check_last_rows(rows: Sequence[Sequence[str]], where: str = "end") -> None:
    """A row of totals or means would be analysed as one more observation."""
    for end in range(len(rows) - 1, 0, -1):
        filled = [(at, tidy(cell)) for at, cell in enumerate(rows[end]) if cell.strip()]
        if len(filled) < 2:
            continue
        place, word = filled[0]
        above = [cell.strip() for row in rows[:end] for cell in row[place : place + 1]]
        is_total = _TOTAL.fullmatch(caseless(word))
        if word in above or not (is_total or _STATISTIC.fullmatch(caseless(word))):
            return
        # Among words, "Average" may be one more category.
        numeric = [_is_number(cell) for cell in above if cell not in MISSING]
        if is_total or 2 * sum(numeric) > len(numeric):
            raise Refusal(
                f"a row at the {where} starts with '{word}', so it seems to hold totals or other "
                "summaries. Delete such rows."
            )


def _is_phrase(cell: str) -> bool:
    return " " in cell.strip() or cell.strip().endswith(":")


def _is_number(cell: str) -> bool:
    return not np.isnan([read_numbers([cell.strip()], mark) for mark in ("point", "comma")]).all()
