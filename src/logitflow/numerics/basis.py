"""A well-conditioned basis for a matrix's columns, and which columns earlier ones alias."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from logitflow.numerics.arrays import Array, pilot_rows, triangular_factor
from logitflow.numerics.cholesky import BorderedGram, Gram, Inverse
from logitflow.numerics.matrix import Matrix

_PILOT_ROWS = 8_192
_BATCH_VALUES = 2**21
_WELL_CONDITIONED = 1e-6  # the share of each column's square that earlier columns leave unexplained
_ALIASED = 1e-11  # R's tolerance, on a column's norm
_ALIASED_IN_GRAM = 1e-10  # on its square, for dummies that stay as codes


@dataclass(frozen=True)
class Basis:
    kept: Array  # false for aliased columns
    matrix: Matrix  # the kept columns, centred and rotated
    scale: Array  # the largest value in each of its columns, on the rows used

    @property
    def rank(self) -> int:
        return self.matrix.width

    def restore(self, working: Array) -> Array:
        """Coefficients of the original columns (last axis), with 0 for the aliased."""
        x, kept = self.matrix, working.copy()
        if x.rotation is not None:
            kept[..., x.dense_at] = working[..., x.dense_at] @ x.rotation.T
        if x.centre is not None:
            kept[..., 0] -= kept[..., x.dense_at] @ x.centre
        if self.kept.all():
            return kept
        original = np.zeros((*working.shape[:-1], len(self.kept)))
        original[..., self.kept] = kept
        return original

    def express(self, original: Array) -> Array:
        """The inverse of `restore`."""
        x, working = self.matrix, original[..., self.kept]
        if x.centre is not None:
            working[..., 0] += working[..., x.dense_at] @ x.centre
        if x.rotation is not None:
            working[..., x.dense_at] = np.linalg.solve(x.rotation, working[..., x.dense_at].T).T
        return working


def find_basis(x: Matrix, used: Array) -> Basis:
    """A basis on the rows where `used` is true. Of collinear columns the earlier are kept."""
    if not x.width or not used.any():
        nothing = np.zeros(x.width, bool)
        return Basis(nothing, x.select(nothing), np.ones(0))
    rows = pilot_rows(x.rows, max(_PILOT_ROWS, 40 * x.width))
    if len(rows) < x.rows and used[rows].any():
        # Columns that are independent on some rows are independent on all.
        pilot = centred(x.take(rows), used[rows])
        if _well_conditioned(pilot, used[rows]):
            scale = column_scale(pilot, used[rows])
            return Basis(np.ones(x.width, bool), replace(x, centre=pilot.centre), scale)
    kept = _filled(x, used)
    if not kept.any():
        return Basis(kept, x.select(kept), np.ones(0))
    matrix = centred(x if kept.all() else x.select(kept), used)
    if not _well_conditioned(matrix, used):
        kept[kept.copy()], matrix = _orthogonal(matrix, used)
    return Basis(kept, matrix, column_scale(matrix, used))


def regress(basis: Basis, used: Array, columns: Iterable[Array]) -> Iterator[Array]:
    """Each column's least-squares coefficients on the original columns."""
    x = basis.matrix
    inverse = x.information(used * 1.0).inverse()
    return (basis.restore(inverse.times(x.cross(column * used)[None])[0]) for column in columns)


def null_space(x: Matrix, used: Array, basis: Basis, among: Array | bool = True) -> Array:
    """For each aliased column `among` these, coefficients that change no used row."""
    aliased = np.flatnonzero(~basis.kept & among)
    null = np.zeros((len(aliased), x.width))
    if not len(aliased):
        return null
    filled = np.flatnonzero(_filled(x, used)[aliased] & basis.kept.any())
    size = max(_BATCH_VALUES // x.rows, 1)
    for part in (filled[at : at + size] for at in range(0, len(filled), size)):
        columns = np.array([x.column(index) for index in aliased[part].tolist()])
        null[part] = -_dependence(x, used, basis, columns)
    null[np.arange(len(aliased)), aliased] = 1
    return null


def non_estimable_direction(x: Matrix, used: Array) -> Array:
    """Coefficients that change no used row, and almost surely change any row outside their span."""
    null = null_space(x, used, find_basis(x, used))
    reach = (np.abs(null) * column_scale(x)).max(axis=1, initial=0)
    return np.sqrt(np.pi + np.arange(len(null))) / reach @ null


def column_scale(x: Matrix, used: Array | None = None) -> Array:
    """The largest value in each column, or 1."""
    scale = np.zeros(x.width + 1)
    for block in x.blocks():
        dense = block.dense if used is None or used.all() else block.dense[:, used[block.rows]]
        scale[x.dense_at] = np.maximum(scale[x.dense_at], np.abs(dense).max(axis=1, initial=0))
    for part in x.coded:
        scale[part.at] = 1 if part.values is None else np.abs(part.values).max()
    return np.where(scale > 0, scale, 1)[:-1]


def _dependence(x: Matrix, used: Array, basis: Basis, columns: Array) -> Array:
    """Aliased columns in terms of the kept ones, with exact zeros where one plays no part."""
    beta, inverse = _refined_regression(x, used, basis, columns)
    # A coefficient over its standard error is the residual that leaving its column out would add.
    errors = _restored_errors(basis, inverse)
    needed = np.abs(beta) > 1e-10 * errors * np.linalg.norm(columns * used, axis=1, keepdims=True)
    beta[~needed] = 0
    if (errors * column_scale(x, used)).max() > 100:
        # Among collinear columns, the errors just dropped were cancelling others.
        for index in np.flatnonzero(needed.any(axis=1) & (needed != basis.kept).any(axis=1)):
            part = x.select(needed[index])
            again = _refined_regression(part, used, find_basis(part, used), columns[index, None])
            beta[index, needed[index]] = again[0]
    return beta


def _refined_regression(
    x: Matrix, used: Array, basis: Basis, columns: Array
) -> tuple[Array, Inverse]:
    """A second round, on the residuals, wins back the digits that X'X loses."""
    inverse = basis.matrix.information(used * 1.0).inverse()

    def fitted(values: Array) -> Array:
        return basis.restore(inverse.times(basis.matrix.cross(values * used)))

    beta = fitted(columns)
    beta += fitted(columns - x.times(beta))
    return beta, inverse


def _restored_errors(basis: Basis, inverse: Inverse) -> Array:
    """Roots of the inverse's diagonal for the original columns. Only the dense ones differ."""
    at = basis.matrix.dense_at
    axes = np.zeros((len(at), basis.rank))
    axes[np.arange(len(at)), at] = 1
    original = np.flatnonzero(basis.kept)[at]
    change = basis.restore(axes)[:, original]
    variances = np.zeros(len(basis.kept))
    variances[basis.kept] = inverse.diagonal()[0]
    variances[original] = (change * (inverse.times(axes)[:, at] @ change)).sum(axis=0)
    return np.sqrt(np.abs(variances))


def _filled(x: Matrix, used: Array) -> Array:
    """False for the levels of wide factors that no used row has."""
    filled = np.ones(x.width + 1, bool)
    for part in x.coded:
        filled[part.at] = part.take(slice(None)).sums(part.scaled(used * 1.0)) > 0
    return filled[:-1]


def centred(x: Matrix, used: Array) -> Matrix:
    """Centre only the columns that sit far from zero: it costs time, and blurs a dummy's zeros."""
    if not x.intercept:
        return x
    share = used / used.sum()
    mean, square = x.total(
        lambda block: [block.dense @ share[block.rows], block.dense**2 @ share[block.rows]]
    )
    far = mean**2 > 0.8 * square
    far[0] = False
    return replace(x, centre=mean * far) if far.any() else x


def _well_conditioned(x: Matrix, used: Array) -> bool:
    gram = x.information(used * 1.0)
    floor = _WELL_CONDITIONED * gram.diagonal()[0]
    if not floor.all():
        return False
    if x.centre is not None:
        floor[x.dense_at] += used.sum() * (_ALIASED * x.centre) ** 2
    corner = gram.corner
    if isinstance(gram, BorderedGram):
        corner, floor = gram.eliminate()[1], floor[gram.columns.others]
    try:
        return bool((np.linalg.cholesky(corner[0]).diagonal() ** 2 > floor).all())
    except np.linalg.LinAlgError:
        return False


def _orthogonal(x: Matrix, used: Array) -> tuple[Array, Matrix]:
    """QR of the dense columns, which keeps the digits that X'X would square away."""
    triangle = np.zeros((0, len(x.dense)))
    for block in x.blocks():
        triangle = triangular_factor(np.vstack([triangle, block.dense.T[used[block.rows]]]))
    shift = 0 if x.centre is None else used.sum() * x.centre**2
    floors = _ALIASED * np.sqrt((triangle**2).sum(axis=0) + shift)
    kept = np.ones(x.width, bool)
    kept[x.dense_at] = _independent_columns(triangle, floors)

    def rotated() -> Matrix:
        dense = kept[x.dense_at]
        rotation = np.linalg.inv(triangular_factor(triangle[:, dense]))
        centre = None if x.centre is None else x.centre[dense]
        return replace(x.select(kept), centre=centre, rotation=rotation)

    if x.coded:
        kept[kept.copy()] = _independent_in_gram(rotated().information(used * 1.0))
    return kept, rotated()


def _independent_columns(columns: Array, floors: Array) -> Array:
    kept, rank = np.zeros(columns.shape[1], bool), 0
    found = np.zeros((len(columns), len(columns)))
    for index, column in enumerate(columns.T):
        for _ in range(2):  # Gram–Schmidt needs a second pass to be exact
            column = column - (found[:rank] @ column) @ found[:rank]
        if (norm := np.linalg.norm(column)) > floors[index]:
            kept[index], found[rank], rank = True, column / norm, rank + 1
            if rank == len(columns):
                break
    return kept


def _independent_in_gram(gram: Gram) -> Array:
    """The dependencies are found with the widest factor first, which is quick. Each then takes
    out its last column."""
    assert isinstance(gram, BorderedGram)
    (multipliers,), (complement,) = gram.eliminate()
    free = _nonzero_pivots(complement, _ALIASED_IN_GRAM * gram.corner[0].diagonal())
    null = np.eye(len(free))[~free]
    null[:, free] = -np.linalg.solve(complement[free][:, free], complement[free][:, ~free]).T
    null = gram.columns.join(-null @ multipliers.T, null) * np.sqrt(gram.diagonal())
    kept = np.ones(null.shape[1], bool)
    while len(null):
        null /= np.abs(null).max(axis=1, keepdims=True)
        last = np.flatnonzero((null**2 > _ALIASED_IN_GRAM).any(axis=0))[-1]
        pivot = np.abs(null[:, last]).argmax()
        null = np.delete(null - np.outer(null[:, last] / null[pivot, last], null[pivot]), pivot, 0)
        kept[last] = False
    return kept


def _nonzero_pivots(gram: Array, floors: Array) -> Array:
    """A Cholesky factorisation that skips the columns whose pivot vanishes."""
    lower = np.zeros_like(gram)
    for index in range(len(gram)):
        rest = gram[index:, index] - lower[index:, :index] @ lower[index, :index]
        if rest[0] > floors[index]:
            lower[index:, index] = rest / np.sqrt(rest[0])
    return lower.diagonal() > 0
