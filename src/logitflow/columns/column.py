"""A column is an array of numbers (NaN where missing) or Categories."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar, cast

import numpy as np

from logitflow.errors import Refusal, UnknownColumn, quoted
from logitflow.numerics.arrays import Array, number_groups
from logitflow.syntax.tree import spell_number

# text: as read, and still open to doubt. factor: declared. labelled: codes with value labels.
# date: levels in ISO form, whose numbers are days since 1970.
Kind = Literal["text", "factor", "labelled", "logical", "date"]
LONG_CODE = 10**15  # whole numbers from here on are identifiers, whose every digit counts
# Symbols sort before digits and letters, and among themselves as in R.
_SYMBOLS = str.maketrans(
    {each: f"\0{chr(at)}" for at, each in enumerate(" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$")}
)


@dataclass(frozen=True)
class Categories:
    codes: Array  # -1 where missing
    levels: tuple[str, ...]
    numbers: tuple[float, ...]  # the number that each level spells or labels, else NaN
    kind: Kind
    doubt: str = ""  # why text that looks like numbers could not be read as such
    aliases: dict[str, str] = field(default_factory=dict)  # the level that a text code stands for
    is_unordered: bool = False  # a factor whose levels no one has put in order

    @classmethod
    def of(cls, codes: Array, levels: Iterable[str], kind: Kind = "factor") -> "Categories":
        levels = tuple(levels)
        return cls(codes, levels, (np.nan,) * len(levels), kind)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Array | slice) -> "Categories":
        return replace(self, codes=self.codes[rows])

    def lookup(self, table: Sequence[Any] | Array, missing: Any) -> Array:
        """Each row's entry in a table with one entry per level."""
        return np.append(np.asarray(table, np.asarray(missing).dtype), missing)[self.codes]

    def keep(self, order: Sequence[int] | Array) -> "Categories":
        """These levels, in this order; the others become missing."""
        if list(order) == list(range(len(self.levels))):
            return self
        place = np.full(len(self.levels), -1, np.int32)
        place[np.asarray(order, np.intp)] = np.arange(len(order))
        return replace(
            self,
            codes=self.lookup(place, np.int32(-1)),
            levels=tuple(self.levels[index] for index in order),
            numbers=tuple(self.numbers[index] for index in order),
        )

    def renamed(self, names: Sequence[str | None]) -> "Categories":
        """Levels given one name merge, and None makes a level missing."""
        first: dict[str, int] = {}
        for index, name in enumerate(names):
            if name is not None:
                first.setdefault(name, index)
        numbers = tuple(self.numbers[index] for index in first.values())
        if len(first) == len(names):
            return replace(self, levels=tuple(first))
        place = {name: index for index, name in enumerate(first)}
        table = [-1 if name is None else place[name] for name in names]
        codes = self.lookup(table, np.int32(-1))
        return replace(self, codes=codes, levels=tuple(first), numbers=numbers)

    def used(self) -> "Categories":
        seen = np.zeros(len(self.levels) + 1, bool)
        seen[self.codes[:: len(self) // 10_000 + 1]] = True  # which usually shows them all
        if not seen[:-1].all():
            seen[self.codes] = True
        return self.keep(np.flatnonzero(seen[:-1]))

    def sorted(self) -> "Categories":
        return self.keep(sorted(range(len(self.levels)), key=lambda i: _sort_key(self.levels[i])))

    def find(self, value: str | float) -> int | None:
        """The level that a value from the config means: its text, its number, or its other case."""
        if isinstance(value, float) and abs(value) >= LONG_CODE:
            value = spell_code(value)
        if (
            level := value if value in self.levels else self.aliases.get(str(value))
        ) in self.levels:
            return self.levels.index(level)
        if (number := to_number(value)) in self.numbers and number == number:
            return self.numbers.index(number)
        word = caseless(str(value))
        if self.kind == "logical":
            word = {"yes": "true", "no": "false"}.get(word, word)
        found = [index for index, level in enumerate(self.levels) if caseless(level) == word]
        return found[0] if len(found) == 1 else None

    def outline(self) -> dict[str, Any]:
        """Everything but the rows, as JSON."""
        numbers = [number if number == number else None for number in self.numbers]
        return {key: value for key, value in vars(self).items() if key != "codes"} | {
            "numbers": numbers
        }

    @classmethod
    def from_outline(cls, outline: dict[str, Any], codes: Array) -> "Categories":
        numbers = tuple(np.array(outline["numbers"], float).tolist())
        return replace(cls(codes, **outline), levels=tuple(outline["levels"]), numbers=numbers)


Column = Array | Categories
Frame = dict[str, Column]


def logical(true: Array, missing: Array | bool = False) -> Categories:
    codes = np.where(missing, np.int8(-1), true) if np.any(missing) else true.astype(np.int8)
    return Categories(codes, ("FALSE", "TRUE"), (0.0, 1.0), "logical")


def is_missing(column: Column) -> Array:
    return column.codes < 0 if isinstance(column, Categories) else np.isnan(column)


_Column = TypeVar("_Column", bound=Column)


def is_sound(column: Column) -> bool:
    """Whether nothing is missing, infinite or too large to square: one pass that writes nothing."""
    if isinstance(column, Categories):
        return bool(column.codes.min(initial=0) >= 0)
    with np.errstate(all="ignore"):
        return column.dtype.kind != "f" or bool(
            np.isfinite(np.dot(wide := column.astype(float, copy=False), wide))
        )


def observed(column: _Column) -> _Column:
    """Without its gaps."""
    return column if is_sound(column) else cast(_Column, column[~is_missing(column)])


def take(frame: Frame, rows: Array) -> Frame:
    return {name: column[rows] for name, column in frame.items()}


def small_integers(column: Array) -> tuple[Array, int, int] | None:
    """Whole numbers in a narrow range need no sort: as offsets, with the lowest and the range."""
    if not len(column) or not -(2**31) < (low := column.min()) <= (high := column.max()) < 2**31:
        return None
    low, size = int(low), int(high) - int(low) + 1
    if size > 2**20:
        return None
    offsets = np.empty(len(column), np.min_scalar_type(-size))
    np.subtract(column, low, out=offsets, dtype=np.result_type(column, np.int32), casting="unsafe")
    whole = column.dtype.kind != "f" or (np.rint(column) == column).all()
    return (offsets, low, size) if whole else None


def distinct_numbers(column: Array) -> tuple[Array, Array]:
    """The distinct values, ascending, and each row's place among them (-1 for NaN)."""
    if found := small_integers(column):
        offsets, low, size = found
        values, codes = (np.arange(size), offsets) if size <= 2 else number_groups(offsets, size)
        return values + float(low), codes
    values = np.unique(column)
    values = values[~np.isnan(values)]
    return values, np.where(np.isnan(column), -1, values.searchsorted(column))


def as_categories(column: Column) -> Categories:
    if isinstance(column, Categories):
        return column
    values, codes = distinct_numbers(column)
    numbers = tuple(map(float, values))
    names = list(map(spell_code, numbers))
    return Categories(codes, tuple(names), numbers, "factor").renamed(names)


def spell_code(number: float) -> str:
    """As R spells a level, but with all the digits of an identifier."""
    long = LONG_CODE <= abs(number) < 1e22 and not number % 1
    return str(int(number)) if long else spell_number(number)


def conform(column: Column, known: Categories) -> Categories:
    """Recode to the levels of `known`. Levels that it lacks come after them."""
    column = as_categories(column)
    if column.levels == known.levels:
        return replace(known, codes=column.codes)
    exact = {level: index for index, level in enumerate(known.levels)}
    levels, numbers, places = list(known.levels), list(known.numbers), []
    for level, number in zip(column.levels, column.numbers, strict=True):
        place = exact.get(level)
        if place is None and len(levels) < len(known.levels) + 100:  # past that, it is no slip
            place = known.find(level)
        if place is None:
            place = len(levels)
            levels.append(level)
            numbers.append(number if column.kind == known.kind else to_number(level))
        places.append(place)
    codes = column.lookup(places, np.int32(-1))
    return replace(known, codes=codes, levels=tuple(levels), numbers=tuple(numbers))


def conform_strictly(column: Column, known: Categories, name: str) -> Categories:
    column = conform(column, known)
    if unseen := np.unique(column.codes[column.codes >= len(known.levels)]).tolist():
        raise Refusal(
            f"{name} has the level {quoted(column.levels[code] for code in unseen)}, which the "
            f"model was not fitted to. It knows {quoted(known.levels)}."
        )
    return replace(known, codes=column.codes)


def to_number(text: str | float) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def tidy(text: str) -> str:
    """Without stray spaces, and with accents composed one way."""
    return unicodedata.normalize("NFC", text.strip().strip("\ufeff\u200b\0"))


def caseless(text: str) -> str:
    """What two spellings of one word have in common."""
    plain = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return " ".join(plain.split()).rstrip(".") or plain


def find_column(name: str, names: Sequence[str]) -> int:
    """Where a name stands in a header; letter case counts only if it tells columns apart."""
    if names.count(name) == 1:  # the quick way, which tells with thousands of columns
        return names.index(name)
    found = [index for index, each in enumerate(names) if each == name]
    found = found or [index for index, each in enumerate(names) if caseless(each) == caseless(name)]
    if len(found) > 1:
        raise Refusal(
            f"the header repeats '{name}', in columns {found[0] + 1} and {found[1] + 1}. Rename "
            "one."
        )
    if not found:
        raise UnknownColumn(name, names)
    return found[0]


def _sort_key(level: str) -> tuple[str, str]:
    plain = level.casefold()
    if not plain.isascii():
        letters = (c for c in unicodedata.normalize("NFD", plain) if not unicodedata.combining(c))
        plain = "".join(c if c.isascii() or c.isalnum() else f"\1{c}" for c in letters)
    return plain.translate(_SYMBOLS), level.swapcase()
