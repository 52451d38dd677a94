"""Check the weights, the clusters and the strata. None of them is ever guessed."""

import numpy as np

from logitflow.columns.column import Categories, Column, Frame, conform, is_missing, take
from logitflow.data.sample import Roles, design_codes
from logitflow.errors import Refusal, quoted
from logitflow.numerics.arrays import Array
from logitflow.outcomes.quantities import counts, numbers, require


def weights_of(column: Column, roles: Roles) -> Array:
    name = f"design.weights '{roles.weights}'"
    weights = numbers(column, name)
    require(weights >= 0, weights, f"{name} cannot be negative")
    if not roles.sampled:
        advice = "must be whole numbers, being frequencies (for a survey, weight_kind: sampling)"
        weights = counts(weights, f"{name} {advice}")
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
        counted = roles.weights and not roles.sampled
        sizes = np.bincount(codes, np.asarray(design[roles.weights or ""]) if counted else None)
        sizes = sizes.astype(int)
    return sizes.tolist()


def check_clusters(sizes: list[int], roles: Roles, strata: Categories | None) -> None:
    if lonely := [place for place, size in enumerate(sizes) if size == 1]:
        where = (
            "the data"
            if strata is None
            else f"the stratum {quoted(strata.levels[i] for i in lonely)} of '{roles.strata}'"
        )
        advice = "" if strata is None else " Merge it with a similar stratum under data.derive."
        raise Refusal(f"{where} has a single cluster, so its variance is unknown.{advice}")
