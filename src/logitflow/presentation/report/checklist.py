"""Every check that ran, and how it came out."""

from dataclasses import dataclass

from logitflow.presentation.grid import Grid
from logitflow.presentation.language import N_
from logitflow.presentation.report.attention import attention, mean_of
from logitflow.presentation.results import Results
from logitflow.results.tables import Table, where

# By check: its name, and when it raises a concern.
CHECKS = {
    "missing_rows": (
        N_("Missing values"),
        N_("many rows were left out, or their outcome differs from the others'."),
    ),
    "imputation": (
        N_("Imputation"),
        N_("the chains have not mixed, or the data sets are too few."),
    ),
    "suspect_codes": (
        N_("Codes taken for numbers"),
        N_("a value such as 99 or −9 stands apart from the rest."),
    ),
    "few_clusters": (N_("Number of clusters"), N_("there are fewer than ten.")),
    "test_rows_lost": (
        N_("Missing values in the test data"),
        N_("many rows were left out, or their outcome differs from the others'."),
    ),
    "test_shift": (
        N_("Range of the test data"),
        N_("a number lies far from its values in the training rows."),
    ),
    "test_overlap": (
        N_("Independence of the test data"),
        N_("training rows recur in it, more often than by chance."),
    ),
    "untested_nesting": (N_("Tests between models"), N_("nested models could not be tested.")),
    "unknown_labels": (N_("Labels"), N_("a label is for a column that the data does not have.")),
    "fewer_folds": (N_("Number of folds"), N_("the data allows fewer than were asked for.")),
    "separation": (N_("Separation"), N_("some rows are predicted perfectly.")),
    "aliasing": (N_("Redundant terms"), N_("a term only repeats what others say.")),
    "singular_fit": (N_("Variances between groups"), N_("a variance is 0, or a correlation ±1.")),
    "single_cluster": (N_("Terms of one cluster"), N_("one cluster alone identifies a term.")),
    "missing_limits": (N_("Intervals"), N_("a limit of an interval could not be found.")),
    "overdispersion": (N_("Overdispersion"), N_("the counts vary more than the model allows.")),
    "proportional_odds": (
        N_("Proportional odds"),
        N_("a variable's slope clearly differs between the thresholds."),
    ),
    "nonlinearity": (N_("Linearity"), N_("a number entered as a line is clearly curved.")),
    "fit": (N_("Overall fit"), N_("the outcomes depart clearly from the fitted values.")),
    "sample_size": (
        N_("Sample size"),
        N_("there are too few observations to develop a prediction model."),
    ),
    "calibration": (
        N_("Calibration"),
        N_("out of sample, the predictions are clearly too high, low, extreme or cautious."),
    ),
    "impossible_risks": (N_("Range of the risks"), N_("a model predicts risks outside 0 to 1.")),
    "collinearity": (N_("Collinearity"), N_("other terms nearly determine a term.")),
    "influence": (N_("Influential rows"), N_("one row moves the estimates a great deal.")),
    "refits": (N_("Refits"), N_("folds or replicates failed, or many needed a special rule.")),
}
_MOST_IN_FINDINGS = 3  # concerns about models other than the featured one


@dataclass(frozen=True)
class Item:
    name: str
    fault: str
    status: str  # the gravest among the models
    result: str
    concerns: list[str]


def checklist(results: Results, checks: Table) -> list[Item]:
    _, items = results.language, []
    for check, (name, fault) in CHECKS.items():
        if rows := where(checks, check=check):
            status = next(s for s in ("concern", "not_run", "passed") if where(rows, status=s))
            result = _result(results, rows)
            items.append(Item(_(name), _(fault), status, result, attention(results, rows)))
    return items


def _result(results: Results, rows: Table) -> str:
    """With the models' names, unless it holds for all that were checked."""
    _ = results.language
    words = {"concern": _("Concern"), "not_run": _("Could not be computed"), "passed": _("Passed")}
    models = {
        word: dict.fromkeys(row["model"] for row in found)
        for status, word in words.items()
        if (found := where(rows, status=status))
    }
    (first, checked), *others = models.items()
    if not others and ("" in checked or checked.keys() >= set(results.predicting)):
        return first
    return "; ".join(f"{word}: {_.join(map(_.quote, names))}" for word, names in models.items())


def leading_concerns(results: Results, checks: Table, featured: str) -> list[str]:
    """For the findings: those of the study and the featured model, and a few of the others'."""
    own = [row for row in checks if row["model"] in ("", featured)]
    others = [row for row in checks if row["model"] not in ("", featured)]
    if len(attention(results, others)) <= _MOST_IN_FINDINGS:
        return attention(results, own + others)
    _ = results.language
    names = dict.fromkeys(row["model"] for row in where(others, status="concern"))
    rest = _(
        "The section on checks lists the concerns about {models}.",
        models=_.join(map(_.quote, names)),
    )
    return [*attention(results, own), rest]


def summary(results: Results, checks: Table) -> str:
    """It gives the all-clear only if every check that applies has run and passed."""
    _ = results.language
    if missed := dict.fromkeys(row["check"] for row in where(checks, status="not_run")):
        return _(
            "Not every check could be computed: see {checks} in the section on checks.",
            checks=_.join(_.quote(_(CHECKS[check][0])) for check in missed),
        )
    if where(checks, status="concern"):
        return ""
    return _(
        "All {count} automatic checks that apply passed. The section on checks lists them.",
        count=len({row["check"] for row in checks}),
    )


def lost_rows(results: Results) -> Grid:
    """Nothing is shown of fewer people than `report.smallest_group`."""
    _, fewest = results.language, results.study["report"]["smallest_group"]
    lost, rows = results.account["lost"], []
    for row in lost["table"]:
        name = results.label(row["variable"])
        level = results.level(row["level"])
        if row["variable"] == results.outcome["column"] and results.account["classes"][1:] == [
            row["level"]
        ]:
            level = results.classes["event"]
        in_level = sum(row[f"n_{side}"] * row[f"mean_{side}"] for side in ("kept", "lost"))
        if row["n_lost"] >= fewest and not (row["level"] and round(in_level) < fewest):
            rows.append(
                [
                    f"{name}: {level}" if row["level"] else name,
                    *mean_of(results, row),
                    _.count(row["n_lost"]),
                    _.fixed(row["standardised_difference"], 2),
                ]
            )
    header = [_("Variable"), _("Analysed"), _("Left out"), _("Left out, with a value")]
    notes = [
        _(
            "Means or percentages, among the rows that have a value. A standardised difference "
            "beyond ±0.2 is notable, unless the rows are few."
        )
    ]
    if results.sampled:
        notes.append(_("Sampling weights are not applied here."))
    caption = _(
        "The {count} observations left out for missing values, beside those analysed",
        count=_.count(lost["count"]),
    )
    return Grid(caption, [*header, _("Standardised difference")], rows, notes)
