"""Firth's mean bias reduction, as a way for the solver to step."""

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.numerics.cholesky import Inverse
from logitflow.numerics.matrix import Block
from logitflow.solver.problem import Problem
from logitflow.solver.steps import Point, Step, step_length


class FirthSteps:
    """The information misjudges the adjusted score's slope, most of all under separation, and for
    most links there is no objective to halve steps against. So each step is paced by how much of
    the score the last one removed (Barzilai and Borwein)."""

    max_iterations = 1000
    noise = 1e-8
    needs_gram = True

    def __init__(self, problem: Problem, scale: Array, members: int) -> None:
        self.problem, self.scale = problem, scale
        self.last_change = np.zeros((members, problem.x.width))
        self.last_gain, self.pace = np.ones((2, members))

    def objective(self, point: Point) -> Array:
        return np.zeros(len(point.members))

    def step(self, point: Point, inverse: Inverse) -> Step:
        score, inverse = self._adjusted(point, inverse)
        change = inverse.times(score)
        length = step_length(change, self.scale)
        return Step(self._paced(point, score, change), length, np.vecdot(change, score))

    def _adjusted(self, point: Point, inverse: Inverse) -> tuple[Array, Inverse]:
        """The adjusted score, and the inverse of the matrix to step with."""
        problem, family = self.problem, self.problem.family
        variances = problem.x.quadratic(inverse.root())

        def task(block: Block) -> list[Array]:
            eta, weights = problem.linear(block, point.beta), point.weights[:, block.rows]
            per_unit = family.scoring(problem.y[block.rows], eta)[1]
            leverage = weights * per_unit * variances[:, block.rows]
            bias = block.cross(leverage * family.link.bend(eta) / 2)
            if not family.is_binary:
                return [bias]
            # The adjustment acts as further observations.
            return [bias, *block.gram((weights + leverage) * per_unit)]

        adjustment, *pieces = problem.x.total(task)
        return point.score + adjustment, problem.x.assemble(pieces).inverse() if pieces else inverse

    def _paced(self, point: Point, score: Array, change: Array) -> Array:
        members = point.members
        removed = 1 - np.vecdot(self.last_change[members], score) / self.last_gain[members]
        pace = np.clip(self.pace[members] / np.maximum(removed, 0.5), 0.01, 20)
        reach = np.maximum(3, step_length(point.beta, self.scale) / 4)
        length = np.maximum(step_length(change, self.scale), 1e-300)
        self.pace[members] = pace = np.minimum(pace, reach / length)
        self.last_change[members] = change = change * pace[:, None]
        self.last_gain[members] = np.maximum(np.vecdot(change, score), 1e-300)
        return change
