"""Whether a model's predictions hold out of sample, in their level and in their spread."""

from math import erfc, hypot, inf, isfinite, log, nan, sqrt
from statistics import NormalDist

from logitflow.checks.rows import check_row, concern_if, is_alarming
from logitflow.results.analysis import Analysis
from logitflow.results.tables import Row, Table

_LEVEL = 0.3  # of the log-odds or the log of a mean: about a third too high, or a quarter too low
_LOWEST_SLOPE, _HIGHEST_SLOPE = 3 / 4, 4 / 3
# What a wrong slope must do to a typical log-odds. Predictions that hardly vary can have any slope.
_DEPARTURE = 0.15


def calibration(analysis: Analysis, model: str) -> Table:
    """The subject is the sample. Only rows that the model never saw can show its level to be off:
    in the folds of its own rows it is right by construction."""
    if not analysis.predicts or analysis.is_matched:
        return []
    if not analysis.several_classes:
        return _gravest(_of_one_mean(analysis, model))
    rows = []
    for name, view in analysis.by_class.items():
        for row in _of_one_mean(view, model):
            rows.append(row | {"evidence": row["evidence"] | {"class": name}})
    return _gravest([row for row in rows if row["status"] != "not_run"] or rows)


def _gravest(rows: Table) -> Table:
    return sorted(rows, key=lambda row: ("concern", "not_run", "passed").index(row["status"]))[:1]


def _of_one_mean(analysis: Analysis, model: str) -> Table:
    if analysis.rows("test") or _is_fixed(analysis, model):
        sample = "test" if analysis.rows("test") else "apparent"  # which is fair to a fixed score
        rows = [*_level(analysis, model, sample), *_slope(analysis, model, sample)]
    elif analysis.has_classes:
        rows = _slope(analysis, model, "cv") or _bootstrap_slope(analysis, model)
    else:
        return []
    if not rows and analysis.has_classes and model in analysis.predicting:
        return [check_row("not_run")]
    return rows


def _level(analysis: Analysis, model: str, sample: str) -> Table:
    """The calibration intercept or, where there is none, the log of observed over expected."""
    ratio = analysis.row("performance", model=model, sample=sample, metric="observed_expected")
    if not ratio:
        return []
    if ratio["estimate"] == 0:  # its upper limit tells how many events were expected
        expected = -log((1 - analysis.study["inference"]["level"]) / 2) / ratio["conf_high"]
        level, z = -inf, sqrt(2 * expected)
    else:
        has_intercept = analysis.metric(model, sample, "calibration_intercept") is not None
        metric = "calibration_intercept" if has_intercept else "observed_expected"
        level, _ = _measured(analysis, model, sample, metric)
        z = level / _chance(analysis, model, sample, metric)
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
    z = (slope - 1) / _chance(analysis, model, sample, f"calibration_{measure}")
    return [_judged(analysis, sample, measure, slope, z, matters)]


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
    classes = len(analysis.account["classes"]) if analysis.several_classes else 1
    is_off = matters and is_alarming(p_value, among=2 * classes * len(analysis.predicting))
    return check_row("concern" if is_off else "passed", sample, estimate, p_value, measure=measure)


def _chance(analysis: Analysis, model: str, sample: str, metric: str) -> float:
    """How far chance moves a metric. A sound model misses on test rows by the luck of its training
    rows too, which the cross-validated error shows."""
    _, error = _measured(analysis, model, sample, metric)
    if sample != "test" or _is_fixed(analysis, model):
        return error
    _, trained = _measured(analysis, model, "cv", metric)
    return hypot(error, trained) if isfinite(trained) else error


def _is_fixed(analysis: Analysis, model: str) -> bool:
    """As a published score is."""
    return not analysis.row("comparison", model=model)["parameters"]


def _measured(analysis: Analysis, model: str, sample: str, metric: str) -> tuple[float, float]:
    """An estimate, and the standard error that its interval implies. A ratio's are of its log."""
    row = analysis.row("performance", model=model, sample=sample, metric=metric)
    estimate, low, high = (row.get(key, nan) for key in ("estimate", "conf_low", "conf_high"))
    if metric == "observed_expected":
        estimate, low, high = (log(each) if each > 0 else nan for each in (estimate, low, high))
    reach = NormalDist().inv_cdf((1 + analysis.study["inference"]["level"]) / 2)
    return estimate, (high - low) / (2 * reach) or nan
