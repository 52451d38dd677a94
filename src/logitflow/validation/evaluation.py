"""One model's predictive performance, on each kind of sample, gathered into tables."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from logitflow.data.sample import Sample
from logitflow.errors import within
from logitflow.models.model import Fitted
from logitflow.numerics.distributions import critical_value
from logitflow.results.tables import Table, labelled, rows_of, where
from logitflow.validation import performance
from logitflow.validation.bootstrap import mean_optimism
from logitflow.validation.classification import (
    Rule,
    Rules,
    classification,
    net_benefit,
    roc_columns,
)
from logitflow.validation.crossvalidation import pooled_metrics, repeats_of, summed_classification
from logitflow.validation.explorer import Steps
from logitflow.validation.performance import Forecasts, metric_row
from logitflow.validation.refitting import Arrays, Resampled, flag_counts

_PERCENTS = np.arange(101) / 100


@dataclass
class Evaluation:
    rules: Rules
    level: float
    smallest_group: int = 1
    tables: dict[str, Table] = field(default_factory=lambda: defaultdict(list))

    def run(
        self,
        models: Mapping[str, Fitted],
        folds: Resampled,
        replicates: Resampled,
        test: Sample | None,
    ) -> dict[str, Table]:
        tested = {}
        for name, fitted in models.items():
            chosen = self._apparent(name, fitted, Forecasts.of(fitted))
            self._cross_validated(name, fitted, folds(name), chosen)
            self._corrected(name, replicates(name))
            if test is not None:
                with within(f"validation.test_data, model '{name}'"):
                    tested[name] = Fitted.on(fitted.model, test)
                self._whole(name, "test", Forecasts.of(tested[name], unseen=True), chosen, fitted)
        if test is not None:
            self.tables["test"] = [{"n": test.observations}]
        if all(each.sample.outcome.has_two_classes for each in models.values()):
            for sample, each in (("apparent", models), ("test", tested)):
                self.tables["auc_tests"] += performance.auc_tests(each, sample)
        return self.tables

    def _apparent(self, name: str, fitted: Fitted, forecasts: Forecasts) -> list[Rule]:
        """Returns the thresholds, which are chosen here also for the test data."""
        classifies = forecasts.outcome.has_two_classes
        chosen = self.rules.choose(forecasts.ranking if classifies and forecasts.varies else None)
        self._whole(name, "apparent", forecasts, chosen, fitted)
        return chosen

    def _add(self, table: str, model: str, sample: str, rows: Table) -> None:
        self.tables[table] += labelled(rows, model=model, sample=sample)

    def _whole(
        self, name: str, sample: str, forecasts: Forecasts, chosen: list[Rule], fitted: Fitted
    ) -> None:
        if not forecasts.outcome.has_two_classes:
            self._add("performance", name, sample, performance.loss_rows(forecasts))
            return
        rows = [performance.auc_row(forecasts, self.level), *performance.loss_rows(forecasts)]
        self._add("performance", name, sample, rows)
        self._add("classification", name, sample, classification(forecasts.ranking, chosen))
        self._curves(name, sample, forecasts, fitted, chosen)

    def _cross_validated(
        self, name: str, fitted: Fitted, results: Arrays, chosen: list[Rule]
    ) -> None:
        if not results:
            return
        self.tables["resampling"].append({"model": name, **flag_counts("cv", results["flags"])})
        self.tables["repeats"].append({"model": name, "count": repeats_of(results)})
        self._add(
            "performance",
            name,
            "cv",
            [metric_row(*each) for each in pooled_metrics(results).items()],
        )
        data = fitted.data
        if data.sample.outcome.has_two_classes and len(results["held_pattern"]):
            self._add("classification", name, "cv", summed_classification(results))
            y, weights = data.y[results["held_pattern"]], results["held_weight"]
            weights = weights * (data.weights.sum() / weights.sum())
            pooled = Forecasts(
                data.sample.outcome, y, results["held_forecast"], weights, data.is_unweighted
            )
            if data.sample.roles.sampled:
                held = results["held_pattern"]
                pooled = replace(pooled, people=weights * data.people[held] / data.weights[held])
            self._curves(name, "cv", pooled, fitted, chosen)

    def _corrected(self, name: str, results: Arrays) -> None:
        if not results:
            return
        self.tables["resampling"].append(
            {"model": name, **flag_counts("bootstrap", results["flags"])}
        )
        apparent = {
            row["metric"]: row["estimate"]
            for row in where(self.tables["performance"], model=name, sample="apparent")
        }
        rows = [
            metric_row(metric, apparent.get(metric, np.nan) - optimism)
            for metric, optimism in mean_optimism(results).items()
        ]
        self._add("performance", name, "optimism_corrected", rows)

    def _curves(
        self, name: str, sample: str, forecasts: Forecasts, fitted: Fitted, chosen: list[Rule]
    ) -> None:
        if not forecasts.ranking.has_both_classes:
            return
        steps = Steps.of(forecasts, chosen, self.smallest_group)
        self._add("roc", name, sample, rows_of(roc_columns(forecasts.ranking)))
        self._add("roc_lines", name, sample, [steps.roc_line()])
        # A constant's out-of-fold scores vary only by which fold was left out.
        if fitted.model.has_predictors or sample != "cv":
            rows = list(
                performance.calibration_rows(forecasts, self.level, intervals=sample == "test")
            )
            self._add("performance", name, sample, rows if forecasts.varies else rows[:1])
        if fitted.model.has_predictors:
            # Between a handful of distinct predictions, a spline would only invent bends.
            flexible = fitted.distinct_predictions(among=1000) > 6
            critical = critical_value(self.level, fitted.model.trusted.df)
            reach = critical * np.sqrt(_design_effect(fitted))
            curve, tenths = performance.calibration_curve(
                forecasts, reach, flexible, self.smallest_group
            )
            self._add("calibration", name, sample, curve)
            self._add("calibration_tenths", name, sample, [tenths])
            benefit = net_benefit(forecasts.ranking, _PERCENTS[1:-1])
            self._add(
                "decision_curve", name, sample, rows_of({"threshold": _PERCENTS[1:-1], **benefit})
            )
            self._add("decision_lines", name, sample, steps.decision_line(_PERCENTS[1:-1]))
            self._add("explorer", name, sample, [steps.explorer()])


def _design_effect(fitted: Fitted) -> float:
    """By how much the design, or overdispersion, inflates the average coefficient's variance."""
    model = fitted.model
    if np.array_equal(model.fit.root, model.trusted.root):
        return 1.0
    ratios = np.linalg.lstsq(model.fit.root, model.trusted.root)[0]
    return max(float((ratios**2).sum() / len(ratios)), 1.0)
