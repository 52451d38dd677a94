"""One column of the regression table: a model, or each variable alone."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from math import isnan, nan, prod
from typing import NamedTuple

from logitflow.checks import choices
from logitflow.presentation.manuscript.cells import Cells
from logitflow.presentation.results import Results
from logitflow.presentation.terms import MOST_COEFFICIENTS, Term, Terms, term_of
from logitflow.results.analysis import with_parts
from logitflow.results.tables import Row, Table, where

_MOST_LEVELS = 50


class Block(NamedTuple):
    """The rows under one heading. Models share a block where its figures mean the same."""

    variables: tuple[str, ...]
    heading: str


class Entry(NamedTuple):
    block: Block
    level: str  # empty for the heading's own row
    cell: str
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Shown:
    """A fit, as the table shows it."""

    results: Results
    show: str  # as `publication.show`
    outline: Row
    coefficients: Table
    effects: Table
    tests: Table  # of variables

    @classmethod
    def model(cls, results: Results, show: str, name: str) -> "Shown":
        return cls(
            results,
            show,
            results.models[name],
            choices.coefficients(results, name),
            choices.effects(results, name) if show == "marginal_effect" else [],
            results.rows("variable_tests", model=name),
        )

    @classmethod
    def alone(cls, results: Results, show: str, fit: Row) -> "Shown":
        return cls(
            results,
            show,
            fit["outline"],
            choices.trusted(with_parts(fit["outline"], fit["coefficients"])),
            choices.trusted(fit["effects"]),
            fit["tests"],
        )

    def by_class(self) -> dict[str, "Shown"]:
        """Under a name for each class that has figures of its own; otherwise whole, under none."""
        are_effects, found = self.show == "marginal_effect", {}
        rows = self.effects if are_effects else self.coefficients
        for name in dict.fromkeys(row["class"] for row in rows if "class" in row):
            title = (self.results.level if are_effects else self.results.against_reference)(name)
            own = where(rows, **{"class": name})
            found[title] = (
                replace(self, effects=own) if are_effects else replace(self, coefficients=own)
            )
        return found or {"": self}

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.results, self.outline)

    @property
    def _asked(self) -> Row:
        return self.results.study["publication"]

    @property
    def is_ratio(self) -> bool:
        return self.show == "ratio" and bool(self.results.ratio_of(self.outline))

    @property
    def is_risk_difference(self) -> bool:
        is_linear = self.show == "ratio" and self.outline["link"] == "identity"
        return is_linear and self.results.two_classes

    @property
    def measure(self) -> str:
        _ = self.results.language
        if self.show == "marginal_effect":
            return _("Marginal effect")
        if self.is_ratio:
            return self.results.ratio_of(self.outline) or ""
        return _("Risk difference") if self.is_risk_difference else _("Coefficient")

    def entries(self) -> Iterator[Entry]:
        if self.show == "marginal_effect":
            yield from self._effects()
            return
        for term, rows in groupby(self.coefficients, term_of):
            found = list(rows)
            is_crowded = len(self.coefficients) > MOST_COEFFICIENTS
            if is_crowded and all(map(self._is_dropped, found)):
                continue
            if self.terms.columns(term).isdisjoint(self._asked["hide"]):
                yield from self._term(term, found)

    def _term(self, term: Term, rows: Table) -> Iterator[Entry]:
        _, terms = self.results.language, self.terms
        is_effect = self.is_ratio or self.is_risk_difference
        if not term:
            if not is_effect and self.outline["thresholds"]:
                block = Block((), _("Thresholds"))
                yield from (Entry(block, row["term"], self._cell(row)) for row in rows)
            elif not is_effect:
                yield Entry(Block((), _("Intercept")), "", self._cell(rows[0]))
            return
        if terms.is_curve(term):
            entry = self._curve(term)
            if not self.outline["has_errors"]:
                cell = _("dropped") if all(map(self._is_dropped, rows)) else _("included")
                entry = Entry(entry.block, "", cell)
            yield entry
            return
        name, times = self._in_units(term)
        notes = []
        if terms.is_baseline(term):
            name = _("{name}, baseline", name=name)
            notes = [
                _("A baseline takes the intercept's place: it is a level's own, not a comparison.")
            ]
        elif terms.is_product(term) and self.is_ratio:
            notes = [
                _(
                    "Among ratios, a product (×) is the factor by which one variable "
                    "changes another's."
                )
            ]
        block = Block(terms.variables(term), terms.qualified(name, term))
        if len(rows) > _MOST_LEVELS:
            count = _("{count} coefficients", count=_.count(len(rows)))
            yield Entry(block, "", count, [_("coefficients.csv has every coefficient.")])
            return
        if (reference := terms.reference(term)) is not None:
            yield Entry(block, self.results.level(reference), _("reference"))
        for row in rows:
            levels = (self.results.level(p["suffix"]) for p in row["parts"] if p["is_level"])
            flaw = {
                "aliased": _("Aliased: the other terms already determine it."),
                "separated": _("Separated: the data give it no finite estimate."),
            }.get(row["status"])
            yield Entry(
                block, " × ".join(levels), self._cell(row, times), [flaw] if flaw else notes
            )

    def _cell(self, row: Row, times: float = 1) -> str:
        _ = self.results.language
        if row["status"] != "ok":
            return _("aliased") if row["status"] == "aliased" else _("separated")
        if self._is_dropped(row):
            return _("dropped")
        times *= 100 if self.is_risk_difference else 1
        return Cells(self.results).of(row, times, self.is_ratio)

    def _is_dropped(self, row: Row) -> bool:
        return bool(self.outline["choice"].get("selects")) and row["estimate"] == 0

    def _curve(self, term: Term) -> Entry:
        _, variables = self.results.language, self.terms.variables(term)
        block = Block(variables, _("{name} (curve)", name=self.terms.name(term)))
        wanted = {"variable": variables[0], "hypothesis": "overall"}
        if len(variables) > 1:
            wanted |= {"hypothesis": "interaction", "with": variables[1]}
        tests = where(self.tests, **wanted) if len(variables) <= 2 else []
        p_value = tests[0]["p_value"] if tests else nan
        cell = _("included") if isnan(p_value) else _.p_phrase(p_value)
        note = _(
            "No one number describes a curve: p tests all the terms of its variable together, "
            "interactions included."
        )
        if len(variables) > 1:
            note = _("For a curve's interaction (×), p tests whether there is any.")
        is_drawn = self.results.row("effect_curves", variable=variables[0])
        drawn = [_("The report draws it, under Effects.")] if is_drawn else []
        return Entry(block, "", cell, [note, *drawn])

    def _in_units(self, term: Term) -> tuple[str, float]:
        """The term's name, and what its coefficients are multiplied by."""
        names, units = [], []
        for each in term:
            expression = self.outline["expressions"][each]
            is_line = expression["is_plain"] and not self.outline["levels"][each]
            units.append(self._unit(expression["columns"][0]) if is_line else 1)
            names.append(self._per(self.results.expression(each), units[-1]))
        return " × ".join(names), prod(units)

    def _effects(self) -> Iterator[Entry]:
        _, results = self.results.language, self.results
        curves = {self.terms.variables(t) for t in self.terms.all if self.terms.is_curve(t)}
        averaged = _("Effects are averaged over the sample.")
        counts = Counter(row["variable"] for row in self.effects)
        for row in self.effects:
            if (variable := row["variable"]) in self._asked["hide"]:
                continue
            name, times = results.label(variable), results.outcome_words.effect_unit
            if (row["reference"], row["contrast"], counts[variable]) == ("0", "1", 1):
                yield Entry(Block((variable,), name), "", Cells(results).of(row, times), [averaged])
                continue
            if row["reference"]:
                block = Block((variable,), name)
                yield Entry(block, results.level(row["reference"]), _("reference"))
                cell = Cells(results).of(row, times)
                yield Entry(block, results.level(row["contrast"]), cell, [averaged])
                continue
            name = self._per(name, size := self._unit(variable))
            notes = [averaged, _("A number's effect is its average slope.")]
            if (variable,) in curves:
                name = _("{name} (curve)", name=name)
                notes.append(_("The average slope of a curve can hide a turn."))
            yield Entry(Block((variable,), name), "", Cells(results).of(row, times * size), notes)

    def _unit(self, column: str) -> float:
        is_raw = self.show == "estimate" and column not in self._asked["per"]
        return 1 if is_raw else self.results.unit(column)

    def _per(self, name: str, size: float) -> str:
        _ = self.results.language
        return name if size == 1 else _("{name}, per {size}", name=name, size=_.exact(size))
