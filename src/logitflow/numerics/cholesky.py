"""Batches of Gram matrices X'WX, and their inverses, which are held as roots.

A wide factor's levels share no row, so their block is diagonal. Eliminating it first leaves only
the other columns to factorise, and a thousand levels cost about as much as one column.
"""

from dataclasses import dataclass, replace

import numpy as np

from logitflow.numerics.arrays import Array

_RIDGE, _FLOOR = 1e-15, 1e-100  # they let a singular matrix through, with a huge inverse


@dataclass(frozen=True)
class Inverse:
    corner: Array  # R such that RR' is the inverse

    def times(self, vectors: Array) -> Array:
        """One vector per member or, with a single member, any number of them."""
        return self.unwhiten(self.whiten(vectors))

    def whiten(self, vectors: Array) -> Array:
        """R'v."""
        return _times(vectors, self.corner)

    def unwhiten(self, vectors: Array) -> Array:
        """Rv."""
        return _times(vectors, self.corner.mT)

    def diagonal(self) -> Array:
        return np.einsum("bij,bij->bi", self.corner, self.corner)

    def root(self) -> Array:
        return self.corner


@dataclass(frozen=True)
class Gram:
    corner: Array  # (members, columns, columns)

    def take(self, members: Array) -> "Gram":
        return Gram(self.corner[members])

    def diagonal(self) -> Array:
        return self.corner.diagonal(0, 1, 2)

    def whole(self) -> Array:
        return self.corner

    def inverse(self) -> Inverse:
        return Inverse(_inverse_root(self.corner, self.diagonal()))


@dataclass(frozen=True)
class Partition:
    """The columns of the diagonal block, and those of the corner."""

    levels: Array
    others: Array

    def split(self, vectors: Array) -> tuple[Array, Array]:
        return vectors[:, self.levels], vectors[:, self.others]

    def join(self, of_levels: Array, of_others: Array) -> Array:
        joined = np.empty((*of_levels.shape[:-1], len(self.levels) + len(self.others)))
        joined[..., self.levels], joined[..., self.others] = of_levels, of_others
        return joined


@dataclass(frozen=True)
class BorderedInverse(Inverse):
    """Its `corner` is that of the Schur complement."""

    columns: Partition
    pivots: Array
    multipliers: Array  # the border over the pivots

    def whiten(self, vectors: Array) -> Array:
        own, rest = self.columns.split(vectors)
        rest = super().whiten(rest - _times(own, self.multipliers))
        return self.columns.join(own / np.sqrt(self.pivots), rest)

    def unwhiten(self, vectors: Array) -> Array:
        own, rest = self.columns.split(vectors)
        rest = super().unwhiten(rest)
        return self.columns.join(
            own / np.sqrt(self.pivots) - _times(rest, self.multipliers.mT), rest
        )

    def diagonal(self) -> Array:
        shared = ((self.multipliers @ self.corner) ** 2).sum(axis=2)
        return self.columns.join(1 / self.pivots + shared, super().diagonal())

    def root(self) -> Array:
        levels, others = self.columns.levels, self.columns.others
        width = len(levels) + len(others)
        root = np.zeros((len(self.corner), width, width))
        root[:, levels, levels] = self.pivots**-0.5
        root[:, levels[:, None], others] = -self.multipliers @ self.corner
        root[:, others[:, None], others] = self.corner
        return root


@dataclass(frozen=True)
class BorderedGram(Gram):
    columns: Partition
    pivots: Array  # the diagonal block: (members, levels)
    border: Array  # (members, levels, others)

    def take(self, members: Array) -> "BorderedGram":
        corner, pivots, border = self.corner[members], self.pivots[members], self.border[members]
        return replace(self, corner=corner, pivots=pivots, border=border)

    def diagonal(self) -> Array:
        return self.columns.join(self.pivots, super().diagonal())

    def whole(self) -> Array:
        levels, others = self.columns.levels, self.columns.others
        width = len(levels) + len(others)
        whole = np.zeros((len(self.corner), width, width))
        whole[:, levels, levels] = self.pivots
        whole[:, levels[:, None], others] = self.border
        whole[:, others[:, None], levels] = self.border.mT
        whole[:, others[:, None], others] = self.corner
        return whole

    def eliminate(self) -> tuple[Array, Array]:
        """The multipliers of the levels, and the Schur complement that they leave."""
        multipliers = self.border / (self.pivots[..., None] + _FLOOR)
        return multipliers, self.corner - self.border.mT @ multipliers

    def inverse(self) -> BorderedInverse:
        multipliers, complement = self.eliminate()
        root = _inverse_root(complement, super().diagonal())
        return BorderedInverse(root, self.columns, self.pivots + _FLOOR, multipliers)


def _times(vectors: Array, matrices: Array) -> Array:
    return vectors @ matrices[0] if len(matrices) == 1 else (vectors[:, None] @ matrices)[:, 0]


def _inverse_root(matrices: Array, sizes: Array, ridge: float = _RIDGE) -> Array:
    """The ridge is relative to each column's entry in `sizes`."""
    ridged, diagonal = matrices.copy(), np.arange(matrices.shape[1])
    ridged[:, diagonal, diagonal] += sizes * ridge + _FLOOR
    try:
        return _invert_lower(np.linalg.cholesky(ridged)).mT
    except np.linalg.LinAlgError:
        if ridge > 1:
            return np.full_like(matrices, np.nan)
        return _inverse_root(matrices, sizes, ridge * 100)


def _invert_lower(lower: Array) -> Array:
    """By halves. numpy's general inverse does six times the work, and LAPACK's triangular one
    comes with scipy.linalg, whose import would cost every job a fifth of a second."""
    half = lower.shape[1] // 2
    if half < 16:
        return np.linalg.inv(lower)
    inverse = np.zeros_like(lower)
    top = inverse[:, :half, :half] = _invert_lower(lower[:, :half, :half])
    bottom = inverse[:, half:, half:] = _invert_lower(lower[:, half:, half:])
    inverse[:, half:, :half] = -bottom @ (lower[:, half:, :half] @ top)
    return inverse
