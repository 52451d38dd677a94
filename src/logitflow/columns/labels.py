"""Value labels, as Stata and SPSS have them."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from logitflow.columns.column import (
    Categories,
    Column,
    Frame,
    as_categories,
    caseless,
    spell_code,
    to_number,
)
from logitflow.errors import Refusal, quoted
from logitflow.numerics.arrays import Array
from logitflow.syntax.terms import Formula
from logitflow.syntax.tree import Name
from logitflow.syntax.uses import quantities

Labels = Mapping[float | str, str]  # by code
_NO_ANSWER = re.compile(
    r"\b(refus(ed|al)|(don.?t|do not|doesn.?t|does not) know|dk|n/?a|iap|missing|unknown|"
    r"no (answer|response)|not (answered|applicable|asked|ascertained|stated|known)|inapplicable|"
    r"no (sabe|contesta|responde|aplica|corresponde)|ns ?[/-] ?n[cr]|sin (dato|respuesta)s?)\b"
)
_OPEN_END = re.compile(
    r"\d\D*(\+|\b(or|and|o|y) (more|over|older|above|higher|less|fewer|under|younger|m[aá]s|menos))"
    r"|([<>≤≥]=?|\b(more than|less than|over|under|at least|m[aá]s de|menos de)) ?\D?\d"
)
_CUSTOMARY = re.compile(r"-.*|([789])\1*|9+\d")
_MOSTLY = 0.9  # of rows


def codes_named(words: Sequence[str], labels: Labels) -> list[str]:
    """The codes whose labels are among `words`."""
    wanted = set(map(caseless, words))
    return [str(code) for code, label in labels.items() if caseless(label) in wanted]


def has_text_codes(labels: Labels) -> bool:
    return any(isinstance(code, str) for code in labels)


def labelled(column: Column, labels: Labels) -> Column:
    """Categories in code order, unless the labels only mark some points of a scale."""
    if not isinstance(column, Categories):
        if not _are_codes(column[~np.isnan(column)], labels):
            return column
        column = as_categories(column)
    elif column.kind != "text" or not has_text_codes(labels):
        return column
    elif not np.isnan(column.numbers).any():
        column = column.keep(np.argsort(column.numbers, kind="stable"))
    by_number = {to_number(code): label for code, label in labels.items()}
    names = [
        labels.get(code) or by_number.get(number) or code
        for code, number in zip(column.levels, column.numbers, strict=True)
    ]
    times = Counter(names)
    levels = [
        name if times[name] == 1 else f"{name} ({code})"
        for name, code in zip(names, column.levels, strict=True)
    ]
    aliases = dict(zip(column.levels, levels, strict=True))
    if not has_text_codes(labels):
        aliases = {code: level for code, level in aliases.items() if to_number(code) in by_number}
    return replace(column, levels=tuple(levels), kind="labelled", doubt="", aliases=aliases)


def _are_codes(numbers: Array, labels: Labels) -> bool:
    """All have labels, or all but a few strays: one slip must not turn regions into a slope."""
    known = np.isin(numbers, [to_number(code) for code in labels])
    return bool(known.all()) or (
        known.mean() >= _MOSTLY and len(np.unique(numbers[~known])) < len(np.unique(numbers[known]))
    )


def check_strays(column: Categories, name: str) -> None:
    """A number without a label, among labelled ones, is a slip or else a point on a scale."""
    if column.kind != "labelled" or not column.aliases:
        return
    named = set(column.aliases.values())
    if strays := [level for level in column.levels if level not in named]:
        raise Refusal(
            f"{name} has a label for every value but {quoted(strays)}. If that is a slip, list it "
            f"under data.missing. Otherwise write factor({name}) for categories, or "
            f"as.numeric({name}) for a slope."
        )


def as_codes(column: Categories, labels: Labels) -> Categories:
    """Text that spells out the labels, as in a file exported from a labelled one."""
    codes = {
        caseless(label): code if isinstance(code, str) else spell_code(code)
        for code, label in labels.items()
    }
    shared = Counter(map(caseless, labels.values()))
    return column.renamed(
        [
            codes[caseless(level)]
            if shared[caseless(level)] == 1 and level not in labels
            else level
            for level in column.levels
        ]
    )


def code_numbers(column: Column) -> Array:
    return column.lookup(column.numbers, np.nan) if isinstance(column, Categories) else column


def doubtful_codes(numbers: Array, labels: Labels) -> dict[float, str]:
    """The labelled codes that are probably no quantity: those that stand apart from the other
    values, or whose label says that there is no answer. An open end such as "24 or more" is one."""
    numbers = numbers[np.isfinite(numbers)]
    words = {n: label for code, label in labels.items() if np.isfinite(n := to_number(code))}
    unanswered = {code for code, label in words.items() if _NO_ANSWER.search(caseless(label))}
    numbers = numbers[~np.isin(numbers, list(unanswered))]
    bands = {code for code, label in words.items() if _is_band(label, code)}
    apart = _apart(numbers, set(words) - unanswered - bands) if len(numbers) else set()
    return {
        code: label
        for code, label in words.items()
        if code in unanswered or (code in apart and not _OPEN_END.search(caseless(label)))
    }


def _is_band(label: str, code: float) -> bool:
    """As with 7 for "4 to 10 times"."""
    ends = list(map(float, re.findall(r"\d+", label.replace(",", ""))))
    return bool(ends) and min(ends) < code < max(ends)


def _apart(numbers: Array, codes: set[float]) -> set[float]:
    """Walk outwards from the middle of the scale, until a step is far longer than any before."""
    scale = np.union1d(numbers, list(codes))
    middle = np.quantile(numbers, 0.5, method="lower")
    inner = np.flatnonzero(~np.isin(scale, list(codes)) | (scale == middle))
    if len(scale) < 3:
        return set()
    usual = np.diff(scale[inner[0] : inner[-1] + 1]).max(initial=np.diff(scale).min())
    apart: set[float] = set()
    for side in (scale[inner[-1] :], scale[inner[0] :: -1]):
        longest = usual
        for at, step in enumerate(np.abs(np.diff(side)), 1):
            customary = _CUSTOMARY.fullmatch(f"{side[at]:.15g}")
            if step > 2 * longest or (customary and step > np.median(np.diff(scale)) * 1.5):
                apart.update(side[at:].tolist())
                break
            longest = max(longest, step)
    return apart


def quantities_in(formula: Formula, frame: Frame) -> set[str]:
    """The columns that a formula computes with. A bare column of categories is not one."""
    return {
        name
        for node in (*formula.components, *formula.offsets)
        for name in quantities(node)
        if not (isinstance(node, Name) and isinstance(frame[name], Categories))
    }


def check_quantities(names: Collection[str], doubtful: Mapping[str, Mapping[str, str]]) -> None:
    """Refuse to compute with a column that has doubtful codes."""
    if not (found := [name for name in doubtful if name in names]):
        return
    name, codes = found[0], doubtful[found[0]]
    named = ", ".join(f"{code} ('{label}')" for code, label in codes.items())
    raise Refusal(
        f"{name} is used as a quantity, but it has the labelled code {named}, which may mean no "
        f"answer. Decide in data.missing: list it under {name} to make it missing, or write "
        f"`{name}: []` there to keep it as a number."
    )
