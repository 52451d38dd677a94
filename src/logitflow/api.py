"""The notebook's interface: DataFrames in and out, over the code that the workflow runs."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from logitflow import limits
from logitflow.columns.column import Categories, Column, is_missing
from logitflow.columns.text import interpret, settle
from logitflow.config import schema
from logitflow.config.loader import validate
from logitflow.data.cleaning import clean
from logitflow.data.readers.frames import from_series, open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles, Sample
from logitflow.data.suspect_codes import suspect_codes
from logitflow.errors import Refusal
from logitflow.imputation.imputer import Imputer
from logitflow.inference import comparison, effects, summary
from logitflow.inference.coefficients import coefficients, parameter_estimates
from logitflow.inference.contrasts import Answer
from logitflow.inference.fitting import fit_model
from logitflow.inference.hypotheses import term_tests
from logitflow.inference.imputed import fit_imputed
from logitflow.inference.questions import as_asked, check_names
from logitflow.inference.shapes import shapes
from logitflow.inference.variables import variables
from logitflow.models.glm.surface import log_lik_at
from logitflow.models.model import Fitted, Model
from logitflow.models.model_file import read_model, write_model
from logitflow.models.protocol import Spec
from logitflow.numerics.arrays import Array
from logitflow.numerics.roc import Ranking
from logitflow.outcomes.binary import Binary
from logitflow.results.tables import Table, header, labelled
from logitflow.syntax.terms import Usage, parse_formula
from logitflow.threads import quiet_blas
from logitflow.validation.auc import auc_interval
from logitflow.validation.bootstrap import bootstrap_estimates
from logitflow.validation.classification import Rules, classification, roc_columns
from logitflow.validation.rates import with_intervals


class Regression:
    """A fitted model, from `fit` or `load`."""

    def __init__(
        self,
        model: Model,
        fitted: Fitted | None = None,
        column: Callable[[str], Column] | None = None,
    ) -> None:
        self._model, self._fitted = model, fitted
        self._column = column  # any other of the data's, in the rows analysed
        self.n, self.iterations = model.training.n, model.fit.iterations
        self.log_lik, self.deviance, self.null_deviance, _ = model.likelihood
        if model.training.is_quasi:
            self.log_lik = self.deviance = self.null_deviance = np.nan
        self.aic, self.bic = model.aic, model.bic
        self.penalty: float | None = getattr(model.fit, "penalty", None)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Estimates, errors, tests and intervals, a row per term."""
        return _frame("coefficients", self._coefficients)

    @property
    def covariance(self) -> pd.DataFrame:
        """Of the coefficients, robust if overdispersed; NaN for those without an error."""
        root = parameter_estimates(self._model, self._model.trusted).root
        root = root[self._is_coefficient]
        return pd.DataFrame(root @ root.T, self._names, self._names)

    @cached_property
    def variance_parameters(self) -> pd.DataFrame:
        """The negative binomial's θ, or the variation between groups, with intervals."""
        return _frame("variance_parameters", self._model.variances)

    def predict(self, data: pd.DataFrame, type: str = "response") -> pd.Series | pd.DataFrame:
        """On the scale of the "response" or of the "link", with a column per class where there are
        several. NaN where a predictor is missing."""
        if type not in ("response", "link"):
            raise Refusal(f"type is 'response' or 'link', not '{type}'.")
        if type == "response" and not self._model.spec.kind.has_risks:
            warnings.warn(summary.ONLY_RELATIVE, stacklevel=2)
        values = self._model.predict(open_frame(data), linear=type == "link")["estimate"]
        return self._by_row(values, _index(data))

    def predict_interval(self, data: pd.DataFrame) -> pd.DataFrame:
        """The prediction with its confidence limits; under each, any classes."""
        found = self._model.predict(open_frame(data), self._model.level)
        parts = {key: self._by_row(values, _index(data)) for key, values in found.items()}
        return pd.concat(parts, axis=1)

    def bootstrap(self, replicates: int, seed: int = 1) -> pd.DataFrame:
        """A row per replicate and a column per term, resampled as the design requires."""
        if not 1 <= replicates <= limits.REPLICATES:
            raise Refusal(f"replicates must be from 1 to {limits.REPLICATES:,}.")
        draws = bootstrap_estimates(self._with_data, replicates, seed, "bootstrap")
        return pd.DataFrame(draws[:, self._is_coefficient], columns=self._names)

    def term_tests(self) -> pd.DataFrame:
        """Type II tests."""
        return _frame("term_tests", term_tests(self._with_data))

    def marginal_effects(self) -> pd.DataFrame:
        """Average marginal effects, with delta-method errors."""
        self._require_risks("marginal effects")
        found = variables(self._with_data.data)
        return _frame(
            "marginal_effects",
            effects.marginal_effects(self._with_data, found, self._model.level),
        )

    def effects(
        self,
        of: str,
        *,
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        values: Iterable[Any] | None = None,
        change: float | str | None = None,
    ) -> pd.DataFrame:
        """Differences and ratios of the adjusted predictions. The keywords are the config's."""
        rows = self._answer(of, by, at, values, change).contrast_rows(self._model.level)
        return _frame("contrasts", labelled(rows, variable=of)).drop(columns="question")

    def adjusted_predictions(
        self,
        of: str,
        *,
        by: str | None = None,
        at: Mapping[str, Any] | None = None,
        values: Iterable[Any] | None = None,
        change: float | str | None = None,
    ) -> pd.DataFrame:
        """Averaged over the rows, with a variable at each of its values in turn."""
        self._require_risks("adjusted predictions")
        rows = self._answer(of, by, at, values, change).prediction_rows(self._model.level)
        return _frame("adjusted_predictions", labelled(rows, variable=of)).drop(columns="question")

    def variable_tests(self) -> pd.DataFrame:
        """Of each variable over all its terms, of its curve, and of its interactions."""
        found = shapes(self._with_data, variables(self._with_data.data))
        return _frame("variable_tests", [row for each in found for row in each.rows()])

    def log_lik_at(self, coefficients: ArrayLike) -> float:
        """The log-likelihood at any coefficients, for the binomial and Poisson families."""
        point = np.asarray(coefficients, float)
        if not self._model.spec.kind.has_grid:
            raise Refusal(
                "log_lik_at is for binomial and Poisson models without groups or matched sets."
            )
        if self._model.datasets:
            raise Refusal("log_lik_at needs one likelihood, and imputation gives several.")
        if point.shape != self._model.fit.beta.shape:
            raise Refusal(f"give {len(self._model.fit.beta)} coefficients.")
        return float(log_lik_at(self._with_data, point[None])[0])

    def save(self, path: str | Path) -> None:
        """Without the training rows; `load` reads it back."""
        write_model(self._model, path)

    def __repr__(self) -> str:
        return summary.summary(self._model, self._coefficients)

    def _by_row(self, values: Array, index: pd.Index) -> pd.Series | pd.DataFrame:
        """The first class has no linear predictor of its own."""
        if values.ndim == 1:
            return pd.Series(values, index)
        return pd.DataFrame(values.T, index, self._model.predicted_classes[-len(values) :])

    def _answer(
        self, of: str, by: str | None, at: Mapping[str, Any] | None, values: Any, change: Any
    ) -> Answer:
        at = {name: _texts(each) for name, each in (at or {}).items()}
        entry = {"of": of, "by": by, "at": at, "values": _texts(values), "change": change}
        asked, fitted = validate(schema.Effect, entry).model_dump(), self._with_data
        if by and by not in fitted.sample.frame and self._column:
            fitted = _carrying(fitted, {by: self._column(by)})
        found = variables(fitted.data)
        check_names(asked, [found])
        question = as_asked(fitted.data, found, asked)
        assert question is not None
        for row in question.outside:
            warnings.warn(
                f"'{row['variable']}' at {row['value']} lies outside the data's range, "
                f"{row['low']:g} to {row['high']:g}.",
                stacklevel=3,
            )
        return Answer(fitted, question)

    @cached_property
    def _coefficients(self) -> Table:
        return coefficients(self._model)

    @property
    def _names(self) -> list[str]:
        return [each.name for each in compress(self._model.parameters, self._is_coefficient)]

    @property
    def _is_coefficient(self) -> list[bool]:
        return [each.kind != "variance" for each in self._model.parameters]

    def _require_risks(self, wanted: str) -> None:
        if not self._model.spec.kind.has_risks:
            raise Refusal(
                f"a conditional model has no absolute risks, and so no {wanted}. effects() gives "
                "its odds ratios."
            )

    @property
    def _with_data(self) -> Fitted:
        if self._fitted is None:
            raise Refusal("this needs the training rows, which a saved model does not hold.")
        return self._fitted


def fit(
    formula: str,
    data: pd.DataFrame,
    *,
    family: str = "binomial",
    link: str | None = None,
    method: str = "ml",
    penalty: float | None = None,
    mixture: float | None = None,
    event: object = None,
    trials: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    level: float = 0.95,
    intervals: str = "wald",
    covariance: str = "model",
    imputation: Mapping[str, Any] | None = None,
    seed: int = 1,
) -> Regression:
    """Fit an R formula to the complete rows of `data`, or with `imputation` to all that have an
    outcome. The keywords are the config's."""
    if method == "saturated":
        raise Refusal("the saturated model has no formula; a study's comparison table holds it.")
    column = parse_formula(formula).outcome
    event = None if event is None else str(event)
    outcome = validate(
        schema.OutcomeSection,
        {"column": column, "family": family, "event": event, "trials": trials},
    )
    design = validate(
        schema.DesignSection,
        {"weights": weights, "weight_kind": weight_kind, "cluster": cluster, "strata": strata},
    )
    inference = validate(
        schema.Inference, {"level": level, "intervals": intervals, "covariance": covariance}
    )
    asked = {"link": link, "method": method, "penalty": penalty, "mixture": mixture}
    section = validate(schema.ModelSection, {"formula": formula, **asked})
    section.check(outcome)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise Refusal("seed must be a whole number, 0 or more.")
    section.check_errors(family, inference, design)
    schema.check_intervals(inference, design)
    imputing = None if imputation is None else validate(schema.Imputation, imputation)
    if imputing:
        imputing.check(formula, inference)

    roles = Roles(column, family, event, trials, weights, weight_kind, cluster, strata)
    with quiet_blas(len(data)):
        sample = clean(
            open_frame(data),
            Recipe(),
            roles,
            Usage.of([formula]),
            auxiliary=imputing.auxiliary if imputing else None,
        )
        other_column = partial(_column, _as_it_is(data), sample.places - 1)
        sample = _known_by_label(sample, _index(data))
        spec = Spec(formula, family, link, method, robust=covariance == "robust")
        spec = replace(spec, penalty=section.penalty, mixture=section.mixture, seed=int(seed))
        if imputing:
            imputer = Imputer(sample, [formula], imputing.auxiliary, int(seed))
            imputed = imputer.impute(range(imputing.datasets))
            fitted = fit_imputed(imputer, imputed, spec, inference.level)
        else:
            fitted = fit_model(sample, spec, inference.level, inference.intervals)
    for message in [*_codes_in_scale(sample), *summary.warnings(fitted.model)]:
        warnings.warn(message, stacklevel=2)
    return Regression(fitted.model, fitted, other_column)


def _codes_in_scale(sample: Sample) -> list[str]:
    """A code for no answer would pass for a class, and no coefficient would show it."""
    rows = suspect_codes(sample, []) if sample.outcome.has_several_classes else []
    return [
        f"Suspect code: {code:g} in '{row['column']}' stands apart, and was fitted as a class. "
        "If it means no answer, make it missing."
        for row in rows
        for code in row["codes"]
    ]


def _carrying(fitted: Fitted, columns: dict[str, Column]) -> Fitted:
    sample = replace(fitted.sample, frame=fitted.sample.frame | columns)
    datasets = tuple(_carrying(each, columns) for each in fitted.datasets)
    return replace(fitted, data=replace(fitted.data, sample=sample), datasets=datasets)


def _as_it_is(data: Any) -> Any:
    """Rows that are later dropped or sorted in place stay where they were."""
    return data.copy(deep=False) if isinstance(data, pd.DataFrame) else data


def _column(data: Any, rows: Array, name: str) -> Column:
    return settle(Recipe().load(open_frame(data), [name]).frame[name][rows])


def _texts(values: Any) -> list[str] | None:
    """As the config would hold them."""
    if values is None:
        return None
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(map(str, values if is_several else [values]))


def _index(data: Any) -> pd.Index:
    return data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(len(data))


def _known_by_label(sample: Sample, index: pd.Index) -> Sample:
    """`compare` tells rows by the index, so that those dropped by hand match those dropped here."""
    if isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index))):
        return sample
    labels = index[sample.places - 1]
    whole = labels.dtype.kind in "iu" and not labels.hasnans
    places = labels.to_numpy(np.int64) + 1 if whole else pd.util.hash_pandas_object(labels) % 2**31
    return replace(sample, places=np.asarray(places, np.int64))


def load(path: str | Path) -> Regression:
    """A model saved by `Regression.save`, or by a study in results/models."""
    return Regression(read_model(path))


def compare(models: Mapping[str, Regression]) -> pd.DataFrame:
    """The comparison table. Models fitted on different rows are refused."""
    if not models:
        raise Refusal("give at least one model, as {'name': model}.")
    comparison.check_comparable({name: each._model for name, each in models.items()})
    table = comparison.comparison(
        {name: each._fitted or each._model for name, each in models.items()}
    )
    return pd.DataFrame(table, columns=header("comparison", table))


@dataclass(frozen=True)
class Curve:
    """An ROC curve, with DeLong's interval for its area."""

    auc: float
    conf_low: float
    conf_high: float
    _ranking: Ranking = field(repr=False)
    _level: float = field(repr=False)

    @cached_property
    def points(self) -> pd.DataFrame:
        """Threshold, specificity and sensitivity, at up to 10,000 points."""
        return pd.DataFrame(roc_columns(self._ranking))

    def classification(self, *thresholds: float) -> pd.DataFrame:
        """Counts and metrics at these thresholds, and at the best ones."""
        table = classification(self._ranking, Rules(list(thresholds)).choose(self._ranking))
        return pd.DataFrame(with_intervals(table, self._level))


def roc(
    y: ArrayLike,
    score: ArrayLike,
    *,
    event: object = None,
    weights: ArrayLike | None = None,
    level: float = 0.95,
) -> Curve:
    """A higher score always means the event. `weights` are counts.

    Series are paired by their index, and incomplete pairs are dropped.
    """
    level = validate(schema.Inference, {"level": level}).level
    y, score, weights = _aligned(y, score, weights)
    scores, counts = (
        np.asarray(score, float),
        None if weights is None else np.asarray(weights, float),
    )
    events, known = _events(y, event)
    if scores.shape != events.shape or (counts is not None and counts.shape != events.shape):
        raise Refusal("y, score and weights must be vectors of one length.")
    if counts is not None and not (counts >= 0).all():
        raise Refusal("weights must be counts, 0 or more.")
    if known is not None or np.isnan(scores.min()):
        rows = ~np.isnan(scores) & (True if known is None else known)
        events, scores, counts = (
            events[rows],
            scores[rows],
            None if counts is None else counts[rows],
        )
    ranking = Ranking.of(events, scores, counts)
    if not ranking.has_both_classes:
        raise Refusal("an ROC curve needs scores for both classes.")
    area = auc_interval(*ranking.delong(), np.inf, level)
    return Curve(area["estimate"], area["conf_low"], area["conf_high"], ranking, level)


def _aligned(*vectors: Any) -> list[Any]:
    """Each Series in the order of the first."""
    series = [each for each in vectors if isinstance(each, pd.Series)]
    if all(each.index.equals(series[0].index) for each in series):
        return list(vectors)
    index = series[0].index
    for each in series:
        if not (each.index.is_unique and len(each) == len(index) and each.index.isin(index).all()):
            raise Refusal(
                "the Series' indexes differ, so their rows cannot be paired. Give them the same "
                "labels or, to pair them by position, pass .to_numpy()."
            )
    return [each.reindex(index) if isinstance(each, pd.Series) else each for each in vectors]


def _events(y: Any, event: object) -> tuple[Array, Array | None]:
    """Which entries are the event, and which are known if some are not."""
    if np.ndim(y) != 1 or not len(y):
        raise Refusal("y must be a vector.")
    column = interpret(from_series(pd.Series(y, copy=False)))
    if event is None and not isinstance(column, Categories):
        events = column == 1
        if np.count_nonzero(events) == np.count_nonzero(column):  # already 0/1
            return events, None
    classes = Binary("y", None if event is None else str(event)).classes(column)
    return classes.codes == 1, ~is_missing(classes)


def _frame(name: str, table: Table) -> pd.DataFrame:
    return pd.DataFrame(table, columns=header(name, table)[1:])
