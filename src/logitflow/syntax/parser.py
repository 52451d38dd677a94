"""Text to tree, with R's precedence."""

import re
from functools import cache, lru_cache

from lark import Lark, Token, Transformer, UnexpectedInput

from logitflow import limits
from logitflow.errors import Refusal
from logitflow.syntax.signatures import bind
from logitflow.syntax.tree import (
    CONSTANTS,
    Call,
    Chain,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    spell_number,
)

_GRAMMAR = r"""
?start: either | either TILDE either -> chain
?either: both | both (OR both)+ -> chain
?both: negation | negation (AND negation)+ -> chain
?negation: comparison | NOT negation -> unary
?comparison: sum | sum COMPARE sum -> chain
?sum: product | product (SIGN product)+ -> chain
?product: special | special (TIMES special)+ -> chain
?special: range | range (SPECIAL range)+ -> chain
?range: signed | signed (COLON signed)+ -> chain
?signed: power | SIGN signed -> unary
?power: atom | atom POWER signed -> chain
?atom: NUMBER -> number
     | STRING -> string
     | NAME -> name
     | BACKTICKED -> backticked
     | "(" either ")" -> group
     | NAME "(" (argument ("," argument)*)? ")" -> call
argument: (NAME "=")? either

TILDE: "~"
OR: "|"
AND: "&"
NOT: "!"
COLON: ":"
SIGN: /[+-]/
TIMES: /\*(?!\*)|\//
POWER: /\^|\*\*/
SPECIAL: /%in%|%%|%\/%/
COMPARE.2: /[=!<>]=|[<>]/
NUMBER.2: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?/
NAME: /(\w+::)?([^\W\d]|\.)[\w.\u0300-\u036f]*/
BACKTICKED: /`[^`]+`/
STRING: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/
%ignore /\s+/
"""
_HINTS = {
    "=": "To compare, write ==.",
    "&": "Write a single &.",
    "|": "Write a single |.",
    "“": "Use straight quotes.",
    "‘": "Use straight quotes.",
}


class _Builder(Transformer):
    def number(self, items: list[Token]) -> Node:
        value = float(items[0].rstrip("L"))
        return Literal(value, spell_number(value) + "L" * items[0].endswith("L"))

    def string(self, items: list[Token]) -> Node:
        value = re.sub(r"\\(.)", r"\1", items[0][1:-1])
        return Literal(value, '"' + re.sub(r'(["\\])', r"\\\1", value) + '"')

    def name(self, items: list[Token]) -> Node:
        word = str(items[0])
        return Literal(CONSTANTS[word], word) if word in CONSTANTS else Name(word)

    def backticked(self, items: list[Token]) -> Node:
        return Name(items[0][1:-1])

    def group(self, items: list[Node]) -> Node:
        return Group(items[0])

    def unary(self, items: list) -> Node:
        return Unary(str(items[0]), items[1])

    def chain(self, items: list) -> Node:
        operators = ("^" if token == "**" else str(token) for token in items[1::2])
        return Chain(items[0], tuple(zip(operators, items[2::2], strict=True)))

    def argument(self, items: list) -> tuple[str | None, Node]:
        if len(items) == 1:
            return None, items[0]
        key, value = items
        if isinstance(value, Name) and value.name in ("T", "F"):
            value = Literal(value.name == "T", value.name)
        return str(key), value

    def call(self, items: list) -> Node:
        return Call(str(items[0]), tuple(items[1:]))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


@lru_cache(maxsize=256)
def parse(text: str) -> Node:
    """The tree of an expression, or of a formula (a chain whose operator is ~)."""
    if len(text) > limits.EXPRESSION_LENGTH:
        raise Refusal(f"an expression may have at most {limits.EXPRESSION_LENGTH:,} characters.")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise Refusal(_explain(text, error)) from None
    assert isinstance(tree, Node)
    level = [tree]
    for _ in range(limits.EXPRESSION_DEPTH):
        level = [child for node in level for child in node.children]
    if level:
        raise Refusal(
            f"an expression may nest at most {limits.EXPRESSION_DEPTH} levels deep. "
            "Split it into steps under data.derive."
        )
    for node in tree.walk():
        if isinstance(node, Call):
            bind(node)
    return tree


def _explain(text: str, error: UnexpectedInput) -> str:
    if getattr(getattr(error, "token", None), "type", None) == "$END":
        return f"'{text}' ends too early. Look for a missing term or closing bracket."
    rest = text[error.pos_in_stream or 0 :]
    hint = _HINTS.get(rest[:1], "A column name with spaces or symbols goes in `backticks`.")
    return f"cannot read '{text}' from '{rest[:20]}' on. {hint}"
