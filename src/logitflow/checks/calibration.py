"""Whether a model's predictions hold out of sample, in their level and in their spread."""

from math import erfc, inf, isfinite, log, nan, sqrt
from statistics import NormalDist

from logitflow.checks.rows import check_row, concern_if, is_clear
from logitflow.results.analysis import Analysis
from logitflow.results.tables import Row, Table

_LEVEL = 0.3  # of the log-odds or the log of a mean: about a third too high, or a quarter too low
_LOWEST_SLOPE, _HIGHEST_SLOPE = 3 / 4, 4 / 3
# What a wrong slope must do to a typical log-odds. Predictions that hardly vary can have any slope.
_DEPARTURE = 0.15


def calibration(analysis: Analysis, model: str) -> Table:
    """The subject is the sample. Only rows that the model never saw can show its level to be off:
    in the folds of its own rows it is right by construction."""
    if not analysis.predicts:
        return []
    if analysis.rows("test") or not analysis.row("comparison", model=model)["parameters"]:
        sample = "test" if analysis.rows("test") else "apparent"  # which is fair to a fixed score
        rows = [*_level(analysis, model, sample), *_slope(analysis, model, sample)]
    elif analysis.two_classes:
        rows = _slope(analysis, model, "cv") or _bootstrap_slope(analysis, model)
    else:
        return []
    if not rows and analysis.two_classes and model in analysis.predicting:
        return [check_row("not_run")]
    # The gravest of the level and the slope
    return sorted(rows, key=lambda row: ("concern", "not_run", "passed").index(row["status"]))[:1]


def _level(analysis: Analysis, model: str, sample: str) -> Table:
    """The calibration intercept or, for counts, the log of observed over expected."""
    ratio = analysis.row("performance", model=model, sample=sample, metric="observed_expected")
    if not ratio:
        return []
    if ratio["estimate"] == 0:  # its upper limit tells how many events were expected
        expected = -log((1 - analysis.study["inference"]["level"]) / 2) / ratio["conf_high"]
        level, z = -inf, sqrt(2 * expected)
    elif analysis.two_classes:
        level, error = _measured(analysis, model, sample, "calibration_intercept")
        z = level / error
    else:
        level = log(ratio["estimate"])
        z = level * _width(analysis) / log(ratio["conf_high"] / ratio["conf_low"])
    return [_judged(analysis, sample, "level", level, z, abs(level) > _LEVEL)]


def _slope(analysis: Analysis, model: str, sample: str) -> Table:
    """Where the folds are centres, the slope within them. Without a centre of high risk a model
    predicts lower, so the pooled slope falls however good the model is."""
    present = {row["metric"] for row in analysis.rows("performance", model=model, sample=sample)}
    if "calibration_slope" not in present:
        return []
    measure = "slope_within" if "calibration_slope_within" in present else "slope"
    slope, error = _measured(analysis, model, sample, f"calibration_{measure}")
    # The ratio of the two errors is about the log-odds' standard deviation.
    spread = _measured(analysis, model, sample, "calibration_intercept")[1] / error
    matters = not (_LOWEST_SLOPE <= slope <= _HIGHEST_SLOPE or abs(slope - 1) * spread < _DEPARTURE)
    return [_judged(analysis, sample, measure, slope, (slope - 1) / error, matters)]


def _bootstrap_slope(analysis: Analysis, model: str) -> Table:
    """It has no error to be judged by."""
    if (slope := analysis.metric(model, "optimism_corrected", "calibration_slope")) is None:
        return []
    return concern_if(
        slope < _LOWEST_SLOPE, subject="optimism_corrected", statistic=slope, measure="slope"
    )


def _judged(
    analysis: Analysis,
    sample: str,
    measure: str,
    estimate: float,
    z: float,
    matters: bool,
) -> Row:
    if not isfinite(z):
        return check_row("not_run", sample)
    p_value = erfc(abs(z) / sqrt(2))
    is_off = matters and is_clear(p_value, among=2 * len(analysis.predicting))
    return check_row("concern" if is_off else "passed", sample, estimate, p_value, measure=measure)


def _measured(analysis: Analysis, model: str, sample: str, metric: str) -> tuple[float, float]:
    """An estimate, and the standard error that its interval implies."""
    if not (row := analysis.row("performance", model=model, sample=sample, metric=metric)):
        return nan, nan
    return row["estimate"], (row["conf_high"] - row["conf_low"]) / _width(analysis) or nan


def _width(analysis: Analysis) -> float:
    """Of an interval, in standard errors."""
    return 2 * NormalDist().inv_cdf((1 + analysis.study["inference"]["level"]) / 2)
