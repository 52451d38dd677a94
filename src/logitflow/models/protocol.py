"""What a kind of model provides: an `Estimator`, its `Fit`, and that fit `InSample`.

The abstract methods are required. The others have defaults, or return None for what a model
cannot give, and the tables that need it then go without.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import ClassVar, NamedTuple

import numpy as np

from logitflow.catalogue import METHODS, MIXTURES, Kind, kinds
from logitflow.formula.design import Design
from logitflow.models.patterns import Patterns, Rows
from logitflow.models.records import (
    Covariance,
    GroupEffects,
    Likelihood,
    Parameter,
    Refits,
    Variance,
    WorkingRows,
)
from logitflow.numerics.arrays import Array
from logitflow.numerics.basis import column_scale
from logitflow.numerics.distributions import Test
from logitflow.numerics.links import LINKS, Link
from logitflow.solver.maximum import Maximum, NotConverged, limit_along
from logitflow.syntax.terms import parse_formula


@dataclass(frozen=True)
class Spec:
    """What the config asks of one model."""

    formula: str
    family: str = "binomial"
    link: str | None = None
    method: str = "ml"
    robust: bool = False
    penalty: float | None = None  # None has it tuned
    mixture: float | None = None
    seed: int = 1  # of the folds that tune it

    @property
    def shrinks(self) -> bool:
        """Whether a penalty makes room for more parameters than rows."""
        return self.method in MIXTURES and self.penalty != 0

    @cached_property
    def kind(self) -> Kind:
        return kinds(parse_formula(self.formula).structure)[self.family]

    @cached_property
    def sets(self) -> frozenset[str]:
        """The columns of the matched sets, which a conditional likelihood takes as given."""
        return frozenset(parse_formula(self.formula).sets)

    @property
    def link_function(self) -> Link:
        return LINKS[self.link or self.kind.links[0]]

    @property
    def estimator(self) -> "Estimator":
        module, name = METHODS.get(self.method, self.kind.estimator).split(":")
        return getattr(import_module(f"logitflow.models.{module}"), name)(self)


class Predictors(NamedTuple):
    """Linear predictors, as (predictors, rows)."""

    finite: Array
    margin: Array | None = None  # how far a separating direction moves each

    @property
    def limit(self) -> Array:
        return self.finite if self.margin is None else limit_along(self.finite, self.margin)


class Derivatives(NamedTuple):
    """Of `Fit.means`."""

    by_predictor: Array  # (classes, predictors, rows)
    by_parameter: Array | None = None  # (classes, parameters outside the layout, rows)


class Squared(NamedTuple):
    """For the link test: a fit to the linear predictor and its square."""

    found: Maximum
    places: Array  # of the square's coefficients
    working_rows: Callable[[], WorkingRows | None]


@dataclass(frozen=True)
class Fit(Maximum, ABC):
    """It holds no rows. Its fields, other than `spec`, are arrays and numbers, and get saved."""

    spec: Spec
    non_estimable: Array  # a direction that changes no training row; zero at full rank
    trained_on: float  # the rows' total weight; with trials, the number of individuals

    profiled_parameters: ClassVar[int] = 0  # estimated beside `estimate`, as θ is
    # False after shrinkage or selection, where no usual error, test, interval or AIC holds.
    has_errors: ClassVar[bool] = True

    @property
    def selects(self) -> bool:
        """Whether an estimate of 0 means that its column was left out."""
        return False

    @property
    def refit_cost(self) -> int:
        """Roughly, in plain refits."""
        return 1

    @property
    def has_dispersion(self) -> bool:
        return False

    @cached_property
    def layout(self) -> Array:
        """By linear predictor and column of the model matrix, the parameter's place, or -1."""
        return np.arange(len(self.beta))[None]

    @property
    def singular_terms(self) -> list[tuple[str, str]]:
        """The random effects whose variance is at its boundary, each with its grouping."""
        return []

    def parameters(self, design: Design, classes: list[str]) -> list[Parameter]:
        return [Parameter(name) for name in design.names]

    def by_column(self, values: Array) -> Array:
        """One value per parameter, arranged as the layout is."""
        return np.append(values, np.zeros(1, values.dtype))[self.layout]

    @property
    def column_rank(self) -> int:
        """That of the model matrix, with an intercept that has no parameter."""
        return int((~self.by_column(self.aliased)[0]).sum())

    @cached_property
    def slopes(self) -> Array:
        """Of each linear predictor in each column. The first predictor takes any offset."""
        return self.by_column(self.beta)

    def is_estimable(self, rows: Rows) -> Array:
        """False for a combination that the training rows say nothing of."""
        return np.abs(rows.x.times(self.by_column(self.non_estimable))).max(axis=0) <= 1e-6

    def predictors(self, rows: Rows) -> Predictors:
        finite = rows.x.times(self.slopes)
        if rows.offset is not None:
            finite[0] += rows.offset
        if not self.direction.any():
            return Predictors(finite)
        return Predictors(finite, rows.x.times(self.by_column(self.direction)))

    @abstractmethod
    def means(self, predictors: Predictors, rows: Rows) -> Array:
        """The predictions, as (classes, rows). A number or an event is one class."""

    @abstractmethod
    def derivatives(self, predictors: Predictors, rows: Rows) -> Derivatives:
        """Effects and their errors follow from these."""

    @abstractmethod
    def limits(self, rows: Rows, covariance: Covariance, reach: float) -> tuple[Array, Array]:
        """Of `means`, at `reach` standard errors."""

    @abstractmethod
    def forecast(self, data: Patterns, unseen: bool) -> Array:
        """See `Outcome`. For `unseen` rows it is never certain, or one miss would make every
        loss infinite."""

    def boundary_parameters(self, smaller: "Fit") -> int | None:
        """Given that these columns span those of `smaller`: how many parameters it holds at the
        end of their range, or None if it is not nested after all."""
        same = type(smaller) is type(self) and smaller.spec.family == self.spec.family
        return 0 if same and smaller.spec.link_function is self.spec.link_function else None

    @abstractmethod
    def on(self, data: Patterns) -> "InSample": ...


@dataclass(frozen=True)
class InSample(ABC):
    """A fit beside the rows that it was fitted to."""

    fit: Fit
    data: Patterns

    @cached_property
    def predictors(self) -> Predictors:
        return self.fit.predictors(self.data.rows)

    @cached_property
    def means(self) -> Array:
        return self.fit.means(self.predictors, self.data.rows)

    @cached_property
    def derivatives(self) -> Derivatives:
        return self.fit.derivatives(self.predictors, self.data.rows)

    @abstractmethod
    def likelihood(self) -> Likelihood: ...

    @abstractmethod
    def deviance_at(self, held: Array, value: float = 0) -> float:
        """With the parameters in the mask `held` at `value`, and the others fitted again."""

    def deviance_within(self, larger: Fit) -> float:
        """For a test against that model: by the same approximation as its deviance is."""
        return self.fit.deviance

    @cached_property
    def vast_changes(self) -> Array:
        """Of each parameter: past it, no prediction would change any more."""
        changes = np.full(len(self.fit.beta) + 1, np.inf)
        if self.fit.spec.link_function.logarithmic:
            changes[self.fit.layout] = 1000 / column_scale(self.data.rows.x)
        return changes[:-1]

    def working_rows(self) -> WorkingRows | None:
        """For robust errors."""
        return None

    def loadings(self) -> Array | None:
        """With several runs of working rows: what each row takes of each linear predictor."""
        return None

    def group_effects(self) -> list[GroupEffects]:
        return []

    def variance_parameters(self) -> list[Variance]:
        return []

    @cached_property
    def leverage(self) -> Array | None:
        """Per row or, with frequency weights, per individual of the row."""
        return None

    def residuals(self) -> tuple[Array, Array] | None:
        """Per row: Pearson's residual, and the deviance."""
        return None

    def variances(self) -> Array | None:
        """Of each pattern's outcome, for a dispersion of 1."""
        return None

    def overdispersion(self) -> Test | None:
        return None

    def tests_of_fit(self, likelihood: Likelihood) -> Iterator[tuple[Test, bool]]:
        """Each with whether it applies to these data, were the rows independent."""
        return iter(())

    def with_squared_predictor(self) -> Squared | None:
        """On the columns of `link_test_matrix`."""
        return None

    def link_curve(self) -> tuple[Array, Callable[[Array], Array]] | None:
        """The linear predictors that the outcome's range spans, and the map to its scale."""
        return None


@dataclass(frozen=True)
class Estimator(ABC):
    """Any tuning or selection happens inside `fit`, so that validation repeats it."""

    spec: Spec
    fit_type: ClassVar[type[Fit]]
    needs_likelihood: ClassVar[bool] = False  # a true one, as AIC does

    @abstractmethod
    def fit(self, data: Patterns, start: Fit | None = None) -> Fit:
        """Patterns may have no weight. `start` is a fit to much the same rows."""

    def refit(self, data: Patterns, full: Fit, weights: Array) -> Refits:
        """Under each row of `weights`."""
        return refit_each(
            lambda each: self.fit(replace(data, weights=each), full), data, full, weights
        )


def refit_each(under: Callable[[Array], Fit], data: Patterns, full: Fit, weights: Array) -> Refits:
    fits: list[Fit | None] = []
    for each in weights:
        try:
            fits.append(under(each))
        except NotConverged:
            fits.append(None)

    def forecasts() -> Array:
        found = [fit.forecast(data, unseen=True) if fit else None for fit in fits]
        like = next((each for each in found if each is not None), None)
        failed = np.nan * (full.forecast(data, unseen=True) if like is None else like)
        return np.array([failed if each is None else each for each in found])

    unknown = np.full(len(full.beta), np.nan)
    return Refits(
        estimate=np.array([_meaningful(fit, full) for fit in fits]),
        beta=np.array([fit.beta if fit else unknown for fit in fits]),
        direction=np.array([fit.direction if fit else np.zeros_like(unknown) for fit in fits]),
        separated=np.array([bool(fit and fit.direction.any()) for fit in fits]),
        lost_level=np.array([bool(fit and fit.rank < full.rank) for fit in fits]),
        failed=np.array([fit is None for fit in fits]),
        forecasts=forecasts,
    )


def _meaningful(refit: Fit | None, full: Fit) -> Array:
    """A lost level changes what the estimates that it is tied to mean."""
    if refit is None:
        return np.full(len(full.estimate), np.nan)
    return np.where((refit.non_estimable != 0) & (full.non_estimable == 0), np.nan, refit.estimate)
