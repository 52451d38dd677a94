"""A well-conditioned basis for a matrix's columns, and which columns earlier ones alias."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from logitflow.stats.arrays import Array, pilot_rows, triangular_factor
from logitflow.stats.matrix import Matrix

_PILOT_ROWS = 8_192
_WELL_CONDITIONED = 1e-6  # the share of each column's square that earlier columns leave unexplained
_ALIASED = 1e-11  # R's tolerance, on a column's norm
_ALIASED_IN_GRAM = 1e-10  # on its square, for dummies that stay as codes


@dataclass(frozen=True)
class Basis:
    kept: Array  # false for aliased columns
    matrix: Matrix  # the kept columns, centred and rotated
    scale: Array  # the largest value in each of its columns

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
        pilot = _centred(x.take(rows), used[rows])
        if _well_conditioned(pilot, used[rows]):
            return Basis(np.ones(x.width, bool), replace(x, centre=pilot.centre), _scale(pilot))
    centred = _centred(x, used)
    if _well_conditioned(centred, used):
        return Basis(np.ones(x.width, bool), centred, _scale(centred))
    kept, matrix = _orthogonal(centred, used)
    return Basis(kept, matrix, _scale(matrix))


def regress(basis: Basis, used: Array, columns: Iterable[Array]) -> Iterator[Array]:
    """Each column's least-squares coefficients on the original columns."""
    inverse = np.linalg.inv(basis.matrix.gram(used * 1.0))
    return (basis.restore(inverse @ basis.matrix.cross(column * used)) for column in columns)


def null_space(x: Matrix, used: Array, basis: Basis) -> Array:
    """For each aliased column, coefficients that change no used row: (aliased, columns)."""
    aliased = np.flatnonzero(~basis.kept)
    if not len(aliased):
        return np.zeros((0, x.width))
    null = -np.array(list(regress(basis, used, map(x.column, aliased.tolist()))))
    null[np.arange(len(aliased)), aliased] = 1
    reach = np.abs(null) * _scale(x)
    return np.where(reach > 1e-10 * reach.max(axis=1, keepdims=True), null, 0)


def blind_direction(x: Matrix, used: Array) -> Array:
    """Coefficients that change no used row, and almost surely change any row outside their span."""
    null = null_space(x, used, find_basis(x, used))
    reach = (np.abs(null) * _scale(x)).max(axis=1, initial=0)
    return np.sqrt(np.pi + np.arange(len(null))) / reach @ null


def _centred(x: Matrix, used: Array) -> Matrix:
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


def _scale(x: Matrix) -> Array:
    scale = np.zeros(x.width + 1)
    for block in x.blocks():
        scale[x.dense_at] = np.maximum(scale[x.dense_at], np.abs(block.dense).max(axis=1))
    for part in x.coded:
        scale[part.at] = 1 if part.values is None else np.abs(part.values).max()
    return np.where(scale > 0, scale, 1)[:-1]


def _well_conditioned(x: Matrix, used: Array) -> bool:
    gram = x.gram(used * 1.0)
    floor = _WELL_CONDITIONED * gram.diagonal()
    if x.centre is not None:
        floor[x.dense_at] += used.sum() * (_ALIASED * x.centre) ** 2
    try:
        return bool((np.linalg.cholesky(gram).diagonal() ** 2 > floor).all())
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
        kept[kept.copy()] = _independent_in_gram(rotated().gram(used * 1.0))
    return kept, rotated()


def _independent_columns(columns: Array, floors: Array) -> Array:
    kept, found = np.zeros(columns.shape[1], bool), np.zeros((0, len(columns)))
    for index, column in enumerate(columns.T):
        for _ in range(2):  # Gram–Schmidt needs a second pass to be exact
            column = column - (found @ column) @ found
        if (norm := np.linalg.norm(column)) > floors[index]:
            kept[index], found = True, np.vstack([found, column / norm])
    return kept


def _independent_in_gram(gram: Array) -> Array:
    """A Cholesky factorisation that skips the columns whose pivot vanishes."""
    lower = np.zeros_like(gram)
    for index in range(len(gram)):
        rest = gram[index:, index] - lower[index:, :index] @ lower[index, :index]
        if rest[0] > _ALIASED_IN_GRAM * gram[index, index]:
            lower[index:, index] = rest / np.sqrt(rest[0])
    return lower.diagonal() > 0
