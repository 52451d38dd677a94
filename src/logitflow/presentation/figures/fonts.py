"""Installed fonts for the scripts that matplotlib's own font lacks."""

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findSystemFonts, fontManager, get_font
from matplotlib.text import Text

MAIN = "DejaVu Sans"
_PREFERRED = ("Noto Sans CJK SC", "Microsoft YaHei", "PingFang SC")


def cover_text(figure: Figure) -> None:
    """Give each text that needs them the fonts that have its characters."""
    for text in figure.findobj(Text):
        if missing := _lacking(MAIN, frozenset(filter(str.isprintable, text.get_text()))):
            text.set_fontfamily([MAIN, *_families_with(missing)])


@cache
def _lacking(family: str, characters: frozenset[str]) -> frozenset[str]:
    font = get_font(fontManager.findfont(FontProperties(family=[family])))
    return frozenset(each for each in characters if not font.get_char_index(ord(each)))


def _families_with(characters: frozenset[str]) -> list[str]:
    families = []
    for family in _installed():
        if not characters:
            break
        if (left := _lacking(family, characters)) != characters:
            families.append(family)
            characters = left
    return families


@cache
def _installed() -> list[str]:
    """Font families, the likeliest first."""
    # It would say of each title that such a font has no bold.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    # Matplotlib lists the fonts once, and misses any that are installed or removed later.
    fontManager.ttflist = [font for font in fontManager.ttflist if Path(font.fname).exists()]
    paths = set(findSystemFonts())
    for path in sorted(paths - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError):  # unreadable, or bitmaps only
            fontManager.addfont(path)
    names = {font.name for font in fontManager.ttflist if font.fname in paths}
    return sorted(names, key=lambda name: (name not in _PREFERRED, "Sans" not in name, name))
