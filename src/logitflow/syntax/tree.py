"""The nodes of an expression. `str(node)` spells it as R does, which is how terms get names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

_PLAIN_NAME = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_RESERVED = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break"}
_UNSPACED = {"^", ":", "/", "%%", "%/%"}
CONSTANTS: dict[str, bool | float] = {
    "TRUE": True,
    "FALSE": False,
    **dict.fromkeys(("NA", "NA_real_", "NA_integer_", "NA_character_"), float("nan")),
    "Inf": float("inf"),
}


def spell_number(value: float) -> str:
    """R's spelling: 15 significant digits, and scientific notation only where it is shorter."""
    if abs(value) == float("inf"):
        return "Inf" if value > 0 else "-Inf"
    if value % 1 == 0 and value % 100 and abs(value) < 1e15:  # the usual case, quickly
        return str(int(value))
    number = Decimal(f"{value + 0.0:.15g}").normalize()
    mantissa, exponent = f"{number:e}".split("e")
    return min(f"{number:f}", f"{mantissa}e{int(exponent):+03d}", key=len)


class Node:
    @property
    def children(self) -> tuple["Node", ...]:
        return ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def columns(self) -> list[str]:
        """The column names that the expression reads, in order."""
        return list(self._columns)

    @cached_property
    def _columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self.walk() if isinstance(node, Name)))


@dataclass(frozen=True)
class Literal(Node):
    value: float | bool | str
    spelling: str

    def __str__(self) -> str:
        return self.spelling


@dataclass(frozen=True)
class Name(Node):
    name: str

    def __str__(self) -> str:
        special = self.name in _RESERVED or self.name in CONSTANTS
        return self.name if _PLAIN_NAME.fullmatch(self.name) and not special else f"`{self.name}`"


@dataclass(frozen=True)
class Group(Node):
    inner: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.inner,)

    def __str__(self) -> str:
        return f"({self.inner})"


@dataclass(frozen=True)
class Unary(Node):
    operator: str
    operand: Node

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.operand,)

    def __str__(self) -> str:
        return f"{self.operator}{self.operand}"


@dataclass(frozen=True)
class Chain(Node):
    """Operators of one precedence, left to right. Flat, so that a long sum is not a deep tree."""

    first: Node
    rest: tuple[tuple[str, Node], ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.first, *(operand for _, operand in self.rest))

    def __str__(self) -> str:
        return str(self.first) + "".join(
            f"{operator}{operand}" if operator in _UNSPACED else f" {operator} {operand}"
            for operator, operand in self.rest
        )


def is_formula(node: Node) -> bool:
    return isinstance(node, Chain) and node.rest[0][0] == "~"


@dataclass(frozen=True)
class Call(Node):
    spelling: str
    arguments: tuple[tuple[str | None, Node], ...]

    @property
    def function(self) -> str:
        return self.spelling.rpartition("::")[2]

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(value for _, value in self.arguments)

    def __str__(self) -> str:
        inside = (f"{key} = {value}" if key else str(value) for key, value in self.arguments)
        return f"{self.spelling}({', '.join(inside)})"
