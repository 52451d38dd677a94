"""Words and numbers in the study's language. Each language is one catalogue beside this file."""

from collections.abc import Iterable
from math import floor, isinf, isnan, log10
from pathlib import Path
from typing import Any


def N_(message: str) -> str:
    """Marks a message for the catalogue where it is written; `Language` translates it later."""
    return message


class Language:
    def __init__(self, code: str) -> None:
        self.code, self._catalogue = code, {}
        if code != "en":
            from babel.messages.pofile import read_po

            with Path(__file__).with_name(f"{code}.po").open("rb") as file:
                self._catalogue = {
                    each.id: str(each.string) for each in read_po(file) if each.string
                }
        # Spanish has a decimal comma, and parts thousands by a thin space.
        self._marks = str.maketrans(
            {"-": "−", **({".": ",", ",": "\u202f"} if code == "es" else {})}
        )

    def __call__(self, message: str, **values: Any) -> str:
        return self.template(message).format(**values)

    def template(self, message: str) -> str:
        return self._catalogue.get(message, message)

    def localise(self, numeral: str) -> str:
        return numeral.translate(self._marks)

    def fixed(self, value: float | None, decimals: int = 3) -> str:
        if value is None or isnan(value):
            return "–"
        if isinf(value):
            return "∞" if value > 0 else "−∞"
        return self.localise(f"{value:z,.{decimals}f}")

    def number(self, value: float | None, digits: int = 3) -> str:
        """To so many significant digits, but never rounding a whole part."""
        if not value or isnan(value) or isinf(value):
            return self.fixed(value, 0)
        size = floor(log10(abs(float(f"{value:.{digits}g}"))))
        if -5 < size < 9:
            return self.fixed(value, max(digits - 1 - size, 0))
        return self.localise(f"{value:.{digits - 1}e}")

    def short(self, value: float) -> str:
        """Without trailing zeros."""
        return self.fixed(value) if isinf(value) else self.localise(f"{value:.3g}")

    def exact(self, value: float) -> str:
        """A knot or a unit, to all the digits that matter."""
        return self.localise(f"{value:z,.7g}" if abs(value) < 1e7 else f"{value:,.0f}")

    def alike(self, *values: float) -> list[str]:
        """All to the decimals that give the first two significant digits, and at least one."""
        size = floor(log10(abs(values[0]) or 1))
        if not -5 < size < 2:
            return [self.number(value) for value in values]
        return [self.fixed(value, max(1 - size, 1)) for value in values]

    def ratios(self, *values: float) -> list[str]:
        """To the same decimals: enough to tell each from 1, and to show the smallest."""
        finite = [value for value in values if 0 < value < 1e9]
        if len(finite) < len(values) or min(finite) < 0.01:
            return [self.number(value) for value in values]
        spread = max(abs(value - 1) for value in values)
        fewest = 3 if min(values) < 0.1 else 2
        decimals = max(fewest, min(1 - floor(log10(spread or 1)), 6))
        return [
            self.fixed(value, decimals) if value < 100 else self.number(value) for value in values
        ]

    def count(self, value: float | None) -> str:
        return self.fixed(value, 1 if value and value % 1 and value < 1e6 else 0)

    def percent(self, share: float | None, decimals: int = 1) -> str:
        if share is None or isnan(share):
            return "–"
        return self("{number}%", number=self.fixed(100 * share, decimals))

    def p(self, value: float | None) -> str:
        return f"<{self.fixed(0.001)}" if value is not None and value < 0.001 else self.fixed(value)

    def p_phrase(self, value: float) -> str:
        words = ("p", "<", self.fixed(0.001)) if value < 0.001 else ("p", "=", self.fixed(value))
        return "\N{NO-BREAK SPACE}".join(words)

    def span(self, low: str, high: str) -> str:
        return "–" if low == high == "–" else self("{low} to {high}", low=low, high=high)

    def join(self, items: Iterable[str], most: int = 6) -> str:
        items = list(items)
        if len(items) > most:
            items = [*items[: most - 1], self("{count} more", count=len(items) - most + 1)]
        if len(items) < 2:
            return "".join(items)
        return self("{first} and {last}", first=", ".join(items[:-1]), last=items[-1])

    def quote(self, text: str) -> str:
        return self("“{text}”", text=text)
