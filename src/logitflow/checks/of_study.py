"""Checks of the study as a whole. One that does not apply returns no row."""

from math import ceil, isnan, nan, sqrt
from operator import itemgetter

from logitflow.checks import choices
from logitflow.checks.rows import concern_if, concerns_or_passed, is_alarming
from logitflow.results.analysis import Analysis
from logitflow.results.tables import Row, Table, where

_MOST_LOST = 0.1
# In the outcome's standard deviations: how far the lost rows' mean must lie from the others', and
# how far that must move the mean of all.
_DIFFERENCE, _BIAS = 0.2, 0.005
_FEWEST_CLUSTERS = 10
# Sound chains give R-hats of up to 1.25, and more by chance where they are few.
_UNMIXED, _UNMIXED_IF_FEW, _FEW_CHAINS = 1.5, 2.0, 10
# How far a standard error may vary between seeds, as a share of itself; and how far it should.
_UNSTEADY, _STEADY = 0.1, 0.05


def missing_rows(analysis: Analysis) -> Table:
    rows = [*lost_rows(analysis.account["lost"], _MOST_LOST), *_unplaced(analysis)]
    return where(rows, status="concern") or rows[:1]


def _unplaced(analysis: Analysis) -> Table:
    """Where `validation.test` has no answer, a row is lost before cleaning can count it."""
    condition, read = analysis.study["validation"]["test"], analysis.account["steps"][0]["rows"]
    if not (step := analysis.row("sample", step=f"missing: {condition}")):
        return []
    share = step["removed"] / read
    return concern_if(
        share > _MOST_LOST, subject=condition, statistic=share, unplaced=step["removed"]
    )


def lost_rows(lost: Row, most: float) -> Table:
    """The subject is the column with the most gaps, and the p-value is of the outcome's test."""
    share, table = lost["share"], lost["table"]
    # Of several classes, the one that differs most clearly
    classes = [row for row in table if row["variable"] == table[0]["variable"]]
    outcome: Row = min(
        classes, key=lambda row: row["p_value"] if row["p_value"] >= 0 else 2, default={}
    )
    p_value = min(outcome.get("p_value", nan) * max(len(classes), 1), 1)
    difference = abs(outcome.get("standardised_difference", nan))
    differs = is_alarming(p_value) and not (difference < _DIFFERENCE or share * difference < _BIAS)
    return concern_if(
        share > most or differs,
        subject=lost["column"],
        statistic=share,
        p_value=p_value,
        count=lost["count"],
        outcome=outcome,
        differs=differs,
    )


def imputation(analysis: Analysis) -> Table:
    """A column whose chains have not mixed, with its R-hat; and, under the subject `datasets`, the
    largest fraction of missing information, if it calls for more of them (von Hippel 2020)."""
    if not (count := analysis.datasets):
        return []
    limit = _UNMIXED if count >= _FEW_CHAINS else _UNMIXED_IF_FEW
    r_hats = {row["variable"]: row["r_hat"] for row in analysis.rows("imputation")}
    concerns = [{"subject": name, "statistic": r} for name, r in r_hats.items() if r > limit]
    fractions = (row.get("fraction_missing", nan) for row in analysis.rows("coefficients"))
    fraction = max((each for each in fractions if each > 0), default=0)
    if fraction / sqrt(2 * (count - 1)) > _UNSTEADY:
        needed = 10 * ceil((1 + (fraction / _STEADY) ** 2 / 2) / 10)
        concerns.append({"subject": "datasets", "statistic": fraction, "needed": needed})
    return concerns_or_passed(concerns)


def suspect_codes(analysis: Analysis) -> Table:
    """The subject is the column, and the statistic its rows with such a code."""
    if not (rows := analysis.rows("suspect_codes")):
        return []
    return concerns_or_passed(
        [
            {"subject": row["column"], "statistic": row["rows"], "codes": row["codes"]}
            for row in rows
            if row["codes"]
        ]
    )


def few_clusters(analysis: Analysis) -> Table:
    """Of the design, or of a mixed model's smallest grouping."""
    if groups := [each for model in analysis.mixed for each in analysis.models[model]["groups"]]:
        fewest = min(groups, key=itemgetter("count"))
        subject, count = ":".join(fewest["columns"]), fewest["count"]
        return concern_if(count < _FEWEST_CLUSTERS, subject=subject, statistic=count)
    if not (column := analysis.study["design"]["cluster"]):
        return []
    clusters = analysis.bundle["survey"]["clusters"]
    return concern_if(clusters < _FEWEST_CLUSTERS, subject=column, statistic=clusters)


def untested_nesting(analysis: Analysis) -> Table:
    if not (tests := choices.nested_tests(analysis)):
        return []
    return concern_if(any(isnan(row["p_value"]) for row in tests.values()))


def unknown_labels(analysis: Analysis) -> Table:
    if not (labels := analysis.study["data"]["labels"]):
        return []
    columns = analysis.account["columns"]
    return concerns_or_passed([{"subject": name} for name in labels if name not in columns])


def fewer_folds(analysis: Analysis) -> Table:
    validation, folds = analysis.study["validation"], analysis.bundle["folds"]
    asked = validation["folds"] if analysis.predicts else 0
    if validation["fold_column"] or not asked:
        return []
    return concern_if(folds < asked, statistic=folds, asked=asked)
