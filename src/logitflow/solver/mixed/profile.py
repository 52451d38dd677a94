"""Profile-likelihood limits of a standard deviation or a correlation.

An effect is given as a combination of its term's working effects. Once the term is rotated so that
it comes first, holding its standard deviation, or its correlation with the second, is linear in Λ.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, isinf, sqrt

import numpy as np

from logitflow.numerics.arrays import Array, triangular_factor
from logitflow.solver.maximum import NotConverged
from logitflow.solver.mixed.fit import Held, MixedMaximum, Start, fit
from logitflow.solver.mixed.problem import MixedProblem

_STEPS, _FAILURES = 30, 3


@dataclass(frozen=True)
class VarianceProfile:
    problem: MixedProblem
    full: MixedMaximum

    def sd_limits(self, effect: Array, error: float, reach: float) -> tuple[float, float]:
        problem, start, at, ((size,),) = self._led_by(effect[None])
        rows, columns = problem.triangles.entries

        def rise(sd: float) -> float:
            entries = (columns == at) & ((rows == at) | (sd == 0))
            held = Held(np.eye(len(rows))[entries], np.full(entries.sum(), sd / size))
            return fit(problem, start, "deviance", held).deviance - self.full.deviance

        estimate = size * start.factor[at, at]
        first = min(reach * error or inf, max(estimate, 0.3 * size))
        return _limit(rise, estimate, first, 0, reach), _limit(rise, estimate, first, inf, reach)

    def correlation_limits(
        self, effects: Array, estimate: float, error: float, reach: float
    ) -> tuple[float, float]:
        """Of two effects whose standard deviations are both clearly above zero."""
        problem, start, at, (_, second) = self._led_by(effects)

        def rise(correlation: float) -> float:
            contrast = np.zeros_like(start.factor)
            contrast[at : at + 2, at] = second * sqrt(1 - correlation**2)
            contrast[at + 1, at + 1] = -second[1] * correlation
            held = Held(contrast[problem.triangles.entries][None], np.zeros(1))
            found = fit(problem, _turned(start, at, second, correlation), "deviance", held)
            shared = second @ problem.triangles.factor(found.beta)[at : at + 2, at]
            # To reach the opposite sign, it has passed through a standard deviation of zero.
            flipped = shared * correlation < -1e-9
            return inf if flipped else found.deviance - self.full.deviance

        first = min(reach * error, 0.5) if error > 1e-6 else 0.3
        return _limit(rise, estimate, first, -1, reach), _limit(rise, estimate, first, 1, reach)

    def _led_by(self, effects: Array) -> tuple[MixedProblem, Start, int, Array]:
        """The rotated problem and fit, the term's first place, and the effects' combinations."""
        problem, triangles = self.problem, self.problem.triangles
        term = np.flatnonzero(triangles.term_of == triangles.term_of[np.abs(effects[0]).argmax()])
        rotation, combinations = np.linalg.qr(effects[:, term].T, mode="complete")
        signs = np.where(combinations.diagonal() < 0, -1, 1)
        rotation[:, : len(signs)] *= signs
        z, factor, block = problem.z.copy(), triangles.factor(self.full.beta), np.ix_(term, term)
        z[term] = rotation.T @ z[term]
        lower = triangular_factor(factor[block].T @ rotation).T
        factor[block] = lower * np.where(lower.diagonal() < 0, -1, 1)
        start = Start(factor, self.full.nodes, self.full.beta[: problem.fixed.x.width])
        return replace(problem, z=z), start, int(term[0]), combinations[: len(signs)].T * signs


def _turned(start: Start, at: int, second: Array, correlation: float) -> Start:
    """With the same two standard deviations, at this correlation."""
    factor, pair = start.factor.copy(), slice(at, at + 2)
    sd = np.linalg.norm(second @ factor[pair, pair])
    wanted = sd * np.array([correlation, sqrt(1 - correlation**2)])
    factor[at + 1, pair] = (wanted - second[0] * factor[at, pair]) / second[1]
    return start._replace(factor=factor)


def _limit(
    rise: Callable[[float], float], estimate: float, first: float, end: float, reach: float
) -> float:
    """Between the estimate and the `end` of its range, where the root of the deviance's `rise` is
    `reach`. Where no fit can be found, nothing is ruled out."""
    side, room = (1 if end > estimate else -1), abs(end - estimate)
    inside, outside, last, last_root, failures = 0.0, inf, 0.0, 0.0, 0
    distance = first
    for _ in range(_STEPS if room else 0):
        distance = min(distance, room)
        try:
            root = sqrt(max(rise(end if distance == room else estimate + side * distance), 0))
        except NotConverged:
            root, failures = inf, failures + 1
        if failures == _FAILURES or (root < reach and distance == room):
            break
        inside, outside = (distance, outside) if root < reach else (inside, distance)
        slope = (root - last_root) / (distance - last)
        proposal = distance + (reach - root) / slope if 0 < slope < inf else inf
        if abs(root - reach) < 2e-3 or outside - inside < 1e-5 * distance:
            return estimate + side * (
                min(proposal, room) if inside <= proposal <= outside else distance
            )
        if isinf(outside):
            proposal = min(proposal, 3 * distance)
        elif not inside < proposal < outside:
            proposal = (inside + outside) / 2
        last, last_root, distance = distance, root, proposal
    return end
