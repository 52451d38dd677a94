"""Fit a generalised linear model, and refit it to many vectors of weights at once."""

from functools import partial
from typing import Any

import numpy as np

from logitflow.models.glm.fit import GlmFit
from logitflow.models.glm.forecast import forecast
from logitflow.models.glm.in_sample import problem_of
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Estimator, Fit, Spec
from logitflow.models.records import Refits
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import non_estimable_direction
from logitflow.numerics.families import family_named
from logitflow.outcomes.quantities import require
from logitflow.solver import glm
from logitflow.solver.maximum import Maximum, NotConverged
from logitflow.solver.problem import Problem


class Glm(Estimator):
    fit_type = GlmFit

    def fit(self, data: Patterns, start: Fit | None = None) -> Fit:
        problem = checked_problem(data, self.spec)
        try:
            return GlmFit(spec=self.spec, **fit_fields(problem, glm.fit(problem)))
        except NotConverged as refusal:
            if (
                not (problem.family.is_binary and problem.family.is_bounded)
                or data.sample.roles.trials
            ):
                raise
            family = "poisson" if self.spec.link == "log" else "gaussian"
            advice = f"family: {family} estimates the same quantities, with robust errors."
            raise NotConverged(f"{refusal} In place of the link, {advice}") from None

    def refit(self, data: Patterns, full: Fit, weights: Array) -> Refits:
        problem = checked_problem(data, self.spec)
        found = glm.refit(problem, full, weights)
        eta = partial(glm.linear_predictor, problem.x, problem.offset, found)
        plain = problem.x.intercept and problem.offset is None and not problem.firth
        return Refits(
            estimate=found.estimate,
            beta=found.beta,
            direction=found.direction,
            separated=np.asarray(found.direction.any(axis=1)),
            lost_level=found.lost,
            failed=np.asarray(np.isnan(found.beta).any(axis=1)),
            forecasts=lambda: forecast(
                problem.family.link, eta(), data.sample.outcome, full.trained_on, unseen=True
            ),
            calibrated=plain and problem.family.link.name == "logit",  # by its score equations
        )


def checked_problem(data: Patterns, spec: Spec) -> Problem:
    if spec.family == "gamma":
        rule = f"{data.sample.outcome.name} must be positive for the gamma family"
        require(data.y > 0, data.y, rule)
    return problem_of(data, family_named(spec.family, spec.link), spec)


def fit_fields(problem: Problem, found: Maximum) -> dict[str, Any]:
    direction = np.zeros(problem.x.width)
    if found.aliased.any():
        direction = non_estimable_direction(problem.x, problem.weights > 0)
    return {**vars(found), "non_estimable": direction, "trained_on": float(problem.weights.sum())}
