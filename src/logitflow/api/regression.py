"""A fitted model, and what can be asked of it."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from logitflow import limits
from logitflow.api.display import as_figure, as_frame, as_html, as_text
from logitflow.api.keywords import MODEL, in_keywords, naming_keywords
from logitflow.api.study import OneModelStudy, as_it_is, index_of
from logitflow.checks.review import review
from logitflow.columns.column import Column
from logitflow.config import schema
from logitflow.config.loader import validate
from logitflow.data.readers.frames import open_frame
from logitflow.data.readers.source import Source
from logitflow.errors import Refusal, quoted, suggestion
from logitflow.inference import effects, summary
from logitflow.inference.coefficients import coefficients, parameter_estimates
from logitflow.inference.contrasts import Answer
from logitflow.inference.hypotheses import term_tests
from logitflow.inference.questions import as_asked, check_names
from logitflow.inference.shapes import shapes
from logitflow.inference.variables import variables
from logitflow.models.glm.surface import log_lik_at
from logitflow.models.model import Fitted, Model
from logitflow.models.model_file import write_model
from logitflow.numerics.arrays import Array
from logitflow.pipeline.plan import facts_of
from logitflow.results.registry import FIGURES, drawings
from logitflow.results.tables import Table, labelled
from logitflow.validation.bootstrap import bootstrap_estimates

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NEEDS = {
    "contrasts": "effects=, such as effects={'of': 'x'}",
    "dose_response": "effects= with values of a number, such as {'of': 'x', 'values': [1, 2]}",
    "instability": "bootstrap=, such as bootstrap=200, and a model with one risk or mean",
    "subgroups": "by=, and an outcome with two classes",
}


class Regression:
    """A fitted model, from `fit` or `load`."""

    def __init__(self, model: Model, study: OneModelStudy | None = None) -> None:
        self._model, self._study = model, study
        self._fitted = study.fitted if study else None
        self.n, self.iterations = model.training.n, model.fit.iterations
        self.log_lik, self.deviance, self.null_deviance, _ = model.likelihood
        if model.training.is_quasi:
            self.log_lik = self.deviance = self.null_deviance = np.nan
        self.aic, self.bic = model.aic, model.bic
        self.penalty: float | None = getattr(model.fit, "penalty", None)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Estimates, errors, tests and intervals, a row per term."""
        return as_frame("coefficients", self._coefficients)

    @property
    def covariance(self) -> pd.DataFrame:
        """Of the coefficients, robust if overdispersed; NaN for those without an error."""
        root = parameter_estimates(self._model, self._model.trusted).root
        root = root[self._is_coefficient]
        return pd.DataFrame(root @ root.T, self._names, self._names)

    @cached_property
    def variance_parameters(self) -> pd.DataFrame:
        """The negative binomial's θ, or the variation between groups, with intervals."""
        return as_frame("variance_parameters", self._model.variances)

    @naming_keywords()
    def predict(self, data: Any = None, type: str = "response") -> pd.Series | pd.DataFrame:
        """On the scale of the "response" or of the "link", with a column per class where there are
        several. NaN where a predictor is missing. By default, for the rows analysed."""
        if type not in ("response", "link"):
            raise Refusal(f"type is 'response' or 'link', not '{type}'.")
        if type == "response" and not self._model.spec.kind.has_risks:
            warnings.warn(summary.ONLY_RELATIVE, stacklevel=3)
        source, index = self._rows(data)
        values = self._model.predict(source, linear=type == "link")["estimate"]
        return self._by_row(values, index)

    @naming_keywords()
    def predict_interval(self, data: Any = None) -> pd.DataFrame:
        """The prediction with its confidence limits; under each, any classes."""
        source, index = self._rows(data)
        found = self._model.predict(source, self._model.level)
        parts = {key: self._by_row(values, index) for key, values in found.items()}
        return pd.concat(parts, axis=1)

    @naming_keywords()
    def bootstrap(self, replicates: int, seed: int = 1) -> pd.DataFrame:
        """A row per replicate and a column per term, resampled as the design requires."""
        if not 1 <= replicates <= limits.REPLICATES:
            raise Refusal(f"replicates must be from 1 to {limits.REPLICATES:,}.")
        draws = bootstrap_estimates(self._with_data, replicates, seed, "bootstrap")
        return pd.DataFrame(draws[:, self._is_coefficient], columns=self._names)

    def term_tests(self) -> pd.DataFrame:
        """Type II tests."""
        return as_frame("term_tests", term_tests(self._with_data))

    @naming_keywords()
    def marginal_effects(self) -> pd.DataFrame:
        """Average marginal effects, with delta-method errors."""
        self._require_risks("marginal effects")
        found = variables(self._with_data.data)
        return as_frame(
            "marginal_effects",
            effects.marginal_effects(self._with_data, found, self._model.level),
        )

    @naming_keywords()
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
        return as_frame("contrasts", labelled(rows, variable=of), without=("model", "question"))

    @naming_keywords()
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
        return as_frame(
            "adjusted_predictions", labelled(rows, variable=of), without=("model", "question")
        )

    def variable_tests(self) -> pd.DataFrame:
        """Of each variable over all its terms, of its curve, and of its interactions."""
        found = shapes(self._with_data, variables(self._with_data.data))
        return as_frame("variable_tests", [row for each in found for row in each.rows()])

    @naming_keywords()
    def validate(
        self,
        folds: int = 10,
        *,
        repeats: int | None = None,
        fold_column: str | None = None,
        bootstrap: int = 0,
    ) -> pd.DataFrame:
        """The performance table: apparent, cross-validated and, with `bootstrap` replicates,
        corrected for optimism."""
        validation = {"folds": folds, "repeats": repeats, "fold_column": fold_column}
        run = self._with_study.run(bootstrap, validation=validation)
        return as_frame("performance", run.evaluation["performance"])

    @naming_keywords()
    def checks(self, folds: int = 10) -> pd.DataFrame:
        """The checks table, with the report's `message` for each concern."""
        from logitflow.presentation.report.attention import SENTENCES

        results = self._with_study.run(validation={"folds": folds}).results
        table = review(results)
        for row in table:
            is_concern = row["status"] == "concern"
            row["message"] = (
                in_keywords(SENTENCES[row["check"]](results, [row])) if is_concern else ""
            )
        return as_frame("checks", table, without=("model", "evidence"))

    @naming_keywords()
    def plot(
        self,
        name: str,
        *,
        folds: int = 10,
        effects: Mapping[str, Any] | list[Mapping[str, Any]] | None = None,
        by: str | list[str] | None = None,
        bootstrap: int = 0,
    ) -> "Figure":
        """One of the workflow's figures. Some need the keywords, which are the config's."""
        if name not in FIGURES:
            raise Refusal(f"there is no figure '{name}'. {suggestion(str(name), FIGURES, most=30)}")
        run = self._with_study.run(
            bootstrap,
            validation={"folds": folds, "by": by or []},
            effects=effects or [],
            likelihood_grid={"model": MODEL} if name == "likelihood_surface" else None,
            report={"aim": "predict" if name == "instability" else "both"},
        )
        # Of a figure that comes both for the study and for each model, this keeps the model's.
        drawn = {each.figure: each for each in drawings(facts_of(run.study))}
        if name not in drawn:
            why = f"needs {_NEEDS[name]}" if name in _NEEDS else "is not drawn for such a model"
            raise Refusal(f"the figure '{name}' {why}. This model has {quoted(drawn, 30)}.")
        return as_figure(run.results, drawn[name])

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
        return as_text(self._summary)

    def _repr_html_(self) -> str:
        return as_html(self._summary)

    @property
    def _summary(self) -> summary.Summary:
        found = summary.summary(self._model, self._coefficients)
        return found._replace(notes=list(map(in_keywords, found.notes)))

    def _rows(self, data: Any) -> tuple[Source, pd.Index]:
        if data is None:
            return self._with_study.rows_analysed()
        return open_frame(data := as_it_is(data)), index_of(data)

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
        if by and by not in fitted.sample.frame:
            fitted = _carrying(fitted, {by: self._with_study.column(by)})
        found = variables(fitted.data)
        check_names(asked, [found])
        question = as_asked(fitted.data, found, asked)
        assert question is not None
        for row in question.outside:
            warnings.warn(
                f"'{row['variable']}' at {row['value']} lies outside the data's range, "
                f"{row['low']:g} to {row['high']:g}.",
                stacklevel=4,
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
        return self._with_study.fitted

    @property
    def _with_study(self) -> OneModelStudy:
        if self._study is None:
            raise Refusal("this needs the training rows, which a saved model does not hold.")
        return self._study


def _carrying(fitted: Fitted, columns: dict[str, Column]) -> Fitted:
    sample = replace(fitted.sample, frame=fitted.sample.frame | columns)
    datasets = tuple(_carrying(each, columns) for each in fitted.datasets)
    return replace(fitted, data=replace(fitted.data, sample=sample), datasets=datasets)


def _texts(values: Any) -> list[str] | None:
    """As the config would hold them."""
    if values is None:
        return None
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(map(str, values if is_several else [values]))
