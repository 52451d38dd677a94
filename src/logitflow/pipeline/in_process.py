"""A study's stages run in this process, with no files: for notebooks, tests and simulations."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from logitflow.config.schema import Study
from logitflow.data.cleaning import clean
from logitflow.data.descriptives import describe
from logitflow.data.readers.source import Source
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles, Sample
from logitflow.imputation.account import account
from logitflow.imputation.imputed import Imputed
from logitflow.imputation.imputer import Imputer
from logitflow.inference.fitting import fit_model
from logitflow.inference.imputed import fit_imputed
from logitflow.models.model import Fitted
from logitflow.models.protocol import Spec
from logitflow.pipeline import settings, stages
from logitflow.pipeline.stages import Bundle
from logitflow.presentation.results import Results
from logitflow.results.bundles import as_json
from logitflow.syntax.terms import Usage
from logitflow.validation.bootstrap import bootstrap
from logitflow.validation.classification import Rules
from logitflow.validation.crossvalidation import cross_validate
from logitflow.validation.evaluation import Evaluation
from logitflow.validation.folds import Folds
from logitflow.validation.refitting import Arrays, Shard


@dataclass(frozen=True)
class Run:
    """Each stage has the settings of the workflow's job, and runs when it is first needed."""

    study: Study
    sample: Sample
    test: Sample | None = None

    @classmethod
    def on(cls, study: Study, source: Source, test: Source | None = None) -> Self:
        """The sources stand for the files that the study names."""
        recipe, roles = Recipe(**settings.recipe(study)), Roles(**settings.roles(study))
        recipe.check_names(source.names)
        usage = Usage.of(study.formulas.values())
        auxiliary = study.imputation.auxiliary if study.imputation else None
        sample = clean(source, recipe, roles, usage, None, study.carried, auxiliary)
        if (test := source if study.validation.test else test) is None:
            return cls(study, sample)
        like, roles = sample.frame[roles.outcome], replace(roles, fold=None)
        tested = clean(test, sample.recipe, roles, usage, like, study.validation.by, auxiliary)
        return cls(study, sample, tested)

    @cached_property
    def models(self) -> dict[str, Fitted]:
        return {name: self._fit(self._job("fit", name)) for name in self.study.formulas}

    @cached_property
    def results(self) -> Results:
        return self.results_of(self.describe(), self.infer(), self.explain(), self.evaluation)

    def results_of(self, *bundles: Bundle) -> Results:
        """By way of JSON, as the checks and the figures get them in the workflow."""
        whole = {key: each[key] for each in bundles for key in each if key != "roc"}
        return Results(json.loads(as_json(whole)), self.study.model_dump())

    def describe(self) -> Bundle:
        job, sample, imputed = self._job("describe"), self.sample, self._imputed
        completed = imputed.pairs(sample, self.test) if imputed else ()
        bundle = describe(sample, job["formulas"], job["publication"], self.test, completed)
        return bundle | account(sample, imputed, job["smallest_group"]) if imputed else bundle

    def infer(self) -> Bundle:
        job, with_gaps = self._job("infer"), self.sample if self._imputed else None
        replicates = self._replicates.__getitem__
        bundle = stages.infer(self.models, job["order"], replicates, job["grid"], with_gaps)
        if job["univariable"]:
            bundle |= stages.univariable(self.models, **job["univariable"])
        return bundle

    def explain(self, unasked: bool = True) -> Bundle:
        """Without the `unasked` effects it is quicker, and the checks need none of them."""
        job = self._job("explain")
        return stages.explain(
            self.models,
            job["level"],
            self._folds,
            self._held_out.__getitem__,
            job["explains"] and unasked,
            job["smallest_group"],
            job["effects"],
            self._replicates.__getitem__,
        )[0]

    @cached_property
    def evaluation(self) -> Bundle:
        if self.study.report.aim == "explain":
            return {}
        job = self._job("evaluate")
        evaluation = Evaluation(
            Rules(**job["rules"]), job["level"], self._folds, job["by"], job["smallest_group"]
        )
        held_out, replicates = self._held_out.__getitem__, self._replicates.__getitem__
        return evaluation.run(self._judged, held_out, replicates, self.test)

    def _job(self, stage: str, model: str | None = None) -> dict[str, Any]:
        return settings.values(self.study, stage, model)

    def _fit(self, job: dict[str, Any]) -> Fitted:
        spec = Spec(**job["spec"])
        if self._imputed:
            return fit_imputed(self._imputer, self._imputed, spec, job["level"])
        return fit_model(self.sample, spec, job["level"], job["intervals"])

    @cached_property
    def _imputer(self) -> Imputer:
        auxiliary = self.sample.account.auxiliary or ()
        return Imputer(self.sample, auxiliary=auxiliary, **settings.imputer(self.study))

    @cached_property
    def _imputed(self) -> Imputed | None:
        asked = self.study.imputation
        return self._imputer.impute(range(asked.datasets)) if asked else None

    @cached_property
    def _judged(self) -> dict[str, Fitted]:
        """Predictions are judged with the gaps filled in without the outcome."""
        if not self._imputed:
            return self.models
        return {
            name: replace(Fitted.on(each.model, self.sample), imputer=self._imputer)
            for name, each in self.models.items()
        }

    @cached_property
    def _folds(self) -> Folds:
        return Folds(self.sample, **self._job("cross_validate")["folds"])

    @cached_property
    def _held_out(self) -> dict[str, Arrays]:
        if not self._folds.count:
            return {name: {} for name in self.models}
        rules = Rules(**self._job("cross_validate")["rules"])
        return {
            name: cross_validate(fitted, self._folds, rules, Shard())
            for name, fitted in self._judged.items()
        }

    @cached_property
    def _replicates(self) -> dict[str, Arrays]:
        job = self._job("bootstrap")
        if not job["replicates"]:
            return {name: {} for name in self.models}
        return {
            name: bootstrap(fitted, job["replicates"], job["seed"], Shard(), None, job["optimism"])
            for name, fitted in self._judged.items()
        }
