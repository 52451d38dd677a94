"""What a model's coefficients mean: which make a curve, and for whom the others hold."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from logitflow.presentation.results import Results
from logitflow.results.tables import Row

Term = tuple[str, ...]  # its components
MOST_COEFFICIENTS = 200  # that a printed table lists of one model


def term_of(coefficient: Row) -> Term:
    return tuple(part["component"] for part in coefficient["parts"])


class Terms:
    def __init__(self, results: Results, outline: Row) -> None:
        self.results, self.outline = results, outline
        self.all = {tuple(components): name for name, components in outline["terms"].items()}
        self._reading: dict[str, list[Term]] = defaultdict(list)
        for term in self.all:
            for variable in self.variables(term):
                self._reading[variable].append(term)
        numbers = [each for each, levels in outline["levels"].items() if not levels]
        forms = Counter(self.variables((each,)) for each in numbers if (each,) in self.all)
        self._curved = {
            each
            for each in numbers
            if outline["expressions"][each]["is_basis"] or forms[self.variables((each,))] > 1
        }
        self._parts = {
            (tuple(part["component"] for part in parts), *(part["suffix"] for part in parts))
            for namesakes in outline["parts_by_name"].values()
            for parts in namesakes
        }

    @property
    def has_intercept(self) -> bool:
        return ((),) in self._parts

    def variables(self, term: Term) -> tuple[str, ...]:
        return tuple(sorted({name for each in term for name in self.outline["variables"][each]}))

    def columns(self, term: Term) -> set[str]:
        """Those that it reads, and those that they stand for."""
        read = (name for each in term for name in self.outline["expressions"][each]["columns"])
        return {*read, *self.variables(term)}

    def is_curve(self, term: Term) -> bool:
        """Whether its columns cannot change one at a time, so that none has a ratio of its own."""
        return not self._curved.isdisjoint(term)

    def name(self, term: Term) -> str:
        """All the terms of a curve go by their variable's name."""
        return " × ".join(
            ", ".join(map(self.results.label, self.variables((each,))))
            if each in self._curved
            else self.results.expression(each)
            for each in term
        )

    def is_baseline(self, term: Term) -> bool:
        """Whether it stands in for the intercept, and so compares nothing."""
        if not term:
            return True
        firsts = [(self.outline["levels"][each] or [None])[0] for each in term]
        return not self.has_intercept and (term, *firsts) in self._parts

    def reference(self, term: Term) -> str | None:
        """The level that a factor's main effect leaves out."""
        levels = self.outline["levels"][term[0]] if len(term) == 1 else None
        return levels[0] if levels and (term, levels[0]) not in self._parts else None

    def is_product(self, term: Term) -> bool:
        """Whether it is an interaction beside its margins, and so a change in their effects."""
        present = {frozenset(each) for each in self._sharing(term)}
        return len(term) > 1 and all(frozenset(term) - {each} in present for each in term)

    def qualified(self, name: str, term: Term) -> str:
        """A name, with the people for whom the term's coefficients hold."""
        _, own = self.results.language, set(self.variables(term))
        fixed, held = dict[str, None](), dict[str, None]()
        for other in self._sharing(term):
            if not own < set(self.variables(other)):
                continue
            origins = [self._origin(each) for each in other if each not in term]
            if set(term) < set(other) and all(origins):
                fixed |= dict.fromkeys(origins)
            else:
                held[self.name(other)] = None
        if fixed:
            name = _("{name}, where {conditions}", name=name, conditions=_.join(fixed))
        if held:
            name = _("{name}, apart from {terms}", name=name, terms=_.join(held))
        return name

    def _sharing(self, term: Term) -> Iterator[Term]:
        return iter(dict.fromkeys(t for name in self.variables(term) for t in self._reading[name]))

    def _origin(self, component: str) -> str:
        """Where all of a component's columns are 0; empty if they never are."""
        _, expression = self.results.language, self.outline["expressions"][component]
        name = self.name((component,))
        if levels := self.outline["levels"][component]:
            value = self.results.level(levels[0])
        elif expression["origin"] is not None:
            value = _.exact(expression["origin"])
        elif expression["is_basis"]:
            return ""
        else:
            name, value = self.results.expression(component), "0"
        return _("{name} is {value}", name=name, value=value)
