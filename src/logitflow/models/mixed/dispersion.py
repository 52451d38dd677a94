"""Whether a mixed model's counts vary about their own groups' means more than the family allows.

Those means are shrunk, which biases Dean's statistics where groups are small. So the statistics
are measured from their averages in data drawn from the fitted model.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from logitflow.models.glm.goodness import Counts, dean_test
from logitflow.models.mixed.fit import MixedFit
from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import Test
from logitflow.solver.mixed.problem import MixedProblem
from logitflow.solver.mixed.working import Working

_DRAWN_ROWS, _FEWEST_DRAWS, _MOST_DRAWS = 200_000, 4, 50
_MOST_REPEATS = 2_000_000  # the rows that frequency weights may add


def overdispersion(fit: MixedFit, data: Patterns, problem: MixedProblem) -> Test | None:
    """On the rows that are not separated."""
    sample, eta = data.sample, fit.predictors(data.rows).limit[0]
    patterns = data.to_rows(np.arange(len(data)))
    copies = (sample.weights * np.isfinite(eta[patterns])).astype(np.intp)
    if sample.trials is not None:
        copies *= sample.trials > 0
    if not 0 < copies.sum() <= len(sample) + _MOST_REPEATS:
        return None
    rows = np.repeat(np.arange(len(sample)), copies)
    trials = None if sample.trials is None else sample.trials[rows]
    model = _CountModel(fit, problem.take(patterns[rows]), eta[patterns[rows]], trials)
    if (observed := model.statistics(sample.y[rows], fitted=True)) is None:
        return None
    random = np.random.default_rng(0)
    draws = range(np.clip(_DRAWN_ROWS // len(rows), _FEWEST_DRAWS, _MOST_DRAWS))
    drawn = [model.statistics(model.draw(random), fitted=False) for _ in draws]
    if not (usual := [each for each in drawn if each is not None]):
        return None
    return dean_test((observed - np.mean(usual, axis=0)) / np.sqrt(1 + 1 / len(usual)))


class _CountModel:
    """The fit, on a row for each count. With trials, the solver has each row twice: for its
    events, and for its others."""

    def __init__(self, fit: MixedFit, problem: MixedProblem, eta: Array, trials: Array | None):
        self.fit, self.family, self.trials = fit, problem.fixed.family, trials
        count = len(eta)
        rows = np.tile(np.arange(count), 1 if trials is None else 2)
        problem, is_first = problem.take(rows), np.arange(len(rows)) < count
        fixed = replace(problem.fixed, y=1.0 * is_first, weights=np.ones(len(rows)))
        self.work = work = Working(replace(problem, fixed=fixed), np.arange(len(rows)))
        self.x, self.eta = fixed.x.take(work.rows), eta[rows][work.rows]
        self.a, self.places = fit.factor.T @ work.z, np.argsort(work.rows)[:count]

    def draw(self, random: np.random.Generator) -> Array:
        """Counts, in new groups."""
        means = self.family.link.mean(self._predictors(random.normal(size=self.work.layout.size)))
        if self.trials is None:
            return 1.0 * random.poisson(np.minimum(means, 1e15))
        return 1.0 * random.binomial(self.trials.astype(np.int64), means)

    def statistics(self, counts: Array, fitted: bool) -> Array | None:
        """Dean's. If the coefficients were `fitted` to these counts, they add to the leverage."""
        work, layout, a = copy(self.work), self.work.layout, self.a
        if self.trials is None:
            work.y = counts[work.rows]
        else:
            work.weights = np.append(counts, self.trials - counts)[work.rows]
        if (modes := work.modes(self.eta, a, None, 1e-6)) is None:
            return None
        (one, other), curvature = np.array(layout.pairs).T, modes.curvature
        spread = np.where(one == other, 1, 2) @ (a[one] * a[other] * curvature.covariances())
        weights = work.weights * modes.density.information
        for change in map(self.x.times, self.fit.root[: self.x.width].T) if fitted else ():
            taken_up = layout.times(a, curvature.solve(layout.cross(a, weights * change)))
            spread += (change - taken_up) ** 2
        link, eta = self.family.link, self._predictors(modes.u)
        found = Counts(counts, link.mean(eta), self.trials, np.ones(len(eta)))
        slopes = link.slope(eta) * (1 if self.trials is None else self.trials)
        information = slopes**2 / np.where(found.variance > 0, found.variance, np.inf)
        return found.dean_statistics(information * spread[self.places])

    def _predictors(self, u: Array) -> Array:
        return (self.eta + self.work.layout.times(self.a, u))[self.places]
