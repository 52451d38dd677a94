"""The model matrix as the solver sees it: a product, a transposed product and a weighted Gram.

Dense columns stay where they are, and are gathered a cache-sized block of rows at a time.
A factor with many levels stays as codes, so its dummies are never built.
Coefficients and weights carry a leading axis, one member per fold or replicate.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations, pairwise, starmap

import numpy as np

from logitflow.numerics.arrays import Array, group_sums, triangular_factor
from logitflow.numerics.cholesky import BorderedGram, Gram, Partition
from logitflow.threads import spread

_BLOCK_ROWS = 32_000
_BLOCK_VALUES = 440_000
_CACHE_VALUES = 250_000
_CHUNKS = 16  # fixed, so that sums do not depend on the number of cores


@dataclass(frozen=True)
class Coded:
    """Columns of which each row fills one: column `at[code]` holds the row's value, or 1."""

    codes: Array
    at: Array  # -1 for a level without a column
    values: Array | None = None

    def take(self, rows: Array | slice) -> "Coded":
        values = None if self.values is None else self.values[rows]
        return Coded(self.codes[rows].astype(np.intp, copy=False), self.at, values)

    def scaled(self, by: Array) -> Array:
        return by if self.values is None else by * self.values

    def lookup(self, beta: Array) -> Array:
        return self.scaled(np.take(np.where(self.at < 0, 0, beta[..., self.at]), self.codes, -1))

    def sums(self, values: Array) -> Array:
        return group_sums(self.codes, self.scaled(values), len(self.at))


@dataclass(frozen=True)
class Block:
    """A run of rows, with its dense part as one array of shape (columns, rows)."""

    rows: slice
    dense: Array
    dense_at: Array
    coded: list[Coded]
    width: int

    def times(self, beta: Array) -> Array:
        product = beta[..., self.dense_at] @ self.dense
        for part in self.coded:
            product += part.lookup(beta)
        return product

    def cross(self, values: Array) -> Array:
        product = np.zeros((*values.shape[:-1], self.width + 1))  # the last slot takes `at` -1
        product[..., self.dense_at] = values @ self.dense.T
        for part in self.coded:
            product[..., part.at] = part.sums(values)
        return product[..., :-1]

    def squared(self) -> "Block":
        coded = [replace(c, values=None if c.values is None else c.values**2) for c in self.coded]
        return replace(self, dense=self.dense**2, coded=coded)

    def gram(self, weights: Array) -> list[Array]:
        """The non-zero pieces of X'WX, which add over blocks; `Matrix.assemble` joins them."""
        members, size = len(weights), len(self.dense)
        if 3 * members > size and members > 3 and size <= 32:
            pieces = [_grams_by_pairs(self.dense, weights)]
        else:
            rooted = (self.dense * np.sqrt(member) for member in weights)
            pieces = [np.array([each @ each.T for each in rooted])]
        for part in self.coded:
            crossed = np.empty((members, size, len(part.at)))
            for index, column in enumerate(self.dense):
                crossed[:, index] = part.sums(weights * column)
            pieces += [part.sums(part.scaled(weights)), crossed]
        for one, other in combinations(self.coded, 2):
            cells = one.codes * len(other.at) + other.codes
            table = group_sums(
                cells, one.scaled(other.scaled(weights)), one.at.size * other.at.size
            )
            pieces.append(table.reshape(members, len(one.at), len(other.at)))
        return pieces


@dataclass(frozen=True)
class Matrix:
    rows: int
    width: int
    dense: list[Array]
    dense_at: Array
    coded: list[Coded]
    intercept: bool  # column 0 is all ones
    # The solver's change of basis for the dense part: subtract `centre`, then apply `rotation`.
    centre: Array | None = None
    rotation: Array | None = None

    @classmethod
    def of(cls, rows: int, columns: list[Array], intercept: bool = True) -> "Matrix":
        dense = [np.broadcast_to(1.0, rows), *columns] if intercept else list(columns)
        return cls(rows, len(dense), dense, np.arange(len(dense)), [], intercept)

    def take(self, rows: Array) -> "Matrix":
        dense = spread(lambda column: column[rows], self.dense, len(rows))
        return replace(self, rows=len(rows), dense=dense, coded=[c.take(rows) for c in self.coded])

    def select(self, keep: Array) -> "Matrix":
        """Only the columns where `keep` is true."""
        place = np.append(np.where(keep, np.cumsum(keep) - 1, -1), -1)
        kept = keep[self.dense_at]
        return Matrix(
            self.rows,
            int(keep.sum()),
            [column for column, wanted in zip(self.dense, kept, strict=True) if wanted],
            place[self.dense_at[kept]],
            [replace(c, at=place[c.at]) for c in self.coded if place[c.at].max() >= 0],
            self.intercept and bool(keep[0]),
        )

    def placed(self, factors: Array, layout: Array, others: dict[int, Array]) -> "Matrix":
        """For each row of `layout`, these columns times that row of `factors`, at its places;
        beside `others`, by their places. A place of -1 leaves a column out."""
        dense, coded = dict(others), []
        for factor, places in zip(factors, layout, strict=True):
            for column, place in zip(self.dense, places[self.dense_at].tolist(), strict=True):
                if place >= 0:
                    dense[place] = column * factor
            for part in self.coded:
                coded.append(Coded(part.codes, np.append(places, -1)[part.at], part.scaled(factor)))
        at, width = sorted(dense), len(others) + int((layout >= 0).sum())
        return Matrix(
            self.rows, width, [dense[each] for each in at], np.array(at, np.intp), coded, False
        )

    def column(self, index: int) -> Array:
        if len(found := np.flatnonzero(self.dense_at == index)):
            return np.asarray(self.dense[found[0]], float)
        part = next(part for part in self.coded if index in part.at)
        return part.scaled((part.at == index)[part.codes] * 1.0)

    def times(self, beta: Array) -> Array:
        """Xβ, summed column by column: unlike a BLAS product, it gives equal rows equal results."""
        product = np.zeros((*beta.shape[:-1], self.rows))

        def fill(chunk: range) -> None:
            for rows in _runs(chunk, _BLOCK_ROWS):
                target = product[..., rows]
                for column, index in zip(self.dense, self.dense_at, strict=True):
                    target += beta[..., index, None] * column[rows]
                for part in self.coded:
                    target += part.take(rows).lookup(beta)

        spread(fill, self._chunks())
        return product

    def cross(self, values: Array) -> Array:
        """X'v."""
        return self.total(lambda block: [block.cross(values[..., block.rows])])[0]

    def gram(self, weights: Array) -> Array:
        """X'WX."""
        return self.information(weights).whole()[0]

    def information(self, weights: Array) -> Gram:
        """X'WX as a batch of one, in the form that is quick to invert."""
        return self.assemble(self.total(lambda block: block.gram(weights[None, block.rows])))

    def group_totals(self, values: Array, groups: Array, size: int) -> Array:
        """X'v within each group of rows, as (groups, columns)."""
        totals = np.zeros((size, self.width + 1))
        for block in self.blocks():
            present, local = np.unique(groups[block.rows], return_inverse=True)
            weighted = block.dense * values[block.rows]
            totals[np.ix_(present, self.dense_at)] += group_sums(local, weighted, len(present)).T
            for part in block.coded:
                cells = (groups[block.rows], part.at[part.codes])
                np.add.at(totals, cells, part.scaled(values[block.rows]))
        return totals[:, :-1]

    def quadratic(self, root: Array) -> Array:
        """Each row's x'RR'x. Going through the root R keeps the digits of raw powers."""
        dense = root[..., self.dense_at, :]
        folded = triangular_factor(dense.mT)
        parts = [np.where((part.at < 0)[:, None], 0, root[..., part.at, :]) for part in self.coded]
        own, mixed = [(part**2).sum(-1) for part in parts], [dense @ part.mT for part in parts]
        pairs = {(a, b): parts[a] @ parts[b].mT for a, b in combinations(range(len(parts)), 2)}
        result = np.empty((*root.shape[:-2], self.rows))

        def fill(block: Block) -> list[Array]:
            rotated = folded @ block.dense
            value = np.einsum("...ij,...ij->...j", rotated, rotated)
            for part, square, cross in zip(block.coded, own, mixed, strict=True):
                value += part.scaled(part.scaled(square[..., part.codes]))
                value += 2 * part.scaled((cross[..., part.codes] * block.dense).sum(-2))
            for (a, b), table in pairs.items():
                one, other = block.coded[a], block.coded[b]
                value += 2 * one.scaled(other.scaled(table[..., one.codes, other.codes]))
            result[..., block.rows] = value
            return []

        self.total(fill)
        return np.maximum(result, 0, out=result)

    def total(self, task: Callable[[Block], list[Array]]) -> list[Array]:
        """The sum over all blocks of each array that `task` returns."""
        if self.rows <= self._block_rows:
            return task(self._whole)

        def add(parts: Iterator[list[Array]]) -> list[Array]:
            sums = next(parts)
            for part in parts:
                for running, piece in zip(sums, part, strict=True):
                    running += piece
            return sums

        def add_chunk(chunk: range) -> list[Array]:
            return add(map(task, self.blocks(chunk)))

        return add(iter(spread(add_chunk, self._chunks())))

    def assemble(self, pieces: list[Array]) -> Gram:
        """Gram matrices from the pieces of `Block.gram`."""
        if not self.coded:
            return Gram(pieces[0])
        columns, place = self._partition
        size, count = len(columns.others), len(columns.levels)
        # Rows are the corner's, then the border's. The last row and column take `at` -1.
        table = np.zeros((len(pieces[0]), self.width + 1, size + 1))
        pivots, queue = np.empty(0), iter(pieces)

        def put(one: Array, other: Array) -> None:
            piece = next(queue)
            for rows, across, values in ((one, other, piece), (other, one, piece.mT)):
                if across is not self._widest.at:
                    table[:, place[rows, None], place[across]] = values

        put(self.dense_at, self.dense_at)
        for part in self.coded:
            if part is self._widest:
                pivots = next(queue)[:, part.at >= 0]
            else:
                table[:, place[part.at], place[part.at]] = next(queue)
            put(self.dense_at, part.at)
        for one, other in combinations(self.coded, 2):
            put(one.at, other.at)
        corner, border = table[:, :size, :size], table[:, size : size + count, :size]
        return BorderedGram(corner, columns, pivots, border)

    def blocks(self, chunk: range | None = None) -> Iterator[Block]:
        """Each block overwrites the one before."""
        size = len(self.dense)
        buffer = np.empty(size * min(self._block_rows, self.rows))
        for rows in _runs(range(self.rows) if chunk is None else chunk, self._block_rows):
            count = rows.stop - rows.start
            if size:
                np.concatenate([column[rows] for column in self.dense], out=buffer[: size * count])
            dense = buffer[: size * count].reshape(size, count)
            if self.centre is not None:
                for index in np.flatnonzero(self.centre):
                    dense[index] -= self.centre[index]
            if self.rotation is not None:
                dense = self.rotation.T @ dense
            coded = [part.take(rows) for part in self.coded]
            yield Block(rows, dense, self.dense_at, coded, self.width)

    @cached_property
    def _whole(self) -> Block:
        return next(self.blocks())

    @cached_property
    def _widest(self) -> Coded:
        return max(self.coded, key=lambda part: np.count_nonzero(part.at >= 0))

    @cached_property
    def _partition(self) -> tuple[Partition, Array]:
        """Also each column's place, with the widest factor's levels last."""
        levels = self._widest.at[self._widest.at >= 0]
        others = np.delete(np.arange(self.width), levels)
        place = np.append(np.argsort(np.concatenate([others, levels])), -1)
        return Partition(levels, others), place

    @property
    def _block_rows(self) -> int:
        return min(_BLOCK_ROWS, max(_BLOCK_VALUES // (len(self.dense) + 1), 2048))

    def _chunks(self) -> list[range]:
        count = min(_CHUNKS, max(self.rows // _BLOCK_ROWS, 1))
        return [range(self.rows * i // count, self.rows * (i + 1) // count) for i in range(count)]


def _grams_by_pairs(dense: Array, weights: Array) -> Array:
    """For several members: multiply each pair of columns once, a cacheful of rows at a time."""
    size, rows = dense.shape
    first, second = _pairs(size)
    totals, step = np.zeros((len(weights), len(first))), _CACHE_VALUES // (len(first) + 1)
    buffer = np.empty((len(first), min(step, rows)))
    for start in range(0, rows, step):
        part, at = dense[:, start : start + step], 0
        products = buffer[:, : part.shape[1]]
        for index, column in enumerate(part):
            np.multiply(column, part[index:], out=products[at : at + size - index])
            at += size - index
        totals += weights[:, start : start + step] @ products.T
    grams = np.empty((len(weights), size, size))
    grams[:, first, second] = grams[:, second, first] = totals
    return grams


@cache
def _pairs(size: int) -> tuple[Array, Array]:
    return np.triu_indices(size)


def _runs(chunk: range, size: int) -> Iterator[slice]:
    """Of equal length, at most `size`."""
    count = max(-(-len(chunk) // size), 1)
    return starmap(slice, pairwise(chunk.start + len(chunk) * i // count for i in range(count + 1)))
