"""Text to tree, by precedence climbing. Every job parses formulas, so it must start at once."""

import re
from functools import lru_cache

from logitflow import limits
from logitflow.errors import Refusal
from logitflow.syntax.signatures import bind, check_function
from logitflow.syntax.tree import (
    CONSTANTS,
    Call,
    Chain,
    Group,
    Literal,
    Name,
    Node,
    Unary,
    is_formula,
    spell_number,
)

_TOKEN = re.compile(
    r"""(?P<number>([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?L?)
      | (?P<name>(\w+::)?([^\W\d]|\.)[\w.\u0300-\u036f]*)
      | (?P<backticked>`[^`]+`)
      | (?P<string>"(\\.|[^"\\])*"|'(\\.|[^'\\])*')
      | (?P<symbol>%in%|%%|%/%|[=!<>]=|\*\*|&&|\|\||\S)""",
    re.VERBOSE,
)
# R's precedence, from loosest to tightest.
_LEVELS = ("~", "|", "&", "", "== != < <= > >=", "+ -", "* /", "%in% %% %/%", ":", "", "^ **")
_BINARY = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
_UNARY = {"!": 3, "+": 9, "-": 9}
_UNCHAINED = (_BINARY["~"], _BINARY["=="])
_HINTS = {
    "=": "To compare, write ==.",
    **dict.fromkeys(("&&", "||"), "Write a single & or |."),
    **dict.fromkeys("“”‘’", "Use straight quotes."),
    **dict.fromkeys(("<", "<=", ">", ">="), "Join two comparisons with &."),
}


@lru_cache(maxsize=256)
def parse(text: str) -> Node:
    """The tree of an expression, or of a formula (a chain whose operator is ~)."""
    if len(text) > limits.EXPRESSION_LENGTH:
        raise Refusal(f"an expression may have at most {limits.EXPRESSION_LENGTH:,} characters.")
    parser = _Parser(text)
    tree = parser.expression(0, depth=0)
    parser.expect("")
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.tokens, self.place = text, list(_TOKEN.finditer(text)), 0

    def peek(self, ahead: int = 0) -> str:
        """A token's text; empty past the end."""
        at = self.place + ahead
        return self.tokens[at][0] if at < len(self.tokens) else ""

    def take(self) -> str:
        self.place += 1
        return self.peek(-1)

    def expect(self, token: str) -> None:
        if self.peek() != token:
            raise self.unexpected()
        self.place += 1

    def unexpected(self) -> Refusal:
        if not self.peek():
            return Refusal(f"'{self.text}' ends too early. Look for a missing term or bracket.")
        rest = self.text[self.tokens[self.place].start() :]
        hint = _HINTS.get(self.peek(), "A column name with spaces or symbols goes in `backticks`.")
        return Refusal(f"cannot read '{self.text}' from '{rest[:20]}' on. {hint}")

    def expression(self, loosest: int, depth: int) -> Node:
        if depth > limits.EXPRESSION_DEPTH:
            raise Refusal(
                f"an expression may nest at most {limits.EXPRESSION_DEPTH} levels deep. "
                "Split it into steps under data.derive."
            )
        node = self.operand(depth + 1)
        while (level := _BINARY.get(self.peek(), -1)) >= loosest:
            rest: list[tuple[str, Node]] = []
            depth += 1  # what is already read goes one level down
            while _BINARY.get(self.peek()) == level:
                if rest and level in _UNCHAINED:
                    raise self.unexpected()
                sign = self.take().replace("**", "^")
                # a^b^c groups from the right; the others, from the left
                rest.append((sign, self.expression(level if sign == "^" else level + 1, depth)))
            node = Chain(node, tuple(rest))
        return node

    def operand(self, depth: int) -> Node:
        token = self.peek()
        kind = self.tokens[self.place].lastgroup if token else None
        if kind in (None, "symbol") and token != "(" and token not in _UNARY:
            raise self.unexpected()
        self.place += 1
        if token in _UNARY:
            return Unary(token, self.expression(_UNARY[token], depth))
        if token == "(":
            inner = self.expression(1, depth)
            if self.peek() == "||" and any(each[0] == "~" for each in self.tokens[:2]):  # (x || g)
                inner = Chain(inner, ((self.take(), self.expression(2, depth)),))
            self.expect(")")
            return Group(inner)
        if kind == "number":
            number = float(digits := token.rstrip("L"))
            if digits.isdigit() and len(digits) < 100 and int(digits) != number:
                return Literal(digits, token)  # an identifier, which no float can hold
            return Literal(number, spell_number(number) + token.removeprefix(digits))
        if kind == "string":
            text = re.sub(r"\\(.)", r"\1", token[1:-1])
            return Literal(text, '"' + re.sub(r'(["\\])', r"\\\1", text) + '"')
        if kind == "backticked":
            return Name(token[1:-1])
        if self.peek() == "(":
            return self.call(token, depth)
        return Literal(CONSTANTS[token], token) if token in CONSTANTS else Name(token)

    def call(self, function: str, depth: int) -> Call:
        check_function(Call(function, ()).function)  # first, or its arguments would get the blame
        arguments: list[tuple[str | None, Node]] = []
        self.expect("(")
        while self.peek() != ")":
            if arguments:
                self.expect(",")
            key = None
            if self.peek(1) == "=":
                key, _ = self.take(), self.take()
            value = self.expression(0 if function.endswith("case_when") else 1, depth)
            if key and isinstance(value, Name) and value.name in ("T", "F"):
                value = Literal(value.name == "T", value.name)
            arguments.append((key, value))
        self.expect(")")
        call = Call(function, tuple(arguments))
        unnamed, _ = bind(call)
        if call.function == "case_when" and not all(map(is_formula, unnamed)):
            raise Refusal(f"in {call}, write each case as: condition ~ value")
        return call
