"""A formula's structure as plain JSON, so that no reader of the results parses a name again."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from logitflow.formula.design import Design
from logitflow.syntax.tree import Call, Chain, Group, Literal, Name, Node, Unary

_POWERS = {2.0: "²", 3.0: "³"}
# These say how a variable enters the model, and are no part of its name.
_CODINGS = ("I", "factor", "as.factor", "relevel", "cut", "poly", "ns", "bs", "rcs")


def structure(design: Design) -> dict[str, Any]:
    """Each coefficient's parts, each term's components, and what each component or offset is."""
    formula = design.formula
    # A list for each name: the level 2 of x and a column x2 are both "x2", as in R.
    parts_by_name, suffixes = defaultdict(list), defaultdict[str, dict](dict)
    for name, parts in zip(design.names, design.parts, strict=True):
        parts_by_name[name].append([vars(part) for part in parts])
        for part in parts:
            if not part.is_level:
                suffixes[part.component][part.suffix] = None
    nodes = (*formula.components, *(offset.children[0] for offset in formula.offsets))
    return {
        "parts_by_name": dict(parts_by_name),
        "terms": {":".join(map(str, term)): list(map(str, term)) for term in formula.terms},
        "expressions": {str(node): _expression(node, list(suffixes[str(node)])) for node in nodes},
    }


def _expression(node: Node, suffixes: list[str]) -> dict[str, Any]:
    columns = node.columns()
    bare = [Name(column) for column in columns[:1]]
    return {
        "columns": columns,
        "template": _template(node, columns),
        "is_plain": any(node in (name, Call("factor", ((None, name),))) for name in bare),
        "is_polynomial": any(isinstance(n, Call) and n.function == "poly" for n in node.walk()),
        "suffixes": suffixes,  # of a polynomial's or a spline's columns, in order
    }


def _template(node: Node, columns: list[str]) -> str:
    """For `str.format`, with a place for each column's label: I(age^2) is "{0}²"."""

    def inner(child: Node) -> Node:
        text = _template(child, columns)
        return Literal(text, text)

    match node:
        case Name(column):
            return f"{{{columns.index(column)}}}"
        case Call() if node.function in _CODINGS:
            return str(inner(node.children[0]))
        case Call(_, arguments):
            return str(replace(node, arguments=tuple((k, inner(each)) for k, each in arguments)))
        case Chain(base, (("^", Literal(float(power))),)) if power in _POWERS:
            return f"{inner(base)}{_POWERS[power]}"
        case Chain(first, rest):
            return str(Chain(inner(first), tuple((sign, inner(each)) for sign, each in rest)))
        case Group(child):
            return f"({inner(child)})"
        case Unary(sign, operand):
            return f"{sign}{inner(operand)}"
    return str(node).replace("{", "{{").replace("}", "}}")
