"""The information of all the groups' effects, H = I + A′WA, where a row of A is z′Λ.

The grouping with the most groups *leads*: its part of H is block-diagonal, and is eliminated
first. What that leaves of the other groupings is dense, but only within a *panel*: a group of the
outermost grouping if that holds all the others, or else the whole sample. Panels are padded to one
size.
"""

from math import prod

import numpy as np

from logitflow import limits
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array, is_nested


class Layout:
    """Where each row's effects lie in the vector u, and their pairs in the parts of H."""

    def __init__(self, groupings: list[Array], grouping_of: Array) -> None:
        counts = [int(groups.max()) + 1 for groups in groupings]
        lead, outer = int(np.argmax(counts)), groupings[int(np.argmin(counts))]
        nested = len(groupings) > 1 and all(is_nested(each, outer) for each in groupings)
        panel = outer if nested else np.zeros_like(outer)
        local = [_number_within(panel, groups) if nested else groups for groups in groupings]
        leads = grouping_of == lead
        panels, depth, q = int(panel.max()) + 1, int(local[lead].max()) + 1, int(leads.sum())
        block, width = panel * depth + local[lead], 0
        places = []  # within the row's block, or else within its panel
        for effect, grouping in enumerate(grouping_of):
            places.append(leads[:effect].sum() if leads[effect] else width + local[grouping])
            width += 0 if leads[effect] else int(local[grouping].max()) + 1

        self.shapes = (panels, depth, q, q), (panels, depth, q, width), (panels, width, width)
        self.ends = np.cumsum([prod(shape) for shape in self.shapes]).tolist()
        if self.ends[-1] > limits.CROSSED_CELLS:
            raise Refusal(
                f"its groupings, of {' and '.join(f'{each:,}' for each in counts)} groups, are too "
                "large to fit together. Drop or coarsen one."
            )
        self.is_costly = self.ends[-1] * width > 2000 * len(outer)  # beside a pass over the rows
        self.leading = panels * depth * q
        self.size = self.leading + panels * width
        starts = np.where(leads[:, None], block * q, panel * width) if width else [block * q] * q
        own = [start + place for start, place in zip(starts, places, strict=True)]
        self.slots = np.array(own) + self.leading * ~leads[:, None]

        def cell(one: int, other: int) -> Array:
            if leads[one] and leads[other]:
                return own[one] * q + places[other]
            one, other = (other, one) if leads[other] else (one, other)
            return self.ends[0 if leads[one] else 1] + own[one] * width + places[other]

        self.pairs = [(one, other) for one in range(len(leads)) for other in range(one + 1)]
        self.cells = np.array([cell(*pair) for pair in self.pairs])

    def times(self, a: Array, u: Array) -> Array:
        """Au."""
        return np.einsum("ji,ji->i", a, u.take(self.slots))

    def cross(self, a: Array, values: Array) -> Array:
        """A′v."""
        return np.bincount(self.slots.ravel(), (a * values).ravel(), self.size)


class Curvature:
    def __init__(self, layout: Layout, a: Array, weights: Array) -> None:
        self.layout, weighted = layout, a * weights
        products = np.empty(layout.cells.shape)
        for product, (one, other) in zip(products, layout.pairs, strict=True):
            np.multiply(weighted[one], a[other], out=product)
        sums = np.bincount(layout.cells.ravel(), products.ravel(), layout.ends[-1])
        blocks, border, corner = (
            sums[start:end].reshape(shape)
            for start, end, shape in zip(
                [0, *layout.ends], layout.ends, layout.shapes, strict=False
            )
        )
        # With R′R the inverse of the leading blocks, the border is kept as R times itself.
        self._roots, self.log_determinant = _inverse_roots(_completed(blocks))
        self._border, self._corner = border, corner
        if corner.size:
            self._border = _product(self._roots, border)
            stacked = _stacked(self._border)
            roots, more = _inverse_roots(_completed(corner) - stacked.mT @ stacked)
            self._corner = _product(roots.mT, roots)
            self.log_determinant += more

    def solve(self, values: Array) -> Array:
        leading, rest = values[: self.layout.leading], values[self.layout.leading :]
        first = _product(self._roots, leading.reshape(*self._roots.shape[:-1], 1))
        if rest.size:
            border = _stacked(self._border)
            rest = self._corner @ (rest.reshape(len(border), -1, 1) - border.mT @ _stacked(first))
            first -= (border @ rest).reshape(first.shape)
        return np.concatenate([_product(self._roots.mT, first), rest], axis=None)

    def covariances(self) -> Array:
        """Of each of the layout's pairs of effects, in each row: the entries of H⁻¹ that matter."""
        roots, cells = self._roots, self.layout.cells
        if not self._corner.size:
            return _product(roots.mT, roots).take(cells)
        through = (_stacked(self._border) @ self._corner).reshape(self._border.shape)
        blocks = _product(roots.mT, roots + _product(through @ self._border.mT, roots))
        return np.concatenate([blocks, _product(-roots.mT, through), self._corner], None).take(
            cells
        )


def _number_within(panel: Array, groups: Array) -> Array:
    """Each row's group, numbered from 0 within its panel."""
    parents = np.zeros(int(groups.max()) + 1, np.intp)
    parents[groups] = panel
    order, numbers = np.argsort(parents, kind="stable"), np.empty_like(parents)
    numbers[order] = np.arange(len(order)) - np.searchsorted(parents[order], parents[order])
    return numbers[groups]


def _completed(halves: Array) -> Array:
    """I plus the symmetric matrices, of which each pair of entries was filled on one side."""
    if halves.shape[-1] == 1:
        return halves + 1
    identity = np.eye(halves.shape[-1])
    return (halves + halves.mT) * (1 - identity / 2) + identity


def _inverse_roots(matrices: Array) -> tuple[Array, float]:
    """The inverses of their Cholesky factors, and the sum of their log-determinants."""
    if matrices.shape[-1] == 1:
        return 1 / np.sqrt(matrices), float(np.log(matrices).sum())
    lower = np.linalg.cholesky(matrices)
    return _inverse(lower), 2 * float(np.log(lower.diagonal(axis1=-2, axis2=-1)).sum())


def _inverse(lower: Array) -> Array:
    """Of triangles, by halves, which takes a fraction of a general inverse's work."""
    if (size := lower.shape[-1]) == 1:
        return 1 / lower
    if 2 < size <= 64:
        return np.linalg.inv(lower)
    top, bottom, inverse = slice(size // 2), slice(size // 2, size), np.zeros_like(lower)
    first, second = _inverse(lower[..., top, top]), _inverse(lower[..., bottom, bottom])
    inverse[..., top, top], inverse[..., bottom, bottom] = first, second
    inverse[..., bottom, top] = -_product(second, _product(lower[..., bottom, top], first))
    return inverse


def _product(blocks: Array, others: Array) -> Array:
    return blocks * others if blocks.shape[-1] == 1 else blocks @ others


def _stacked(by_block: Array) -> Array:
    return by_block.reshape(len(by_block), -1, by_block.shape[-1])
