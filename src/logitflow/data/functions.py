"""R's functions. syntax/signatures.py lists their arguments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from logitflow import limits
from logitflow.data.columns import (
    Categories,
    Column,
    as_categories,
    conform,
    conform_strictly,
    is_missing,
    logical,
    tidy,
    to_number,
)
from logitflow.data.interpret import check_spellings, not_numbers
from logitflow.data.values import Constant, Several, Value
from logitflow.errors import Refusal, quoted
from logitflow.stats import bases
from logitflow.stats.arrays import Array, quantiles
from logitflow.syntax.tree import spell_number

TRUE, FALSE = Value((True,), "TRUE"), Value((False,), "FALSE")


@dataclass(frozen=True)
class Site:
    """One call's view of the evaluation."""

    name: str
    counts: Array | None  # how many observations each row stands for
    memory: dict[str, Any]

    def remember(self, learn: Callable[[], Any]) -> Any:
        """What this call learnt from the training rows, as JSON; new rows reuse it."""
        if self.name not in self.memory:
            self.memory[self.name] = learn()
        return self.memory[self.name]

    def known(self, x: Value) -> tuple[Array, Array]:
        """The values that are not missing, and their counts."""
        values = x.numbers
        present = ~np.isnan(values)
        if not present.any() or np.isinf(values).any():
            raise Refusal(f"{self.name} needs finite values of {x.name}.")
        counts = np.ones(len(values)) if self.counts is None or x.is_fixed else self.counts
        return values[present], counts[present]


def _whole(value: Value, most: int = limits.DEGREE) -> int:
    if not 1 <= value.number <= most or value.number % 1:
        raise Refusal(f"{value.name} must be a whole number from 1 to {most:,}.")
    return int(value.number)


def _word(constant: Constant) -> str:
    return (
        spell_number(constant)
        if isinstance(constant, float) and constant == constant
        else str(constant)
    )


def _combine(_: Site, *values: Value) -> tuple[Constant, ...]:
    return tuple(each for value in values for each in value.constants)


def _log(_: Site, x: Value, base: Value | None = None) -> Array:
    return np.log(x.numbers) if base is None else np.log(x.numbers) / np.log(base.numbers)


def _as_numeric(site: Site, x: Value) -> Array:
    column = x.column
    if not isinstance(column, Categories):
        return column
    if column.kind == "factor":  # as in R, a level's position
        known = Categories.from_outline(site.remember(column.outline), column.codes)
        return conform_strictly(column, known, x.name).lookup(
            np.arange(len(known.levels)) + 1, np.nan
        )
    if np.isnan(column.numbers).all():
        raise not_numbers(column, x.name)
    return column.lookup(column.numbers, np.nan)


def _ifelse(_: Site, test: Value, yes: Value, no: Value) -> Column:
    truth, sides = test.truth, (yes.column, no.column)
    kinds = {
        side.kind if isinstance(side, Categories) else "number"
        for side in sides
        if not is_missing(side).all()
    }
    if kinds <= {"number", "logical"}:
        chosen = np.where(truth < 0, np.nan, np.where(truth, yes.numbers, no.numbers))
        return logical(chosen == 1, np.isnan(chosen)) if kinds == {"logical"} else chosen
    # R would give a factor's codes here; its labels are what anyone means.
    one, other = map(as_categories, sides)
    levels = one.levels + other.levels
    moved = np.where(other.codes < 0, -1, other.codes.astype(np.intp) + len(one.levels))
    codes = np.where(truth < 0, -1, np.where(truth, one.codes, moved))
    numbers = tuple(
        number if side.kind != "labelled" else np.nan
        for side in (one, other)
        for number in side.numbers
    )
    return (
        Categories(codes, levels, numbers, "text", one.doubt or other.doubt)
        .renamed(levels)
        .sorted()
    )


def _factor(
    site: Site, x: Value, levels: Value | None = None, labels: Value | None = None
) -> Categories:
    column = as_categories(x.column).used()
    if levels is not None:
        column = with_levels(column, [_word(each) for each in levels.constants], x.name)
    check_spellings(column, x.name)
    if labels is not None:
        known = Categories.from_outline(site.remember(column.outline), column.codes)
        if len(labels.constants) != len(known.levels):
            raise Refusal(f"{site.name} needs one label for each of {quoted(known.levels)}.")
        column = conform_strictly(column, known, x.name).renamed(list(map(_word, labels.constants)))
    return replace(column, kind="factor", doubt="")


def with_levels(column: Column, levels: list[str], name: str) -> Categories:
    """A factor with these levels. R would make any other value missing; here it is refused."""
    column = as_categories(column).used()
    if column.kind in ("labelled", "logical"):  # a level may be given by its code
        levels = [
            each if (at := column.find(each)) is None else column.levels[at] for each in levels
        ]
    known = as_declared(levels)
    column = conform(column, known)
    if unlisted := column.levels[len(known.levels) :]:
        raise Refusal(
            f"{name} has the value {quoted(unlisted)}, which its levels do not list. Add it "
            "there, declare it under data.missing, or remove those rows with data.filter."
        )
    return column


def as_declared(levels: list[str]) -> Categories:
    levels = list(dict.fromkeys(map(tidy, levels)))
    return Categories(np.zeros(0, np.int32), tuple(levels), tuple(map(to_number, levels)), "factor")


def _relevel(site: Site, x: Value, ref: Value) -> Categories:
    column = _factor(site, x)

    def reference() -> str:
        wanted = ref.constants[0]
        if isinstance(wanted, float) and isinstance(x.column, Categories):  # as in R, a position
            return column.levels[_whole(ref, len(column.levels)) - 1]
        if (found := column.find(wanted)) is None:
            raise Refusal(f"{site.name}: the levels are {quoted(column.levels)}.")
        return column.levels[found]

    first = site.remember(reference)
    return column.keep(sorted(range(len(column.levels)), key=lambda i: column.levels[i] != first))


def _cut(
    site: Site,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value = TRUE,
) -> Column:
    def equal_widths() -> list[float]:
        values = site.known(x)[0]
        edges = np.linspace(values.min(), values.max(), _whole(breaks, limits.PARAMETERS) + 1)
        edges[[0, -1]] += np.array([-1, 1]) * np.ptp(values) / 1000
        return edges.tolist()

    edges = (
        sorted(breaks.fixed_numbers) if len(breaks.constants) > 1 else site.remember(equal_widths)
    )
    if len(set(edges)) < len(edges):
        raise Refusal(f"the breaks of {site.name} must differ.")
    values, bins = x.numbers, len(edges) - 1
    codes = np.searchsorted(edges, values, "left" if right.number else "right") - 1
    if include_lowest.number:
        codes[values == edges[0]], codes[values == edges[-1]] = 0, bins - 1
    codes[codes >= bins] = -1
    if labels is None:
        return Categories.of(
            codes, _intervals(edges, bool(right.number), bool(include_lowest.number))
        )
    if labels.constants[0] is False:
        return np.where(codes < 0, np.nan, codes + 1)
    if len(names := list(map(_word, labels.constants))) != bins:
        raise Refusal(f"{site.name} needs {bins} labels.")
    return Categories.of(codes, names).renamed(names)


def _intervals(edges: list[float], right: bool, include_lowest: bool) -> list[str]:
    for digits in range(3, 18):
        if len(
            set(ends := [f"{edge + 0.0:.{digits}g}".replace("inf", "Inf") for edge in edges])
        ) == len(edges):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names


def _scale(site: Site, x: Value, center: Value = TRUE, scale: Value = TRUE) -> Array:
    def learn() -> list[float]:
        values, counts = site.known(x)
        shift = np.average(values, weights=counts) if center.constants[0] is True else center.number
        if scale.constants[0] is not True:
            return [float(shift), scale.number or 1.0]
        return [float(shift), float(np.sqrt(counts @ (values - shift) ** 2 / (counts.sum() - 1)))]

    shift, spread = site.remember(learn)
    return (x.numbers - shift) / spread


def _poly(site: Site, x: Value, degree: Value = TRUE, raw: Value = FALSE) -> Several:
    count = _whole(degree)
    if raw.number:
        return Several([x.numbers**power for power in range(1, count + 1)])

    def learn() -> dict[str, list[float]]:
        values, counts = site.known(x)
        if len(np.unique(values)) <= count:
            raise Refusal(f"{site.name} needs more than {count} distinct values of {x.name}.")
        return bases.learn_polynomials(values, counts, count)

    return Several(bases.polynomials(x.numbers, **site.remember(learn)))


def _ns(
    site: Site,
    x: Value,
    df: Value = TRUE,
    knots: Value | None = None,
    boundary_knots: Value | None = None,
) -> Several:
    def learn() -> dict[str, list[float]]:
        values, counts = site.known(x)
        ends = (
            sorted(boundary_knots.fixed_numbers) if boundary_knots else [values.min(), values.max()]
        )
        inside = (ends[0] <= values) & (values <= ends[-1])
        if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf or not inside.any():
            raise Refusal(f"{site.name} needs two boundary knots with values between them.")
        shares = np.arange(1, _whole(df)) / _whole(df)
        inner = (
            knots.fixed_numbers
            if knots
            else quantiles(values[inside], shares, counts[inside]).tolist()
        )
        if not all(ends[0] < knot < ends[1] for knot in inner):
            raise Refusal(
                f"{site.name} has a knot at or past the end of the range of {x.name}. "
                "Lower df, or give knots = c(...) inside the range."
            )
        return {"knots": inner, "boundary": [float(end) for end in ends]}

    return Several(bases.natural_splines(x.numbers, **site.remember(learn)))


def _elementwise(function: Callable[[Array], Array]) -> Callable[[Site, Value], Array]:
    return lambda _, x: function(x.numbers)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: _elementwise(getattr(np, name))
        for name in ("log1p", "log2", "log10", "exp", "sqrt", "abs")
    },
    "c": _combine,
    "I": lambda _, x: x.content,
    "offset": lambda _, x: x.numbers,
    "log": _log,
    "pmin": lambda _, *values: reduce(np.minimum, (value.numbers for value in values)),
    "pmax": lambda _, *values: reduce(np.maximum, (value.numbers for value in values)),
    "is.na": lambda _, x: logical(is_missing(x.column)),
    "as.numeric": _as_numeric,
    "ifelse": _ifelse,
    "factor": _factor,
    "as.factor": _factor,
    "relevel": _relevel,
    "cut": _cut,
    "scale": _scale,
    "poly": _poly,
    "ns": _ns,
}
