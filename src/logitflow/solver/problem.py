"""What the solver is given."""

from dataclasses import dataclass, replace

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.families import Family
from logitflow.numerics.matrix import Block, Matrix


@dataclass(frozen=True)
class Problem:
    x: Matrix
    y: Array
    weights: Array
    offset: Array | None
    family: Family
    firth: bool = False

    def take(self, rows: Array) -> "Problem":
        offset = None if self.offset is None else self.offset[rows]
        return replace(
            self, x=self.x.take(rows), y=self.y[rows], weights=self.weights[rows], offset=offset
        )

    def holding(self, held: Array, value: float, dropped: Array) -> "Problem":
        """With the columns `held` at a coefficient of `value`, and without the `dropped`."""
        offset = self.offset
        if value:
            shift = self.x.select(held).times(np.full(held.sum(), value))
            offset = shift if offset is None else offset + shift
        return replace(self, x=self.x.select(~held & ~dropped), offset=offset)

    def linear(self, block: Block, beta: Array) -> Array:
        eta = block.times(beta)
        return eta if self.offset is None else eta + self.offset[block.rows]
