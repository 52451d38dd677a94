"""Which checks run, in the order that a reader meets them. A check's name is its function's."""

from logitflow.checks import of_model, of_study, of_test_rows
from logitflow.checks.calibration import calibration
from logitflow.checks.favoured import favoured
from logitflow.results.analysis import Analysis
from logitflow.results.tables import Row, Table, labelled, where

OF_STUDY = (
    of_study.missing_rows,
    of_study.imputation,
    of_study.suspect_codes,
    of_study.few_clusters,
    of_test_rows.test_rows_lost,
    of_test_rows.test_shift,
    of_test_rows.test_overlap,
    of_study.untested_nesting,
    of_study.unknown_labels,
    of_study.fewer_folds,
)
OF_ESTIMATES = (
    of_model.separation,
    of_model.aliasing,
    of_model.singular_fit,
    of_model.single_cluster,
    of_model.missing_limits,
)
OF_ADEQUACY = (
    of_model.overdispersion,
    of_model.proportional_odds,
    of_model.nonlinearity,
    of_model.fit,
    of_model.sample_size,
    calibration,
    of_model.impossible_risks,
    of_model.collinearity,
    of_model.influence,
    of_model.refits,
)
_OF_MISFIT = ("overdispersion", "nonlinearity", "fit", "influence")


def review(analysis: Analysis) -> Table:
    """Rows of `check, model, subject, status, statistic, p_value, evidence`."""
    table = []
    for check in OF_STUDY:
        table += labelled(check(analysis), check=check.__name__, model="")
    by_model = {model: review_model(analysis, model) for model in analysis.models}
    featured = favoured(analysis).model
    for model, rows in by_model.items():
        is_cruder = _columns(analysis, model) < _columns(analysis, featured)
        table += [
            row
            for row in rows
            if not (is_cruder and _is_mended(analysis, row, featured, by_model[featured]))
        ]
    return table


def checks_table(analysis: Analysis) -> Table:
    """As `checks.csv` has it."""
    return [{key: row[key] for key in row if key != "evidence"} for row in review(analysis)]


def review_model(analysis: Analysis, model: str) -> Table:
    """A constant that stands beside other models is not expected to be adequate."""
    is_baseline = analysis.predicting and model not in analysis.predicting
    table = []
    for check in OF_ESTIMATES if is_baseline else (*OF_ESTIMATES, *OF_ADEQUACY):
        table += labelled(check(analysis, model), check=check.__name__, model=model)
    return table


def _columns(analysis: Analysis, model: str) -> set[str]:
    expressions = analysis.models[model]["expressions"].values()
    return {column for each in expressions for column in each["columns"]}


def _is_mended(analysis: Analysis, row: Row, fuller: str, its_rows: Table) -> bool:
    """Whether a crude model's misfit comes only from the variables that it leaves out on purpose,
    as it does where the model that has them is free of it."""
    check, subject = row["check"], row["subject"]
    if row["status"] != "concern" or check not in _OF_MISFIT:
        return False
    own = where(its_rows, check=check)
    if check == "nonlinearity":
        is_line = where(analysis.row("shapes", model=fuller)["lines"], column=subject)
        return bool(is_line) and not where(own, subject=subject)
    return not where(own, status="concern")
