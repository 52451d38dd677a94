"""Adaptive Gauss–Hermite quadrature over one random intercept, with Louis's information."""

from functools import cache
from itertools import pairwise
from math import log, pi

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from logitflow.numerics.arrays import Array, group_sums
from logitflow.solver.mixed.ascent import Point
from logitflow.solver.mixed.working import Modes, Working

NODES = (7, 11, 17, 27, 43, 69, 111, 179, 289)
_REACH = 6.5  # no posterior is wider than the standard normal, so further nodes would be wasted
_RUN_VALUES = 2**15  # rows times nodes, to stay in the cache


@cache
def _rule(count: int) -> tuple[Array, Array]:
    """Nodes, and the logarithms of their weights for a function that is not a density ratio."""
    nodes, weights = hermegauss(count)
    return nodes[:, None], (np.log(weights) + (nodes**2 - log(2 * pi)) / 2)[:, None]


class Quadrature:
    steps = 30

    def __init__(self, work: Working, nodes: int) -> None:
        self.work, (self.nodes, self.log_weights) = work, _rule(nodes)
        self.sizes = np.bincount(work.groups[0])
        self.edges = np.append(0, np.cumsum(self.sizes))
        rows = _RUN_VALUES // nodes // (1 + work.x.width // 200)
        firsts = np.flatnonzero(np.diff(self.edges[:-1] // rows, prepend=-1)).tolist()
        self.runs = [slice(*ends) for ends in pairwise([*firsts, len(self.sizes)])]  # of groups
        self.weighted = bool((work.weights != 1).any())

    def evaluate(self, parameters: Array, modes: Modes | None) -> Point | None:
        work, sd = self.work, parameters[-1]
        eta, a = work.linear(parameters)
        if (found := work.modes(eta, a, modes, 3e-3)) is None:
            return None
        spread = np.sqrt(found.curvature.solve(np.ones(len(found.u))))
        spread = np.minimum(spread, _REACH / self.nodes[-1])
        log_lik, score = float(np.log(spread).sum()), np.zeros(len(parameters))
        information = np.zeros((len(parameters),) * 2)
        expected = np.empty((2, len(eta)))  # each row's information, and that times u

        for run in self.runs:
            rows, sizes = slice(self.edges[run.start], self.edges[run.stop]), self.sizes[run]
            starts = self.edges[run] - rows.start
            u = found.u[run] + spread[run] * self.nodes  # (nodes, groups)
            by_row = np.repeat(u, sizes, axis=1)
            each, slopes, bends, _ = work.density(work.y[rows], sd * by_row + eta[rows])
            if self.weighted:
                each, slopes, bends = (part * work.weights[rows] for part in (each, slopes, bends))
            posterior = np.add.reduceat(each, starts, axis=1) + self.log_weights - u**2 / 2
            peak = posterior.max(axis=0)
            posterior = np.exp(posterior - peak)
            total = posterior.sum(axis=0)
            posterior /= total
            log_lik += float((peak + np.log(total)).sum())

            # The information that known effects would give, less the variance of their score
            bends *= np.repeat(posterior, sizes, axis=1)
            bends.sum(axis=0, out=expected[0, rows])
            bends *= by_row
            bends.sum(axis=0, out=expected[1, rows])
            information[-1, -1] += np.vdot(bends, by_row)
            scores = self._group_scores(slopes, u, rows, starts)
            mean = np.einsum("jkg,kg->jg", scores, posterior)
            scores -= mean[:, None]
            scores *= np.sqrt(posterior)
            flat = scores.reshape(len(scores), -1)
            information -= flat @ flat.T
            score += mean.sum(axis=1)

        information[:-1, :-1] += work.gram(expected[0])
        information[-1, :-1] += work.x.cross(expected[1])
        information[:-1, -1] = information[-1, :-1]
        if not np.isfinite(information).all():
            return None
        return Point(-2 * log_lik, score, lambda _: information, found)

    def _group_scores(self, slopes: Array, u: Array, rows: slice, starts: Array) -> Array:
        """As (parameters, nodes, groups)."""
        x, product = self.work.x, np.empty_like(slopes)
        scores = np.empty((x.width + 1, *u.shape))
        for column, index in zip(x.dense[:, rows], x.dense_at, strict=True):
            np.add.reduceat(np.multiply(slopes, column, out=product), starts, 1, out=scores[index])
        for part in (each.take(rows) for each in x.coded):
            groups = self.work.groups[0][rows]
            cells = part.codes * len(starts) + groups - groups[0]
            sums = group_sums(cells, part.scaled(slopes), len(part.at) * len(starts))
            scores[part.at] = sums.reshape(len(u), len(part.at), -1).swapaxes(0, 1)
        scores[-1] = np.add.reduceat(slopes, starts, axis=1) * u  # over what `at` -1 left there
        return scores
