"""R's functions. syntax/signatures.py lists their arguments."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from logitflow.data.columns import (
    Categories,
    Column,
    as_categories,
    conform_strictly,
    is_missing,
    logical,
)
from logitflow.data.factors import cut, factor, relevel
from logitflow.data.interpret import not_numbers
from logitflow.data.values import FALSE, TRUE, Constant, Several, Site, Value
from logitflow.errors import Refusal
from logitflow.stats import bases
from logitflow.stats.arrays import Array, quantiles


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
    count = degree.whole()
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
        shares = np.arange(1, df.whole()) / df.whole()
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
    "factor": factor,
    "as.factor": factor,
    "relevel": relevel,
    "cut": cut,
    "scale": _scale,
    "poly": _poly,
    "ns": _ns,
}
