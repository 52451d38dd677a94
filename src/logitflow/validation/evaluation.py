"""One model's predictive performance, on each kind of sample, gathered into tables."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from logitflow.data.sample import Sample
from logitflow.errors import within
from logitflow.inference.fitting import Fitted
from logitflow.numerics.arrays import evenly
from logitflow.numerics.distributions import critical_value
from logitflow.results.tables import Table, labelled, rows_of, where
from logitflow.validation import calibration as prediction
from logitflow.validation import performance
from logitflow.validation.bootstrap import mean_optimism
from logitflow.validation.classification import Rule, Rules, classification, roc_columns
from logitflow.validation.crossvalidation import pooled_metrics, repeats_of, summed_classification
from logitflow.validation.performance import Scored, metric_row
from logitflow.validation.refitting import Arrays, Resampled, mishap_row

_PERCENTS = np.arange(101) / 100
_DRAWN_POINTS = 2_000
_SLIDER = np.arange(1001) / 1000


@dataclass
class Evaluation:
    rules: Rules
    level: float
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
            chosen = self._apparent(name, fitted)
            self._cross_validated(name, fitted, folds(name))
            self._corrected(name, replicates(name))
            if test is not None:
                with within(f"validation.test_data, model '{name}'"):
                    tested[name] = Fitted.on(fitted.model, test)
                self._whole(
                    name, "test", Scored.of(replace(tested[name]), unseen=True), chosen, fitted
                )
        if test is not None:
            self.tables["test"] = [{"n": test.observations}]
        if fitted.model.family.name == "binomial":
            self.tables["auc_tests"] = performance.auc_tests(
                models, "apparent"
            ) + performance.auc_tests(tested, "test")
        return self.tables

    def _apparent(self, name: str, fitted: Fitted) -> list[Rule]:
        """Returns the thresholds, which are chosen here also for the test data."""
        scored, binomial = Scored.of(replace(fitted)), fitted.model.family.name == "binomial"
        chosen = self.rules.choose(scored.ranking if binomial and scored.varies else None)
        self._whole(name, "apparent", scored, chosen, fitted)
        if binomial and fitted.model.has_predictors:
            self.tables["explorer"].append({"model": name, **_explorer(scored, chosen)})
        return chosen

    def _add(self, table: str, model: str, sample: str, rows: Table) -> None:
        self.tables[table] += labelled(rows, model=model, sample=sample)

    def _whole(
        self, name: str, sample: str, scored: Scored, chosen: list[Rule], fitted: Fitted
    ) -> None:
        if scored.family.name != "binomial":
            self._add("performance", name, sample, performance.loss_rows(scored))
            return
        rows = [performance.auc_row(scored, self.level), *performance.loss_rows(scored)]
        self._add("performance", name, sample, rows)
        self._add("classification", name, sample, classification(scored.ranking, chosen))
        self._curves(name, sample, scored, fitted)

    def _cross_validated(self, name: str, fitted: Fitted, results: Arrays) -> None:
        if not results:
            return
        self.tables["resampling"].append({"model": name, **mishap_row("cv", results["mishaps"])})
        self.tables["repeats"].append({"model": name, "count": repeats_of(results)})
        self._add(
            "performance",
            name,
            "cv",
            [metric_row(*each) for each in pooled_metrics(results).items()],
        )
        if fitted.model.family.name == "binomial" and len(results["held_cell"]):
            self._add("classification", name, "cv", summed_classification(results))
            weights = results["held_weight"]
            weights = weights * (fitted.model.summary.total_weight / weights.sum())
            y, unweighted = (
                fitted.problem.y[results["held_cell"]],
                fitted.cells.ranking_weights is None,
            )
            self._curves(
                name,
                "cv",
                Scored(fitted.model.family, y, results["held_eta"], weights, unweighted),
                fitted,
            )

    def _corrected(self, name: str, results: Arrays) -> None:
        if not results:
            return
        self.tables["resampling"].append(
            {"model": name, **mishap_row("bootstrap", results["mishaps"])}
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

    def _curves(self, name: str, sample: str, scored: Scored, fitted: Fitted) -> None:
        if not scored.ranking.has_both_classes:
            return
        points = roc_columns(scored.ranking)
        self._add("roc", name, sample, rows_of(points))
        drawn = evenly(len(points["threshold"]), _DRAWN_POINTS)
        line = {key: each[drawn] for key, each in points.items()}
        self._add("roc_lines", name, sample, [line | {"area": scored.ranking.auc}])
        # A constant's out-of-fold scores vary only by which fold was left out.
        if fitted.model.has_predictors or sample != "cv":
            rows = list(
                performance.calibration_rows(scored, self.level, intervals=sample == "test")
            )
            self._add("performance", name, sample, rows if scored.varies else rows[:1])
        if fitted.model.has_predictors:
            # Between a handful of distinct predictions, a spline would only invent bends.
            x = fitted.problem.x
            flexible = len(np.unique(x.take(evenly(x.rows, 1000)).times(fitted.model.fit.beta))) > 6
            critical = critical_value(self.level, fitted.model.trusted.df)
            reach = critical * np.sqrt(_design_effect(fitted))
            curve, tenths = performance.calibration_curve(scored, reach, flexible)
            self._add("calibration", name, sample, curve)
            self._add("calibration_tenths", name, sample, [tenths])
            benefit = prediction.net_benefit(scored.ranking, _PERCENTS[1:-1])
            self._add(
                "decision_curve", name, sample, rows_of({"threshold": _PERCENTS[1:-1], **benefit})
            )


def _design_effect(fitted: Fitted) -> float:
    """By how much the design, or overdispersion, inflates the average coefficient's variance."""
    model = fitted.model
    if np.array_equal(model.fit.root, model.trusted.root):
        return 1.0
    ratios = np.linalg.lstsq(model.fit.root, model.trusted.root)[0]
    return max(float((ratios**2).sum() / len(ratios)), 1.0)


def _explorer(scored: Scored, chosen: list[Rule]) -> dict[str, Any]:
    """Confusion counts at every thousandth and every rule, and each class's histogram."""
    thresholds = np.union1d(_SLIDER, [value for _, value in chosen if np.isfinite(value)])
    edges = (
        np.linspace(scored.risk.min(), scored.risk.max(), 31) if scored.varies else _PERCENTS[::4]
    )
    below = scored.ranking.confusion(np.concatenate([[-np.inf], edges[1:]]))[2:]
    shares = np.diff(below) / below[:, -1:]
    return {
        "thresholds": thresholds,
        "counts": scored.ranking.confusion(thresholds).T,
        "edges": edges,
        "event_shares": shares[0],
        "other_shares": shares[1],
    }
