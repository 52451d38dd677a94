"""The information among the columns that a penalised step may move, in whichever form is quick.

Each form is a `Solve`: given some members, a diagonal to add and a right side, it returns the
solutions. A column is held in place by a vast entry on that diagonal.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.cholesky import BorderedGram
from logitflow.numerics.matrix import Block, Matrix

Solve = Callable[[Array, Array, Array], Array]


def gathered(x: Matrix, information: Array, at: Array) -> Array:
    """X'WX of each member's own columns `at`, of a matrix with no codes."""

    def task(block: Block) -> list[Array]:
        grams = np.empty((*at.shape, at.shape[1]))
        for gram, columns, weights in zip(grams, at, information[:, block.rows], strict=True):
            rooted = block.dense[columns]
            rooted *= np.sqrt(weights)
            np.matmul(rooted, rooted.T, out=gram)
        return [grams]

    return x.total(task)[0]


def direct(grams: Array) -> Solve:
    places = np.arange(grams.shape[1])

    def solve(members: Array, added: Array, right: Array) -> Array:
        matrices = grams[members]
        matrices[:, places, places] += added
        scale = matrices[:, places, places] ** -0.5  # or a vast entry could become a pivot
        matrices *= scale[:, None]
        matrices *= scale[..., None]
        return scale * np.linalg.solve(matrices, (scale * right)[..., None])[..., 0]

    return solve


def bordered(x: Matrix, information: Array) -> Solve:
    """Of all the columns, with a wide factor's levels eliminated first."""
    gram = x.assemble(x.total(lambda block: block.gram(information[:, block.rows])))
    assert isinstance(gram, BorderedGram)
    places = np.arange(len(gram.columns.others))

    def solve(members: Array, added: Array, right: Array) -> Array:
        own, (of_levels, of_others) = gram.take(members), gram.columns.split(added)
        own.corner[:, places, places] += of_others
        return replace(own, pivots=own.pivots + of_levels).inverse().times(right)

    return solve


def iterative(x: Matrix, information: Array, sizes: Array) -> Solve:
    """Of all the columns, by conjugate gradients, which never form the matrix. `sizes` is roughly
    its diagonal."""

    def solve(members: Array, added: Array, right: Array) -> Array:
        weights, diagonal = information[members], sizes[members] + added

        def times(vectors: Array) -> Array:
            def task(block: Block) -> list[Array]:
                return [block.cross(weights[:, block.rows] * block.times(vectors))]

            return x.total(task)[0] + added * vectors

        # The held columns start at their solution, or they would swamp the residual.
        solution = np.where(added > 1e20 * sizes[members], right / diagonal, 0)
        residual = np.where(solution, 0, right - times(solution))
        heading = residual / diagonal
        first = size = np.vecdot(residual, heading) + 1e-300
        for _ in range(500):
            product = times(heading)
            length = (size / (np.vecdot(heading, product) + 1e-300))[:, None]
            solution, residual = solution + length * heading, residual - length * product
            last, size = size, np.vecdot(residual, residual / diagonal) + 1e-300
            if (size < 1e-5 * first + 1e-290).all():
                break
            heading = residual / diagonal + (size / last)[:, None] * heading
        return solution

    return solve
