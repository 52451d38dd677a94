"""A mixed problem laid out for speed, and the effects that are likeliest at given parameters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logitflow.numerics.arrays import Array, number_groups
from logitflow.numerics.basis import find_basis
from logitflow.numerics.matrix import Block
from logitflow.solver.mixed.curvature import Curvature, Layout
from logitflow.solver.mixed.density import DENSITIES, Density
from logitflow.solver.mixed.problem import MixedProblem

_STEPS, _HALVINGS = 200, 30
_SAFE_MOVE = 0.1  # of a linear predictor; within it Newton's step needs no check


class Modes(NamedTuple):
    u: Array
    deviance: float  # with the penalty u′u
    score: Array  # of each row, weighted
    density: Density
    curvature: Curvature


class Working:
    """Its rows are sorted by the first grouping, and its β is in a well-conditioned `basis`."""

    def __init__(self, problem: MixedProblem, rows: Array) -> None:
        first = problem.groupings[0][rows]
        narrow = first.astype(np.min_scalar_type(first.max()))  # which sorts faster
        self.rows = rows[np.argsort(narrow, kind="stable")]
        problem = problem.take(self.rows)
        fixed, self.z, self.triangles = problem.fixed, problem.z, problem.triangles
        self.y, self.weights, self.offset = fixed.y, fixed.weights, fixed.offset
        self.density = DENSITIES[fixed.family.link.name]
        groupings = [number_groups(each, int(each.max()) + 1)[1] for each in problem.groupings]
        self.groups = [groupings[each] for each in problem.grouping_of]  # by effect
        self.layout = Layout(groupings, problem.grouping_of)
        self.basis = find_basis(fixed.x, np.ones(len(rows), bool))
        x = self.basis.matrix
        dense = np.hstack([block.dense.copy() for block in x.blocks()])
        coded = [part.take(slice(None)) for part in x.coded]
        self.x = Block(slice(None), dense, x.dense_at, coded, x.width)
        self.matrix = replace(x, dense=list(dense), centre=None, rotation=None)

    def gram(self, weights: Array) -> Array:
        return self.matrix.assemble(self.x.gram(weights[None])).whole()[0]

    def linear(self, parameters: Array) -> tuple[Array, Array]:
        """The fixed part of the linear predictors, and A′."""
        eta = self.x.times(parameters[: self.x.width])
        a = np.dot(self.triangles.factor(parameters).T, self.z)
        return eta if self.offset is None else eta + self.offset, a

    def modes(self, eta: Array, a: Array, near: Modes | None, tolerance: float) -> Modes | None:
        """By Newton's method, until no linear predictor moves by `tolerance`. None where the
        parameters are too wild for that."""
        layout, weights = self.layout, self.weights

        def at(u: Array, eta: Array) -> tuple[Density, float]:
            density = self.density(self.y, eta)
            return density, float(u @ u - 2 * (weights @ density.log_lik))

        u, curvature = (near.u, near.curvature) if near else (np.zeros(layout.size), None)
        eta = eta + layout.times(a, u)
        density, deviance = at(u, eta)
        last = np.inf
        for _ in range(_STEPS):
            score, information = weights * density.score, weights * density.information
            slope = layout.cross(a, score) - u
            # Where H is costly, an earlier one steers for as long as its steps keep shrinking.
            for fresh in (False, True) if curvature and layout.is_costly else (True,):
                try:
                    curvature = (
                        curvature if curvature and not fresh else Curvature(layout, a, information)
                    )
                except np.linalg.LinAlgError:
                    return None
                move = layout.times(a, step := curvature.solve(slope))
                if tolerance <= (size := float(np.abs(move).max())) < min(last / 2, 5):
                    break
            assert curvature
            if (last := size) < tolerance:
                deviance += float(step @ (u + u + step) - score @ move * 2)
                return Modes(u + step, deviance, score - information * move, density, curvature)
            for length in min(1, 30 / size) * 0.5 ** np.arange(_HALVINGS):
                trial = u + length * step, eta + length * move
                density, lower = at(*trial)
                if lower < deviance or length * size < _SAFE_MOVE:
                    break
            else:
                return None
            (u, eta), deviance = trial, lower
        return None
