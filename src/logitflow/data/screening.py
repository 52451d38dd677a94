"""What the checks need to know of the data itself, before any model."""

from logitflow.data.resemblance import resemblance
from logitflow.data.sample import Sample
from logitflow.data.suspect_codes import suspect_codes
from logitflow.results.tables import Table
from logitflow.syntax.terms import Formula


def screen(sample: Sample, formulas: list[Formula], test: Sample | None) -> dict[str, Table]:
    found = {
        "lost_rows": sample.account.lost["table"],
        "suspect_codes": suspect_codes(sample, formulas),
    }
    if test is None:
        return found
    predictors = dict.fromkeys(name for formula in formulas for name in formula.columns)
    return found | {"test_lost": [test.account.lost], **resemblance(sample, test, predictors)}
