"""A study's analysis jobs, run in this process on DataFrames: simulations cannot wait for files."""

from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from logitflow.config.loader import load_study
from logitflow.data.cleaning import clean
from logitflow.data.descriptives import describe
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.imputation.account import account
from logitflow.imputation.imputer import Imputer
from logitflow.inference.fitting import fit_model
from logitflow.inference.imputed import fit_imputed
from logitflow.models.model import Fitted
from logitflow.models.protocol import Spec
from logitflow.pipeline.stages import explain, infer
from logitflow.presentation.results import Results
from logitflow.syntax.terms import Usage
from logitflow.validation.bootstrap import bootstrap
from logitflow.validation.classification import Rules
from logitflow.validation.crossvalidation import cross_validate
from logitflow.validation.evaluation import Evaluation
from logitflow.validation.folds import Folds
from logitflow.validation.refitting import Shard


def analyse(
    config: dict[str, Any],
    data: pd.DataFrame,
    test: pd.DataFrame | None = None,
    explains: bool = False,
) -> Results:
    """What the checks read. Only if it `explains` are effects estimated unasked."""
    study = load_study([], config | {"data": {"path": "data.csv", **config.get("data", {})}})
    outcome, validation, level = study.outcome, study.validation, study.inference.level
    roles = Roles(
        outcome.column,
        **outcome.model_dump(exclude={"column", "labels"}),
        **study.design.model_dump(),
        fold=validation.fold_column,
    )
    recipe = Recipe(**study.data.model_dump(exclude={"path", "labels"}), test=validation.test)
    usage, inference = Usage.of(study.formulas.values()), study.inference
    formulas, gaps = list(study.formulas.values()), study.imputation
    cleaned = partial(clean, roles=roles, usage=usage, auxiliary=gaps.auxiliary if gaps else None)
    sample, tested = cleaned(open_frame(data), recipe, carried=study.carried), None
    if (test := data if validation.test else test) is not None:
        tested = cleaned(open_frame(test), sample.recipe, like=sample.frame[roles.outcome])
    specs = {
        name: Spec(
            **model.model_dump() | {"family": study.families[name]},
            robust=inference.covariance == "robust",
        )
        for name, model in study.models.items()
    }
    if gaps:
        imputer = Imputer(sample, formulas, gaps.auxiliary, study.seed)
        imputed = imputer.impute(range(gaps.datasets))
        models = {name: fit_imputed(imputer, imputed, spec, level) for name, spec in specs.items()}
        judged = {
            name: replace(Fitted.on(each.model, sample), imputer=imputer)
            for name, each in models.items()
        }
    else:
        judged = models = {
            name: fit_model(sample, spec, level, inference.intervals)
            for name, spec in specs.items()
        }
    predicts, rules = study.report.aim != "explain", Rules(**study.classification.model_dump())
    folds = Folds(sample, validation.folds if predicts else 0, validation.repeats, study.seed)
    held_out = {
        name: cross_validate(fitted, folds, rules, Shard(0, 1)) if folds.count else {}
        for name, fitted in judged.items()
    }
    replicates = {
        name: bootstrap(fitted, inference.bootstrap, study.seed, Shard(), optimism=predicts)
        for name, fitted in judged.items()
    }
    asked = [each.model_dump() for each in study.effects]
    completed = imputed.pairs(sample, tested) if gaps else ()
    bundle = describe(sample, formulas, study.publication.model_dump(), tested, completed)
    bundle |= account(sample, imputed, study.report.smallest_group) if gaps else {}
    bundle |= infer(models, list(models), replicates.__getitem__, None, sample if gaps else None)
    bundle |= explain(
        models, level, folds, held_out.__getitem__, explains, 1, asked, replicates.__getitem__
    )[0]
    if predicts:
        bundle |= Evaluation(rules, level, folds, validation.by).run(
            judged, held_out.__getitem__, replicates.__getitem__, tested
        )
    return Results(bundle, study.model_dump())
