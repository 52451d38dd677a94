"""What the solver of mixed models is given.

A row's linear predictor is x′β + z′Λu, where u holds the standard normal effects of its groups.
The parameters are β, then the entries of Λ, which has a lower triangle for each random term.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitflow.numerics.arrays import Array
from logitflow.solver.problem import Problem


@dataclass(frozen=True)
class Triangles:
    """Where in Λ the parameters lie."""

    term_of: Array  # each effect's

    @cached_property
    def entries(self) -> tuple[Array, Array]:
        """Their rows and columns."""
        columns, rows = np.nonzero(np.triu(self.term_of[:, None] == self.term_of))
        return rows, columns

    def __len__(self) -> int:
        return len(self.entries[0])

    @cached_property
    def terms(self) -> list[Array]:
        """The effects of each."""
        return [np.flatnonzero(self.term_of == term) for term in np.unique(self.term_of)]

    def factor(self, parameters: Array) -> Array:
        """Λ, from the last of the `parameters`."""
        factor = np.zeros((len(self.term_of),) * 2)
        factor[self.entries] = parameters[len(parameters) - len(self) :]
        return factor


@dataclass(frozen=True)
class MixedProblem:
    fixed: Problem
    z: Array  # (effects, rows); within a term, about orthogonal and of mean square 1
    triangles: Triangles
    groupings: list[Array]  # each row's group in each
    grouping_of: Array  # each effect's

    def take(self, rows: Array) -> "MixedProblem":
        groupings = [groups[rows] for groups in self.groupings]
        return replace(self, fixed=self.fixed.take(rows), z=self.z[:, rows], groupings=groupings)

    def select(self, effects: Array) -> "MixedProblem":
        """Only the effects in this mask."""
        used, grouping_of = np.unique(self.grouping_of[effects], return_inverse=True)
        triangles = Triangles(self.triangles.term_of[effects])
        groupings = [self.groupings[each] for each in used]
        return MixedProblem(self.fixed, self.z[effects], triangles, groupings, grouping_of)

    @property
    def is_one_intercept(self) -> bool:
        return len(self.z) == 1 and bool((self.z == 1).all())
