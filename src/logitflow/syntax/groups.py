"""The parts of a formula that group the rows: strata(set), and lme4's (1 + x | g)."""

from typing import NamedTuple

from logitflow.errors import Refusal
from logitflow.syntax.tree import Call, Chain, Group, Literal, Name, Node


class Bar(NamedTuple):
    effects: Node
    grouping: tuple[str, ...]
    correlated: bool


def split_groups(right: Node) -> tuple[Node, tuple[str, ...], list[Bar]]:
    """A formula's right side without them, the columns of its matched sets, and its bars."""
    is_sum = isinstance(right, Chain) and right.rest[0][0] in ("+", "-")
    parts = (
        [("+", right.first), *right.rest] if isinstance(right, Chain) and is_sum else [("+", right)]
    )
    fixed, sets, bars = [], list[str](), list[Bar]()
    for sign, part in parts:
        match sign, part:
            case "+", Call() if part.function == "strata":
                sets += [name for child in part.children or [part] for name in _crossed(child)]
            case "+", Group(Chain(effects, ((("|" | "||") as bar, groups),))):
                bars += [Bar(effects, each, bar == "|") for each in _nested(groups)]
            case _:
                _check_fixed(part)
                fixed.append((sign, part))
    if sets and bars:
        raise Refusal("strata() gives each set its own intercept, so it takes no random terms.")
    if not (sets or bars):
        return right, (), []
    one = Literal(1.0, "1")
    return Chain(one, tuple(fixed)) if fixed else one, tuple(dict.fromkeys(sets)), bars


def _check_fixed(part: Node) -> None:
    if any(isinstance(node, Call) and node.function == "strata" for node in part.walk()):
        raise Refusal(
            f"strata() is a term of its own, as in y ~ x + strata(set); here it is in {part}."
        )
    if isinstance(part, Chain) and part.rest[0][0] == "|":
        raise Refusal(
            f"{part} needs brackets. Write a random term as y ~ x + (1 | group), and a condition "
            "as I(a | b)."
        )


def _nested(node: Node) -> list[tuple[str, ...]]:
    """a/b stands for a, and for b within a, which lme4 names b:a."""
    if not (isinstance(node, Chain) and all(sign == "/" for sign, _ in node.rest)):
        return [_crossed(node)]
    found = [_crossed(node.first)]
    for _, inner in node.rest:
        found.append((*_crossed(inner), *found[-1]))
    return found


def _crossed(node: Node) -> tuple[str, ...]:
    match node:
        case Name(name) | Call("factor" | "as.factor", ((None, Name(name)),)):
            return (name,)
        case Group(inner):
            return _crossed(inner)
        case Chain(_, rest) if all(sign == ":" for sign, _ in rest):
            return tuple(name for child in node.children for name in _crossed(child))
    raise Refusal(
        f"{node} does not name groups. Give a column, a:b or a/b; derive any other under "
        "data.derive. For a condition, write I(a | b)."
    )
