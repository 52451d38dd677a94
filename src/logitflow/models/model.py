"""A model of any kind: `Model` holds no rows, and `Fitted` puts it beside some."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log

import numpy as np

from logitflow.columns.column import Categories, Frame, is_missing, take
from logitflow.columns.labels import check_quantities, quantities_in
from logitflow.data.lineage import Lineage
from logitflow.data.readers.source import Source
from logitflow.data.recipe import Loaded, Recipe
from logitflow.data.sample import Roles, Sample
from logitflow.formula.design import Design
from logitflow.imputation.imputer import Imputer
from logitflow.imputation.model import ImputationModel
from logitflow.models.patterns import Patterns, Rows
from logitflow.models.protocol import Fit, InSample, Spec
from logitflow.models.records import Covariance, Likelihood, Parameter, Refits
from logitflow.models.reimputing import refit_imputed
from logitflow.models.replicated import Replicated
from logitflow.numerics.arrays import Array, evenly
from logitflow.numerics.distributions import critical_value

RELATIVE = "relative_log_odds"  # what a model without risks predicts, as its columns are named


@dataclass(frozen=True)
class Training:
    """What a model keeps of its rows."""

    n: int
    classes: list[str]
    rows_key: list[float]  # equal for models of the same rows, outcomes, weights and trials
    is_quasi: bool = False  # the outcome is 0/1, and the family only lends its equations
    ranges: dict[str, list[float]] = field(default_factory=dict)  # of each numeric predictor


@dataclass(frozen=True)
class Model:
    roles: Roles
    recipe: Recipe
    design: Design
    training: Training
    fit: Fit
    likelihood: Likelihood
    covariance: Covariance
    # Robust errors beside the model's own, where counts vary more than the family allows.
    overdispersed: Covariance | None = None
    level: float = 0.95  # of its intervals
    profile: Array | None = None  # see `profile_columns`; None for Wald's intervals
    variances: list[dict] = field(default_factory=list)  # its rows of `variance_parameters`
    # After imputation: the model of each data set, which the fields above pool; and what fills in
    # the gaps of other rows.
    datasets: tuple["Model", ...] = ()
    imputation: ImputationModel | None = None

    @property
    def spec(self) -> Spec:
        return self.fit.spec

    @cached_property
    def parameters(self) -> list[Parameter]:
        return self.fit.parameters(self.design, self.training.classes)

    @property
    def predicted_classes(self) -> list[str]:
        """Those that each have a prediction. A number or an event has one prediction, and none."""
        return self.training.classes if self.roles.kind.has_several_classes else []

    @cached_property
    def column_of(self) -> Array:
        """Each parameter's column of the model matrix, or -1."""
        columns = np.full(len(self.fit.beta) + 1, -1)
        columns[self.fit.layout] = np.arange(self.fit.layout.shape[1])
        return columns[:-1]

    @cached_property
    def term_of(self) -> Array:
        """Each parameter's place among the formula's terms, or -1."""
        return np.append(self.design.term_of, -1)[self.column_of]

    @cached_property
    def columns_in_use(self) -> list[str]:
        """The data's columns that predictions depend on: not those that selection dropped."""
        formula, fit = self.design.formula, self.fit
        if not fit.selects:
            return list(formula.columns)
        kept = np.unique(self.term_of[(fit.beta != 0) | (fit.direction != 0)])
        nodes = [*(node for at in kept[kept >= 0] for node in formula.terms[at]), *formula.offsets]
        return list(dict.fromkeys(name for node in nodes for name in node.columns()))

    @property
    def is_robust(self) -> bool:
        """Firth's method is for empty cells, where a sandwich would be far too small."""
        needs_sandwich = self.training.is_quasi and self.spec.method != "firth"
        return self.spec.robust or self.roles.is_survey or needs_sandwich

    @property
    def is_dependent(self) -> bool:
        """Whether individuals cannot be taken for independent: by design, or in a row of trials."""
        clumped = bool(self.roles.trials and (self.spec.robust or self.overdispersed))
        return self.roles.is_survey or clumped

    @property
    def has_terms(self) -> bool:
        return bool(self.design.formula.terms)

    @property
    def has_predictors(self) -> bool:
        """Terms, or a score given as an offset."""
        return self.design.formula.predicts(self.spec.link_function.name)

    @property
    def is_fixed(self) -> bool:
        """Whether its predictions owe nothing to the training rows, as a published score's."""
        return not len(self.fit.beta)

    @property
    def has_likelihood_tests(self) -> bool:
        return self.spec.method == "ml" and not (self.is_robust or self.datasets)

    @property
    def trusted(self) -> Covariance:
        """The one covariance that every test, interval, figure and sentence rests on."""
        return self.overdispersed or self.covariance

    @property
    def parameter_count(self) -> int:
        return self.fit.rank + self.fit.profiled_parameters

    @property
    def df_residual(self) -> int:
        return self.training.n - self.fit.rank

    @property
    def aic(self) -> float:
        return self._criterion(2)

    @property
    def bic(self) -> float:
        return self._criterion(log(self.training.n))

    def _criterion(self, penalty: float) -> float:
        if self.roles.sampled or self.training.is_quasi:  # neither has a likelihood
            return np.nan
        if not self.fit.has_errors:  # no count of parameters allows for shrinking or searching
            return np.nan
        if self.datasets:  # imputed values favour the terms that they were drawn with
            return np.nan
        count = self.parameter_count + self.fit.has_dispersion
        return -2 * self.likelihood.log_lik + penalty * count

    def predict(
        self, source: Source, level: float | None = None, linear: bool = False
    ) -> dict[str, Array]:
        """Every row's mean, with an interval if there is a level; or its `linear` predictor. Where
        there are several, as (several, rows). NaN where a predictor is missing and not imputed, a
        term is undefined, or the training rows cannot tell."""
        columns = self.design.formula.columns
        if self.imputation is None:
            return self._predict(self.recipe.load(source, columns), level, linear)
        others = Lineage(self.recipe).available(self.imputation.terms.columns, source.names)
        loaded = self.recipe.load(source, list(dict.fromkeys([*columns, *others])))
        frames = self.imputation.complete(loaded.frame, loaded.rows)
        totals: dict[str, Array] = {}
        for model, frame in zip(self.datasets, frames, strict=True):
            filled = replace(loaded, frame=frame)
            found = self._predict(filled, level) if level else {}
            found |= model._predict(filled, None, linear)
            totals = {key: totals.get(key, 0) + each for key, each in found.items()}
        return {key: total / len(frames) for key, total in totals.items()}

    def _predict(
        self, loaded: Loaded, level: float | None, linear: bool = False
    ) -> dict[str, Array]:
        rows = loaded.rows
        keys = ("estimate", "conf_low", "conf_high") if level else ("estimate",)
        several = len(self.fit.layout) if linear else len(self.predicted_classes) or 1
        result = {key: np.full((several, rows), np.nan) for key in keys}
        frame = self.design.conform(loaded.frame)
        usable = self.design.defined(frame, rows)
        measured = loaded.quantities | quantities_in(self.design.formula, frame)
        check_quantities(measured, loaded.doubtful_among(usable))
        if usable.any():
            frame = frame if usable.all() else take(frame, usable)
            for key, values in self.means_at(frame, int(usable.sum()), level, linear).items():
                result[key][:, usable] = values
        return {key: values if several > 1 else values[0] for key, values in result.items()}

    def out_of_range(self, source: Source) -> Categories:
        """For each row, the names of its predictors that lie outside the training rows' range."""
        names = [name for name in self.columns_in_use if name in self.training.ranges]
        loaded = self.recipe.load(source, names)
        frame, outside = self.design.conform(loaded.frame, names), {}
        for name in names:
            (low, high), values = self.training.ranges[name], np.asarray(frame[name])
            outside[name] = (values < low) | (values > high)
        return _flagged(outside, loaded.rows)

    def gaps(self, source: Source) -> Categories:
        """For each row, the names of the predictors that it lacks."""
        names = self.columns_in_use
        loaded = self.recipe.load(source, names)
        return _flagged({name: is_missing(loaded.frame[name]) for name in names}, loaded.rows)

    def means_at(
        self, frame: Frame, count: int, level: float | None, linear: bool = False
    ) -> dict[str, Array]:
        """Of complete, conforming rows, as (classes, rows)."""
        fit, rows = self.fit, Rows(frame, *self.design.matrix(frame, count))
        predictors = fit.predictors(rows)
        found = {"estimate": predictors.limit if linear else fit.means(predictors, rows)}
        if level is not None:
            reach = critical_value(level, self.trusted.df)
            found["conf_low"], found["conf_high"] = fit.limits(rows, self.trusted, reach)
        if not fit.non_estimable.any():
            return found
        estimable = fit.is_estimable(rows)
        return {key: np.where(estimable, values, np.nan) for key, values in found.items()}


@dataclass(frozen=True)
class Fitted:
    """A model beside rows that it applies to: its own, or test data."""

    model: Model
    data: Patterns
    # After imputation: each data set's model beside its own rows. `data` is then the first's.
    datasets: tuple["Fitted", ...] = ()
    imputer: Imputer | None = None  # for refits
    replicated: Replicated | None = None  # where its effects' intervals come from the bootstrap

    @classmethod
    def on(cls, model: Model, sample: Sample) -> "Fitted":
        """Any gaps are filled in as a new row's are, without the outcome."""
        if model.imputation is None:
            return cls(model, Patterns.build(sample, model.spec.formula, model.design))
        fitted = cls.on_imputed(model, model.imputation.samples(sample))
        return replace(fitted, data=replace(fitted.data, sample=sample))

    @classmethod
    def on_imputed(cls, model: Model, samples: Iterable[Sample]) -> "Fitted":
        datasets = tuple(map(cls.on, model.datasets, samples))
        return cls(model, datasets[0].data, datasets)

    @property
    def each(self) -> tuple["Fitted", ...]:
        """The imputed data sets, or else itself."""
        return self.datasets or (self,)

    @property
    def sample(self) -> Sample:
        return self.data.sample

    @property
    def is_dependent(self) -> bool:
        """Groups bind the rows, whether or not this model allows for them."""
        return self.model.is_dependent or self.sample.is_grouped

    @cached_property
    def in_sample(self) -> InSample:
        """After imputation, the first data set's."""
        return self.datasets[0].in_sample if self.datasets else self.model.fit.on(self.data)

    def forecast(self, unseen: bool = False) -> Array:
        if self.datasets:
            return self.sample.outcome.average(
                np.array([one.forecast(unseen) for one in self.each])
            )
        return self.model.fit.forecast(self.data, unseen)

    def distinct_predictions(self, among: int) -> int:
        """In that many of the patterns."""
        (frame, x, offset), some = self.data.rows, evenly(len(self.data), among)
        rows = Rows(take(frame, some), x.take(some), None if offset is None else offset[some])
        return np.unique(self.model.fit.predictors(rows).finite, axis=1).shape[1]

    def refit(self, weights: Array) -> Refits:
        """Under each row of `weights`, which has a column per pattern."""
        if self.datasets:
            assert self.imputer is not None
            fits = [model.fit for model in self.model.datasets]
            return refit_imputed(self.imputer, self.model.design, fits, weights)
        return self.model.spec.estimator.refit(self.data, self.model.fit, weights)


def one_by_one(models: Mapping[str, Fitted]) -> Iterator[tuple[str, Fitted]]:
    """Copies, whose cached rows are let go before the next model's are computed."""
    for name, fitted in models.items():
        yield name, replace(fitted, datasets=tuple(map(replace, fitted.datasets)))


def _flagged(flags: Mapping[str, Array], rows: int) -> Categories:
    """For each row, the names whose flags are set."""
    codes, lists = np.zeros(rows, np.intp), [list[str]()]
    for name, flag in flags.items():
        before, places = np.unique(codes[flag], return_inverse=True)
        codes[flag] = len(lists) + places
        lists += [[*lists[code], name] for code in before]
    return Categories.of(codes - 1, map("; ".join, lists[1:]), "text")
