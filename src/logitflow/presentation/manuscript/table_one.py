"""Table 1: who is in the sample."""

from collections import defaultdict
from collections.abc import Iterator
from math import nan
from typing import NamedTuple

from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.presentation.small_groups import withheld
from logitflow.results.tables import Row, Table

_MOST_LEVELS = 30
_WITHHELD = "†"
_NO_YES = {("0", "1"), ("false", "true"), ("no", "yes"), ("no", "sí"), ("no", "si")}


class _Line(NamedTuple):
    label: str
    cells: list[str]
    is_indented: bool = False


def table_one(results: Results) -> Grid:
    return _TableOne(results).grid()


class _TableOne:
    def __init__(self, results: Results) -> None:
        self.results, self.outcome = results, results.outcome["column"]
        self.smallest = results.study["report"]["smallest_group"]
        self.rows: dict[str, dict[str, Table]] = defaultdict(lambda: defaultdict(list))
        for row in results.rows("descriptives"):
            self.rows[row["variable"]][row["group"]].append(row)
        _, levels = results.language, results.bundle["table_one_levels"]
        self.by_outcome = results.two_classes and not levels
        self.by = (levels and results.study["publication"]["table_one_by"]) or self.outcome
        self.groups = {
            group: self._level_name(level, list(levels.values())) if level else _("Unknown")
            for group, level in levels.items()
        }
        if self.by_outcome:
            self.groups = {group: results.classes[group] for group in ("other", "event")}
        self.sizes = {
            group: sum(row["n"] for row in self.rows[self.outcome][group])
            for group in ("overall", *self.groups)
        }
        self.small = withheld({group: self.sizes[group] for group in self.groups}, self.smallest)

    def grid(self) -> Grid:
        _, results = self.results.language, self.results
        variables = [name for name in self.rows if not (self.groups and name == self.by)]
        missing = {name: self.rows[name]["overall"][0]["missing"] for name in variables}
        header = ["", _("All"), *self.groups.values()]
        measures = ["", *(f"n = {_.count(size)}" for size in self.sizes.values())]
        lines = {name: list(self._variable(name)) for name in variables}
        has_rates = (
            self.by_outcome
            and self.results.has_risks
            and any(line.cells[-1] for each in lines.values() for line in each)
        )
        if has_rates:
            header.append(_("Outcome rate"))
            rate = self.rows[self.outcome]["overall"][-1]["percent"] / 100
            measures.append(_("{rate} overall", rate=_.percent(rate)))
        rows, indented = list[list[str]](), set()
        for name, each in lines.items():
            for line in each:
                if line.is_indented:
                    indented.add(len(rows))
                rows.append([line.label, *line.cells][: len(header)])
                if any(missing.values()):
                    rows[-1].append("" if line.is_indented else _.count(missing[name]))
        notes = list(self._notes(rows, has_rates))
        if any(missing.values()):
            header, measures = [*header, _("Missing")], [*measures, ""]
            notes.append(
                _(
                    "The figures are means over the imputed data sets. Missing counts the rows "
                    "that lacked the variable."
                )
                if results.datasets
                else _("Missing counts the rows left out for lacking the variable.")
            )
        caption = _("The sample")
        if self.groups:
            caption = _("The sample, by {outcome}", outcome=results.label(self.by))
        if results.sampled:
            caption += _(" (weighted)")
        return Grid(caption, header, rows, notes, indented=frozenset(indented), measures=measures)

    def _notes(self, rows: list[list[str]], has_rates: bool) -> Iterator[str]:
        _ = self.results.language
        if any("percent" in each["overall"][0] for each in self.rows.values() if each["overall"]):
            yield _("Categories show n (% of the column).")
        if has_rates:
            event = _.quote(self.results.classes["event"])
            yield _("The outcome rate is the row's share of {event}.", event=event)
        if self.results.sampled:
            yield _("Counts are unweighted; percentages and summaries are weighted.")
        if any(_WITHHELD in row[1:] for row in rows):
            note = _(
                "Withheld, since it would describe fewer than {count} people, directly or by "
                "subtraction.",
                count=self.smallest,
            )
            yield f"{_WITHHELD} {note}"

    def _variable(self, name: str) -> Iterator[_Line]:
        """Each line ends with its outcome rate, if it has one."""
        _, label = self.results.language, self.results.label(name)
        overall, blank = self.rows[name]["overall"], [""] * (len(self.sizes) + 1)
        if "percent" not in overall[0]:
            yield _Line(label, blank)
            for title, write in (
                (_("Mean (SD)"), self._mean),
                (_("Median (quartiles)"), self._median),
            ):
                cells = [
                    _WITHHELD if group in self.small else write(self.rows[name][group][0])
                    for group in self.sizes
                ]
                yield _Line(title, [*cells, ""], True)
            return
        if len(overall) > _MOST_LEVELS:
            yield _Line(label, blank)
            yield _Line(_("{count} categories", count=_.count(len(overall))), blank, True)
            return
        levels = [row["level"] for row in overall]
        rare = withheld({row["level"]: row["n"] for row in overall}, self.smallest)
        cells_at = [self._level(name, at, level in rare) for at, level in enumerate(levels)]
        if name == self.outcome and self.results.two_classes:
            names = dict.fromkeys([label, self.results.classes["event"]])
            yield _Line(": ".join(names), cells_at[-1])
        elif (yes := _yes(levels)) is not None:
            yield _Line(label, cells_at[levels.index(yes)])
        else:
            yield _Line(label, blank)
            for level, cells in zip(levels, cells_at, strict=True):
                yield _Line(self.results.level(level), cells, True)

    def _level(self, name: str, at: int, is_rare: bool) -> list[str]:
        _ = self.results.language
        found = {group: self.rows[name][group][at] for group in self.sizes}
        hidden = set(self.groups) if is_rare else self.small
        cells = [
            _WITHHELD
            if group in hidden
            else f"{_.count(row['n'])} ({_.percent(row['percent'] / 100)})"
            for group, row in found.items()
        ]
        if not self.by_outcome:
            return [*cells, ""]
        # By Bayes' rule, so that the rate is weighted as the percentages are.
        prevalence = self.rows[self.outcome]["overall"][-1]["percent"] / 100
        rate = prevalence * found["event"]["percent"] / (found["overall"]["percent"] or nan)
        return [*cells, _WITHHELD if hidden else _.percent(rate)]

    def _mean(self, row: Row) -> str:
        _ = self.results.language
        mean = 0 if abs(row["mean"]) < 1e-9 * row["sd"] else row["mean"]  # of a centred column
        return f"{_.number(mean)} ({_.number(row['sd'])})"

    def _median(self, row: Row) -> str:
        _ = self.results.language
        return f"{_.number(row['median'])} ({_.span(_.number(row['q1']), _.number(row['q3']))})"

    def _level_name(self, level: str, levels: list[str]) -> str:
        _ = self.results.language
        if (yes := _yes([each for each in levels if each])) is None:
            return self.results.level(level)
        return _("Yes") if level == yes else _("No")


def _yes(levels: list[str]) -> str | None:
    """The level that means yes, if the only other means no."""
    ordered = sorted(levels, key=str.casefold)
    return ordered[1] if tuple(map(str.casefold, ordered)) in _NO_YES else None
