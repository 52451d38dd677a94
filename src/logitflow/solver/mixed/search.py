"""The maximum of a working problem: where to start, how many nodes, and the boundary."""

from dataclasses import dataclass, replace

import numpy as np

from logitflow.numerics.arrays import Array, triangular_factor
from logitflow.solver.maximum import NotConverged
from logitflow.solver.mixed.ascent import Summit, climb
from logitflow.solver.mixed.laplace import Laplace
from logitflow.solver.mixed.quadrature import NODES, Quadrature
from logitflow.solver.mixed.working import Modes, Working


@dataclass
class Search:
    work: Working
    nodes: int  # the fewest that have not proved too few; 1 is Laplace's approximation
    tolerance: float  # of the deviance
    exact: bool  # whether errors are wanted
    enough_up_to: float = 0  # a standard deviation for which those nodes are known to do
    steps: int = 0

    def maximum(self, start: Array, free: Array, modes: Modes | None = None) -> Summit:
        """See `climb`."""
        if self.nodes == 1:
            found = climb(Laplace(self.work), start, modes, free, self.tolerance, self.exact)
            self.steps += found.steps + 1
            if found.converged:
                return found
        elif settled := self._add_nodes(start, free, modes):
            return settled
        raise NotConverged(
            "the variance between groups has no finite estimate that can be found: given its "
            "group, nearly every outcome is certain. Try fewer terms, or larger groups."
        )

    def _add_nodes(self, start: Array, free: Array, modes: Modes | None) -> Summit | None:
        last = None
        for nodes in NODES[NODES.index(self.nodes) :]:
            found = climb(Quadrature(self.work, nodes), start, modes, free, self.tolerance, False)
            self.steps += found.steps + 1
            if found.converged and abs(found.parameters[-1]) < self.enough_up_to:
                return found
            if found.converged and last and _agree(found, last):
                return found
            last, self.nodes = found if found.converged else None, nodes
            if found.modes is not None:
                start, modes = found.parameters, found.modes
        return None

    def onto_boundary(self, found: Summit) -> Summit:
        """Each column of Λ that all but vanishes is set to exactly zero, and held there."""
        triangles = self.work.triangles
        (rows, columns), fixed = triangles.entries, self.work.x.width
        free = np.ones(len(rows), bool)
        for entry in np.flatnonzero(rows == columns):
            error = np.linalg.norm(found.root[fixed + entry])
            if abs(found.parameters[fixed + entry]) > 0.02 * error:
                continue
            factor, at = triangles.factor(found.parameters), rows[entry]
            # Later columns take over what this one gave to later effects.
            later = np.flatnonzero(triangles.term_of == triangles.term_of[at])
            later = later[later > at]
            factor[np.ix_(later, later)] = triangular_factor(factor[later].T[at:]).T
            factor[:, at] = 0
            start = np.concatenate([found.parameters[:fixed], factor[rows, columns]])
            fewer, search = free & (columns != at), replace(self, steps=0)
            held = search.maximum(start, np.eye(len(free))[:, fewer], found.modes)
            if held.deviance < found.deviance + self.tolerance:
                found, free = held, fewer
        return found


def first_spreads(work: Working, beta: Array) -> Array:
    """Rough standard deviations, from how far the groups' scores vary without random effects."""
    eta = work.linear(np.append(beta, np.zeros(len(work.triangles))))[0]
    density, spreads = work.density(work.y, eta), []
    for z, groups in zip(work.z, work.groups, strict=True):
        score = np.bincount(groups, work.weights * density.score * z)
        information = np.bincount(groups, work.weights * density.information * z**2)
        spreads.append((score @ score - information.sum()) / (information @ information or 1))
    return np.sqrt(np.clip(spreads, 0.02, 2))


def _agree(one: Summit, other: Summit) -> bool:
    errors = np.linalg.norm(one.root, axis=1)
    moved = np.abs(np.abs(one.parameters) - np.abs(other.parameters)) > 3e-3 * errors
    return abs(one.deviance - other.deviance) < 3e-3 and not moved.any()
