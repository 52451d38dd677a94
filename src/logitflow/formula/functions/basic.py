"""R's functions, by name. syntax/signatures.py lists their arguments."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from logitflow.columns.column import (
    Categories,
    Column,
    as_categories,
    conform_strictly,
    is_missing,
    logical,
    to_number,
)
from logitflow.columns.text import is_long_code, not_numbers
from logitflow.columns.times import as_dates, dates, read_spans
from logitflow.errors import Refusal
from logitflow.formula.functions import curves, factors, recodes
from logitflow.formula.functions.summaries import SUMMARIES
from logitflow.formula.values import FALSE, TRUE, Constant, Site, Value
from logitflow.numerics.arrays import Array

_LONGEST_SEQUENCE = 100_000


def _combine(_: Site, *values: Value) -> tuple[Constant, ...]:
    return tuple(each for value in values for each in value.constants)


def sequence(
    site: Site, start: Value, to: Value, by: Value | None = None, length_out: Value | None = None
) -> tuple[Constant, ...]:
    first, last = start.number, to.number
    if length_out and not by and np.isfinite(last - first):
        return tuple(np.linspace(first, last, length_out.whole(_LONGEST_SEQUENCE)).tolist())
    step = by.number if by else np.copysign(1, last - first)
    steps = np.divide(last - first, step)
    if length_out or not 0 <= steps < _LONGEST_SEQUENCE:
        raise Refusal(
            f"{site.name} must reach its end in under {_LONGEST_SEQUENCE:,} steps, given either "
            "by their size or by their number."
        )
    values = first + step * np.arange(int(steps + 1e-10) + 1)
    return tuple(np.clip(values, min(first, last), max(first, last)).tolist())


def _log(_: Site, x: Value, base: Value | None = None) -> Array:
    return np.log(x.numbers) if base is None else np.log(x.numbers) / np.log(base.numbers)


def _round(_: Site, x: Value, digits: Value = FALSE) -> Array:
    """To the nearer neighbour as floats hold them, so that 0.35 gives 0.3; in a tie, the even."""
    values, scale = x.numbers, np.power(10.0, np.rint(digits.number))
    steps = np.floor(values * scale)
    low, high = steps / scale, np.ceil(values * scale) / scale
    down, up = values - low, high - values
    rounded = np.where((down < up) | ((down == up) & (steps % 2 == 0)), low, high)
    return np.where(np.abs(values * scale) < 1e15, rounded, values)


def _as_numeric(site: Site, x: Value) -> Array:
    column = x.column

    def factor_outline() -> dict[str, Any] | None:
        is_factor = isinstance(column, Categories) and column.kind == "factor"
        return as_categories(column).outline() if is_factor else None

    # As in R, a factor gives its levels' positions. The training rows say whether this is one.
    if outline := site.remember(factor_outline):
        known = Categories.from_outline(outline, np.zeros(0))
        positions = np.arange(len(known.levels)) + 1
        return conform_strictly(column, known, x.name).lookup(positions, np.nan)
    if not isinstance(column, Categories):
        return column
    numbers = [
        to_number(level) if is_long_code(level) else number
        for level, number in zip(column.levels, column.numbers, strict=True)
    ]
    if np.isnan(numbers).all():
        numbers = read_spans(column.levels).tolist()
    if numbers and np.isnan(numbers).all():
        raise not_numbers(column, x.name)
    return column.lookup(numbers, np.nan)


def _as_date(site: Site, x: Value, format: Value | None = None) -> Column | tuple[Constant, ...]:
    """The day alone, without its time."""
    form = None if format is None else str(format.constants[0])
    column = as_dates(x.as_text, x.name, form)
    column = dates(np.floor(column.lookup(column.numbers, np.nan)))
    if x.is_fixed and (column.codes >= 0).all():
        return tuple(column.levels[code] for code in column.codes)
    return column


def _calendar(part: Callable[[Array], Array]) -> Callable[[Site, Value], Array]:
    """`part` takes months since January 1970."""

    def extract(_: Site, x: Value) -> Array:
        column = as_dates(as_categories(x.column), x.name)
        days = np.floor(column.numbers).astype(np.int64).astype("M8[D]")
        return column.lookup(part(days.astype("M8[M]").astype(np.int64)), np.nan)

    return extract


def _scale(site: Site, x: Value, center: Value = TRUE, scale: Value = TRUE) -> Array:
    def learn() -> list[float]:
        values, counts = site.known(x)
        shift = np.average(values, weights=counts) if center.constants[0] is True else center.number
        if scale.constants[0] is not True:
            return [float(shift), scale.number or 1.0]
        return [float(shift), float(np.sqrt(counts @ (values - shift) ** 2 / (counts.sum() - 1)))]

    shift, spread = site.remember(learn)
    return (x.numbers - shift) / spread


def _elementwise(function: Callable[[Array], Array]) -> Callable[[Site, Value], Array]:
    return lambda _, x: function(x.numbers)


def _parallel(strict: np.ufunc, skipping: np.ufunc) -> Callable[..., Column]:
    def extreme(_: Site, *values: Value, na_rm: Value = FALSE) -> Column:
        function = skipping if na_rm.number else strict
        if any(value.is_dates for value in values):
            return dates(reduce(function, (value.as_days.numbers for value in values)))
        return reduce(function, (value.numbers for value in values))

    return extreme


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        name: _elementwise(getattr(np, name))
        for name in ("log1p", "log2", "log10", "exp", "sqrt", "abs", "floor")
    },
    **SUMMARIES,
    "c": _combine,
    "seq": sequence,
    "I": lambda _, x: x.content,
    "offset": lambda _, x: x.numbers,
    "log": _log,
    "round": _round,
    "ceiling": _elementwise(np.ceil),
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "is.na": lambda _, x: logical(is_missing(x.column)),
    "as.numeric": _as_numeric,
    "as.integer": lambda site, x: np.trunc(_as_numeric(site, x)),
    "as.Date": _as_date,
    "year": _calendar(lambda months: months // 12 + 1970),
    "month": _calendar(lambda months: months % 12 + 1),
    "scale": _scale,
    "ifelse": recodes.ifelse,
    "if_else": recodes.if_else,
    "case_when": recodes.case_when,
    "coalesce": recodes.coalesce,
    "na_if": recodes.na_if,
    "between": recodes.between,
    "factor": factors.factor,
    "as.factor": factors.factor,
    "relevel": factors.relevel,
    "interaction": factors.interaction,
    "cut": factors.cut,
    "poly": curves.poly,
    "ns": curves.ns,
    "bs": curves.bs,
    "rcs": curves.rcs,
}
