"""Firth's mean bias reduction, as a change to the solver's steps."""

import numpy as np

from logitflow.stats.arrays import Array
from logitflow.stats.cholesky import inverse_root
from logitflow.stats.matrix import Block
from logitflow.stats.problem import Problem


class FirthSteps:
    """The information misjudges the adjusted score's slope, most of all under separation, and for
    most links there is no objective to halve steps against. So each step is paced by how much of
    the score the last one removed (Barzilai and Borwein)."""

    def __init__(self, problem: Problem, members: int, scale: Array) -> None:
        self.problem, self.scale = problem, scale
        self.last_step = np.zeros((members, problem.x.width))
        self.last_gain, self.pace = np.ones((2, members))

    def propose(
        self, weights: Array, beta: Array, score: Array, information: Array, root: Array
    ) -> tuple[Array, Array]:
        """The adjusted score, and the root of the inverse of the matrix to step with."""
        problem, family = self.problem, self.problem.family
        variances = problem.x.quadratic(root)

        def task(block: Block) -> list[Array]:
            eta = problem.linear(block, beta)
            per_unit = family.scoring(problem.y[block.rows], eta)[1]
            leverage = weights[:, block.rows] * per_unit * variances[:, block.rows]
            bias = block.cross(leverage * family.link.bend(eta) / 2)
            return [bias, *block.gram(leverage * per_unit)]

        adjustment, *pieces = problem.x.total(task)
        if family.name == "binomial":  # the adjustment acts as further observations
            root = inverse_root(information + problem.x.assemble(pieces))
        return score + adjustment, root

    def paced(self, members: Array, beta: Array, score: Array, step: Array) -> Array:
        removed = 1 - (self.last_step[members] * score).sum(axis=1) / self.last_gain[members]
        pace = np.clip(self.pace[members] / np.maximum(removed, 0.5), 0.01, 20)
        reach = np.maximum(3, np.abs(beta * self.scale).max(axis=1, initial=0) / 4)
        length = np.abs(step * self.scale).max(axis=1, initial=1e-300)
        self.pace[members] = pace = np.minimum(pace, reach / length)
        self.last_step[members] = step = step * pace[:, None]
        self.last_gain[members] = np.maximum((step * score).sum(axis=1), 1e-300)
        return step
