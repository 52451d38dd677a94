"""R's term algebra: from `y ~ a * b - 1` to a list of terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from logitflow import limits
from logitflow.errors import Refusal
from logitflow.syntax.groups import Bar, split_groups
from logitflow.syntax.parser import parse
from logitflow.syntax.tree import Call, Chain, Group, Literal, Name, Node, Unary
from logitflow.syntax.uses import factored

DOT = "."
Term = tuple[Node, ...]
Grouping = tuple[str, ...]  # the columns whose combinations are the groups
_Terms = list[frozenset[Node]]


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary together over the groups, as in (1 + x | g)."""

    grouping: Grouping
    intercept: bool
    terms: tuple[Term, ...]  # each is also among the formula's own


@dataclass(frozen=True)
class Formula:
    outcome: str
    intercept: bool
    terms: tuple[Term, ...]  # main effects first, as R orders them
    offsets: tuple[Node, ...]
    mentioned: tuple[str, ...]  # every column on the right, also those that - removes
    sets: Grouping = ()  # from strata()
    random: tuple[RandomTerm, ...] = ()

    @property
    def structure(self) -> str | None:
        """See `catalogue.STRUCTURES`."""
        return "matched" if self.sets else "mixed" if self.random else None

    @property
    def groupings(self) -> list[Grouping]:
        found = (self.sets, *(each.grouping for each in self.random))
        return list(dict.fromkeys(filter(None, found)))

    @cached_property
    def components(self) -> list[Node]:
        """The expressions that the terms multiply."""
        return list(dict.fromkeys(node for term in self.terms for node in term))

    @cached_property
    def columns(self) -> list[str]:
        """The columns that the terms and offsets read."""
        nodes = (*self.components, *self.offsets)
        return list(dict.fromkeys(name for node in nodes for name in node.columns()))

    def predicts(self, link: str) -> bool:
        """Whether it tells rows apart: by terms, or by an offset that is no mere exposure."""
        scores = (node.children[0] for node in self.offsets if node.columns())
        return bool(self.terms) or any(
            not (self.intercept and _is_exposure(node, link)) for node in scores
        )


def _is_exposure(offset: Node, link: str) -> bool:
    """As `log(years)` is under any link, and `log_years` or `log(a * b)` in a model of rates."""
    is_log, columns = isinstance(offset, Call) and offset.function == "log", offset.columns()
    if link in ("log", "cloglog"):
        return is_log or len(columns) == 1
    return is_log and isinstance(offset.children[0], Name)


@dataclass(frozen=True)
class Usage:
    """The columns that some formulas use, which is all that their shared sample depends on."""

    columns: list[str]
    all_but: list[str] | None  # with a dot, every column except these is used too
    factors: Sequence[str] = ()  # those that a function such as factor() takes as they are
    groupings: list[list[str]] = field(default_factory=list)  # matched sets first
    sets: list[list[str]] = field(default_factory=list)

    @property
    def grouped(self) -> list[str]:
        return [name for grouping in self.groupings for name in grouping]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Usage":
        columns, factors, removed, sets, groupings = set(), set[str](), [], [], []
        for text in texts:
            formula = parse_formula(text)
            if DOT in formula.mentioned:  # let it stand for the named columns too, as it will
                formula = parse_formula(text, formula.mentioned)
                removed.append(set(formula.mentioned) - set(formula.columns))
            columns.update(formula.columns)
            factors.update(*map(factored, formula.components), *formula.groupings)
            sets += [formula.sets] if formula.sets else []
            groupings += formula.groupings
        all_but = sorted(set.intersection(*removed)) if removed else None
        distinct = [list(each) for each in dict.fromkeys(sets + groupings)]
        return cls(
            sorted(columns - {DOT}), all_but, sorted(factors), distinct, distinct[: len(set(sets))]
        )


def parse_formula(text: str, others: Sequence[str] = (DOT,)) -> Formula:
    """`others` are the columns that a dot stands for; by default the dot stays a dot."""
    return _parse_formula(text, tuple(others))


@lru_cache(maxsize=64)
def _parse_formula(text: str, others: tuple[str, ...]) -> Formula:
    match tree := parse(text):
        case Chain(Name(outcome), (("~", right),)):
            pass
        case Chain(left, (("~", _),)):
            raise Refusal(
                f"the left side, {left}, must be the outcome's column. Compute it under "
                "data.derive; for counts of successes, name the total in outcome.trials."
            )
        case _:
            raise Refusal(f"'{tree}' is not a formula. Write it as: outcome ~ x + z")
    fixed, sets, bars = split_groups(right)
    grouped = {*sets, *(name for bar in bars for name in bar.grouping)}
    algebra = _Algebra([name for name in others if name != outcome and name not in grouped])
    terms = algebra.ordered(algebra.expand(fixed))
    random = tuple(dict.fromkeys(term for bar in bars for term in _random_terms(bar, terms)))
    intercept = algebra.intercept or bool(sets)  # each set has its own
    formula = Formula(
        outcome, intercept, terms, tuple(algebra.offsets), tuple(right.columns()), sets, random
    )
    if outcome in (*formula.columns, *grouped):
        raise Refusal(f"the outcome '{outcome}' is also on the right side. Remove it there.")
    return formula


def _random_terms(bar: Bar, fixed: tuple[Term, ...]) -> list[RandomTerm]:
    algebra, known = _Algebra([]), {frozenset(term): term for term in fixed}
    varying = sorted(algebra.expand(bar.effects), key=len)
    if (Name(DOT),) in fixed:  # it may yet stand for them
        known = {term: algebra.ordered([term])[0] for term in varying} | known
    if absent := [":".join(map(str, term)) for term in varying if term not in known]:
        raise Refusal(
            f"{absent[0]} has a random slope, which varies around its own coefficient. Add "
            f"{absent[0]} to the formula's terms too."
        )
    if not (varying or algebra.intercept) or algebra.offsets:
        raise Refusal(f"({bar.effects} | ...) has nothing to vary. For an intercept, write 1.")
    terms = tuple(known[term] for term in varying)
    if bar.correlated:
        return [RandomTerm(bar.grouping, algebra.intercept, terms)]
    slopes = [RandomTerm(bar.grouping, False, (term,)) for term in terms]
    return [RandomTerm(bar.grouping, True, ()), *slopes] if algebra.intercept else slopes


def _distinct(terms: Iterable[frozenset[Node]]) -> _Terms:
    found: dict[frozenset[Node], None] = {}
    for term in terms:
        found[term] = None
        if len(found) > limits.PARAMETERS:
            raise Refusal(f"the formula expands past the limit of {limits.PARAMETERS:,} terms.")
    return list(found)


def _interact(left: _Terms, right: _Terms) -> _Terms:
    return _distinct(a | b for a in left for b in right)


class _Algebra:
    def __init__(self, others: Sequence[str]) -> None:
        self.others = others
        self.intercept = True
        self.offsets: dict[Node, None] = {}
        self.order: dict[Node, int] = {}  # within a term, R keeps the order of first mention

    def expand(self, node: Node, removing: bool = False) -> _Terms:
        match node:
            case Group(Chain(_, ((("==" | "!=" | "<" | "<=" | ">" | ">="), _),)) as condition):
                return [self._component(condition)]
            case Group(inner) | Unary("+", inner):
                return self.expand(inner, removing)
            case Unary("-", inner):
                self.expand(inner, not removing)
                return []
            case Literal(float(value)) if value in (0, 1):
                self.intercept = bool(value) != removing
                return []
            case Name(name):
                names = self.others if name == DOT else [name]
                return [self._component(Name(name)) for name in names]
            case Call() if node.function == "offset":
                self.offsets[node] = None
                return []
            case Call():
                return [self._component(node)]
            case Chain(base, (("^", Literal(float(power))),)) if power >= 1 and power % 1 == 0:
                return self._power(node, self.expand(base, removing), int(power))
            case Chain(first, rest) if rest[0][0] in ("+", "-", "*", "/", ":", "%in%"):
                terms = self.expand(first, removing)
                for operator, operand in rest:
                    right = self.expand(operand, removing != (operator == "-"))
                    terms = self._combine(node, terms, operator, right)
                return terms
        raise _not_a_term(node)

    def ordered(self, terms: _Terms) -> tuple[Term, ...]:
        by_size = sorted(terms, key=len)
        return tuple(tuple(sorted(term, key=self.order.__getitem__)) for term in by_size)

    def _component(self, node: Node) -> frozenset[Node]:
        self.order.setdefault(node, len(self.order))
        return frozenset([node])

    @staticmethod
    def _power(node: Node, base: _Terms, power: int) -> _Terms:
        if len(base) == 1 and power > 1 and DOT not in node.columns():
            raise Refusal(f"in a formula {node} crosses terms; for a power, write I({node}).")
        terms = base
        for _ in range(min(power, len(base)) - 1):
            terms = _interact(base, terms)
        return terms

    @staticmethod
    def _combine(node: Node, left: _Terms, operator: str, right: _Terms) -> _Terms:
        if operator == "+":
            return _distinct(left + right)
        if operator == "-":
            return [term for term in left if term not in right]
        if not left or not right or operator in ("%%", "%/%"):
            raise _not_a_term(node)
        if operator == ":":
            return _interact(left, right)
        if operator == "*":
            return _distinct(left + right + _interact(left, right))
        if operator == "/":
            return _distinct(left + _interact([frozenset().union(*left)], right))
        return _interact(left, [frozenset().union(*right)])


def _not_a_term(node: Node) -> Refusal:
    """I() is offered only where it would give what was meant."""
    match node:
        case Chain(Literal(), (("|", _),)):
            hint = f"Add a random term on its own, as in y ~ x + ({node})."
        case _ if DOT in node.columns():
            hint = "The dot stands for all the other columns; name those that you mean."
        case Chain(_, rest) if rest[0][0] == ":":
            hint = "An interaction needs a variable on each side."
        case _ if not node.columns():
            hint = "For arithmetic, put the whole expression in I(), as in I(x * 2)."
        case _:
            hint = f"For arithmetic or a condition, write I({node})."
    return Refusal(f"{node} is not a term. {hint}")
