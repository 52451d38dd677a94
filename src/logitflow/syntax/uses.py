"""How an expression uses its columns, judged from its form alone."""

from collections.abc import Collection, Iterator

from logitflow.syntax.signatures import FACTOR_FUNCTIONS, SUMMARY_FUNCTIONS
from logitflow.syntax.tree import Call, Chain, Group, Name, Node, Unary

_MATCHES = ("==", "!=", "%in%")
_CONDITIONS = (*_MATCHES, "<", "<=", ">", ">=", "&", "|")


def is_step(node: Node) -> bool:
    """Whether the value jumps, and so has no slope."""
    if isinstance(node, Chain):
        return node.rest[-1][0] in _CONDITIONS
    if isinstance(node, Call):
        return node.function in (*FACTOR_FUNCTIONS, "cut", "is.na", "between")
    return isinstance(node, Unary) and node.operator == "!"


def uses(node: Node, names: Collection[str]) -> Iterator[Node]:
    """The outermost steps that read any of the columns, and the columns where they are bare."""
    if not set(names).isdisjoint(node.columns()):
        if is_step(node) or isinstance(node, Name):
            yield node
        else:
            yield from (use for child in node.children for use in uses(child, names))


def is_summary(node: Node) -> bool:
    return isinstance(node, Call) and node.function in SUMMARY_FUNCTIONS


def read_by_row(node: Node) -> list[str]:
    """The columns that a row's value moves with. A summary such as mean(x) is learnt once."""
    if isinstance(node, Name):
        return [node.name]
    children = () if is_summary(node) else node.children
    return list(dict.fromkeys(name for child in children for name in read_by_row(child)))


def factored(node: Node) -> set[str]:
    """The columns that a function makes factors of, as they are."""
    calls = (each for each in node.walk() if isinstance(each, Call))
    return {
        child.name
        for call in calls
        if call.function in FACTOR_FUNCTIONS
        for child in call.children
        if isinstance(child, Name)
    }


def quantities(node: Node, as_code: bool = False) -> set[str]:
    """The columns whose size matters, as it does not where a code is only matched."""
    match node:
        case Name(name):
            return set() if as_code else {name}
        case Chain(_, ((operator, _), *_)):
            as_code = operator in _MATCHES
        case Call():
            as_code = node.function in (*FACTOR_FUNCTIONS, "is.na")
        case _:
            as_code = as_code and isinstance(node, Group)
    return {name for child in node.children for name in quantities(child, as_code)}
