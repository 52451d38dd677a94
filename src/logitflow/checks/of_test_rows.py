"""Checks of the test rows. Without any, none applies."""

from math import isnan

from logitflow.checks.of_study import lost_rows
from logitflow.checks.rows import check_row, concern_if, concerns_or_passed, is_alarming
from logitflow.results.analysis import Analysis
from logitflow.results.tables import Table

_MOST_LOST = 0.05
_MOST_OUTSIDE = 0.25  # of the test rows, beyond the central 99% of the training rows
_WIDEST_DISTANCE = 0.5  # between the two distribution functions
_MOST_REPEATED = 0.01


def test_rows_lost(analysis: Analysis) -> Table:
    return [each for row in analysis.rows("test_lost") for each in lost_rows(row, _MOST_LOST)]


def test_shift(analysis: Analysis) -> Table:
    """The subject is the column. One in smaller units may lie inside its training range."""
    rows, concerns = analysis.rows("test_shift"), []
    for row in rows:
        for measure, limit in (("outside", _MOST_OUTSIDE), ("distance", _WIDEST_DISTANCE)):
            test = {"statistic": row[measure], "p_value": row[f"{measure}_p"]}
            if row[measure] > limit and is_alarming(test["p_value"], among=2 * len(rows)):
                concerns.append({"subject": row["column"], "measure": measure, **test, **row})
                break
    return concerns_or_passed(concerns) if rows else []


def test_overlap(analysis: Analysis) -> Table:
    """The more rows coincide by chance, the less sure that chance is, since the test rows may come
    from a narrower population; so the excess must be larger."""
    if not (row := analysis.row("test_overlap")):
        return []
    share, chance = row["share"], row["chance"]
    if isnan(chance):
        return [check_row("not_run" if share else "passed", statistic=share)]
    is_large = share - chance > max(_MOST_REPEATED, chance / 2) * (1 - chance)
    return concern_if(is_large and is_alarming(row["p_value"]), statistic=share, **row)
