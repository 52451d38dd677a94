"""Fit a mixed model, and refit it to folds and replicates of whole groups."""

from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from logitflow.models.glm.estimator import fit_fields
from logitflow.models.mixed.effects import RandomEffects, Resampler, mixed_problem, random_effects
from logitflow.models.mixed.fit import MixedFit
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Estimator, Fit, refit_each
from logitflow.models.records import Refits
from logitflow.numerics.arrays import Array
from logitflow.solver.maximum import NotConverged
from logitflow.solver.mixed.fit import MixedMaximum, fit
from logitflow.solver.mixed.problem import MixedProblem


@dataclass(frozen=True)
class Mixed(Estimator):
    fit_type: ClassVar[type[Fit]] = MixedFit

    def fit(self, data: Patterns, start: Fit | None = None) -> Fit:
        effects = random_effects(data)
        problem = Resampler(data, mixed_problem(data, self.spec, effects)).under(data.weights)
        names = [":".join(each) for each in data.design.formula.groupings]
        groups = np.array(names)[effects.effect_groupings]
        _check_groups(problem, groups)
        return self._fit_of(problem, fit(problem), effects, groups)

    def refit(self, data: Patterns, full: Fit, weights: Array) -> Refits:
        assert isinstance(full, MixedFit)
        resampler = Resampler(data, mixed_problem(data, self.spec, full))

        def under(weights: Array) -> Fit:
            problem = resampler.under(weights)
            _check_groups(problem, full.effect_groups)
            found = fit(problem, full.as_start, "estimates")
            return self._fit_of(problem, found, full, full.effect_groups)

        return refit_each(under, data, full, weights)

    def _fit_of(
        self, problem: MixedProblem, found: MixedMaximum, effects: RandomEffects, groups: Array
    ) -> MixedFit:
        own = fit_fields(problem.fixed, found)
        own["non_estimable"] = np.append(own["non_estimable"], np.zeros(len(effects.triangles)))
        own |= {each.name: getattr(effects, each.name) for each in fields(RandomEffects)}
        return MixedFit(spec=self.spec, effect_groups=groups, **own)


def _check_groups(problem: MixedProblem, names: Array) -> None:
    fixed = problem.fixed
    for effect, name in enumerate(names.tolist()):
        groups = problem.groupings[problem.grouping_of[effect]]
        people, events = (np.bincount(groups, fixed.weights * each) for each in (1, fixed.y))
        if np.count_nonzero(people) < 2:
            raise NotConverged(
                f"'{name}' has only one group, and a variance between groups needs several. Drop "
                "its random term."
            )
        if not fixed.family.is_binary:
            continue
        if people.max() <= 1:
            raise NotConverged(
                f"each group of '{name}' has one row, and one yes or no cannot show how groups "
                "differ. Drop its random term."
            )
        if ((events == 0) | (events == people)).all() and np.ptp(problem.z[effect]) == 0:
            raise NotConverged(
                f"the outcome never varies within a group of '{name}', so the variance between "
                "groups is infinite. Analyse one row per group, without the random term."
            )
