"""Whether one model lies within another, which is a fact about their column spaces."""

import numpy as np

from logitflow.models.model import Fitted, Model
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import find_basis, regress


def embedding(small: Fitted, large: Fitted) -> Array | None:
    """Each column of the smaller model in terms of the larger's; None if one lies outside them."""
    a, b = small.model, large.model
    own, theirs = _kept_columns(a), _kept_columns(b)
    if set(a.design.formula.offsets) != set(b.design.formula.offsets) or len(own) > len(theirs):
        return None
    shared = {frozenset(b.design.parts[index]): index for index in theirs}
    places = {index: shared.get(frozenset(a.design.parts[index])) for index in own}
    found = [place for place in places.values() if place is not None]
    embedded = np.eye(len(b.design.parts))[found]
    if not (others := [index for index, place in places.items() if place is None]):
        return embedded
    x, own_x = large.data.row_matrix, small.data.row_matrix
    every = np.ones(x.rows, bool)
    fits = regress(find_basis(x, every), every, map(own_x.column, others))
    for index, beta in zip(others, fits, strict=True):
        column = own_x.column(index)
        if np.abs(column - x.times(beta)).max() > 1e-6 * (np.ptp(column) or abs(column[0])):
            return None
        embedded = np.vstack([embedded, beta])
    return embedded


def restrictions(model: Model, embedded: Array) -> Array:
    """The contrasts of the parameters that are zero exactly in the embedded model."""
    fit = model.fit
    spanned = np.zeros((len(fit.layout), len(embedded), len(fit.beta) + 1))
    for rows, places in zip(spanned, fit.layout, strict=True):
        rows[:, places] = embedded
    shared = np.eye(len(fit.beta))[model.column_of < 0]
    kept = ~fit.aliased
    span = np.vstack([*spanned[..., :-1], shared])[:, kept]
    span = span[span.any(axis=1)]
    sizes = np.linalg.norm(fit.root[kept], axis=1)
    sizes = np.where(sizes > 0, sizes, 1)
    free = np.linalg.qr((span / sizes).T, mode="complete").Q[:, len(span) :].T
    contrasts = np.zeros((len(free), len(kept)))
    contrasts[:, kept] = np.where(np.abs(free) > 1e-12, free, 0) / sizes
    return contrasts


def _kept_columns(model: Model) -> list[int]:
    return np.flatnonzero(~model.fit.by_column(model.fit.aliased).any(axis=0)).tolist()
