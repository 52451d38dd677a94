"""How well one model predicts, whatever the outcome. A kind of outcome may extend the `Judge`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from logitflow.inference.estimates import Estimates
from logitflow.models.model import Fitted
from logitflow.outcomes.count import Count
from logitflow.results.tables import Row, Table
from logitflow.validation.classification import Rules
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.matched import WithinSets
from logitflow.validation.refitting import Arrays


@dataclass
class Judge:
    """It is shown the "apparent" sample first, where anything that needs choosing is chosen."""

    fitted: Fitted
    rules: Rules
    level: float
    smallest_group: int = 1  # of people, in what the report draws

    def metrics(self, forecasts: Forecasts, sample: str, in_subgroup: bool = False) -> Table:
        outcome = forecasts.sample.outcome
        losses = outcome.losses(forecasts.y, forecasts.values, forecasts.weights)
        rows = [metric_row(name, float(value)) for name, value in losses.items()]
        if (outcome.has_two_classes or isinstance(outcome, Count)) and self.calibrates(sample):
            row = observed_expected(forecasts, self.level)
            rows.append(row if self.is_fair(sample, in_subgroup) else without_interval(row))
        return rows

    def tables(self, forecasts: Forecasts, sample: str, folds: Arrays) -> dict[str, Table]:
        """The sample's other tables. `folds` are cross-validation's results, if it has any."""
        return {}

    @staticmethod
    def between(models: Mapping[str, Fitted], sample: str) -> dict[str, Table]:
        """Tables that compare the models on the same rows."""
        return {}

    def calibrates(self, sample: str) -> bool:
        """A constant's out-of-fold forecasts vary only by which fold was left out."""
        return self.fitted.model.has_predictors or sample != "cv"

    def is_fair(self, sample: str, in_subgroup: bool) -> bool:
        """Whether calibration could have failed: on all its training rows, a fit forces it."""
        return sample != "apparent" or in_subgroup or self.fitted.model.is_fixed


class MatchedJudge(Judge):
    def metrics(self, forecasts: Forecasts, sample: str, in_subgroup: bool = False) -> Table:
        """Of repeated folds, the first: the estimates then move to those of all."""
        assert forecasts.rows is not None
        data = self.fitted.data
        if sample == "test":
            data = Fitted.on(self.fitted.model, forecasts.sample).data
        patterns = data.to_expanded(np.arange(len(data)))[forecasts.rows]
        patterns, first = np.unique(patterns, return_index=True)
        forecast, weights = np.zeros((2, len(data)))
        forecast[patterns], weights[patterns] = forecasts.values[first], data.weights[patterns]
        within = WithinSets(data, forecast, weights)
        concordance, loss = map(float, within.metrics.values())
        estimate = Estimates.single(
            concordance, within.concordance_error, max(len(within.pairs) - 1, 1)
        )
        row = moved_to(with_interval("concordance", estimate, self.level), concordance)
        return [row, metric_row("conditional_log_loss", loss)]


def metric_row(metric: str, estimate: float) -> Row:
    return {"metric": metric, "estimate": float(estimate), "conf_low": np.nan, "conf_high": np.nan}


def with_interval(metric: str, estimate: Estimates, level: float) -> Row:
    return {"metric": metric} | estimate.table(level, "estimate", "conf_low", "conf_high")[0]


def without_interval(row: Row) -> Row:
    return metric_row(row["metric"], row["estimate"])


def moved_to(row: Row, estimate: float) -> Row:
    """Another estimate of an AUC or a loss, with as wide an interval."""
    margin = max(row["conf_high"] - row["estimate"], row["estimate"] - row["conf_low"])
    low, high = np.clip([estimate - margin, estimate + margin], 0, 1).tolist()
    return row | {"estimate": float(estimate), "conf_low": low, "conf_high": high}


def observed_expected(forecasts: Forecasts, level: float) -> Row:
    """A ratio of totals, with its linearised interval on the log scale."""
    metric, weights = "observed_expected", forecasts.weights
    means = np.where(weights > 0, forecasts.sample.outcome.mean(forecasts.values), 0)
    observed, expected = weights @ forecasts.y, weights @ means
    if not expected > 0:
        return metric_row(metric, np.nan)
    if not observed:  # Poisson's exact limit, which needs independent individuals
        high = np.nan if forecasts.units else -np.log((1 - level) / 2) / expected
        return metric_row(metric, 0) | {"conf_low": 0 * high, "conf_high": high}
    influence, df = forecasts.y / observed - means / expected, np.inf
    if units := forecasts.units:
        variance = units.variance(
            (units.totals(weights * influence), units.totals(weights * means))
        )
        df = units.df
    else:
        n = weights.sum()
        variance = weights @ influence**2 * n / (n - 1) if n > 1.5 else np.nan
    error = np.sqrt(variance) if variance > 1e-24 else np.nan
    return with_interval(
        metric, Estimates.single(np.log(observed / expected), error, df, "log"), level
    )
