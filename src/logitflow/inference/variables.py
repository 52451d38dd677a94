"""How each variable enters a model: by a slope, or as a choice among a few values."""

from dataclasses import dataclass, replace

import numpy as np

from logitflow.columns.column import Categories, Column, Frame, as_categories, distinct_numbers
from logitflow.columns.distinct import all_patterns
from logitflow.data.lineage import Lineage
from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array, evenly, spanning
from logitflow.syntax.tree import Chain, Name, Node, spell_number
from logitflow.syntax.uses import factored, uses

MOST_LEVELS = 50  # each contrast is a pass over the rows, and nobody reads a thousand
_OPPOSITES = {">": "<=", "<=": ">", "<": ">=", ">=": "<", "==": "!=", "!=": "=="}


@dataclass(frozen=True)
class Variable:
    name: str
    lineage: Lineage
    followers: list[str]  # derived columns, which move with it
    values: Column | None = None  # one per label, the reference first; None if it has a slope
    labels: tuple[str, ...] = ()
    group: Array | None = None  # each pattern's place among the values
    exposure: bool = False  # it appears only in an offset

    @property
    def columns(self) -> list[str]:
        return [self.name, *self.followers]

    def moved(self, frame: Frame, values: Column, held: Frame | None = None) -> Frame:
        """`frame`, with this variable at `values`. With `held`, steps do not move."""
        return self.lineage.recompute(
            frame | {self.name: values}, self.followers, len(values), held
        )

    def set_in(
        self, data: Patterns, frame: Frame, values: Column, held: Frame | None = None
    ) -> Frame:
        """The same, coded as the model's rows are. A single value is set for all of them."""
        values = values[np.zeros(len(data), np.intp)] if len(values) == 1 else values
        return data.design.conform(self.moved(frame, values, held), self.followers)


def grid(values: Array) -> Array:
    """The whole range or, where there are many values, all but the outer thousandths."""
    trim = 0.001 if len(values) > 5_000 else 0
    some = values[evenly(len(values), 100_000)].astype(float)
    return spanning(np.quantile(some, [trim, 1 - trim]), 60)


def variables(data: Patterns) -> list[Variable]:
    lineage = Lineage(data.sample.recipe, data.sample.account.words)
    followers = lineage.followers(data.design.formula.columns, data.frame)
    return [entering(data, Variable(name, lineage, each)) for name, each in followers.items()]


def entering(data: Patterns, variable: Variable) -> Variable:
    name, formula = variable.name, data.design.formula
    if isinstance(column := data.frame[name], Categories):
        return _by_levels(data, variable, column)
    terms = data.design.terms_with(variable.columns)
    nodes = (*dict.fromkeys(node for term in terms for node in term), *formula.offsets)
    found = list(dict.fromkeys(use for node in nodes for use in uses(node, variable.columns)))
    is_factor = any(name in factored(node) for node in nodes)
    if column[:100].max() <= 1 and ((column == 0) | (column == 1)).all() and not is_factor:
        values = np.array([0.0, 1.0])
        return replace(variable, values=values, labels=("0", "1"), group=column.astype(np.intp))
    smooth = variable.lineage.smooth(name, variable.followers)
    has_slope = not is_factor and any(Name(each) in found for each in smooth)
    readers = (*found, *(variable.lineage.steps[each] for each in variable.followers))
    if has_slope or any(not set(node.columns()) <= set(variable.columns) for node in readers):
        return replace(variable, exposure=not terms)

    # The variable acts only through steps, so one value from each of their cells stands for all.
    distinct, member = distinct_numbers(column)
    scope = data.design.scope(variable.moved({}, distinct), len(distinct))
    keys = [as_categories(scope.column(step)) for step in found]
    examples, group = all_patterns(keys)
    labels = tuple(
        spell_number(distinct[at])
        if is_factor and len(found) > 1
        else ", ".join(
            _label(step, key.levels[key.codes[at]]) for step, key in zip(found, keys, strict=True)
        )
        for at in examples
    )
    return replace(variable, values=distinct[examples], labels=labels, group=group[member])


def _by_levels(data: Patterns, variable: Variable, column: Categories) -> Variable:
    # relevel() and factor(levels =) put the model's reference first
    nodes = (node for node in data.design.formula.components if node.columns() == [variable.name])
    orders = map(data.design.levels, nodes)
    order = next(
        (each for each in orders if each and set(each) == set(column.levels)), column.levels
    )
    place = {level: index for index, level in enumerate(column.levels)}
    codes = np.array([place[level] for level in order])
    group = np.argsort(codes)[column.codes]
    return replace(variable, values=replace(column, codes=codes), labels=order, group=group)


def _label(step: Node, level: str) -> str:
    if level == "FALSE" and isinstance(step, Chain) and step.rest[0][0] in _OPPOSITES:
        return str(Chain(step.first, ((_OPPOSITES[step.rest[0][0]], step.rest[0][1]),)))
    return {"TRUE": str(step), "FALSE": f"!({step})"}.get(level, level)
