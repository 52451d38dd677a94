"""Checks of one model. One that does not apply returns no row."""

from collections import Counter
from collections.abc import Callable
from math import isnan, sqrt

from logitflow.checks import choices
from logitflow.checks.favoured import favoured
from logitflow.checks.rows import check_row, concern_if, concerns_or_passed, is_alarming
from logitflow.checks.sample_size import anticipated_r2, required_rows
from logitflow.results.analysis import Analysis
from logitflow.results.tables import REFIT_FLAGS, Row, Table, where

# Conventional rules of thumb
_HIGHEST_INFLATION = 10
_HIGHEST_COOK = 1
# A misfit matters from this root mean square: a tenth of the odds, of a rate or of a residual SD.
_CANDIDATES = ("terms", "offsets", "family", "link", "groups")
_DEPARTURE = 0.1
_MOST_FLAGGED = 0.15  # of the refits; one odd row troubles one fold in ten


def separation(analysis: Analysis, model: str) -> Table:
    return _each_coefficient(analysis, model, lambda row: row["status"] == "separated")


def aliasing(analysis: Analysis, model: str) -> Table:
    return _each_coefficient(analysis, model, lambda row: row["status"] == "aliased")


def singular_fit(analysis: Analysis, model: str) -> Table:
    """The subject is the random effect, as in `x | group`."""
    if model not in analysis.mixed:
        return []
    return concerns_or_passed(
        [
            {"subject": f"{term} | {group}", "term": term, "group": group}
            for term, group in analysis.models[model]["singular"]
        ]
    )


def single_cluster(analysis: Analysis, model: str) -> Table:
    """A term that one cluster alone identifies has an estimate and no error."""
    if not analysis.models[model]["has_errors"]:
        return []
    rows = _each_coefficient(
        analysis, model, lambda row: row["status"] == "ok" and isnan(row["std_error"])
    )
    return [row for row in rows if analysis.is_robust or row["status"] == "concern"]


def missing_limits(analysis: Analysis, model: str) -> Table:
    """A term has an error, yet a limit of its interval was not found."""

    def lacks_limit(row: Row) -> bool:
        has_error = row["status"] == "ok" and not isnan(row["std_error"])
        return has_error and (isnan(row["conf_low"]) or isnan(row["conf_high"]))

    return _each_coefficient(analysis, model, lacks_limit)


def _each_coefficient(analysis: Analysis, model: str, fails: Callable[[Row], bool]) -> Table:
    failed = filter(fails, analysis.coefficients(model))
    terms = {
        (row["term"], str(row["parts"])): row["parts"] for row in failed
    }  # once for all classes
    return concerns_or_passed(
        [{"subject": term, "parts": each} for (term, _), each in terms.items()]
    )


def overdispersion(analysis: Analysis, model: str) -> Table:
    found = analysis.models[model]["overdispersed"]
    test = analysis.row("goodness_of_fit", model=model, test="overdispersion")
    if model in analysis.mixed and analysis.outcome_kind != "binary":
        if not test:
            return [check_row("not_run")]
        # Its errors stay as they are, so the test must be as clear as any other check's.
        found = is_alarming(test["p_value"], among=len(analysis.mixed))
    if not found and (analysis.is_robust or not test):  # robust errors already allow for it
        return []
    return concern_if(found, **{key: test[key] for key in ("statistic", "p_value") if test})


def nonlinearity(analysis: Analysis, model: str) -> Table:
    """The subject is the column, and the statistic the size of its departure from a line."""
    return _departures(analysis, model, "lines")


def proportional_odds(analysis: Analysis, model: str) -> Table:
    """The subject is the variable, and the statistic the size of its departure from one slope."""
    return _departures(analysis, model, "slopes")


def _departures(analysis: Analysis, model: str, kind: str) -> Table:
    tests = sum(len(row[kind]) for row in analysis.rows("shapes"))
    lines, rows = analysis.row("shapes", model=model)[kind], []
    for line in lines:
        if isnan(line["p_value"]):
            rows.append(check_row("not_run", line["column"]))
        elif line["departure"] > _DEPARTURE and is_alarming(line["p_value"], among=tests):
            rows.append(check_row("concern", line["column"], line["departure"], line["p_value"]))
    return rows or [check_row("passed")] if lines else []


def fit(analysis: Analysis, model: str) -> Table:
    """The subject is the test."""
    shape = analysis.row("shapes", model=model)
    if not (test := choices.fit_test(analysis, model)):
        is_testable = analysis.models[model]["slopes"] and not shape["is_saturated"]
        return [check_row("not_run")] if is_testable and model not in analysis.chosen else []
    departure = sqrt(max(test["statistic"] - test["df"], 0) / (shape["information"] or 1))
    fails = departure > _DEPARTURE and is_alarming(test["p_value"], among=len(analysis.predicting))
    if fails and where(overdispersion(analysis, model), status="concern"):  # cause enough
        return []
    return concern_if(
        fails, subject=test["test"], statistic=test["statistic"], p_value=test["p_value"]
    )


def sample_size(analysis: Analysis, model: str) -> Table:
    """The statistic is the number of rows required."""
    slopes, n = analysis.models[model]["slopes"], sum(analysis.models[model]["class_sizes"])
    if not (analysis.predicts and analysis.has_risks and slopes):
        return []
    prevalence = analysis.row("classification", model=model, sample="apparent").get("prevalence")
    if (log_loss := analysis.metric(model, "apparent", "log_loss")) is None or not prevalence:
        return [check_row("not_run")]
    # The need is the candidates'. A shrunken fit has given up its optimism already.
    log_loss = min(
        analysis.metric(name, "apparent", "log_loss") or log_loss
        for name, other in analysis.models.items()
        if all(other[key] == analysis.models[model][key] for key in _CANDIDATES)
    )
    required = required_rows(slopes, prevalence, anticipated_r2(slopes, prevalence, n, log_loss))
    return concern_if(n < required, statistic=required, n=n, parameters=slopes, risk=prevalence)


def impossible_risks(analysis: Analysis, model: str) -> Table:
    """The statistic is their share. They do no harm to a model that is there for its ratios or
    differences, so only one that is meant to predict is checked."""
    share = analysis.row("shapes", model=model).get("outside")
    if share is None or not (analysis.predicts and analysis.two_classes):
        return []
    if analysis.explains and model != favoured(analysis).model:
        return []
    return concern_if(share > 0, statistic=share)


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
    if (picture := analysis.row("pictures", model=model)["influence"]) is None:
        return []
    cook = picture["largest_cook"]
    return concern_if(cook > _HIGHEST_COOK, statistic=cook)


def refits(analysis: Analysis, model: str) -> Table:
    """The statistic is the share of folds or replicates that failed, or needed a special rule."""
    if not (rows := analysis.rows("resampling", model=model)):
        return []
    share, method, flag = max(
        (row[flag] / row["total"], row["method"], flag) for row in rows for flag in REFIT_FLAGS
    )
    # A fold that fails takes its rows out of every cross-validated figure.
    if failed := next((r for r in rows if r["method"] == "cv" and r["not_converged"]), None):
        share, method, flag = failed["not_converged"] / failed["total"], "cv", "not_converged"
    return concern_if(
        bool(failed) or share > _MOST_FLAGGED, subject=method, statistic=share, flag=flag
    )
