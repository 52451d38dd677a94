"""The one evaluator of R expressions, for terms, `derive` and `filter`. It runs no code."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from logitflow.data.columns import Column, Frame, logical
from logitflow.data.functions import FUNCTIONS
from logitflow.data.values import COMPARISONS, Several, Site, Value, compare, contains
from logitflow.errors import Refusal, UnknownColumn
from logitflow.stats.arrays import Array
from logitflow.syntax.signatures import bind
from logitflow.syntax.tree import Call, Chain, Group, Literal, Name, Node, Unary

_ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_LONGEST_RANGE = 100_000


def is_step(node: Node) -> bool:
    """Whether the value jumps, and so has no slope."""
    if isinstance(node, Chain):
        return node.rest[0][0] in (*COMPARISONS, "%in%", "&", "|")
    if isinstance(node, Call):
        return node.function in ("factor", "as.factor", "relevel", "cut", "is.na")
    return isinstance(node, Unary) and node.operator == "!"


@dataclass
class Scope:
    frame: Frame
    rows: int
    memory: dict[str, Any] = field(default_factory=dict)  # see Site.remember
    counts: Array | None = None
    held: Frame | None = None  # if set, steps read this frame, so that a slope ignores them
    undefined: Array | bool = False  # rows where a function was outside its domain

    def evaluate(self, node: Node) -> Column | Several:
        """One value per row, or several columns of them."""
        with np.errstate(all="ignore"):
            value = self._value(node)
        if isinstance(value.content, Several):
            return Several([self._filled(column) for column in value.content.columns])
        return self._filled(value.column)

    def column(self, node: Node) -> Column:
        return Value(self.evaluate(node), str(node)).column

    def _filled(self, column: Any) -> Any:
        return column if len(column) == self.rows else column[np.zeros(self.rows, np.intp)]

    def _value(self, node: Node) -> Value:
        if self.held is not None and is_step(node):
            return replace(self, frame=self.held, held=None)._value(node)
        name = str(node)
        match node:
            case Literal(constant):
                return Value((constant,), name)
            case Name(column):
                if column not in self.frame:
                    raise UnknownColumn(column, self.frame)
                return Value(self.frame[column], name)
            case Group(inner):
                return self._value(inner)
            case Unary("!", operand):
                truth = self._value(operand).truth
                return Value(logical(truth == 0, truth < 0), name)
            case Unary(sign, operand):
                return self._binary(
                    "*", Value((float(f"{sign}1"),), sign), self._value(operand), name
                )
            case Chain(first, rest):
                value = self._value(first)
                for operator, operand in rest:
                    value = self._binary(operator, value, self._value(operand), name)
                return value
        assert isinstance(node, Call)
        unnamed, named = bind(node)
        values = [self._value(each) for each in unnamed]
        keywords = {key: self._value(each) for key, each in named.items()}
        result = FUNCTIONS[node.function](Site(name, self.counts, self.memory), *values, **keywords)
        if node.function.startswith(("log", "sqrt")):
            self.undefined = self.undefined | (np.isnan(result) & ~np.isnan(keywords["x"].numbers))
        return self._result(result, [*values, *keywords.values()], name)

    def _binary(self, operator: str, left: Value, right: Value, name: str) -> Value:
        if operator in _ARITHMETIC:
            return self._result(
                _ARITHMETIC[operator](left.numbers, right.numbers), [left, right], name
            )
        if operator in COMPARISONS:
            return Value(compare(operator, left, right), name)
        if operator == "%in%":
            return Value(contains(left, right), name)
        if operator == ":":
            start, end = left.number, right.number
            if not abs(end - start) < _LONGEST_RANGE:
                raise Refusal(f"the range {name} has more than {_LONGEST_RANGE:,} values.")
            steps = np.copysign(np.arange(int(abs(end - start)) + 1), end - start)
            return Value(tuple((start + steps).tolist()), name)
        if operator == "~":
            raise Refusal(f"{name} is a formula, where an expression is needed.")
        a, b = left.truth, right.truth
        decisive = int(operator == "|")  # one TRUE decides an |, and one FALSE an &, despite NA
        decided = (a == decisive) | (b == decisive)
        return Value(logical(decided == decisive, ~decided & ((a < 0) | (b < 0))), name)

    @staticmethod
    def _result(content: Any, inputs: list[Value], name: str) -> Value:
        """Arithmetic on constants gives a constant, as in `breaks = c(-Inf, 1/3)`."""
        fixed = isinstance(content, np.ndarray) and all(value.is_fixed for value in inputs)
        return Value((float(content[0]),) if fixed else content, name)
