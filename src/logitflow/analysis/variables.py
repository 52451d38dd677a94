"""How each variable enters a model: by a slope, or as a choice among a few values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from logitflow.data.columns import Categories, Column, as_categories, distinct_numbers
from logitflow.data.evaluate import Scope, is_step
from logitflow.design.patterns import all_patterns
from logitflow.model.cells import Cells
from logitflow.stats.arrays import Array
from logitflow.syntax.tree import Call, Chain, Name, Node, spell_number

_OPPOSITES = {">": "<=", "<=": ">", "<": ">=", ">=": "<", "==": "!=", "!=": "=="}


@dataclass(frozen=True)
class Variable:
    name: str
    values: Column | None = None  # one per label, the reference first; None if it has a slope
    labels: tuple[str, ...] = ()
    group: Array | None = None  # each cell's place among the values
    exposure: bool = False  # it appears only in an offset


def variables(cells: Cells) -> list[Variable]:
    return [_variable(cells, name) for name in cells.design.formula.columns]


def _variable(cells: Cells, name: str) -> Variable:
    formula, column = cells.design.formula, cells.frame[name]
    if isinstance(column, Categories):
        # relevel() and factor(levels =) put the model's reference first
        orders = (
            cells.design.levels(node) for node in formula.components if node.columns() == [name]
        )
        order = next(
            (each for each in orders if each and set(each) == set(column.levels)), column.levels
        )
        place = {level: index for index, level in enumerate(column.levels)}
        codes = np.array([place[level] for level in order])
        values = Categories(codes, column.levels, column.numbers, column.kind)
        return Variable(name, values, order, np.argsort(codes)[column.codes])
    uses = [use for node in (*formula.components, *formula.offsets) for use in _uses(node, name)]
    steps = list(dict.fromkeys(uses))
    is_factor = any(
        isinstance(use, Call) and "factor" in str(use) and use.children[0] == Name(name)
        for use in uses
    )
    if column[:100].max() <= 1 and ((column == 0) | (column == 1)).all() and not is_factor:
        return Variable(name, np.array([0.0, 1.0]), ("0", "1"), column.astype(np.intp))
    if (Name(name) in uses and not is_factor) or any(step.columns() != [name] for step in steps):
        return Variable(name, exposure=not cells.design.terms_with(name))

    # The variable acts only through steps, so one value from each of their cells stands for all.
    distinct, member = distinct_numbers(column)
    scope = Scope({name: distinct}, len(distinct), cells.design.memory)
    keys = [as_categories(scope.column(step)) for step in steps]
    examples, group = all_patterns(keys)
    labels = tuple(
        ", ".join(
            _label(step, key.levels[key.codes[at]])
            for step, key in zip(steps, keys, strict=True)
            if len(steps) == 1 or not is_factor
        )
        or spell_number(distinct[at])
        for at in examples
    )
    return Variable(name, distinct[examples], labels, group[member])


def _uses(node: Node, name: str) -> Iterator[Node]:
    """The outermost steps that read the variable, and the variable itself where it is bare."""
    if name in node.columns():
        if is_step(node) or isinstance(node, Name):
            yield node
        else:
            yield from (use for child in node.children for use in _uses(child, name))


def _label(step: Node, level: str) -> str:
    if level == "FALSE" and isinstance(step, Chain) and step.rest[0][0] in _OPPOSITES:
        return str(Chain(step.first, ((_OPPOSITES[step.rest[0][0]], step.rest[0][1]),)))
    return {"TRUE": str(step), "FALSE": f"!({step})"}.get(level, level)
