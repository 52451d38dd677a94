"""A study's questions, answered by each model. Without any, a model's shape suggests its own."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

import numpy as np

from logitflow.errors import Refusal, quoted, within
from logitflow.inference.contrasts import Answer
from logitflow.inference.curves import Curves
from logitflow.inference.effect_changes import Effect
from logitflow.inference.questions import (
    Group,
    Question,
    Setting,
    as_asked,
    at_numbers,
    check_names,
    everyone,
    holding,
    levels_of,
    within_levels,
)
from logitflow.inference.round_values import Spread
from logitflow.inference.shapes import Shape, by_clarity, shapes
from logitflow.inference.variables import MOST_LEVELS, Variable, entering
from logitflow.models.model import Fitted
from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array
from logitflow.results.tables import SIGNIFICANT, Row, Table, labelled, where

MOST_QUOTED = 5  # variables of a model, where the study asks about none
_MOST_CURVES = 24
_MOST_PARTNERS = 3
_MOST_GROUPS = 12  # of a factor that a variable interacts with
_MOST_LINES = 6
Asked = Sequence[Mapping[str, Any]]


def check_asked(asked: Asked, models: Sequence[Sequence[Variable]]) -> None:
    for number, entry in enumerate(asked, 1):
        with within(f"effects, question {number}"):
            check_names(entry, models)


def check_answered(asked: Asked, questions: Table) -> None:
    for number, entry in enumerate(asked, 1):
        if not where(questions, question=number):
            raise Refusal(
                f"effects, question {number}: the models that have '{entry['of']}' do not have "
                f"{quoted(entry['at'])} as it is, but only in a derived column. Set that one."
            )


class Answers:
    """One model's, in `tables`, by their names in the registry."""

    def __init__(self, name: str, fitted: Fitted, variables: list[Variable], level: float) -> None:
        self.name, self.fitted, self.variables, self.level = name, fitted, variables, level
        self.shapes = {each.variable.name: each for each in shapes(fitted, variables)}
        self.tables: dict[str, Table] = defaultdict(list)
        self.effects: list[Effect] = []  # to be set against other models'
        self._curves, self._everyone = Curves(fitted, level), everyone(fitted.data)
        self._asked: dict[str, Question] = {}  # the first about each variable
        self._turns: dict[tuple[str, str], Table] = {}
        self._add("variable_tests", [row for each in self.shapes.values() for row in each.rows()])

    def to(self, asked: Asked, with_curves: bool) -> Self:
        if asked:
            self._answer_asked(asked)
        else:
            self._answer_clearest()
        if with_curves and self.fitted.model.spec.kind.has_risks:
            self._add_curves()
        return self

    def answer_one(self, entry: Mapping[str, Any], number: int) -> None:
        if question := as_asked(self.fitted.data, self.variables, entry):
            self._answer(question, number)
            self._asked.setdefault(question.variable.name, question)

    def _answer_asked(self, asked: Asked) -> None:
        for number, entry in enumerate(asked, 1):
            with within(f"effects, question {number}"):
                self.answer_one(entry, number)
        for name, question in self._asked.items():
            if (shape := self.shapes.get(name)) and len(shape.variable.labels) <= MOST_LEVELS:
                with suppress(Refusal):
                    self._add_dose_response(shape, question.settings[0])

    def _answer_clearest(self) -> None:
        """The clearest variables, overall and in the groups of what they interact with."""
        usable = self._usable()
        clearest = sorted(usable, key=lambda each: by_clarity(each.overall))[:MOST_QUOTED]
        for shape in (each for each in usable if any(each is other for other in clearest)):
            with suppress(Refusal):  # a term need not be defined between the values observed
                settings = self._settings(shape)
                splits = [self._split(other) for other, _ in shape.partners[:_MOST_PARTNERS]]
                for groups in filter(None, ([self._everyone], *splits)):
                    self._answer(Question(shape.variable, settings, groups))

    def _add_curves(self) -> None:
        """Curves of the first variables, led by those that the study asks about."""
        usable = self._usable()
        usable.sort(key=lambda each: each.variable.name not in self._asked)
        for shape in usable[:_MOST_CURVES]:
            with suppress(Refusal):
                lines = [self._curves.predictions(shape, each) for each in self._lines(shape)]
                self._add("effect_curves", [row for line in lines for row in line])

    def _usable(self) -> list[Shape]:
        """Not a variable that was dropped, unless it is asked about or all were."""
        usable = [each for each in self.shapes.values() if len(each.variable.labels) <= MOST_LEVELS]
        kept = [each for each in usable if self._is_kept(each) or each.variable.name in self._asked]
        return kept or usable

    def _is_kept(self, shape: Shape) -> bool:
        model = self.fitted.model
        return not (
            model.fit.selects and set(shape.variable.columns).isdisjoint(model.columns_in_use)
        )

    def _answer(self, question: Question, number: int | None = None) -> None:
        answer, variable = Answer(self.fitted, question), question.variable
        own = {"variable": variable.name, "question": number}
        self._add("adjusted_predictions", labelled(answer.prediction_rows(self.level), **own))
        self._add("contrasts", labelled(answer.contrast_rows(self.level), **own))
        turns = [turn for group in question.groups for turn in self._turns_of(variable, group)]
        self._add("questions", [own | self._outline(question) | {"turns": turns}])
        if "difference" not in answer.measures:
            return
        errors = answer.contrasts("difference").std_errors
        for dataset, each in enumerate(answer.datasets or [answer]):
            keys, (values, gradients) = each.differences()
            self.effects += [
                Effect(self.name, own | key, value, gradient, dataset)
                for key, value, gradient, error in zip(keys, values, gradients, errors, strict=True)
                if key["group"] == "all" and error > 0
            ]

    def _outline(self, question: Question) -> Row:
        """What the sentences and the figures need beside the tables."""
        return {
            "kind": question.kind,
            "settings": [each.label for each in question.settings],
            "shift": question.settings[-1].shift,
            "groups": [
                self._of_group(each) | {"is_set": each.weights is self._everyone.weights}
                for each in question.groups
            ],
            "others": [
                name
                for name, shape in self.shapes.items()
                if name != question.variable.name and self._is_kept(shape)
            ],
            "outside": question.outside,
        }

    def _of_group(self, group: Group) -> Row:
        """Its size is the mean over any imputed data sets."""
        sizes = [group.on(each.data).size for each in self.fitted.datasets]
        return group.outline | ({"size": round(np.mean(sizes))} if sizes else {})

    def _settings(self, shape: Shape) -> list[Setting]:
        """A line's quartiles. A curve's turn or else its median, and a value far to each side."""
        variable = shape.variable
        if variable.values is not None:
            return levels_of(variable)
        if turns := self._turns_of(variable, self._everyone):
            sides = (turn[key] for turn in turns for key in ("value", "from", "to"))
            first, *rest = dict.fromkeys(sides)
            return at_numbers([first, *sorted(rest)])
        spread = Spread.of(self.fitted.data, variable.name)
        numbers = spread.quartiles()
        if shape.is_curved:
            low, high = spread.ends(0.1)
            middle = spread.near(spread.quantile(0.5), (high - low) / 2)
            numbers = [middle, low, high] if low < middle < high else [low, high]
        if len(set(numbers)) < 2:
            raise Refusal("it never varies.")
        return at_numbers(numbers)

    def _turns_of(self, variable: Variable, group: Group) -> Table:
        shape, key = self.shapes.get(variable.name), (variable.name, group.name)
        if not (shape and shape.is_curved):
            return []
        if key not in self._turns:
            self._turns[key] = []
            if shape.nonlinear is None or shape.nonlinear.p_value < SIGNIFICANT:
                with suppress(Refusal):
                    self._turns[key] = self._curves.turns(variable, group)
        return self._turns[key]

    def _split(self, other: Variable) -> list[Group]:
        """A factor's own rows, or everyone at a number's quartiles. Empty for too many levels."""
        data = self.fitted.data
        if other.group is None:
            at = at_numbers(Spread.of(data, other.name).quartiles())
            return holding([self._everyone], other.name, other, at)
        if len(other.labels) > _MOST_GROUPS:
            return []

        def levels(each: Patterns) -> tuple[Sequence[str], Array]:
            own = other if each is data else entering(each, other)
            return own.labels, each.to_rows(np.asarray(own.group))

        return within_levels(data, other.name, levels)

    def _lines(self, shape: Shape) -> list[Group]:
        """By the clearest interaction that can be drawn."""
        splits = (self._split(other) for other, _ in shape.partners)
        groups = next((each for each in splits if 0 < len(each) <= _MOST_LINES), [self._everyone])
        self._add("lines", list(map(self._of_group, groups)))
        return groups

    def _add_dose_response(self, shape: Shape, reference: Setting) -> None:
        if reference.value is None:
            spread = Spread.of(self.fitted.data, shape.variable.name)
            low, high = spread.quartiles()
            (reference,) = at_numbers([spread.near(spread.quantile(0.5), high - low)])
        for group in self._lines(shape):
            self._add("dose_response", self._curves.against(shape, group, reference))

    def _add(self, table: str, rows: Table) -> None:
        self.tables[table] += labelled(rows, model=self.name)
