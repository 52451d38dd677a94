"""Which checks run, in the order that a reader meets them. A check's name is its function's."""

from logitflow.checks import of_model, of_study
from logitflow.results.analysis import Analysis
from logitflow.results.tables import Table, labelled

OF_STUDY = (
    of_study.missing_rows,
    of_study.untested_nesting,
    of_study.unknown_labels,
    of_study.fewer_folds,
)
OF_ESTIMATES = (of_model.separation, of_model.aliasing, of_model.single_cluster)
OF_ADEQUACY = (
    of_model.overdispersion,
    of_model.fit,
    of_model.sample_size,
    of_model.calibration,
    of_model.collinearity,
    of_model.influence,
    of_model.refits,
)


def review(analysis: Analysis) -> Table:
    """Rows of `check, model, subject, status, statistic, p_value, evidence`."""
    table = []
    for check in OF_STUDY:
        table += labelled(check(analysis), check=check.__name__, model="")
    for model in analysis.models:
        table += review_model(analysis, model)
    return table


def review_model(analysis: Analysis, model: str) -> Table:
    """A constant that stands beside other models is not expected to be adequate."""
    is_baseline = analysis.predicting and model not in analysis.predicting
    table = []
    for check in OF_ESTIMATES if is_baseline else (*OF_ESTIMATES, *OF_ADEQUACY):
        table += labelled(check(analysis, model), check=check.__name__, model=model)
    return table
