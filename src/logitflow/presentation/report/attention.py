"""The checks' concerns, in words: what a reader should know before trusting the findings."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from logitflow.presentation import vocabulary
from logitflow.presentation.results import Results
from logitflow.results.tables import Table, where


def attention(results: Results, checks: Table) -> list[str]:
    items = []
    for (model, check), rows in groupby(
        where(checks, status="concern"), itemgetter("model", "check")
    ):
        text = SENTENCES[check](results, list(rows))
        items.append(f"{results.language.quote(model)}: {text}" if model else text)
    return items


def _missing_rows(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    return _(
        "{count} rows ({share}) were left out for missing values, most of them in {column}. "
        "If they differ from the rest, the results may be biased.",
        count=_.count(row["evidence"]["count"]),
        share=_.percent(row["statistic"]),
        column=_.quote(results.label(row["subject"])),
    )


def _untested_nesting(results: Results, rows: Table) -> str:
    return results.language(
        "Some nested models could not be tested: robust tests need more clusters than "
        "terms, and finite estimates that have errors."
    )


def _unknown_labels(results: Results, rows: Table) -> str:
    _ = results.language
    return _(
        "data.labels names {columns}, which the data does not have.",
        columns=_.join(_.quote(row["subject"]) for row in rows),
    )


def _fewer_folds(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    if not row["statistic"]:
        return _("There are too few events or clusters for cross-validation.")
    return _(
        "There are too few events or clusters for {asked} folds, so cross-validation used {folds}.",
        asked=row["evidence"]["asked"],
        folds=row["statistic"],
    )


def _coefficients(results: Results, rows: Table) -> str:
    _ = results.language
    return _.join(_.quote(results.coefficient(row["evidence"]["parts"])) for row in rows)


def _separation(results: Results, rows: Table) -> str:
    return results.language(
        "there is no finite estimate for {terms}, because some rows are predicted perfectly "
        "(separation). For finite estimates, use method: firth.",
        terms=_coefficients(results, rows),
    )


def _aliasing(results: Results, rows: Table) -> str:
    return results.language(
        "there is no estimate for {terms}, because earlier terms carry the same "
        "information, or no row has that combination.",
        terms=_coefficients(results, rows),
    )


def _single_cluster(results: Results, rows: Table) -> str:
    return results.language(
        "there is no error for {terms}, which one cluster alone identifies.",
        terms=_coefficients(results, rows),
    )


def _overdispersion(results: Results, rows: Table) -> str:
    return results.language(
        "the counts vary more than the model allows (overdispersion), so its own errors are "
        "too narrow. This report uses robust errors throughout."
    )


def _fit(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    return _(
        "it does not fit the data well ({test}, {p}). A term, an interaction or a curve may "
        "be missing.",
        test=_(vocabulary.TESTS[row["subject"]]),
        p=_.p_phrase(row["p_value"]),
    )


def _sample_size(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    return _(
        "it has only {count} events per parameter, so it may be overfitted.",
        count=_.fixed(row["statistic"], 1),
    )


def _calibration(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    return _(
        "its predictions do not hold up on new data (calibration slope {value}).",
        value=_.fixed(row["statistic"], 2),
    )


def _collinearity(results: Results, rows: Table) -> str:
    _ = results.language
    return _(
        "other terms nearly determine {terms} (variance inflation above {limit}), so separate "
        "effects are imprecise.",
        terms=_.join(_.quote(results.term(row["model"], row["subject"])) for row in rows),
        limit=rows[0]["evidence"]["limit"],
    )


def _influence(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    return _(
        "at least one row has great influence (Cook's distance {value}). predictions.csv "
        "shows which.",
        value=_.number(row["statistic"]),
    )


def _refits(results: Results, rows: Table) -> str:
    return results.language(
        "some folds or replicates needed a special rule. The section on validation counts them."
    )


# By check. Each is given that check's concerns about one model, or about the study.
SENTENCES: dict[str, Callable[[Results, Table], str]] = {
    "missing_rows": _missing_rows,
    "untested_nesting": _untested_nesting,
    "unknown_labels": _unknown_labels,
    "fewer_folds": _fewer_folds,
    "separation": _separation,
    "aliasing": _aliasing,
    "single_cluster": _single_cluster,
    "overdispersion": _overdispersion,
    "fit": _fit,
    "sample_size": _sample_size,
    "calibration": _calibration,
    "collinearity": _collinearity,
    "influence": _influence,
    "refits": _refits,
}
