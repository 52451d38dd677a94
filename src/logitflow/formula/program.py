"""Expressions as a list of plain arithmetic steps, which a few lines in any language can run.

Nothing of R's is written again for that. Whatever can take only so many values is a table, which
the one evaluator fills in; and a curve is the polynomials that pass through its values.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebfit, chebpts1

from logitflow.columns.column import Categories, Column, to_number
from logitflow.errors import Refusal
from logitflow.formula.evaluate import ARITHMETIC, Scope
from logitflow.formula.functions.recodes import choose
from logitflow.formula.values import Several, Value
from logitflow.numerics.arrays import Array
from logitflow.syntax.signatures import FACTOR_FUNCTIONS, bind
from logitflow.syntax.tree import Call, Chain, Group, Literal, Name, Node, Unary
from logitflow.syntax.uses import read_by_row

_LARGEST_TABLE = 200_000
_ELEMENTWISE = ("log1p", "log2", "log10", "exp", "sqrt", "abs", "floor", "ceiling")
_CURVES = ("poly", "ns", "bs", "rcs")
_CHOICES = ("ifelse", "if_else", "case_when", "coalesce")
_NA = Literal(np.nan, "NA")


class Undescribable(Refusal):
    """Such as arithmetic on dates."""


class Program:
    """Each step is its operation, the places of the earlier steps that it reads, and constants."""

    def __init__(self) -> None:
        self.steps: list[list[Any]] = []

    def add(self, operation: str, *operands: "Step | float", given: Any = None) -> "Step":
        steps = [each if isinstance(each, Step) else self.constant(each) for each in operands]
        self.steps.append([operation, [each.place for each in steps], given])
        return Step(self, len(self.steps) - 1)

    def constant(self, value: float) -> "Step":
        return self.add("constant", given=float(value))


def _operator(symbol: str, reflected: bool = False) -> Callable[["Step", "Step | float"], "Step"]:
    return lambda step, other: step.program.add(symbol, *(step, other)[:: -1 if reflected else 1])


@dataclass(frozen=True)
class Step:
    """A number, which is NaN where it is missing or undefined."""

    program: Program
    place: int

    __add__, __sub__, __mul__, __truediv__ = (_operator(each) for each in "+-*/")
    __rsub__, __rtruediv__ = (_operator(each, reflected=True) for each in "-/")

    def then(self, operation: str, *others: "Step | float", given: Any = None) -> "Step":
        return self.program.add(operation, self, *others, given=given)

    @property
    def inputs(self) -> list[int]:
        """Those of the program's that it depends on."""
        needed, steps = {self.place}, self.program.steps
        for place in range(self.place, -1, -1):
            needed.update(steps[place][1] if place in needed else ())
        return [steps[place][2] for place in needed if steps[place][0] == "input"]

    def among(self, breaks: Iterable[float]) -> "Listed":
        """Under the first break, at it, between it and the next, and so on; or missing."""
        edges = np.unique([each for each in breaks if np.isfinite(each)] or [0.0])
        outer = [edges[0] - 1 - abs(edges[0]), edges[-1] + 1 + abs(edges[-1])]
        values = np.sort([*edges, *(edges[1:] + edges[:-1]) / 2, *outer])
        return Listed(self.then("among", given=edges.tolist()), np.append(values, np.nan))


class Listed(NamedTuple):
    """One of so many `values`, of which the last is missing."""

    position: Step
    values: Column

    def lookup(self, numbers: Array) -> Step:
        return self.position.then("lookup", given=np.asarray(numbers, float).tolist())

    def mapped(self, function: Callable[[Column], Column]) -> "Listed":
        return _tabulated([self], lambda columns: function(*columns))


Compiled = Step | Listed | list[Step]  # the last for a curve's columns


def numbers(value: Compiled) -> Step:
    if isinstance(value, list):
        raise Undescribable("a curve's columns are used as one number")
    return value if isinstance(value, Step) else value.lookup(Value(value.values, "").numbers)


@dataclass
class _Given(Scope):
    """Some expressions have their values given."""

    given: dict[Node, Column] = field(default_factory=dict)

    def _value(self, node: Node) -> Value:
        if node not in self.given:
            return super()._value(node)
        labels = self.labels.get(node.name, {}) if isinstance(node, Name) else {}
        return self._of_columns(self.given[node], node, labels)


class Compiler:
    def __init__(self, program: Program, training: Scope, columns: Callable[[str], Compiled]):
        self.program, self.training, self.columns = program, training, columns
        self.compile = cache(self._compile)

    def _compile(self, node: Node) -> Compiled:
        if not read_by_row(node):
            return Listed(self.program.constant(0), self._evaluate(node, {}, 1))
        match node:
            case Name(name):
                return self.columns(name)
            case Group(inner):
                return self.compile(inner)
            case Unary("!", _):
                return self._table(node)
            case Unary(sign, operand):
                return self._number(operand) * float(f"{sign}1")
            case Chain(first, rest) if rest[0][0] in ARITHMETIC:
                total = self._number(first)
                for operator, operand in rest:
                    total = total.then(operator, self._number(operand))
                return total
            case Chain(first, ((operator, second),)):
                return self._condition(node, first, operator, second)
            case Chain(first, rest):
                return self.compile(reduce(lambda left, each: Chain(left, (each,)), rest, first))
        assert isinstance(node, Call)
        return self._call(node)

    def _number(self, node: Node) -> Step:
        return numbers(self.compile(node))

    def _condition(self, node: Node, left: Node, operator: str, right: Node) -> Compiled:
        varies = read_by_row(left) and read_by_row(right) and operator not in ("&", "|")
        if varies and any(isinstance(self.compile(each), Step) for each in (left, right)):
            return self.compile(
                Chain(Chain(left, (("-", right),)), ((operator, Literal(0.0, "0")),))
            )
        return self._table(node)

    def _call(self, node: Call) -> Compiled:
        function, (unnamed, named) = node.function, bind(node)
        if function in _CHOICES:
            return self._choice(node)
        if function in ("pmin", "pmax"):
            skips = "na_rm" in named and self.training.value(named["na_rm"]).number
            return self.program.add(function, *map(self._number, unnamed), given=bool(skips))
        if function == "interaction":
            return self._table(node)
        x = named["x"]
        if function in _CURVES:
            return self._curve(node, x)
        if function == "between":
            sides = (
                Chain(x, ((sign, named[key]),)) for sign, key in ((">=", "left"), ("<=", "right"))
            )
            return self.compile(Chain(next(sides), (("&", next(sides)),)))
        if function == "log" and "base" in named:
            return self._number(x).then("log") / self._number(named["base"]).then("log")
        if isinstance(value := self.compile(x), Listed):
            return self._table(node)
        value = numbers(value)
        if function in (*_ELEMENTWISE, "log", "as.integer"):
            return value.then(function)
        if function == "round":
            digits = self.training.value(named["digits"]).number if "digits" in named else 0
            return value.then("round", given=10.0 ** round(digits))
        if function == "scale":
            shift, spread = self.training.memory[str(node)]
            return (value - shift) / spread
        if function == "na_if":
            equal = self._truth(Chain(x, (("==", named["y"]),)))
            return equal.then("pick", value, np.nan, value)
        return value if function in ("I", "offset", "as.numeric") else self._table(node)

    def _truth(self, node: Node) -> Step:
        """0, 1, or 2 where it is missing."""
        value = self.compile(node)
        listed = value if isinstance(value, Listed) else numbers(value).among([0])
        return listed.lookup(Value(listed.values, str(node)).truth % 3)

    def _choice(self, node: Call) -> Compiled:
        """The place after the last option stands for none."""
        unnamed, named = bind(node)
        if node.function == "coalesce":
            options, choice = unnamed, self.program.constant(len(unnamed))
            for at, each in reversed(list(enumerate(options))):
                choice = self._truth(Call("is.na", ((None, each),))).then("pick", at, choice)
        elif node.function == "case_when":
            conditions, options = ([each.children[at] for each in unnamed] for at in (0, 1))
            options.append(named.get("default", _NA))
            choice, unsure = (self.program.constant(len(conditions) + at) for at in (0, 1))
            for at, each in reversed(list(enumerate(conditions))):
                truth = self._truth(each)
                choice = truth.then("pick", choice, at, unsure)
                unsure = truth.then("pick", unsure, at, unsure) if read_by_row(each) else unsure
        else:
            keys = (
                ("test", "no", "yes")
                if node.function == "ifelse"
                else ("condition", "false", "true")
            )
            test, *options = (*map(named.__getitem__, keys), named.get("missing", _NA))
            choice = self._truth(test)
        values = list(map(self.compile, options))
        if len(listed := [each for each in values if isinstance(each, Listed)]) < len(values):
            return choice.then("pick", *map(numbers, values), np.nan)
        chosen = Listed(choice, np.append(np.arange(len(options)), -1))
        return _tabulated(
            [chosen, *listed],
            lambda columns: choose(
                np.asarray(columns[0]), list(map(Value, columns[1:], map(str, options)))
            ),
        )

    def _table(self, node: Node) -> Listed:
        """Of a function whose arguments are listed, or that is flat between breaks in them."""
        varying = [each for each in dict.fromkeys(node.children) if read_by_row(each)]
        listed = [
            value if isinstance(value, Listed) else numbers(value).among(self._breaks(node, each))
            for each in varying
            for value in [self.compile(each)]
        ]
        return _tabulated(
            listed,
            lambda columns: self._evaluate(
                node, dict(zip(varying, columns, strict=True)), len(columns[0])
            ),
        )

    def _breaks(self, node: Node, argument: Node) -> Iterable[float]:
        if isinstance(node, Call) and node.function in FACTOR_FUNCTIONS:
            return np.unique(self.training.value(argument).numbers)
        fixed = (self.training.value(each) for each in node.children if not read_by_row(each))
        constants = [each for value in fixed if value.is_fixed for each in value.constants]
        codes = self.training.labels.get(argument.name, {}) if isinstance(argument, Name) else {}
        learnt = self.training.memory.get(str(node)) or []
        if isinstance(node, Chain) and any(
            isinstance(each, str) and ":" in each for each in constants
        ):
            raise Undescribable(f"{node} compares times")
        return [0, *map(to_number, (*constants, *codes, *learnt))]

    def _curve(self, node: Call, x: Node) -> list[Step]:
        """Chebyshev's series between the knots, and on a like stretch beyond each end."""
        learnt, named = self.training.memory.get(str(node), {}), bind(node)[1]
        degree = 1 if node.function == "poly" else 3
        degree = self.training.value(named["degree"]).whole() if "degree" in named else degree
        if node.function == "poly":
            seen = self.training.value(x).numbers
            knots = [np.nanmin(seen), np.nanmax(seen)]
        else:
            knots = learnt if node.function == "rcs" else [*learnt["knots"], *learnt["boundary"]]
        edges = np.unique(knots)
        ends = [edges[0] - np.ptp(edges), *edges, edges[-1] + np.ptp(edges)]
        nodes, series = chebpts1(degree + 1), []
        for low, high in pairwise(ends):
            points = (low + high) / 2 + nodes * (high - low) / 2
            curve = self._scope({x: points}, len(points)).evaluate(node)
            assert isinstance(curve, Several)
            series.append(chebfit(nodes, np.transpose(curve.columns), degree).T)
        value = self._number(x)
        return [
            value.then("pieces", given={"ends": np.array(ends).tolist(), "series": each.tolist()})
            for each in np.swapaxes(series, 0, 1)
        ]

    def _evaluate(self, node: Node, given: dict[Node, Column], rows: int) -> Column:
        return self._scope(given, rows).column(node)

    def _scope(self, given: dict[Node, Column], rows: int) -> Scope:
        known = self.training
        return _Given({}, rows, known.memory, labels=known.labels, words=known.words, given=given)


def _tabulated(arguments: Sequence[Listed], function: Callable[[list[Column]], Column]) -> Listed:
    """At every combination of the arguments' values. One that the function refuses is missing."""
    sizes = [len(each.values) for each in arguments]
    if prod(sizes) > _LARGEST_TABLE:
        raise Undescribable("it depends on too many combinations of levels")
    grid = np.indices(sizes).reshape(len(sizes), -1)

    def at(rows: Array) -> Column:
        return function([each.values[own[rows]] for each, own in zip(arguments, grid, strict=True)])

    def is_accepted(row: int) -> bool:
        try:
            return bool(len(at(np.array([row]))))
        except Refusal:
            return False

    rows = np.arange(prod(sizes))
    try:
        found = at(rows)
    except Refusal:
        found = at(rows := rows[list(map(is_accepted, range(len(rows))))])
    values, places = listing(found)
    table = np.full(prod(sizes), len(values) - 1)
    table[rows] = places
    position = arguments[0].position
    for each, size in zip(arguments[1:], sizes[1:], strict=True):
        position = position * size + each.position
    return Listed(position.then("lookup", given=table.tolist()), values)


def listing(column: Column) -> tuple[Column, Array]:
    """Its distinct values and then a missing one, with each row's place among them."""
    if isinstance(column, Categories):
        count = len(column.levels)
        codes = np.append(np.arange(count), -1)
        return replace(column, codes=codes), np.where(column.codes < 0, count, column.codes)
    values = np.unique(np.append(column, np.nan))
    return values, values.searchsorted(column)
