"""Functions that give a curve's columns: polynomials and splines."""

import numpy as np

from logitflow.errors import Refusal
from logitflow.formula.values import FALSE, TRUE, Several, Site, Value
from logitflow.numerics import splines
from logitflow.numerics.arrays import Array, quantiles

_CUBIC, _FIVE = Value((3.0,), "degree"), Value((5.0,), "parms")
_TIED = 0.05  # the share of rows from which an end value is a spike, such as the zeros of a dose


def poly(site: Site, x: Value, degree: Value = TRUE, raw: Value = FALSE) -> Several:
    count = degree.whole()
    if raw.number:
        return Several([x.numbers**power for power in range(1, count + 1)])

    def learn() -> dict[str, list[float]]:
        values, counts = site.known(x)
        if len(np.unique(values)) <= count:
            raise Refusal(f"{site.name} needs more than {count} distinct values of {x.name}.")
        return splines.learn_polynomials(values, counts, count)

    return Several(splines.polynomials(x.numbers, **site.remember(learn)))


def ns(
    site: Site,
    x: Value,
    df: Value = TRUE,
    knots: Value | None = None,
    boundary_knots: Value | None = None,
) -> Several:
    placed = site.remember(lambda: _place(site, x, df.whole() - 1, knots, boundary_knots))
    return Several(splines.natural_splines(x.numbers, **placed))


def bs(
    site: Site,
    x: Value,
    df: Value = TRUE,
    knots: Value | None = None,
    degree: Value = _CUBIC,
    boundary_knots: Value | None = None,
) -> Several:
    count = max(df.whole() - degree.whole(), 0)
    placed = site.remember(lambda: _place(site, x, count, knots, boundary_knots))
    return Several(splines.b_splines(x.numbers, degree.whole(), **placed))


def rcs(site: Site, x: Value, parms: Value = _FIVE) -> Several:
    """`parms` is the number of knots, or the knots."""

    def learn() -> list[float]:
        given = len(parms.constants) > 1
        knots = np.unique(parms.fixed_numbers if given else _harrell(*site.known(x), parms.whole()))
        if len(knots) < 3 or not np.isfinite(knots).all():
            raise Refusal(
                f"{site.name} needs 3 or more distinct knots. Give them, as in "
                f"rcs({x.name}, c(1, 2, 4)); for a few values, use factor({x.name})."
            )
        return knots.tolist()

    return Several(splines.restricted_cubics(x.numbers, site.remember(learn)))


def _place(
    site: Site, x: Value, count: int, knots: Value | None, boundary: Value | None
) -> dict[str, list[float]]:
    """The knots that are given, or else `count` of them at equal quantiles."""
    values, counts = site.known(x)
    ends = sorted(boundary.fixed_numbers) if boundary else [values.min(), values.max()]
    inside = (ends[0] <= values) & (values <= ends[-1])
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf or not inside.any():
        raise Refusal(f"{site.name} needs two boundary knots with values between them.")
    shares = np.arange(1, count + 1) / (count + 1)
    inner = (
        knots.fixed_numbers if knots else quantiles(values[inside], shares, counts[inside]).tolist()
    )
    if not all(ends[0] < knot < ends[1] for knot in inner):
        raise Refusal(
            f"{site.name} has a knot at or past the end of the range of {x.name}. "
            "Lower df, or give knots = c(...) inside the range."
        )
    return {"knots": inner, "boundary": [float(end) for end in ends]}


def _harrell(values: Array, counts: Array, wanted: int) -> Array:
    """Knots where rms puts them: at equal quantiles that leave out each tail."""
    distinct, member = np.unique(values, return_inverse=True)
    counts = np.bincount(member, counts)
    if wanted < 3 or len(distinct) - 2 <= wanted:
        return distinct[1:-1] if wanted >= 3 else distinct[:0]
    tail = 0.1 if wanted == 3 else 0.05 if wanted <= 6 else 0.025
    # A spike at an end would take several knots. Its neighbour takes one, and the rest go beyond.
    spikes = counts >= _TIED * counts.sum()
    low, high = (bool(spikes[end] and not spikes[1:-1].any()) for end in (0, -1))
    rest = slice(2 if low else 0, -2 if high else None)
    beside = distinct[[1, -2]][[low, high]]
    values, counts, wanted = distinct[rest], counts[rest], wanted - len(beside)
    shares = np.linspace(tail if wanted > 2 else 0.5, 1 - tail, wanted)
    knots = quantiles(values, shares, counts)
    if wanted > 1 and 5 < (size := counts.sum()) < 100:  # a tail is then the outer four values
        fifths = quantiles(values, np.array([4, size - 5]) / (size - 1), counts)
        knots[[0, -1]] = np.where([low, high], knots[[0, -1]], fifths)
    return np.append(knots, beside)
