"""A formula's structure as plain JSON, so that no reader of the results parses a name again."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from logitflow.formula.design import Design
from logitflow.syntax.tree import Call, Chain, Group, Literal, Name, Node, Unary

_POWERS = {2.0: "²", 3.0: "³"}
_BASES = ("poly", "ns", "bs", "rcs")
_SUMMARIES = ("scale", "mean", "median", "sd", "min", "max", "quantile")
# These say how a variable enters the model, and are no part of its name.
_CODINGS = ("I", "factor", "as.factor", "relevel", "cut", *_BASES)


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
        "expressions": {
            str(node): _expression(node, list(suffixes[str(node)]), design.memory) for node in nodes
        },
    }


def _expression(node: Node, suffixes: list[str], memory: dict[str, Any]) -> dict[str, Any]:
    columns = node.columns()
    calls = [each for each in node.walk() if isinstance(each, Call)]
    basis = next((each for each in calls if each.function in _BASES), None)
    bare = [Name(column) for column in columns[:1]]
    return {
        "columns": columns,
        "template": _template(node, columns),
        "is_plain": any(node in (name, Call("factor", ((None, name),))) for name in bare),
        "is_polynomial": any(each.function == "poly" for each in calls),
        "is_sum": _is_sum(node),
        "is_basis": basis is not None,
        "origin": _origin(basis, memory.get(str(basis))) if basis else None,
        # What the training rows fixed, without which the equation could not be used.
        "learnt": [
            {"function": each.function, "call": str(each), "values": memory[str(each)]}
            for each in calls
            if each.function in (*_BASES, *_SUMMARIES) and str(each) in memory
        ],
        "suffixes": suffixes,  # of a polynomial's or a spline's columns, in order
    }


def _is_sum(node: Node) -> bool:
    """Whether its name needs brackets after a coefficient."""
    if isinstance(node, Call) and node.function == "I":
        return _is_sum(node.children[0])
    return isinstance(node, Chain) and node.rest[-1][0] not in ("^", "*", "/")


def _origin(basis: Call, learnt: Any) -> float | None:
    """The value at which all of a basis's columns are 0, if there is one."""
    if basis.function == "poly":
        return None if learnt else 0
    if basis.function == "rcs":
        return 0 if learnt[0] >= 0 else None
    return learnt["boundary"][0]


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
