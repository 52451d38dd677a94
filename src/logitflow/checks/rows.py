"""What a check returns: a row for each concern, or one that says it passed or could not run."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import Any, Literal

from logitflow.results.tables import Row, Table

# The share of sound studies in which one check may raise a concern by chance. A study meets at most
# seven checks that rest on a test.
_FALSE_ALARMS = 0.01
Status = Literal["passed", "concern", "not_run"]


def is_alarming(p_value: float, among: int = 1) -> bool:
    """Whether chance will not do, `among` all the tests that the check makes in the study."""
    return p_value < _FALSE_ALARMS / max(among, 1)


def check_row(
    status: Status,
    subject: str = "",
    statistic: float = nan,
    p_value: float = nan,
    **evidence: Any,
) -> Row:
    """`evidence` is whatever else the concern's sentence quotes."""
    return {
        "subject": subject,
        "status": status,
        "statistic": statistic,
        "p_value": p_value,
        "evidence": evidence,
    }


def concern_if(condition: bool, **values: Any) -> Table:
    return [check_row("concern" if condition else "passed", **values)]


def concerns_or_passed(concerns: Sequence[Mapping[str, Any]]) -> Table:
    return [check_row("concern", **values) for values in concerns] or [check_row("passed")]
