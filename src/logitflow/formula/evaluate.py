"""The one evaluator of R expressions, for terms, `derive` and `filter`. It runs no code."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from logitflow.columns.column import Column, Frame, logical
from logitflow.columns.labels import Labels
from logitflow.columns.times import dates
from logitflow.errors import Refusal, UnknownColumn
from logitflow.formula.compare import COMPARISONS, compare, contains
from logitflow.formula.functions.basic import FUNCTIONS, sequence
from logitflow.formula.values import Case, Several, Site, Value
from logitflow.numerics.arrays import Array
from logitflow.syntax.signatures import bind
from logitflow.syntax.tree import Call, Chain, Group, Literal, Name, Node, Unary
from logitflow.syntax.uses import is_step, is_summary

ARITHMETIC = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_ROUNDING = ("round", "floor", "ceiling", "as.integer")


@dataclass
class Scope:
    frame: Frame
    rows: int
    memory: dict[str, Any] = field(default_factory=dict)  # see Site.remember
    counts: Array | None = None
    held: Frame | None = None  # if set, steps read this frame, so that a slope ignores them
    labels: Mapping[str, Labels] = field(default_factory=dict)
    words: Mapping[str, list[str]] = field(default_factory=dict)  # see Value.words
    training: bool = False
    filtering: bool = False  # %in% is then R's
    undefined: Array | bool = False  # rows where a function was outside its domain

    def evaluate(self, node: Node) -> Column | Several:
        """One value per row, or several columns of them."""
        value = self.value(node)
        if isinstance(value.content, Several):
            return Several([self._filled(column) for column in value.content.columns])
        return self._filled(value.column)

    def value(self, node: Node) -> Value:
        """A constant stays one."""
        with np.errstate(all="ignore"):
            return self._value(node)

    def column(self, node: Node) -> Column:
        return Value(self.evaluate(node), str(node)).column

    def _filled(self, column: Any) -> Any:
        return column if len(column) == self.rows else column[np.zeros(self.rows, np.intp)]

    @property
    def _unmoved(self) -> "Scope":
        return replace(self, frame=self.held or {}, held=None)

    def _value(self, node: Node) -> Value:
        if self.held is not None and is_step(node):
            return self._unmoved._value(node)
        if self.held is not None and (unrounded := _unrounded(node)):
            # Rounding leaves the slope of what it rounds.
            move = self._value(unrounded).numbers - self._unmoved._value(unrounded).numbers
            return Value(self._unmoved._value(node).numbers + move, str(node))
        name = str(node)
        match node:
            case Literal(constant):
                return Value((constant,), name)
            case Name(column):
                if column not in self.frame:
                    raise UnknownColumn(column, self.frame)
                return self._of_columns(self.frame[column], node, self.labels.get(column, {}))
            case Group(inner):
                return self._value(inner)
            case Unary("!", operand):
                truth = self._value(operand).truth
                return Value(logical(truth == 0, truth < 0), name)
            case Unary(sign, operand):
                unit = Value((float(f"{sign}1"),), sign)
                return self._binary("*", unit, self._value(operand), name)
            case Chain(first, rest):
                value = self._value(first)
                for operator, operand in rest:
                    value = self._binary(operator, value, self._value(operand), name)
                return value
        assert isinstance(node, Call)
        return self._call(node)

    def _of_columns(self, content: Any, node: Node, labels: Labels) -> Value:
        words = [word for column in node.columns() for word in self.words.get(column, ())]
        return Value(content, str(node), labels, words, self.training)

    def _call(self, node: Call) -> Value:
        if is_summary(node) and str(node) in self.memory:  # it needs its column no more
            return self._of_columns(tuple(self.memory[str(node)]), node, {})
        if node.function == "strata":
            raise Refusal(f"{node} is a term of a model's formula, where it marks matched sets.")
        unnamed, named = bind(node)
        values: list[Any]
        if node.function == "case_when":
            values = [Case(*map(self._value, each.children)) for each in unnamed]
        else:
            values = list(map(self._value, unnamed))
        keywords = {key: self._value(each) for key, each in named.items()}
        site = Site(str(node), self.counts, self.memory)
        result = FUNCTIONS[node.function](site, *values, **keywords)
        if node.function.startswith(("log", "sqrt")):
            self.undefined = self.undefined | (np.isnan(result) & ~np.isnan(keywords["x"].numbers))
        if isinstance(result, np.ndarray) and all(
            v.is_fixed for v in (*values, *keywords.values())
        ):
            result = (float(result[0]),)  # as in `breaks = c(0, log(3))`
        return self._of_columns(result, node, {})

    def _binary(self, operator: str, left: Value, right: Value, name: str) -> Value:
        if operator in ARITHMETIC:
            return Value(_arithmetic(operator, left, right), name)
        if operator in COMPARISONS:
            return Value(compare(operator, left, right), name)
        if operator == "%in%":
            return Value(contains(left, right, missing_is_false=self.filtering), name)
        if operator == ":":
            return Value(sequence(Site(name, None, {}), left, right), name)
        if operator == "~":
            raise Refusal(f"{name} is a formula, where an expression is needed.")
        a, b = left.truth, right.truth
        decisive = int(operator == "|")  # one TRUE decides an |, and one FALSE an &, despite NA
        decided = (a == decisive) | (b == decisive)
        return Value(logical(decided == decisive, ~decided & ((a < 0) | (b < 0))), name)


def _arithmetic(operator: str, left: Value, right: Value) -> Column | tuple[Any, ...]:
    """Two dates differ by days, and days move a date. Constants give constants."""
    function, fixed = ARITHMETIC[operator], left.is_fixed and right.is_fixed
    if operator == "-" and left.is_dates and right.is_dates:
        result = np.round(left.as_days.numbers - right.as_days.numbers, 9)
        return tuple(result.tolist()) if fixed else result
    if operator == "+" and right.is_dates and not left.is_dates:
        left, right = right, left
    if operator in ("+", "-") and left.is_dates:
        moved = dates(function(left.as_days.numbers, right.numbers))
        return moved.levels if fixed and moved.levels else moved
    if operator == "-" and right.is_dates:
        raise Refusal(
            f"{right.name} is a date and {left.name} is not, so one cannot be subtracted from the "
            f"other. If {left.name} counts years, subtract year({right.name})."
        )
    if not fixed:
        return function(left.numbers, right.numbers)
    a, b = (
        side.numbers if len(side.constants) == 1 else side.fixed_numbers for side in (left, right)
    )
    if len(a) != len(b) and min(len(a), len(b)) > 1:
        raise Refusal(f"{left.name} and {right.name} differ in length.")
    return tuple(function(a, b).tolist())


def _unrounded(node: Node) -> Node | None:
    """What a rounded expression would be without its rounding."""
    if isinstance(node, Call) and node.function in _ROUNDING:
        inner = bind(node)[1]["x"]
        return Call("as.numeric", ((None, inner),))
    if isinstance(node, Chain) and node.rest[-1][0] in ("%/%", "%%"):
        *earlier, (operator, divisor) = node.rest
        dividend = Chain(node.first, tuple(earlier)) if earlier else node.first
        return Chain(dividend, (("/", divisor),)) if operator == "%/%" else dividend
    return None
