"""Table 1: who is in the sample."""

from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.results.tables import where

_MOST_LEVELS = 30


def table_one(results: Results) -> Grid:
    _, table = results.language, results.rows("descriptives")
    groups = ["overall", "other", "event"] if results.two_classes else ["overall"]
    names = {"overall": _("All"), **(results.classes if results.two_classes else {})}
    outcome = results.outcome["column"]
    sizes = [
        sum(row["n"] for row in where(table, variable=outcome, group=group)) for group in groups
    ]
    header = [
        "",
        *(
            f"{names[group]} (n = {_.count(size)})"
            for group, size in zip(groups, sizes, strict=True)
        ),
    ]
    has_missing = any(row["missing"] for row in table if row["variable"] != outcome)
    rows, indented = list[list[str]](), set()

    def add(label: str, cells: list[str], missing: int | None = None) -> None:
        if missing is None:
            indented.add(len(rows))
        if has_missing:
            cells = [*cells, "" if missing is None else _.count(missing)]
        rows.append([label, *cells])

    for variable in dict.fromkeys(row["variable"] for row in table):
        found = [where(table, variable=variable, group=group) for group in groups]
        if variable == outcome and results.two_classes:
            continue
        first, blank = found[0][0], [""] * len(groups)
        add(results.label(variable), blank, first["missing"])
        if "percent" not in first:
            stats = [each[0] for each in found]
            add(_("Mean (SD)"), [f"{_.number(s['mean'])} ({_.number(s['sd'])})" for s in stats])
            quartiles = [[_.number(s[key]) for key in ("median", "q1", "q3")] for s in stats]
            add(
                _("Median (quartiles)"),
                [f"{median} ({_.span(low, high)})" for median, low, high in quartiles],
            )
        elif len(found[0]) > _MOST_LEVELS:
            add(_("{count} categories", count=_.count(len(found[0]))), blank)
        else:
            for same in zip(*found, strict=True):
                add(
                    results.level(same[0]["level"]),
                    [f"{_.count(s['n'])} ({_.percent(s['percent'] / 100)})" for s in same],
                )
    notes = []
    if results.sampled:
        notes.append(_("Counts are unweighted; percentages and summaries are weighted."))
    if has_missing:
        header.append(_("Missing"))
        notes.append(_("Missing counts the rows left out for lacking the variable."))
    caption = (
        _("The sample, by {outcome}", outcome=results.outcome_label)
        if results.two_classes
        else _("The sample")
    )
    return Grid(caption, header, rows, notes, indented=frozenset(indented))
