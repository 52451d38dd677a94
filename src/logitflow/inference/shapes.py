"""How a variable acts over all its terms: at all, as a curve, and together with others.

Each hypothesis is read off the model matrix, so it holds however the terms were written. The
tests are Wald's, on the link's scale.
"""

from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from logitflow.columns.column import Frame
from logitflow.errors import Refusal
from logitflow.inference.hypotheses import wald_test
from logitflow.inference.variables import Variable
from logitflow.models.averages import Change, thinned
from logitflow.models.model import Fitted
from logitflow.numerics.arrays import Array, triangular_factor
from logitflow.numerics.distributions import Test
from logitflow.results.tables import Table
from logitflow.syntax.tree import Name

_ROWS = 20_000  # enough to show what the columns span
_MOST_COLUMNS = 300  # past which a variable is only tested as a whole


@dataclass(frozen=True)
class Shape:
    variable: Variable
    overall: Test
    is_curved: bool = False
    nonlinear: Test | None = None  # None unless the curve could be a line
    partners: tuple[tuple[Variable, Test], ...] = ()  # what it interacts with, the clearest first

    def rows(self) -> Table:
        tests = [("overall", "", self.overall), ("nonlinear", "", self.nonlinear)]
        tests += [("interaction", other.name, test) for other, test in self.partners]
        return [
            {"variable": self.variable.name, "hypothesis": name, "with": other, **asdict(test)}
            for name, other, test in tests
            if test
        ]


def by_clarity(test: Test) -> tuple[float, float]:
    """To sort by. On many rows, p-values are all 0."""
    return (2, 0) if np.isnan(test.p_value) else (test.p_value, -test.statistic)


def shapes(fitted: Fitted, variables: list[Variable]) -> list[Shape]:
    design, found = fitted.model.design, []
    variables = [each for each in variables if not each.exposure]
    terms = {each.name: set(design.terms_with(each.columns)) for each in variables}
    some = None
    for variable in variables:
        own = terms[variable.name]
        partners = [each for each in variables if each is not variable and own & terms[each.name]]
        parameters = Change(fitted, variable.columns).parameters & ~fitted.model.fit.aliased
        is_plain = own == {(Name(variable.name),)} and design.formula.intercept
        if not is_plain and parameters.sum() <= _MOST_COLUMNS:
            some = some or thinned(fitted, 1.0 * (fitted.data.weights > 0), _ROWS)
            if shape := _Columns(some, variable).shape(partners):
                found.append(shape)
                continue
        places = np.flatnonzero(parameters)
        found.append(Shape(variable, _test(fitted, places[:, None] == np.arange(len(parameters)))))
    return found


def variable_tests(fitted: Fitted, variables: list[Variable]) -> Table:
    return [row for shape in shapes(fitted, variables) for row in shape.rows()]


def _test(fitted: Fitted, contrasts: Array) -> Test:
    return wald_test(fitted.model, 1.0 * contrasts)


@dataclass(frozen=True)
class _Columns:
    """A variable's own columns of the model matrix, as (columns, rows)."""

    fitted: Fitted
    variable: Variable

    def shape(self, partners: list[Variable]) -> Shape | None:
        """None where the rows cannot all take one value, as with a derived factor's empty level."""
        try:
            moves = self._moves(self.fitted.data.frame)
            overall, bends = self._span(moves), self._span(self._bends())
            joint = [
                (other, self._span(moves - self._moves(self._first(self.fitted.data.frame, other))))
                for other in partners
            ]
        except Refusal:
            return None
        tests = [(other, _test(self.fitted, span)) for other, span in joint if len(span)]
        return Shape(
            self.variable,
            _test(self.fitted, overall),
            is_curved=len(bends) > 0,
            nonlinear=_test(self.fitted, bends) if 0 < len(bends) < len(overall) else None,
            partners=tuple(sorted(tests, key=lambda each: by_clarity(each[1]))),
        )

    def _moves(self, frame: Frame) -> Array:
        """From one value for everyone to each row's own."""
        return self._at(frame) - self._at(self._first(frame, self.variable))

    def _bends(self) -> Array:
        """From the line between the lowest and the highest value."""
        frame = self.fitted.data.frame
        if self.variable.values is not None:
            return 0 * self._actual
        values = np.asarray(frame[self.variable.name], float)
        low, high = (
            self._at(self.variable.set_in(self.fitted.data, frame, np.array([end])))
            for end in (values.min(), values.max())
        )
        return self._actual - low - (high - low) * (values - values.min()) / (np.ptp(values) or 1)

    def _span(self, changes: Array) -> Array:
        """Contrasts of the parameters that are zero exactly if these changes move nothing."""
        fit, sizes = self.fitted.model.fit, np.linalg.norm(self._actual, axis=1)
        sizes[sizes == 0] = 1
        contrasts = []
        for places in fit.layout[:, self._change.columns]:
            kept = (places >= 0) & ~fit.aliased[places]
            scaled = (changes[kept] / sizes[kept, None]).T
            _, lengths, directions = np.linalg.svd(triangular_factor(scaled), full_matrices=False)
            directions = directions[lengths > 1e-11]
            rows = np.zeros((len(directions), len(fit.beta)))
            rows[:, places[kept]] = (
                np.where(np.abs(directions) > 1e-12, directions, 0) * sizes[kept]
            )
            contrasts.append(rows)
        return np.vstack(contrasts)

    @cached_property
    def _change(self) -> Change:
        return Change(self.fitted, self.variable.columns)

    @cached_property
    def _actual(self) -> Array:
        return self._at(self.fitted.data.frame)

    def _at(self, frame: Frame) -> Array:
        data = self.fitted.data
        x, _ = data.design.partial(frame, len(data), self.variable.columns)
        columns = np.array([x.column(index) for index in range(x.width)]).reshape(-1, len(data))
        if not np.isfinite(columns).all():
            raise Refusal("a term is not defined there.")
        return columns

    def _first(self, frame: Frame, variable: Variable) -> Frame:
        return variable.set_in(self.fitted.data, frame, frame[variable.name][:1])
