"""Which columns are derived from which, so that an effect can move them together."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from logitflow.columns.column import Categories, Column, Frame, caseless
from logitflow.data.recipe import Recipe
from logitflow.errors import Refusal
from logitflow.formula.evaluate import Scope
from logitflow.syntax.parser import parse
from logitflow.syntax.tree import Name, Node
from logitflow.syntax.uses import quantities, read_by_row, uses


@dataclass(frozen=True)
class Lineage:
    recipe: Recipe
    words: Mapping[str, list[str]] = field(default_factory=dict)  # see Value.words

    @cached_property
    def steps(self) -> dict[str, Node]:
        """Those that can be replayed, as one that reads a column overwritten later cannot."""
        names = list(self.recipe.derive)
        nodes = {name: parse(text) for name, text in self.recipe.derive.items()}
        synonyms: dict[str, Node] = {
            name: Name(first) for name, first in self.recipe.synonyms.items()
        }
        return synonyms | {
            name: node
            for at, (name, node) in enumerate(nodes.items())
            if set(read_by_row(node)).isdisjoint(names[at:])
        }

    @cached_property
    def _ancestors(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, node in self.steps.items():
            parents = read_by_row(node)
            older = (each for parent in parents for each in found.get(parent, ()))
            found[name] = list(dict.fromkeys([*parents, *older]))
        return found

    def ancestors(self, name: str) -> list[str]:
        """The nearest first."""
        return self._ancestors.get(name, [])

    def available(self, columns: Iterable[str], header: Iterable[str]) -> list[str]:
        """Those that a file with this header has, or can derive."""
        known = set(map(caseless, header))
        for name, node in self.steps.items():
            if known.issuperset(map(caseless, read_by_row(node))):
                known.add(caseless(name))
        return [name for name in columns if caseless(name) in known]

    def sources(self, columns: Collection[str]) -> list[str]:
        """What it takes to recompute those of `columns` that are related to another of them."""
        families = {name: {name, *self.ancestors(name)} for name in columns} if self.steps else {}
        related = [
            name
            for name in self.steps
            if name in families
            and any(other != name and families[name] & each for other, each in families.items())
        ]
        return list(dict.fromkeys(each for name in related for each in self.ancestors(name)))

    def check_overwritten(self, columns: Collection[str]) -> None:
        """Once z is overwritten, what was computed from the old z cannot move with the new."""
        nodes = {name: parse(text) for name, text in self.recipe.derive.items()}
        for at, name in enumerate(nodes):
            readers = [
                each
                for each, node in list(nodes.items())[: at + 1]
                if name in node.columns()
                and name in quantities(node).intersection(read_by_row(node))
            ]
            through = {
                column: found
                for column in (columns if len(readers) > 1 else ())
                if (found := {column, *self.ancestors(column)}.intersection(readers))
            }
            for (one, its), (other, others) in combinations(through.items(), 2):
                both = [nodes[each] for each in its | others]
                curves = all({*read_by_row(node)} <= {name, *readers} for node in both) and any(
                    Name(name) in uses(node, [name]) for node in both
                )
                if its != others and (name in its | others or curves):
                    raise Refusal(
                        f"'{one}' and '{other}' both come from the file's '{name}', which "
                        "data.derive then overwrites, so their effects could not move together. "
                        f"Give the new '{name}' a name of its own, or derive it first."
                    )

    def followers(self, columns: list[str], frame: Frame) -> dict[str, list[str]]:
        """A model's variables, each with the derived columns that move when it does.

        A column that another is derived from leads it. Two curves of one column, such as a centred
        age and its square, are led by that column even if the model lacks it.
        """
        if not set(self.sources(columns)) <= set(frame):
            return {name: [] for name in columns}
        leaders = self._eldest(columns)
        for name in list(leaders):
            for ancestor in self.ancestors(name):
                kin = {each for each in leaders if self.is_function_of(each, ancestor)}
                curved = kin & self.smooth(ancestor, self.steps)
                if name in kin and len(kin) > 1 and curved and _is_numeric(frame.get(ancestor)):
                    leaders.insert(leaders.index(name), ancestor)
                    leaders = self._eldest(leaders)
                    break
        needed = {each for name in columns for each in (name, *self.ancestors(name))}
        return {
            leader: [
                each for each in self.steps if each in needed and leader in self.ancestors(each)
            ]
            for leader in leaders
        }

    def smooth(self, leader: str, followers: Iterable[str]) -> set[str]:
        """The leader, and the followers that have a slope in it."""
        found = {leader}
        for name in followers:
            if any(isinstance(use, Name) for use in uses(self.steps[name], found)):
                found.add(name)
        return found

    def recompute(
        self, frame: Frame, followers: Iterable[str], rows: int, held: Frame | None = None
    ) -> Frame:
        """`frame`, with the followers derived again. With `held`, steps do not move."""
        frame = dict(frame)
        for name in followers:
            node = self.steps[name]
            moved, unmoved = (
                {each: self._undeclared(each, side[each]) for each in read_by_row(node)}
                for side in (frame, held or frame)
            )
            memory, labels = self.recipe.memory_of(name), self.recipe.value_labels
            scope = Scope(moved, rows, memory, None, held and unmoved, labels, self.words)
            frame[name] = scope.column(node)
        return frame

    def _eldest(self, names: list[str]) -> list[str]:
        return [name for name in names if not any(each in names for each in self.ancestors(name))]

    def is_function_of(self, name: str, ancestor: str) -> bool:
        parents = read_by_row(self.steps[name]) if name in self.steps else []
        return bool(parents) and all(
            each == ancestor or self.is_function_of(each, ancestor) for each in parents
        )

    def _undeclared(self, name: str, column: Column) -> Column:
        """`derive` runs before `levels`, and so saw codes where the sample has a factor."""
        if isinstance(column, Categories) and self.recipe.declares(name):
            return column if np.isnan(column.numbers).any() else replace(column, kind="labelled")
        return column


def _is_numeric(column: Column | None) -> bool:
    return isinstance(column, np.ndarray) and not np.isnan(column).any()
