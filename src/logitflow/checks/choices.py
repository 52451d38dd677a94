"""Where the tables hold several errors, tests, samples or effects: which to rest on."""

from math import isclose, isfinite, nan
from operator import itemgetter
from typing import Any

from logitflow.catalogue import FAMILIES
from logitflow.results.analysis import Analysis
from logitflow.results.tables import ROBUST_COLUMNS, Row, Table


def trusted(table: Table) -> Table:
    """Rows under their model's one covariance: robust columns, if any, replace the others."""
    return [
        row | {key: row.get(f"robust_{key}", row[key]) for key in ROBUST_COLUMNS} for row in table
    ]


def coefficients(analysis: Analysis, model: str) -> Table:
    """After shrinkage or selection, the only limits are the bootstrap's."""
    rows = trusted(analysis.coefficients(model))
    if model not in analysis.chosen:
        return rows
    return [
        row | {f"conf_{end}": row.get(f"bootstrap_{end}", nan) for end in ("low", "high")}
        for row in rows
    ]


def shows_profile(analysis: Analysis, model: str) -> bool:
    """Overdispersion sets its profile intervals aside for robust ones."""
    return analysis.models[model]["has_profile"] and not analysis.models[model]["overdispersed"]


def decisive(tests: Table, *subject: str) -> dict[Any, Row]:
    """Of several tests of one thing, the last, which rests on the model's trusted covariance."""
    key = itemgetter(*subject)
    return {key(row): row for row in tests}


def nested_tests(analysis: Analysis) -> dict[tuple[str, str], Row]:
    """By smaller and larger model."""
    return decisive(analysis.rows("nested_tests"), "smaller", "larger")


def term_tests(analysis: Analysis, model: str) -> dict[str, Row]:
    return decisive(analysis.rows("term_tests", model=model), "term")


def fit_test(analysis: Analysis, model: str) -> Row:
    """The test of fit that a verdict rests on; empty if none applies."""
    valid = analysis.rows("goodness_of_fit", model=model, applies=True)
    return next((row for row in reversed(valid) if row["test"] != "overdispersion"), {})


def listed_fit_tests(analysis: Analysis) -> Table:
    """An invalid test is listed only where a reader would look for it: on independent counts."""

    def is_expected(model: str) -> bool:
        outcome = FAMILIES[analysis.models[model]["family"]].outcome
        is_continuous = outcome in ("continuous", "positive")
        if analysis.row("variance_parameters", model=model, parameter="theta"):
            return False
        return not (analysis.is_survey or is_continuous or analysis.has_working_family(model))

    rows = analysis.rows("goodness_of_fit")
    return [row for row in rows if row["applies"] or is_expected(row["model"])]


def deviances_compare(analysis: Analysis) -> bool:
    """A negative binomial's is measured at its own θ, and can grow when a good term is added."""
    has_theta = analysis.row("variance_parameters", parameter="theta")
    return not has_theta or len(analysis.rows("comparison")) == 1


def nulls_differ(analysis: Analysis) -> bool:
    nulls = [row["null_deviance"] for row in analysis.rows("comparison")]
    known = list(filter(isfinite, nulls))
    return bool(known) and not isclose(min(known), max(known), rel_tol=1e-6)


def comparison(analysis: Analysis) -> Table:
    """Without the figures that would mislead side by side. A fixed score is its own null model."""
    table = []
    for row in analysis.rows("comparison"):
        has_theta = analysis.row("variance_parameters", model=row["model"], parameter="theta")
        if has_theta and not deviances_compare(analysis):
            row = row | dict.fromkeys(("deviance", "r2_mcfadden"), nan)
        table.append(row if row["parameters"] else row | {"r2_mcfadden": nan})
    return table


def fairest_sample(analysis: Analysis) -> str:
    """The sample with curves that flatters a model least."""
    rows = analysis.rows("decision_curve" if analysis.has_risks else "performance")
    present = {row["sample"] for row in rows}
    return next((sample for sample in ("test", "cv") if sample in present), "apparent")


def headline_metric(analysis: Analysis, model: str) -> tuple[str, str]:
    """The sample and the metric that say how well a model predicts."""
    metric = "auc" if analysis.two_classes else "rmse"
    metric = "concordance" if analysis.is_matched else metric
    metric = "log_loss" if analysis.several_classes else metric
    for sample in ("test", "cv", "optimism_corrected"):
        if analysis.metric(model, sample, metric) is not None:
            return sample, metric
    return "apparent", metric


def effects(analysis: Analysis, model: str) -> Table:
    """Marginal effects, less that of an exposure, which the model fixes."""
    exposures = analysis.row("pictures", model=model)["exposures"]
    rows = trusted(analysis.rows("marginal_effects", model=model))
    return [row for row in rows if row["variable"] not in exposures]


def coefficient_behind(analysis: Analysis, model: str, effect: Row) -> Row:
    """The one coefficient that holds all of a contrast; empty if there is none."""
    variable, expressions = effect["variable"], analysis.expressions
    rows = coefficients(analysis, model)
    own = [
        row
        for row in rows
        if any(variable in expressions[part["component"]]["columns"] for part in row["parts"])
    ]
    is_plain = all(
        len(row["parts"]) == 1 and expressions[row["parts"][0]["component"]]["is_plain"]
        for row in own
    )
    has_intercept = any(not row["parts"] for row in rows)
    has_followers = variable in analysis.row("pictures", model=model)["followers"]
    offsets = (expressions[each]["columns"] for each in analysis.models[model]["offsets"])
    if (
        has_followers
        or any(variable in each for each in offsets)
        or not (is_plain and has_intercept)
    ):
        return {}
    return next((row for row in own if row["parts"][0]["suffix"] in ("", effect["contrast"])), {})
