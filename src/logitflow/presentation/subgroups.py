"""The subgroups that the report shows of a model, for its table and its figure."""

from typing import NamedTuple

from logitflow.presentation import vocabulary
from logitflow.presentation.results import Results
from logitflow.presentation.small_groups import withheld
from logitflow.results.tables import Row, Table, where


class Subgroup(NamedTuple):
    name: str
    n: int
    events: int | None
    metrics: dict[str, Row]


def subgroups(results: Results, model: str) -> dict[str, list[Subgroup]]:
    """Under a heading for each column, on the sample that flatters the model least.

    A group too small for `report.smallest_group` is left to the CSV file.
    """
    _, found = results.language, {}
    table = [row for row in results.rows("subgroup_performance", model=model) if "class" not in row]
    for column in dict.fromkeys(row["variable"] for row in table):
        rows = where(table, variable=column)
        sample = next(each for each in ("test", "cv", "apparent") if where(rows, sample=each))
        groups: dict[str, Subgroup] = {}
        rows = where(rows, sample=sample)
        hidden = _withheld(results, rows)
        for row in rows:
            if row["group"] not in hidden:
                group = Subgroup(results.level(row["level"]), row["n"], row["events"], {})
                # Pooled over centres, a slope would mostly show how their levels differ.
                metric = row["metric"].removesuffix("_within")
                groups.setdefault(row["level"], group).metrics[metric] = row
        heading = f"{results.label(column)} ({_(vocabulary.SAMPLES[sample]).lower()})"
        found[heading] = list(groups.values())
    return found


def _withheld(results: Results, rows: Table) -> set[str]:
    """The rows that lack the column are a group too, which subtraction would show."""
    whole = "test" if rows[0]["sample"] == "test" else "overall"
    outcome = results.rows("descriptives", variable=results.outcome["column"], group=whole)
    sizes = {row["group"]: row["n"] for row in rows}
    sizes[""] = sum(row["n"] for row in outcome) - sum(sizes.values())
    return withheld(sizes, results.study["report"]["smallest_group"])
