"""Each model's predictive performance, on each kind of sample, gathered into tables."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from logitflow import limits
from logitflow.data.sample import Sample
from logitflow.data.split import shared_clusters
from logitflow.errors import within
from logitflow.models.model import Fitted
from logitflow.results.tables import Row, Table, labelled
from logitflow.validation.bootstrap import mean_optimism
from logitflow.validation.classes import ClassJudge
from logitflow.validation.classification import Rules
from logitflow.validation.crossvalidation import OF_PAIRS, pooled_metrics, repeats_of
from logitflow.validation.folds import Folds
from logitflow.validation.forecasts import Forecasts
from logitflow.validation.instability import instability
from logitflow.validation.performance import Judge, MatchedJudge, metric_row, moved_to
from logitflow.validation.refitting import Arrays, Resampled, flag_counts, of_class
from logitflow.validation.subgroups import check_subgroups, subgroup_performance
from logitflow.validation.two_classes import TwoClassJudge


@dataclass
class Evaluation:
    rules: Rules
    level: float
    folds: Folds
    by: Sequence[str] = ()
    smallest_group: int = 1
    tables: dict[str, Table] = field(default_factory=lambda: defaultdict(list))

    def run(
        self,
        models: Mapping[str, Fitted],
        held_out: Resampled,
        replicates: Resampled,
        test: Sample | None,
    ) -> dict[str, Table]:
        training = self.folds.sample
        kind = TwoClassJudge if training.outcome.has_two_classes else Judge
        kind = MatchedJudge if training.is_matched else kind
        kind = ClassJudge if training.outcome.has_several_classes else kind
        for each in filter(None, (training, test)):
            check_subgroups(each, self.by)
        # A fixed model has no refits, but stands beside those that do, and in the user's folds.
        refitted = training.roles.fold or not all(each.model.is_fixed for each in models.values())
        tested = {} if test is None else on_test_rows(models, test)
        for name, fitted in models.items():
            judge = kind(fitted, self.rules, self.level, self.smallest_group)
            apparent = self._judge(name, judge, "apparent", partial(Forecasts.of, fitted))
            if (results := held_out(name)) or (refitted and self.folds.count):
                self._cross_validated(name, judge, results)
            self._corrected(name, apparent, resampled := replicates(name))
            moves = instability(fitted, resampled, self.smallest_group)
            self.tables["instability"] += labelled(moves, model=name)
            if name in tested:
                self._judge(name, judge, "test", partial(Forecasts.of, tested[name], unseen=True))
        given = {name: each for name, each in models.items() if each.model.fit.has_errors}
        for sample, compared in (("apparent", given), ("test", tested)):
            for table, rows in (kind.between(compared, sample) if compared else {}).items():
                self.tables[table] += rows
        if test is not None:
            self.tables["test"] = [_account(training, test)]
        return self.tables

    def _judge(
        self,
        name: str,
        judge: Judge,
        sample: str,
        forecast: Callable[..., Forecasts],
        results: Arrays | None = None,
    ) -> Table:
        """Returns the metrics. Those of cross-validation's `results` cover all its repeats."""
        forecasts, pooled = forecast(), pooled_metrics(results or {})
        metrics = [
            moved_to(row, pooled[key]) if (key := self._key(row)) in pooled else row
            for row in judge.metrics(forecasts, sample)
        ]
        found = {"performance": metrics, **judge.tables(forecasts, sample, results or {})}
        if columns := self._subgroups(sample):
            by_row = forecasts if forecasts.rows is not None else forecast(by_row=True)
            found["subgroup_performance"] = [
                row for each in columns for row in subgroup_performance(judge, by_row, sample, each)
            ]
        for table, rows in found.items():
            self.tables[table] += labelled(rows, model=name, sample=sample)
        return metrics

    def _key(self, row: Row) -> str:
        """Of a metric, among the refits' results."""
        if "class" not in row:
            return row["metric"]
        return of_class(row["metric"], self.folds.sample.account.classes.index(row["class"]))

    def _subgroups(self, sample: str) -> list[str]:
        fold = self.folds.sample.roles.fold
        if self.folds.sample.is_matched:
            return []
        if fold and sample == "cv" and self.folds.count <= limits.SUBGROUPS:
            return list(dict.fromkeys([*self.by, fold]))
        return list(self.by)

    def _cross_validated(self, name: str, judge: Judge, results: Arrays) -> None:
        if results:
            self.tables["resampling"].append({"model": name, **flag_counts("cv", results["flags"])})
            self.tables["repeats"].append({"model": name, "count": repeats_of(results)})
        if not results or len(results["held_fold"]):  # some refit converged
            forecast = partial(Forecasts.held_out, judge.fitted, self.folds, results)
            self._judge(name, judge, "cv", forecast, results)

    def _corrected(self, name: str, apparent: Table, results: Arrays) -> None:
        if not results:
            return
        self.tables["resampling"].append(
            {"model": name, **flag_counts("bootstrap", results["flags"])}
        )
        optimism, rows = mean_optimism(results), []
        for row in apparent:
            if (key := self._key(row)) in optimism:
                metric, estimate = row["metric"], row["estimate"] - optimism[key]
                rows.append(
                    moved_to(row, estimate)
                    if metric in OF_PAIRS
                    else row | metric_row(metric, estimate)
                )
        self.tables["performance"] += labelled(rows, model=name, sample="optimism_corrected")


def on_test_rows(models: Mapping[str, Fitted], test: Sample) -> dict[str, Fitted]:
    key, tested = "validation.test" if test.recipe.test else "validation.test_data", {}
    for name, fitted in models.items():
        with within(f"{key}, model '{name}'"):
            tested[name] = Fitted.on(fitted.model, test)
    return tested


def _account(training: Sample, test: Sample) -> Row:
    return {
        "n": test.observations,
        "steps": test.account.steps,
        "missing": test.account.missing,
        "clusters": test.survey.analysed_clusters if test.roles.cluster else None,
        "shared_clusters": shared_clusters(training, test),
    }
