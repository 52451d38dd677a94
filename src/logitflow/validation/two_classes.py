"""What is particular to predicting an event: the AUC, calibration, thresholds and their curves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import floor, log10

import numpy as np

from logitflow.inference.estimates import Estimates
from logitflow.models import recalibration
from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array, group_means, quantile_bins
from logitflow.numerics.disclosure import merged
from logitflow.numerics.distributions import critical_value
from logitflow.results.tables import Row, Table, rows_of
from logitflow.validation.auc import auc_row, auc_tests
from logitflow.validation.classification import Rule, classification, net_benefit, roc_columns
from logitflow.validation.crossvalidation import summed_classification
from logitflow.validation.explorer import Steps
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.performance import Judge, metric_row, with_interval
from logitflow.validation.rates import with_intervals
from logitflow.validation.refitting import Arrays
from logitflow.validation.units import Units

_SMALLEST_FOLDS = 20  # on average; an intercept for each smaller one would bias the slope


@dataclass
class TwoClassJudge(Judge):
    chosen: list[Rule] = field(default_factory=list)  # on the training rows

    def metrics(self, forecasts: Forecasts, sample: str, in_subgroup: bool = False) -> Table:
        rows = super().metrics(forecasts, sample, in_subgroup)
        return self._beside(rows, forecasts, sample, in_subgroup)

    def _beside(self, rows: Table, forecasts: Forecasts, sample: str, in_subgroup: bool) -> Table:
        """The AUC before these rows, and calibration after them."""
        if not self.calibrates(sample):  # within each fold, a constant's forecasts all tie
            return [metric_row("auc", 0.5), *rows]
        rows.insert(0, auc_row(forecasts, self.level))
        if not forecasts.ranking.has_both_classes:
            return rows
        y, logits, weights = forecasts.y, forecasts.values, forecasts.weights
        fair = self.is_fair(sample, in_subgroup)
        intercept = recalibration.intercept(y, logits, weights)
        rows.append(self._line_row("calibration_intercept", intercept, forecasts, fair))
        model = self.fitted.model  # one that kept no term has no slope, whatever its folds kept
        if not (forecasts.varies and model.has_predictors and model.columns_in_use):
            return rows
        fair = fair or not self.fitted.model.has_terms  # a score's slope was not fitted here
        slope = recalibration.slope(y, logits, weights)
        rows.append(self._line_row("calibration_slope", slope, forecasts, fair))
        folds = forecasts.folds
        count = 0 if folds is None else np.count_nonzero(np.bincount(folds))
        if folds is not None and 1 < count <= weights.sum() / _SMALLEST_FOLDS:
            slope = recalibration.slope_within(y, logits, weights, folds)
            rows.append(self._line_row("calibration_slope_within", slope, forecasts, fair))
        return rows

    def tables(self, forecasts: Forecasts, sample: str, folds: Arrays) -> dict[str, Table]:
        ranking, has_predictors = forecasts.ranking, self.fitted.model.has_predictors
        if sample == "apparent":
            self.chosen = self.rules.choose(ranking if forecasts.varies else None)
        if folds:
            counted = summed_classification(folds)
        else:  # without refits, a "best" threshold would have seen the rows that judge it
            rules = self.rules.choose(None) if sample == "cv" else self.chosen
            counted = classification(ranking, rules)
        tables = {"classification": with_intervals(counted, self.level, forecasts)}
        if not ranking.has_both_classes:
            return tables
        steps = Steps.of(forecasts, self.chosen, self.smallest_group)
        tables |= {"roc": rows_of(roc_columns(ranking)), "roc_lines": [steps.roc_line()]}
        if not has_predictors:
            return tables
        thresholds = self._decision_thresholds()
        return tables | {
            **self._calibration(forecasts),
            "decision_curve": rows_of(
                {"threshold": thresholds, **net_benefit(ranking, thresholds)}
            ),
            "decision_lines": steps.decision_line(thresholds),
            "explorer": [steps.explorer()],
        }

    @staticmethod
    def between(models: Mapping[str, Fitted], sample: str) -> dict[str, Table]:
        return {"auc_tests": auc_tests(models, sample)}

    def _line_row(
        self, metric: str, line: recalibration.Line | None, forecasts: Forecasts, fair: bool
    ) -> Row:
        if line is None:
            return metric_row(metric, np.nan)
        if not (fair and np.isfinite(line.maximum.estimate).all()):
            return metric_row(metric, line.maximum.estimate[-1])
        root = line.maximum.root
        error, df = float(np.linalg.norm(root[-1])), np.inf
        if units := forecasts.units:
            error, df = units.last_std_error(root, line.working_rows()), units.df
        estimate = Estimates.single(line.maximum.estimate[-1], error, df)
        return with_interval(metric, estimate, self.level)

    def _calibration(self, forecasts: Forecasts) -> dict[str, Table]:
        """The smooth curve, and the observed share in each tenth of risk."""
        usable = forecasts.take(np.isfinite(forecasts.values) & (forecasts.weights > 0))
        if not len(usable.y):
            return {}
        y, risks, weights = usable.y, usable.risk, usable.weights
        # Between a handful of distinct predictions, a spline would only invent bends.
        flexible = self.fitted.distinct_predictions(among=1000) > 6
        critical = critical_value(self.level, self.fitted.model.trusted.df)
        reach = critical * np.sqrt(_design_effect(self.fitted))
        if usable.sample.is_grouped and (units := usable.units):
            reach = critical_value(self.level, units.df) * np.sqrt(_group_effect(usable, units))
        curve = recalibration.calibration_curve(y, usable.values, weights, reach, flexible)
        people = weights if usable.people is None else usable.people
        tenths = merged(quantile_bins(risks, 10, weights)[0], people, self.smallest_group)
        _, predicted, observed = group_means(tenths, weights, risks, y)
        return {
            "calibration": rows_of(curve or {}),
            "calibration_tenths": [{"predicted": predicted, "observed": observed}],
        }

    def _decision_thresholds(self) -> Array:
        """Every percent and the config's own, with finer steps around a prevalence near 0 or 1."""
        data = self.fitted.data
        prevalence = float(np.average(data.y, weights=data.weights))
        finest = 1 - floor(log10(min(prevalence, 1 - prevalence)))
        steps = np.concatenate([np.arange(1, 100) / 10**digits for digits in range(2, finest + 1)])
        steps = steps if prevalence <= 0.5 else (1 - steps).round(finest)
        own = [each for each in self.rules.thresholds if 0 < each < 1]
        return np.union1d(steps, own)


def _group_effect(forecasts: Forecasts, units: Units) -> float:
    """By how much the groups inflate the variance of the residuals' total."""
    weights, residuals = forecasts.weights, forecasts.y - forecasts.risk
    residuals = residuals - np.average(residuals, weights=weights)
    variance = units.variance((units.totals(weights * residuals), units.totals(weights)))
    return float(np.fmax(variance / (weights @ residuals**2 or 1), 1))


def _design_effect(fitted: Fitted) -> float:
    """By how much the design, or overdispersion, inflates the average coefficient's variance."""
    model = fitted.model
    if not model.fit.has_errors:
        return np.nan if model.is_dependent else 1.0
    if np.array_equal(model.fit.root, model.trusted.root):
        return 1.0
    ratios = np.linalg.lstsq(model.fit.root, model.trusted.root)[0]
    return max(float((ratios**2).sum() / len(ratios)), 1.0)
