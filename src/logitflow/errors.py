"""The one error that users see, and the pieces its messages share."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class Refusal(ValueError):
    """Input that cannot be analysed as it stands. The message names the cause and the way out."""


class UnknownColumn(Refusal):
    def __init__(self, name: str, names: Iterable[str]) -> None:
        super().__init__(f"there is no column '{name}'. {suggestion(name, filter(None, names))}")
        self.name = name


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where a refusal arose: in which model, key or file."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"{place}: {refusal}") from None


def quoted(values: Iterable[object], most: int = 8) -> str:
    """The first few values, each in quotes."""
    values = list(values)
    shown = ", ".join(f"'{str(value)[:60]}'" for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def suggestion(word: str, known: Iterable[str], likeness: float = 0.65, most: int = 20) -> str:
    """A sentence that offers the word that was misspelt, or else the choices."""
    word, by_folded = word.casefold(), {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(word, by_folded, n=1, cutoff=likeness)
    if nearest := nearest or [name for name in by_folded if _is_transposed(word, name)]:
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"The choices are {quoted(by_folded.values(), most)}."


def _is_transposed(word: str, name: str) -> bool:
    return len(word) == len(name) and any(
        word[:at] + word[at + 1] + word[at] + word[at + 2 :] == name for at in range(len(word) - 1)
    )
