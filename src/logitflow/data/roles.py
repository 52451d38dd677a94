"""Check the outcome, the weights and the survey design. None of them is ever guessed."""

from dataclasses import replace

import numpy as np

from logitflow.columns.column import (
    Categories,
    Column,
    Frame,
    as_categories,
    conform,
    is_missing,
    take,
)
from logitflow.columns.text import check_spellings
from logitflow.data.sample import Roles, design_codes
from logitflow.errors import Refusal, quoted
from logitflow.formula.values import Value
from logitflow.numerics.arrays import Array


def two_classes(column: Column, roles: Roles, known: Column | None = None) -> Categories:
    """The outcome with its levels as (other, event). Test data takes the `known` classes."""
    name = f"the outcome '{roles.outcome}'"
    column = as_categories(column).used()
    check_spellings(column, name)
    if known is not None:
        column = conform(column, as_categories(known))
    if len(column.levels) > 2:
        raise Refusal(
            f"{name} has {len(column.levels):,} values, {quoted(column.levels)}, where two are "
            "needed. List the others under data.missing, make a two-valued column under "
            "data.derive, or set outcome.trials or outcome.family."
        )
    if known is not None:
        return column
    if len(column.levels) < 2:
        raise Refusal(
            f"{name} is {quoted(column.levels)} in every row analysed; it needs two classes."
        )
    if roles.event is not None:
        event = column.find(roles.event)
        if event is None:
            raise Refusal(
                f"outcome.event is '{roles.event}', but {name} has {quoted(column.levels)}."
            )
    elif set(column.numbers) == {0, 1}:
        event = column.numbers.index(1)
    else:
        raise Refusal(
            f"{name} has {quoted(column.levels)}. Say which is the event in outcome.event."
        )
    return replace(column.keep([1 - event, event]), kind="factor")


def measured_outcome(frame: Frame, roles: Roles) -> Frame:
    """The outcome of a family other than 0/1, with its trials if it has them."""
    name = f"the outcome '{roles.outcome}'"
    y = _numbers(frame[roles.outcome], name)
    if roles.family == "gamma":
        _require(y > 0, y, f"{name} must be positive for the gamma family")
    elif roles.family != "gaussian":
        y = _counts(y, f"{name} must hold counts (whole numbers, 0 or more)")
    if not roles.trials:
        return {roles.outcome: y}
    trials = _numbers(frame[roles.trials], f"outcome.trials '{roles.trials}'")
    trials = _counts(trials, f"outcome.trials '{roles.trials}' must hold counts")
    _require(y <= trials, y, f"{name} cannot exceed its trials '{roles.trials}'")
    return {roles.outcome: y, roles.trials: trials}


def check_variation(frame: Frame, roles: Roles) -> None:
    y = np.asarray(frame[roles.outcome])
    if roles.trials:
        constant = not y.any() or bool((y == frame[roles.trials]).all())
    else:
        constant = not y.any() if roles.family == "poisson" else y.min() == y.max()
    if constant:
        raise Refusal(f"the outcome '{roles.outcome}' never varies in the rows analysed.")


def weights_of(column: Column, roles: Roles) -> Array:
    name = f"design.weights '{roles.weights}'"
    weights = _numbers(column, name)
    _require(weights >= 0, weights, f"{name} cannot be negative")
    if not roles.sampled:
        advice = "must be whole numbers, being frequencies (for a survey, weight_kind: sampling)"
        weights = _counts(weights, f"{name} {advice}")
    return weights


def count_clusters(frame: Frame, roles: Roles, strata: Categories | None) -> list[int]:
    """Clusters in each of the analysed `strata`, counted over all the rows of `frame`."""
    design = {name: frame[name] for name in (roles.weights, roles.cluster, roles.strata) if name}
    if roles.strata and strata is not None:
        design[roles.strata] = conform(design[roles.strata], strata).keep(range(len(strata.levels)))
    known = ~np.logical_or.reduce([is_missing(column) for column in design.values()])
    design = design if known.all() else take(design, known)
    codes, clusters = design_codes(design, roles, int(known.sum()))
    if clusters is not None:
        sizes = np.bincount(codes[np.unique(clusters, return_index=True)[1]])
    else:
        copies = np.asarray(design[roles.weights]) if roles.weights and not roles.sampled else None
        sizes = np.bincount(codes, copies).astype(int)
    if len(lonely := np.flatnonzero(sizes == 1)):
        where = (
            "the data"
            if strata is None
            else f"the stratum {quoted(strata.levels[i] for i in lonely)} of '{roles.strata}'"
        )
        advice = "" if strata is None else " Merge it with a similar stratum under data.derive."
        raise Refusal(f"{where} has a single cluster, so its variance is unknown.{advice}")
    return sizes.tolist()


def _numbers(column: Column, name: str) -> Array:
    if (
        isinstance(column, Categories)
        and column.kind == "factor"
        and not np.isnan(column.numbers).any()
    ):
        column = column.lookup(column.numbers, np.nan)
    numbers = Value(column, name).numbers
    _require(np.isfinite(numbers), numbers, f"{name} must be finite")
    return numbers


def _counts(values: Array, rule: str) -> Array:
    """A share times its total is a count but for the share's last digit."""
    whole = np.rint(values)
    _require(
        (whole >= 0) & (np.abs(values - whole) <= np.minimum(1e-6 * whole, 0.01) + 1e-9),
        values,
        rule,
    )
    return whole


def _require(holds: Array, values: Array, rule: str) -> None:
    if not holds.all():
        raise Refusal(f"{rule}, but it has {values[~holds][0]:.10g}.")
