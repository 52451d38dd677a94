"""Users' text as LaTeX that prints it, and that pdflatex takes wherever it can."""

import re
import unicodedata

from logitflow.presentation.manuscript.layout import LINE_BREAK, printable

# A capital that looks like a Latin one has no command.
_GREEK = {
    "α": r"\alpha \beta \gamma \delta \epsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi "
    r"o \pi \rho \varsigma \sigma \tau \upsilon \phi \chi \psi \omega",
    "Α": r"A B \Gamma \Delta E Z H \Theta I K \Lambda M N \Xi O \Pi P",
    "Σ": r"\Sigma T \Upsilon \Phi X \Psi \Omega",
}
_MATH = {"−": "-", "∞": r"\infty", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx"}
_MATH |= {
    chr(ord(first) + at): code if code.startswith("\\") else rf"\mathrm{{{code}}}"
    for first, codes in _GREEK.items()
    for at, code in enumerate(codes.split())
}
_MATH |= {chr(ord("₀") + digit): f"_{digit}" for digit in range(10)}
_MATH |= {sign: f"^{{{code}}}" for sign, code in zip("⁰⁴⁵⁶⁷⁸⁹⁺⁻", "0456789+-", strict=True)}
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*-,"},  # no ligatures, and no option to a line break
    **{sign: f"\\ensuremath{{{code}}}" for sign, code in _MATH.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "`": r"\textasciigrave{}",
    "\N{NARROW NO-BREAK SPACE}": r"\,",
    LINE_BREAK: r"\par ",
}
# Those above a letter come first, to be set first.
_ACCENTS = dict(
    zip(
        "\u0302\u0306\u0308\u030a\u0304\u0307\u0300\u0301\u0303\u030b\u030c\u0323\u0327\u0331\u0326",
        [*"^u\"r=.`'~Hvdcb", "textcommabelow"],
        strict=True,
    )
)
_LAST_LATIN = "\u017f"  # pdflatex knows the letters up to it


def escaped(text: str) -> str:
    spelt = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"(?<![-,]\})\{([-,])\}(?!\{[-,])", r"\1", spelt)


def needs_unicode_engine(latex: str) -> bool:
    return any(each > _LAST_LATIN and each.isalpha() for each in latex)


def _character(character: str) -> str:
    if character in _SIGNS or character <= _LAST_LATIN:
        return _SIGNS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() or letter in _MATH) or not set(marks) <= set(_ACCENTS):
        return character
    spelt = _SIGNS.get(letter, letter)
    for mark, command in _ACCENTS.items():
        if mark in marks:
            spelt = f"\\{command}{{{spelt}}}"
    return spelt
