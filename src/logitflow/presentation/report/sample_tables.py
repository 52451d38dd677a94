"""The report's tables of the rows: what became of them, and the test rows beside the others."""

from logitflow.presentation.grid import Grid
from logitflow.presentation.language import N_
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, where

_STEPS = {
    "skip_rows": N_("Are data, not part of the header"),
    "read": N_("Read from the file"),
    "test": N_("Split by {test}"),
    "filter": N_("Pass the filter {filter}"),
    "missing": N_("Have a value for {column}"),
    "zero": N_("Have {column} above zero"),
    "analysed": N_("Analysed"),
}
_MOST_LEVELS = 12


def flow(results: Results) -> Grid:
    _, study, rows = results.language, results.study, []
    sides = ["", "test_"] if results.row("sample", step="analysed").get("test_rows") else [""]
    conditions = {"filter": study["data"]["filter"], "test": study["validation"]["test"]}
    for row in results.rows("sample"):
        step, __, column = row["step"].partition(": ")
        cells = [_(_STEPS[step], column=results.label(column), **conditions)]
        for side in sides:
            counts = (row.get(f"{side}{key}") for key in ("removed", "rows"))
            cells += [_.count(count) if count else "" for count in counts]
        rows.append(cells)
    header = [_("Step"), _("Removed"), _("Rows")]
    if len(sides) > 1:
        header = [_("Step"), _("Removed"), _("Training rows"), _("Removed"), _("Test rows")]
    return Grid(_("The flow of rows"), header, rows)


def training_and_test(results: Results) -> Grid:
    _, rows, indented = results.language, list[list[str]](), set()
    is_shown = results.row("test").get("n", 0) >= results.study["report"]["smallest_group"]
    described = results.rows("descriptives") if is_shown else []

    def cell(row: Row) -> str:
        if "mean" in row:
            return "{} ({})".format(*_.alike(row["sd"], row["mean"])[::-1])
        return f"{_.count(row.get('n', 0))} ({_.percent(row.get('percent', 0) / 100)})"

    for name in dict.fromkeys(row["variable"] for row in where(described, group="test")):
        training, test = (
            {row["level"]: row for row in where(described, variable=name, group=group)}
            for group in ("overall", "test")
        )
        if len(test) > _MOST_LEVELS:
            rows.append([results.label(name), *(_("{count} levels", count=len(training)), "")])
            continue
        for level in list(test)[len(test) == 2 :]:  # one of two levels says it all
            cells = [cell(training.get(level, {})), cell(test[level])]
            if len(test) <= 2:
                is_event = results.two_classes and name == results.outcome["column"]
                word = results.classes["event"] if is_event else results.level(level)
                label = ": ".join(dict.fromkeys(filter(None, (results.label(name), word))))
                rows.append([label, *cells])
                continue
            if level == next(iter(test)):
                rows.append([results.label(name), "", ""])
            indented.add(len(rows))
            rows.append([results.level(level), *cells])
    notes = [_("Mean (standard deviation), or count (percent).")]
    if results.sampled:
        notes.append(_("All but the counts are weighted."))
    if results.datasets:
        notes.append(_("The figures are means over the imputed data sets."))
    header = ["", _("Training rows"), _("Test rows")]
    caption = _("The test rows beside the training rows")
    return Grid(caption, header, rows, notes, indented=frozenset(indented))
