"""One model over imputed data sets: its pooled fit, and the complete rows' answer beside it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from logitflow.columns.column import is_missing, take
from logitflow.data.sample import Sample
from logitflow.errors import Refusal
from logitflow.formula.design import Design
from logitflow.imputation.imputed import Imputed
from logitflow.imputation.imputer import Imputer
from logitflow.inference.coefficients import coefficients, parameter_estimates, variance_parameters
from logitflow.inference.fitting import fit_model
from logitflow.models.model import Fitted, Model
from logitflow.models.protocol import Spec
from logitflow.models.records import Covariance, Likelihood
from logitflow.numerics.arrays import triangular_factor
from logitflow.results.tables import Table, labelled


def fit_imputed(imputer: Imputer, imputed: Imputed, spec: Spec, level: float) -> Fitted:
    fitted = fit_pooled(imputed.samples(imputer.sample), spec, level, imputer.design(spec.formula))
    model = replace(fitted.model, imputation=imputed.model)
    return replace(fitted, model=model, imputer=imputer)


def fit_pooled(
    samples: Iterable[Sample], spec: Spec, level: float, design: Design | None = None
) -> Fitted:
    """Without a `design`, the first data set gives all of them their knots and levels."""
    each: list[Fitted] = []
    for sample in samples:
        each.append(fit_model(sample, spec, level, design=design))
        design = each[0].model.design
    # All rest on one kind of error: that which most of them call for.
    overdispersed = 2 * sum(bool(one.model.overdispersed) for one in each) >= len(each)
    models = [
        replace(one.model, overdispersed=one.model.trusted if overdispersed else None)
        for one in each
    ]
    datasets = tuple(Fitted(model, one.data) for model, one in zip(models, each, strict=True))
    fitted = Fitted(_pooled(models), each[0].data, datasets)
    return replace(fitted, model=replace(fitted.model, variances=variance_parameters(fitted)))


def _pooled(models: list[Model]) -> Model:
    first, fits = models[0], [each.fit for each in models]
    with np.errstate(invalid="ignore"):
        means = {
            key: np.mean([getattr(fit, key) for fit in fits], axis=0)
            for key in ("estimate", "beta", "direction", "deviance", "non_estimable")
        }
    model = replace(
        first,
        fit=replace(first.fit, aliased=np.any([fit.aliased for fit in fits], axis=0), **means),
        likelihood=Likelihood._make(np.mean([each.likelihood for each in models], axis=0).tolist()),
        datasets=tuple(models),
    )
    if not first.fit.has_errors:
        return model

    def total(own: Covariance) -> Covariance:
        root = np.nan_to_num(parameter_estimates(model, own).root, posinf=0, neginf=0)
        return replace(own, root=triangular_factor(root.T).T)

    robust = model.overdispersed and total(model.overdispersed)
    return replace(model, covariance=total(model.covariance), overdispersed=robust)


def complete_cases(model: Model, sample: Sample, columns: Iterable[str]) -> Table:
    """From the rows that a study of these `columns` would have had without imputation, if they can
    be fitted."""
    gaps = [is_missing(sample.frame[name]) for name in columns]
    rows = np.flatnonzero(~np.any([np.zeros(len(sample), bool), *gaps], axis=0))
    complete = replace(sample, frame=take(sample.frame, rows), places=sample.places[rows])
    if len(rows) and np.ptp(complete.y):
        with suppress(Refusal):
            found = fit_model(complete, model.spec, model.level, design=model.design).model
            return labelled(coefficients(found), n=found.training.n)
    return []
