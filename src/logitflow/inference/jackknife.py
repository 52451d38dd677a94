"""The one-step jackknife: without cluster g, the estimate moves by b = (I − I_g)⁻¹ s_g.

That is I⁻¹ times the cluster's total of its scores at the estimate without it, so the work is to
find those scores. Each cluster costs a system in its rows or in its columns, never in all columns.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import find_basis
from logitflow.numerics.matrix import Matrix
from logitflow.numerics.survey import cluster_gram, sandwich_root

_SMALL = 100  # rows, up to which clusters of one size are solved together
_BATCH_ROWS = 2_048
_ALONE = 1e-8  # the share of a direction's information that the other clusters must hold


def jackknife(x: Matrix, scores: Array, information: Array, clusters: Array) -> tuple[Array, Array]:
    """From each row's score and information: a root of (G − 1)/G Σ bb′, and a change of the
    coefficients that mixes all those which one cluster alone can see (zero if there are none)."""
    basis = find_basis(x, information > 0)
    x, sizes = basis.matrix, np.bincount(clusters)
    root, deleted, alone = _without_each(x, scores, information, clusters)
    inverse = root @ root.T
    filling = cluster_gram(x, deleted, clusters) * (1 - 1 / np.count_nonzero(sizes))
    direction = basis.restore(inverse @ x.cross(alone))
    errors = np.linalg.norm(basis.restore(root.T), axis=0)
    direction[np.abs(direction) < 1e-6 * errors] = 0
    return basis.restore(sandwich_root(root, filling).T).T, direction


def deleted_scores(x: Matrix, scores: Array, information: Array, clusters: Array) -> Array:
    """Each row's score at the estimate without its cluster."""
    return _without_each(find_basis(x, information > 0).matrix, scores, information, clusters)[1]


def _without_each(
    x: Matrix, scores: Array, information: Array, clusters: Array
) -> tuple[Array, Array, Array]:
    root = x.information(information).inverse().root()[0]
    inverse = root @ root.T
    deleted, alone = np.zeros((2, x.rows))
    random = np.random.default_rng(0)
    for rows in _batches(clusters, np.bincount(clusters)):
        solve = _by_rows if rows.ndim == 2 else _by_columns
        deleted[rows], alone[rows] = solve(
            x.take(rows.ravel()), inverse, scores[rows], information[rows], random
        )
    return root, deleted, alone


def _batches(clusters: Array, sizes: Array) -> Iterator[Array]:
    """Rows: of several small clusters as (clusters, size), or of one large one as a vector."""
    order, starts = np.argsort(clusters, kind="stable"), np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        yield from rows if size > _SMALL else np.array_split(rows, -(-rows.size // _BATCH_ROWS))


def _by_rows(
    x: Matrix, inverse: Array, scores: Array, information: Array, random: Generator
) -> tuple[Array, Array]:
    """Through each cluster's block of the hat matrix."""
    dense = np.concatenate([block.dense.T.copy() for block in x.blocks()])
    dense = dense.reshape(*scores.shape, -1)
    of_dense = inverse[:, x.dense_at]
    hat = dense @ of_dense[x.dense_at] @ dense.mT
    coded = []
    for part in x.coded:
        at = part.at[part.codes]
        values = part.scaled(1.0 * (at >= 0))
        coded.append((at.reshape(scores.shape), values.reshape(*scores.shape, 1)))
    for at, values in coded:
        mixed = (values * of_dense[at]) @ dense.mT
        hat += mixed + mixed.mT
        for other_at, other_values in coded:
            hat += values * inverse[at[:, :, None], other_at[:, None]] * other_values.mT
    scale = np.sqrt(information)
    hat *= scale[:, :, None] * scale[:, None]
    residuals = np.divide(scores, scale, out=np.zeros_like(scale), where=scale > 0)
    deleted, alone = _leave_out(hat, residuals, random)
    return scale * deleted, scale * alone


def _by_columns(
    x: Matrix, inverse: Array, scores: Array, information: Array, random: Generator
) -> tuple[Array, Array]:
    """Through one cluster's information, in the columns that it fills."""
    filled = np.zeros(x.width + 1, bool)  # the last slot takes levels without a column
    for at in (x.dense_at, *(part.at[part.codes] for part in x.coded)):
        filled[at] = True
    columns = np.flatnonzero(filled[:-1])
    x = replace(x.select(filled[:-1]), centre=x.centre, rotation=x.rotation)
    root = np.linalg.cholesky(inverse[np.ix_(columns, columns)])
    share = root.T @ x.gram(information) @ root
    steps = _leave_out(share[None], (x.cross(scores) @ root)[None], random)
    changes = np.concatenate(steps) @ root.T
    moved, alone = information * np.hstack([block.times(changes) for block in x.blocks()])
    return scores + moved, alone


def _leave_out(shares: Array, values: Array, random: Generator) -> tuple[Array, Array]:
    """(1 − H)⁻¹v for each cluster's share H of the information, skipping the directions in which
    it holds all; and a sum of those directions, weighted at random so that none cancel."""
    identity = np.eye(shares.shape[-1])
    solved, alone = np.zeros((2, *values.shape))
    safe = np.einsum("gij,gij->g", shares, shares) < 0.99  # a bound on the eigenvalues
    solved[safe] = np.linalg.solve(identity - shares[safe], values[safe, :, None])[..., 0]
    if not safe.all():
        left, vectors = np.linalg.eigh(identity - shares[~safe])
        whole = left < _ALONE
        along = np.einsum("gij,gi->gj", vectors, values[~safe]) / np.where(whole, np.inf, left)
        mixture = whole * random.uniform(1, 2, left.shape)
        solved[~safe], alone[~safe] = np.einsum("gij,kgj->kgi", vectors, [along, mixture])
    return solved, alone
