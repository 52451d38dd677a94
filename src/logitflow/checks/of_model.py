"""Checks of one model. One that does not apply returns no row."""

from collections import Counter
from collections.abc import Callable
from math import isnan

from logitflow.checks import choices
from logitflow.checks.rows import SIGNIFICANT, check_row, concern_if, concerns_or_passed
from logitflow.results.analysis import Analysis
from logitflow.results.tables import Row, Table

# Conventional rules of thumb
_FEWEST_EVENTS_PER_PARAMETER = 10
_LOWEST_SLOPE = 0.8
_HIGHEST_INFLATION = 10
_HIGHEST_COOK = 1
REFIT_FLAGS = ("separated", "lost_level", "one_class", "not_converged")


def separation(analysis: Analysis, model: str) -> Table:
    return _each_coefficient(analysis, model, lambda row: row["status"] == "separated")


def aliasing(analysis: Analysis, model: str) -> Table:
    return _each_coefficient(analysis, model, lambda row: row["status"] == "aliased")


def single_cluster(analysis: Analysis, model: str) -> Table:
    """A term that one cluster alone identifies has an estimate and no error."""
    rows = _each_coefficient(
        analysis, model, lambda row: row["status"] == "ok" and isnan(row["std_error"])
    )
    return [row for row in rows if analysis.is_robust or row["status"] == "concern"]


def _each_coefficient(analysis: Analysis, model: str, fails: Callable[[Row], bool]) -> Table:
    failed = filter(fails, analysis.coefficients(model))
    return concerns_or_passed([{"subject": row["term"], "parts": row["parts"]} for row in failed])


def overdispersion(analysis: Analysis, model: str) -> Table:
    found = analysis.models[model]["overdispersed"]
    test = analysis.row("goodness_of_fit", model=model, test="overdispersion")
    if not found and (analysis.is_robust or not test):  # robust errors already allow for it
        return []
    return concern_if(found, **{key: test[key] for key in ("statistic", "p_value") if test})


def fit(analysis: Analysis, model: str) -> Table:
    """The subject is the test."""
    if not (test := choices.fit_test(analysis, model)):
        return [check_row("not_run")]
    fails = test["p_value"] < SIGNIFICANT
    if fails and analysis.models[model]["overdispersed"]:  # which is cause enough
        return []
    return concern_if(
        fails, subject=test["test"], statistic=test["statistic"], p_value=test["p_value"]
    )


def sample_size(analysis: Analysis, model: str) -> Table:
    if (events := analysis.models[model]["events_per_parameter"]) is None:
        return []
    return concern_if(events < _FEWEST_EVENTS_PER_PARAMETER, statistic=events)


def calibration(analysis: Analysis, model: str) -> Table:
    """The subject is the sample."""
    if not (analysis.two_classes and analysis.predicts):
        return []
    for sample in ("test", "optimism_corrected", "cv"):
        if (slope := analysis.metric(model, sample, "calibration_slope")) is not None:
            return concern_if(slope < _LOWEST_SLOPE, subject=sample, statistic=slope)
    return [check_row("not_run")]


def collinearity(analysis: Analysis, model: str) -> Table:
    """A variable's powers and interactions are collinear by construction, and harmlessly."""
    if not (rows := analysis.rows("variance_inflation", model=model)):
        return []
    uses = Counter(column for row in rows for column in analysis.columns_of(model, row["term"]))
    for name, followers in analysis.row("pictures", model=model)["followers"].items():
        uses.update([name, *followers])
    return concerns_or_passed(
        [
            {"subject": row["term"], "statistic": row["adjusted"], "limit": _HIGHEST_INFLATION}
            for row in rows
            if row["adjusted"] > _HIGHEST_INFLATION
            and all(uses[column] == 1 for column in analysis.columns_of(model, row["term"]))
        ]
    )


def influence(analysis: Analysis, model: str) -> Table:
    cook = analysis.row("pictures", model=model)["influence"]["largest_cook"]
    return concern_if(cook > _HIGHEST_COOK, statistic=cook)


def refits(analysis: Analysis, model: str) -> Table:
    """Whether any fold or replicate needed a special rule."""
    if not (rows := analysis.rows("resampling", model=model)):
        return []
    return concern_if(any(row[flag] for row in rows for flag in REFIT_FLAGS))
