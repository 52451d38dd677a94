"""What is particular to several classes: the confusion matrix, and each class against the rest."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from logitflow.models.model import Fitted
from logitflow.outcomes.classes import against_the_rest
from logitflow.results.tables import Table, labelled, rows_of
from logitflow.validation.classification import roc_columns
from logitflow.validation.explorer import Steps
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.performance import Judge, observed_expected, without_interval
from logitflow.validation.refitting import Arrays
from logitflow.validation.two_classes import TwoClassJudge


class ClassJudge(TwoClassJudge):
    def metrics(self, forecasts: Forecasts, sample: str, in_subgroup: bool = False) -> Table:
        table = Judge.metrics(self, forecasts, sample, in_subgroup)
        for at, name in enumerate(self.fitted.model.predicted_classes):
            one, rows = _one_class(forecasts, at), []
            if self.calibrates(sample):
                row = observed_expected(replace(one, values=forecasts.values[at]), self.level)
                rows = [row if self.is_fair(sample, in_subgroup) else without_interval(row)]
            table += [row | {"class": name} for row in self._beside(rows, one, sample, in_subgroup)]
        return table

    def tables(self, forecasts: Forecasts, sample: str, folds: Arrays) -> dict[str, Table]:
        tables = defaultdict(list, confusion=self._confusion(forecasts))
        for at, name in enumerate(self.fitted.model.predicted_classes):
            one = _one_class(forecasts, at)
            if not (one.ranking.has_both_classes and self.fitted.model.has_predictors):
                continue
            found = {
                "roc": rows_of(roc_columns(one.ranking)),
                "roc_lines": [Steps.of(one, [], self.smallest_group).roc_line()],
                **self._calibration(one),
            }
            for table, rows in found.items():
                tables[table] += labelled(rows, **{"class": name})
        return tables

    @staticmethod
    def between(models: Mapping[str, Fitted], sample: str) -> dict[str, Table]:
        return {}

    def _confusion(self, forecasts: Forecasts) -> Table:
        """Each row is put in its most probable class; of equals, the first."""
        names = self.fitted.model.predicted_classes
        cells = forecasts.y * len(names) + forecasts.values.round(12).argmax(axis=0)
        counts = np.bincount(cells, forecasts.weights, len(names) ** 2)
        observed, predicted = np.repeat(names, len(names)), names * len(names)
        return rows_of({"observed": observed, "predicted": predicted, "n": counts.round(9)})


def _one_class(forecasts: Forecasts, at: int) -> Forecasts:
    y = 1.0 * (forecasts.y == at)
    return replace(forecasts, y=y, values=against_the_rest(forecasts.values, at))
