"""A question about a variable: the values to compare, and the groups to compare them in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from logitflow.columns.column import (
    Categories,
    Column,
    as_categories,
    distinct_numbers,
    to_number,
)
from logitflow.errors import Refusal, quoted, suggestion
from logitflow.inference.round_values import Spread
from logitflow.inference.variables import MOST_LEVELS, Variable
from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array
from logitflow.results.tables import Row, Table

_FEW_VALUES = 10  # up to which a number's own values are its levels
_MANY_OUTSIDE = 0.25  # the share of rows from which a change leaves the data's range


class Setting(NamedTuple):
    """One `value` for everyone, or else a `shift` of everyone's own."""

    label: str
    value: Column | None = None
    shift: float = 0.0


@dataclass(frozen=True)
class Group:
    weights: Array  # of the patterns
    size: float  # in rows, or in individuals where a row stands for several
    parts: tuple[tuple[str, str], ...] = ()  # columns, each with its level or value
    held: tuple[tuple[Variable, Column], ...] = ()  # values that are set for everyone
    split: Callable[[Patterns], list["Group"]] | None = None  # what made it, unless it is everyone

    def on(self, data: Patterns) -> "Group":
        """In another imputed data set, where other rows may belong to it."""
        if self.split is None:
            return replace(self, weights=data.weights)
        same = next((each for each in self.split(data) if each.parts[0] == self.parts[0]), self)
        return replace(self, weights=same.weights, size=same.size)

    @property
    def name(self) -> str:
        return ", ".join(f"{column}={label}" for column, label in self.parts) or "all"

    @property
    def outline(self) -> Row:
        return {"name": self.name, "parts": self.parts, "size": self.size}


@dataclass(frozen=True)
class Question:
    variable: Variable
    settings: list[Setting]  # the reference first
    groups: list[Group]
    outside: Sequence[Row] = ()  # the values asked for that lie beyond the data's

    @property
    def kind(self) -> str:
        if self.settings[0].value is None:
            return "change"
        label, value, _ = self.settings[0]
        return (
            "levels" if isinstance(value, Categories) or label in self.variable.labels else "values"
        )


def everyone(data: Patterns) -> Group:
    return Group(data.weights, float(data.sample.expanded.individuals.sum()))


def levels_of(variable: Variable) -> list[Setting]:
    assert variable.values is not None
    return [
        Setting(label, variable.values[at : at + 1]) for at, label in enumerate(variable.labels)
    ]


def at_numbers(numbers: Sequence[float]) -> list[Setting]:
    return [Setting(f"{each:z.15g}", np.array([each], float)) for each in numbers]


def within_levels(
    data: Patterns, name: str, levels: Callable[[Patterns], tuple[Sequence[str], Array]]
) -> list[Group]:
    """Each level's own rows. `levels` gives their labels, and a code for each of the sample's."""
    expanded, groups, (labels, codes) = data.sample.expanded, [], levels(data)
    again = partial(within_levels, name=name, levels=levels)
    for code, label in enumerate(labels):
        if (own := expanded.of_rows(codes == code)).any():
            weights, size = data.collapse(expanded.weights * own), expanded.individuals @ own
            groups.append(Group(weights, float(size), ((name, label),), split=again))
    return groups


def holding(
    groups: list[Group], name: str, variable: Variable | None, at: list[Setting]
) -> list[Group]:
    """Each group at each value of a variable. A model that lacks it has None."""
    return [
        replace(
            group,
            parts=(*group.parts, (name, label)),
            held=(*group.held, (variable, value)) if variable and value is not None else group.held,
        )
        for group, (label, value, _) in product(groups, at)
    ]


def check_names(asked: Mapping[str, Any], models: Sequence[Sequence[Variable]]) -> None:
    """Each variable of a question must be some model's."""
    variables = [variable for each in models for variable in each]
    names = dict.fromkeys(variable.name for variable in variables)
    for name in (asked["of"], *asked["at"]):
        if name in names:
            continue
        if leaders := [each.name for each in variables if name in each.followers]:
            raise Refusal(
                f"'{name}' is derived from '{leaders[0]}' and moves with it. Ask about "
                f"'{leaders[0]}'."
            )
        raise Refusal(f"no model has '{name}'. {suggestion(name, names) if names else ''}".strip())


def as_asked(
    data: Patterns, variables: list[Variable], asked: Mapping[str, Any]
) -> Question | None:
    """From an entry of the config's `effects`. None if this model cannot answer it."""
    by_name = {each.name: each for each in variables}
    if (variable := by_name.get(asked["of"])) is None:
        return None
    groups = _by(data, asked["by"]) if asked["by"] else [everyone(data)]
    settings = _settings(data, variable, asked["values"], asked["change"])
    outside = _outside(data, variable.name, settings)
    if asked["by"] not in (None, variable.name):
        beyond_all = {row["value"] for row in outside}
        inside = [each for each in settings if each.label not in beyond_all]
        outside += [row for each in groups for row in _unseen(data, variable.name, inside, each)]
    for name, values in asked["at"].items():
        other = by_name.get(name)
        columns, ancestors = data.design.formula.columns, variable.lineage.ancestors
        if other is None and any(name in (each, *ancestors(each)) for each in columns):
            return None  # it acts here, but in a way that cannot be set
        at = _typed(data, name, values)
        groups, outside = holding(groups, name, other, at), outside + _outside(data, name, at)
    if len(groups) > MOST_LEVELS:
        raise Refusal(f"that makes {len(groups):,} groups, and the limit is {MOST_LEVELS}.")
    return Question(variable, settings, groups, outside)


def _settings(
    data: Patterns, variable: Variable, values: list[str] | None, change: str | float | None
) -> list[Setting]:
    name, column = variable.name, data.sample.frame[variable.name]
    if values:
        return _typed(data, name, values)
    if change is not None:
        if isinstance(column, Categories):
            raise Refusal(
                f"change adds to a number, and '{name}' has the levels {quoted(column.levels)}. "
                "Leave it out, to set each against the first."
            )
        shift = _deviation(column, data.sample.frequencies) if change == "sd" else float(change)
        label = "+sd" if change == "sd" else f"{shift:+.15g}"
        return [Setting("observed"), Setting(label, shift=shift)]
    if len(variable.labels) > MOST_LEVELS:
        raise Refusal(f"'{name}' has {len(variable.labels):,} levels. List a few under values.")
    if variable.values is not None:
        return levels_of(variable)
    distinct, _ = distinct_numbers(np.asarray(column))
    if len(distinct) < 2:
        raise Refusal(f"'{name}' never varies in the rows analysed.")
    few = len(distinct) <= _FEW_VALUES
    return at_numbers(distinct.tolist() if few else Spread.of(data, name).quartiles())


def _deviation(values: Array, counts: Array | None) -> float:
    frequencies = None if counts is None else counts.astype(np.int64)
    return float(np.sqrt(np.cov(np.asarray(values, float), fweights=frequencies)))


def _typed(data: Patterns, name: str, values: list[str]) -> list[Setting]:
    column = data.frame.get(name, data.sample.frame[name])
    if isinstance(column, Categories):
        settings = [_level(column, name, text) for text in values]
    else:
        if bad := [text for text in values if not isfinite(to_number(text))]:
            raise Refusal(f"'{name}' is a number, and {quoted(bad)} is not.")
        settings = at_numbers([float(text) for text in values])
    if len({each.label for each in settings}) < len(settings):
        raise Refusal(f"{quoted(values)} names one value of '{name}' twice.")
    return settings


def _level(column: Categories, name: str, text: str) -> Setting:
    if (code := column.find(text)) is None:
        hint = suggestion(text, column.levels)
        raise Refusal(f"'{name}' has no level '{text}' in the rows analysed. {hint}")
    return Setting(column.levels[code], replace(column, codes=np.array([code])))


def _by(data: Patterns, name: str) -> list[Group]:
    if name not in data.sample.frame:
        raise Refusal(f"by: there is no column '{name}'.")
    if name == data.sample.roles.outcome:
        raise Refusal(f"by: '{name}' is the outcome, which cannot define the groups.")
    column = as_categories(data.sample.frame[name]).used()
    if len(column.levels) > MOST_LEVELS:
        raise Refusal(
            f"by: '{name}' has {len(column.levels):,} values, too many for groups. Set a few "
            "with at, or derive bands with cut()."
        )
    if len(column.levels) < 2:
        raise Refusal(f"by: '{name}' has fewer than two groups in the rows analysed.")

    def levels(each: Patterns) -> tuple[Sequence[str], Array]:
        own = as_categories(each.sample.frame[name]).used()
        return own.levels, own.codes

    return within_levels(data, name, levels)


def _unseen(data: Patterns, name: str, settings: list[Setting], group: Group) -> Table:
    """The levels that none of a group's rows has, or the values beyond all of theirs."""
    own = data.frame[name][np.flatnonzero(group.weights > 0)]
    settings = [each for each in settings if each.value is not None]
    if isinstance(own, Categories):
        unseen = [each.label for each in settings if each.label not in own.used().levels]
    else:
        unseen = [each.label for each in settings if not own.min() <= each.value <= own.max()]
    return [{"variable": name, "values": unseen, "within": group.outline}] if unseen else []


def _outside(data: Patterns, name: str, settings: list[Setting]) -> Table:
    if isinstance(column := data.sample.frame[name], Categories):
        return []
    low, high, found = float(column.min()), float(column.max()), []
    for label, value, shift in settings:
        values = np.asarray(column, float) + shift if value is None else np.asarray(value)
        if (share := float(np.mean((values < low) | (values > high)))) > _MANY_OUTSIDE:
            found.append(
                {"variable": name, "value": label, "share": share, "low": low, "high": high}
                | {"is_change": value is None}
            )
    return found
