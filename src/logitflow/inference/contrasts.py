"""Predictions averaged over each group's rows, and their differences and ratios."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from logitflow.columns.column import Frame
from logitflow.errors import Refusal
from logitflow.inference.estimates import Estimates, delta_method, only, pool
from logitflow.inference.questions import Group, Question, Setting
from logitflow.models.averages import Average, Change, Scenario
from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array
from logitflow.results.tables import Row, Table

SCALES = {"difference": "identity", "ratio": "log", "odds_ratio": "logit"}
_LIMITS = ("conf_low", "conf_high")


@dataclass(frozen=True)
class Answer:
    """One model's, to one question. Its arrays run over groups, settings and classes."""

    fitted: Fitted
    question: Question

    @cached_property
    def datasets(self) -> list["Answer"]:
        """Each imputed data set's answer, which this one pools."""
        return [
            Answer(
                each, replace(self.question, groups=[g.on(each.data) for g in self.question.groups])
            )
            for each in self.fitted.datasets
        ]

    @cached_property
    def change(self) -> Change:
        variables = [self.question.variable, *(each for each, _ in self.question.groups[0].held)]
        return Change(self.fitted, [name for each in variables for name in each.columns])

    @cached_property
    def averages(self) -> Average:
        if self.datasets:  # for their shape and range
            return self.datasets[0].averages
        groups, settings, found = self.question.groups, self.question.settings, {}
        alike: dict[tuple[int, ...], list[int]] = {}  # groups that differ only in their rows
        for place, group in enumerate(groups):
            alike.setdefault(tuple(id(value) for _, value in group.held), []).append(place)
        for places, (at, setting) in product(alike.values(), enumerate(settings)):
            scenario = self._scenario(groups[places[0]], setting)
            for place in places:
                average = scenario.average(groups[place].weights)
                found[place, at] = average.unless_certain() if self._has_risks else average
        values, jacobian = (
            np.array(each).reshape(len(groups), len(settings), *each[0].shape)
            for each in zip(*map(found.get, sorted(found)), strict=True)
        )
        if not self._has_risks and (fit := self.fitted.model.fit).direction.any():
            # Another variable's infinite log-odds cancel in a contrast.
            values = jacobian @ fit.beta * (np.nan if fit.separated[self._own].any() else 1)
        if (
            self.question.variable.values is None
            and self.fitted.model.fit.separated[self._own].any()
        ):
            jacobian[:] = np.nan  # an infinite slope
        return Average(values, jacobian)

    @property
    def classes(self) -> list[str]:
        return self.fitted.model.training.classes if self.averages.values.shape[2] > 1 else [""]

    @property
    def measures(self) -> list[str]:
        if not self._has_risks:
            return ["odds_ratio"]
        return list(SCALES)[: 3 if self._is_probability else 2]

    def predictions(self, scale: str = "identity") -> Estimates:
        if self.datasets:
            return pool([each.predictions(scale) for each in self.datasets])
        keys = [
            {"value": setting.label, "group": group.name, "class": name}
            for group, setting, name in product(
                self.question.groups, self.question.settings, self.classes
            )
        ]
        found = self._estimates(keys, self._on(scale), np.ones_like(self._own))
        if (draws := self._draws_on(scale)) is not None:
            found = replace(found, draws=draws.reshape(len(keys), -1))
        return replace(found, scale=scale)

    def differences(self, scale: str = "identity") -> tuple[list[Row], Average]:
        """From the reference within each group, and then from the first group."""
        (reference, *settings), groups = self.question.settings, self.question.groups
        names = [group.name for group in groups]
        names += [f"{name} vs {names[0]}" for name in names[1:]]
        keys = [
            {"contrast": setting.label, "reference": reference.label, "group": group, "class": name}
            for group, setting, name in product(names, settings, self.classes)
        ]
        return keys, Average._make(map(_differences, self._on(scale))).flat()

    def contrasts(self, measure: str) -> Estimates:
        if self.datasets:
            return pool([each.contrasts(measure) for each in self.datasets])
        keys, found = self.differences(SCALES[measure] if self._has_risks else "identity")
        estimates = self._estimates([key | {"measure": measure} for key in keys], found, self._own)
        if (draws := self._draws_on(SCALES[measure])) is not None:
            estimates = replace(estimates, draws=_differences(draws).reshape(len(keys), -1))
        # What the model's form makes zero is known exactly.
        exact = ~found.jacobian.any(axis=1) & (found.values == 0)
        root = np.where(exact[:, None], 0, only(np.isfinite(found.values), estimates.root))
        return replace(estimates, root=root, scale="identity" if measure == "difference" else "log")

    def prediction_rows(self, level: float) -> Table:
        """Limits come from a scale on which they cannot leave the outcome's range."""
        if not self._has_risks:
            return []
        values, scale = self.averages.values, "identity"
        if self.fitted.model.spec.link_function.logarithmic:
            scale = "logit" if self._is_probability and (values <= 1).all() else "log"
        rows = self.predictions().table(level, "estimate", "std_error")
        limits = self.predictions(scale).table(level, *_LIMITS)
        return [row | more for row, more in zip(rows, limits, strict=True)]

    def contrast_rows(self, level: float) -> Table:
        wanted = ("estimate", "std_error", *_LIMITS, "p_value")
        tables = [self.contrasts(measure).table(level, *wanted) for measure in self.measures]
        return [row for rows in zip(*tables, strict=True) for row in rows]

    @property
    def _has_risks(self) -> bool:
        """Without them the averages are of log-odds, which only compare with one another."""
        return self.fitted.model.spec.kind.has_risks

    @property
    def _is_probability(self) -> bool:
        return self.fitted.sample.outcome.has_two_classes or len(self.classes) > 1

    @cached_property
    def _own(self) -> Array:
        return Change(self.fitted, self.question.variable.columns).parameters

    def _on(self, scale: str) -> Average:
        values, jacobian = self.averages
        if scale == "identity":
            return self.averages
        with np.errstate(all="ignore"):
            rest = 1 - values if scale == "logit" else 1
            return Average(np.log(values / rest), jacobian / (values * rest)[..., None])

    @cached_property
    def _draws(self) -> Array:
        """Over groups, settings and replicates."""
        departures = [
            [
                self.change.departures(self._frame(group, setting), [group.weights])[0]
                for setting in self.question.settings
            ]
            for group in self.question.groups
        ]
        return self.averages.values + np.array(departures)

    def _draws_on(self, scale: str) -> Array | None:
        if self.fitted.replicated is None:
            return None
        with np.errstate(all="ignore"):
            rest = 1 - self._draws if scale == "logit" else 1
            return self._draws if scale == "identity" else np.log(self._draws / rest)

    def _estimates(self, keys: list[Row], found: Average, own: Array) -> Estimates:
        model = self.fitted.model
        with np.errstate(invalid="ignore"):
            return delta_method(model, model.trusted, keys, *found.flat(), own)

    def _frame(self, group: Group, setting: Setting) -> Frame:
        variable, data = self.question.variable, self.fitted.data
        frame = data.frame
        for other, value in group.held:
            frame = other.set_in(data, frame, value)
        if (values := setting.value) is None:
            values = np.asarray(frame[variable.name], float) + setting.shift
        return variable.set_in(data, frame, values)

    def _scenario(self, group: Group, setting: Setting) -> Scenario:
        variable = self.question.variable
        try:
            return self.change.to(self._frame(group, setting))
        except Refusal as refusal:
            at = f"{setting.label} and {group.name}" if group.held else setting.label
            raise Refusal(
                f"there is no prediction with '{variable.name}' at {at}: {refusal}"
            ) from None


def _differences(values: Array) -> Array:
    within = _minus(values[:, 1:], values[:, :1])
    return np.concatenate([within, _minus(within[1:], within[:1])])


def _minus(one: Array, other: Array) -> Array:
    """Without rounding error, whose test would be noise."""
    with np.errstate(invalid="ignore"):
        difference = one - other
        return np.where(np.abs(difference) < 1e-11 * np.abs(other), 0, difference)
