"""A mixed model on its own rows: its likelihood, variances, groups' effects and tests of fit.

It has no residuals: those from its predictions share their group's effect, and those from the
groups' effects are shrunk, so neither could be read as a GLM's are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from logitflow.columns.column import Categories, Column
from logitflow.models.glm.goodness import link_test_matrix
from logitflow.models.glm.in_sample import GlmInSample, has_counts
from logitflow.models.mixed.dispersion import overdispersion
from logitflow.models.mixed.effects import mixed_problem
from logitflow.models.mixed.fit import MixedFit
from logitflow.models.mixed.variances import Variances
from logitflow.models.protocol import Fit, InSample, Squared
from logitflow.models.records import GroupEffects, Likelihood, Variance
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import Test
from logitflow.solver.mixed.fit import Held, Start, fit, uncertain_rows
from logitflow.solver.mixed.problem import MixedProblem
from logitflow.solver.mixed.working import Working


@dataclass(frozen=True)
class MixedInSample(InSample):
    fit: MixedFit

    @cached_property
    def problem(self) -> MixedProblem:
        return mixed_problem(self.data, self.fit.spec, self.fit)

    def likelihood(self) -> Likelihood:
        """On a GLM's scale, and with its null model, which has no random effects."""
        return GlmInSample(self.fit, self.data, self.problem.fixed.family).likelihood()

    def deviance_at(self, held: Array, value: float = 0) -> float:
        full, held = self.fit, held & ~self.fit.aliased
        if not held.any():
            return full.deviance
        columns, entries = np.split(held, [full.width])
        fixed = self.problem.fixed.holding(columns, value, dropped=full.aliased[: full.width])
        at = Held(np.eye(len(entries))[entries], np.full(entries.sum(), value))
        start, problem = Start(full.factor, full.nodes), replace(self.problem, fixed=fixed)
        return fit(problem, start, "deviance", at if entries.any() else None).deviance

    def deviance_within(self, larger: Fit) -> float:
        """Laplace's error can be larger than what a test is about, so both models must have it."""
        if self.fit.nodes == 1 or not (isinstance(larger, MixedFit) and larger.nodes == 1):
            return self.fit.deviance
        return fit(self.problem, self.fit.as_start._replace(nodes=1), "deviance").deviance

    def tests_of_fit(self, likelihood: Likelihood) -> Iterator[tuple[Test, bool]]:
        """Overdispersion changes none of its errors, since it has no robust ones."""
        is_count = has_counts(self.data.sample, self.fit.spec)
        if is_count and (test := overdispersion(self.fit, self.data, self.problem)):
            yield test, True

    def with_squared_predictor(self) -> Squared | None:
        """Of the fixed part."""
        full, fixed = self.fit, self.problem.fixed
        if (x := link_test_matrix(fixed.x, full.slopes[:1], full.column_rank)) is None:
            return None
        problem = replace(self.problem, fixed=replace(fixed, x=x))
        found = fit(problem, Start(full.factor, full.nodes, np.array([0.0, 1.0, 0.0])))
        return Squared(found, np.array([2]), self.working_rows)

    def variance_parameters(self) -> list[Variance]:
        return Variances(self.fit, self.problem).table()

    def group_effects(self) -> list[GroupEffects]:
        """A group whose rows are all separated says nothing of its effects, and is left out."""
        full, rows = self.fit, uncertain_rows(self.problem, self.fit)
        if not len(rows):
            return []
        work = Working(self.problem, rows)
        eta, a = self.predictors.finite[0, work.rows], full.factor.T @ work.z
        modes = work.modes(eta, a, None, 1e-9)
        assert modes
        covariances, table = modes.curvature.covariances(), []
        one, other = np.array(work.layout.pairs).T
        for effect, weights in enumerate(full.mixing @ full.factor):
            _, first, members = np.unique(
                work.groups[effect], return_index=True, return_inverse=True
            )
            shares = weights[one] * weights[other] * np.where(one == other, 1, 2)
            grouping = self.data.design.formula.groupings[full.effect_groupings[effect]]
            labels = (_labels(self.data.frame[name][work.rows[first]]) for name in grouping)
            table.append(
                GroupEffects(
                    str(full.effect_groups[effect]),
                    str(full.effect_names[effect]),
                    list(map(":".join, zip(*labels, strict=True))),
                    weights @ modes.u[work.layout.slots[:, first]],
                    np.sqrt(np.maximum(shares @ covariances[:, first], 0)),
                    np.bincount(members, self.data.people[work.rows]),
                )
            )
        return table


def _labels(column: Column) -> list[str]:
    if isinstance(column, Categories):
        return [column.levels[code] for code in column.codes.tolist()]
    return [f"{value:.15g}" for value in column.tolist()]
