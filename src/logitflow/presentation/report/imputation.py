"""What the report says of imputation: its tables, and its sentences."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from logitflow.checks import choices
from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.presentation.terms import MOST_COEFFICIENTS


def summary(results: Results) -> str:
    _ = results.language
    imputed = {row["variable"]: row["share"] for row in results.rows("imputation")}
    only_auxiliary = set(results.account["auxiliary"]) - results.predictors
    if not (columns := [name for name in imputed if name not in only_auxiliary]):
        return _("No predictor had a gap, so imputation changes nothing.")
    return _(
        "Gaps in {columns} were filled in {count} times by multiple imputation, and the results "
        "are pooled. That assumes that, given what was observed, the values are missing at random.",
        columns=_.join(
            f"{_.quote(results.label(name))} ({_.percent(imputed[name])})" for name in columns
        ),
        count=results.datasets,
    )


def patterns(results: Results) -> Grid:
    _, found, rows = results.language, results.rows("gap_patterns"), []
    total = sum(row["rows"] for row in found)
    for row in found:
        name = _("Rarer patterns")
        if row["columns"] is not None:
            name = _.join(map(results.label, row["columns"])) or _("Nothing")
        rows.append([name, _.count(row["rows"]), _.percent(row["rows"] / total)])
    return Grid(_("The pattern of gaps"), [_("What is missing"), _("Observations"), "%"], rows)


def values(results: Results) -> Grid:
    _, rows = results.language, list[list[str]]()
    smallest = results.study["report"]["smallest_group"]
    for name, group in groupby(results.rows("imputation"), itemgetter("variable")):
        own = list(group)
        for at, row in enumerate(own[len(own) == 2 :]):  # one of two levels says it all
            label = ": ".join(filter(None, (results.label(name), results.level(row["level"]))))
            imputed = row["imputed"] if row["missing"] >= smallest else None
            means = map(_.percent if row["level"] else _.number, (row["observed"], imputed))
            missing = f"{_.count(row['missing'])} ({_.percent(row['share'])})"
            rows.append(
                [label, "" if at else missing, *means, "" if at else _.fixed(row["r_hat"], 2)]
            )
    header = [_("Variable"), _("Missing"), _("Observed"), _("Imputed"), "R-hat"]
    note = _(
        "Means, or shares. They rightly differ where the rows with gaps differ from the others. "
        "An R-hat under 1.5 says that the chains have mixed."
    )
    notes = [note]
    if any(row["missing"] < smallest for row in results.rows("imputation")):
        notes.append(
            _("Values imputed for fewer than {count} people are withheld.", count=smallest)
        )
    return Grid(_("Imputed beside observed values"), header, rows, notes)


def complete_cases(results: Results, model: str) -> Grid:
    _, pooled = results.language, choices.coefficients(results, model)
    complete = choices.trusted(results.rows("complete_cases", model=model))
    header, rows = [_("Term"), _("Pooled"), _("Complete rows"), _("Missing information")], []
    for at, row in enumerate(pooled[:MOST_COEFFICIENTS]):
        name = " · ".join(filter(None, (row.get("class"), results.parameter(model, row))))
        cells = [
            f"{_.number(each['estimate'])} ({_.number(each['std_error'])})".removesuffix(" (–)")
            for each in (row, *complete[at : at + 1])
        ]
        rows.append([name, *[*cells, "–"][:2], _.percent(row.get("fraction_missing"), 0)])
    notes = [
        _(
            "Estimate (standard error). The missing information is the share of a pooled "
            "estimate's variance that is due to the gaps."
        ),
        _("The complete rows hold {count} observations.", count=_.count(complete[0]["n"]))
        if complete
        else _("The model could not be fitted to the complete rows."),
    ]
    caption = _("{model}, after imputation and on the complete rows alone", model=model)
    return Grid(caption, header, rows, notes)


def methods(results: Results) -> Iterator[str]:
    _ = results.language
    if not results.datasets:
        return
    yield _(
        "Missing predictors were imputed {count} times, by chained equations that include the "
        "outcome and are compatible with the models' terms (Bartlett et al. 2015).",
        count=results.datasets,
    )
    if auxiliary := [_.quote(results.label(name)) for name in results.account["auxiliary"]]:
        yield _("The imputation also drew on {columns}.", columns=_.join(auxiliary, len(auxiliary)))
    if len(results.chosen) < len(results.models):
        yield _(
            "Estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom, "
            "and Wald tests by the D1 method."
        )
    if results.chosen:
        yield _(
            "Any tuning or selection was done in each data set, and the coefficients were "
            "averaged, so a term counts as kept if any data set kept it. The penalties and paths "
            "shown are the first data set's."
        )
    yield _("Summaries and deviances are means over the data sets.")
    if results.predicts:
        yield _(
            "To judge predictions, each row was filled in without its outcome, and its "
            "predictions were averaged. Any fold or replicate repeated the imputation on its own "
            "training rows."
        )
