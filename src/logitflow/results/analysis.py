"""A study's bundles beside its config: all that the checks, the figures and the report read."""

from copy import copy
from functools import cached_property
from itertools import cycle
from math import isnan
from typing import Any, Self

from logitflow.catalogue import FAMILIES, SEVERAL_CLASSES, TWO_CLASSES, outcome_kind
from logitflow.results.registry import require_registered
from logitflow.results.tables import Row, Table, where

_BY_CLASS = (
    "performance",
    "roc_lines",
    "calibration",
    "calibration_tenths",
    "adjusted_predictions",
    "contrasts",
    "effect_changes",
    "marginal_effects",
)


def with_parts(outline: Row, coefficients: Table) -> Table:
    """Each with the `parts` of its name. Namesakes take theirs in turn."""
    parts = {name: cycle(each) for name, each in outline["parts_by_name"].items()}
    return [row | {"parts": next(parts[row["term"]])} for row in coefficients]


class Analysis:
    def __init__(self, bundle: dict[str, Any], study: dict[str, Any]) -> None:
        self.bundle, self.study = bundle, study
        self.models: dict[str, Row] = bundle["models"]  # each one's outline
        self.outcome = outcome = study["outcome"]
        self.outcome_kind = outcome_kind(outcome["family"], outcome["event"], outcome["trials"])
        self.two_classes = self.outcome_kind in TWO_CLASSES
        self.is_matched = any(model["sets"] for model in self.models.values())
        self.has_risks = self.two_classes and not self.is_matched
        self.several_classes = self.outcome_kind in SEVERAL_CLASSES
        self.has_classes = self.two_classes or self.several_classes
        # What the study's aim leaves out was not computed.
        self.explains = study["report"]["aim"] != "predict"
        self.predicts = study["report"]["aim"] != "explain"
        self.datasets: int = (study["imputation"] or {"datasets": 0})["datasets"]  # imputed
        design = study["design"]
        self.sampled = design["weight_kind"] == "sampling"
        self.is_survey = bool(self.sampled or design["cluster"] or design["strata"])
        self.jackknifed = bool(design["cluster"]) and not (self.sampled or design["strata"])
        self.is_robust = self.is_survey or study["inference"]["covariance"] == "robust"

    @property
    def account(self) -> Row:
        """What became of the file's rows and columns."""
        return self.bundle["account"]

    def rows(self, table: str, **wanted: Any) -> Table:
        require_registered(table)
        return where(self.bundle.get(table, []), **wanted)

    def row(self, table: str, **wanted: Any) -> Row:
        """The first that matches, or an empty row."""
        return next(iter(self.rows(table, **wanted)), {})

    @cached_property
    def by_class(self) -> dict[str, Self]:
        """For each of several classes, the same results without the other classes' rows."""
        views = {}
        for name in self.account["classes"] if self.several_classes else ():
            views[name] = view = copy(self)
            view.bundle = self.bundle | {
                table: [row for row in self.rows(table) if (row.get("class") or name) == name]
                for table in _BY_CLASS
            }
        return views

    def metric(self, model: str, sample: str, metric: str) -> float | None:
        value = self.row("performance", model=model, sample=sample, metric=metric).get("estimate")
        return None if value is None or isnan(value) else value

    @cached_property
    def predicting(self) -> list[str]:
        """The models that have terms, or a score given as an offset."""
        return [name for name, model in self.models.items() if model["has_predictors"]]

    @cached_property
    def with_terms(self) -> list[str]:
        return [name for name, model in self.models.items() if model["terms"]]

    @cached_property
    def mixed(self) -> list[str]:
        return [name for name, model in self.models.items() if model["structure"] == "mixed"]

    @cached_property
    def chosen(self) -> list[str]:
        """The models that shrink or select, and so have none of the usual errors."""
        return [name for name, model in self.models.items() if not model["has_errors"]]

    @property
    def has_bootstrap(self) -> bool:
        return bool(self.study["inference"]["bootstrap"])

    def is_dropped(self, model: str, coefficient: Row) -> bool:
        return bool(self.models[model]["choice"].get("selects")) and coefficient["estimate"] == 0

    def coefficients(self, model: str) -> Table:
        return with_parts(self.models[model], self.rows("coefficients", model=model))

    @cached_property
    def expressions(self) -> dict[str, Row]:
        """What each component and offset of the models is, by its text."""
        models = self.models.values()
        return {text: each for model in models for text, each in model["expressions"].items()}

    @cached_property
    def predictors(self) -> set[str]:
        """The columns that any model has."""
        return {column for each in self.expressions.values() for column in each["columns"]}

    def columns_of(self, model: str, term: str) -> set[str]:
        components = self.models[model]["terms"][term]
        return {column for each in components for column in self.expressions[each]["columns"]}

    def has_working_family(self, model: str) -> bool:
        """As a Poisson model of a 0/1 outcome has: it shapes the mean, and is no likelihood."""
        family = FAMILIES[self.models[model]["family"]]
        return self.two_classes and family.outcome not in TWO_CLASSES
