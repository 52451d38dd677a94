"""Fit one model to the sample, and choose its errors."""

from dataclasses import replace

import numpy as np

from logitflow.data.sample import Sample
from logitflow.errors import Refusal
from logitflow.formula.design import Design
from logitflow.inference.coefficients import variance_parameters
from logitflow.inference.covariance import overdispersed_covariance, robust_covariance
from logitflow.inference.matching import refuse_matched
from logitflow.inference.profiles import profile_columns
from logitflow.models.model import Fitted, Model, Training
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import InSample, Spec
from logitflow.models.records import Covariance
from logitflow.results.tables import SIGNIFICANT


def fit_model(
    sample: Sample,
    spec: Spec,
    level: float = 0.95,
    intervals: str = "wald",
    design: Design | None = None,
) -> Fitted:
    data = Patterns.build(sample, spec.formula, design)
    refuse_matched(data)
    if spec.estimator.needs_likelihood and (sample.roles.sampled or _is_quasi(spec, data)):
        cause = (
            "sampling weights"
            if sample.roles.sampled
            else f"the {spec.family} family on a 0/1 outcome"
        )
        raise Refusal(
            f"method: {spec.method} chooses by AIC, and with {cause} there is none. Use "
            "method: lasso."
        )
    fit, n = spec.estimator.fit(data), sample.observations
    if fit.rank >= n and not spec.shrinks:
        raise Refusal(
            f"it has a parameter for each of the {n:,} rows. Use fewer terms or, for that "
            "baseline, method: saturated."
        )
    in_sample = fit.on(data)
    likelihood = in_sample.likelihood()
    own = Covariance(fit.root, np.inf)
    if fit.has_dispersion and fit.has_errors:
        own = Covariance(fit.root * np.sqrt(likelihood.dispersion), n - fit.rank)
    training = Training(n, sample.account.classes, _rows_key(sample), _is_quasi(spec, data))
    training = replace(training, ranges=_ranges(data))
    if training.is_quasi and not spec.kind.fits("binary"):
        raise Refusal(
            f"{sample.outcome.name} is 0 or 1, which the {spec.family} family does not fit. Use "
            "binomial or, for risk ratios, poisson."
        )
    model = Model(sample.roles, sample.recipe, data.design, training, fit, likelihood, own)
    model = replace(_with_errors(model, in_sample), level=level)
    if intervals == "profile" and model.has_likelihood_tests:
        model = replace(model, profile=profile_columns(in_sample, likelihood.dispersion, level))
    return Fitted(replace(model, variances=variance_parameters(Fitted(model, data))), data)


def _with_errors(model: Model, in_sample: InSample) -> Model:
    sample, root = in_sample.data.sample, model.fit.root
    if not model.fit.has_errors:
        return model
    if model.is_robust:
        if (rows := in_sample.working_rows()) is None:
            raise Refusal("this kind of model has no robust errors.")
        return replace(model, covariance=robust_covariance(sample, root, rows))
    if (test := in_sample.overdispersion()) and test.p_value < SIGNIFICANT:
        rows, leverage = in_sample.working_rows(), in_sample.leverage
        assert rows is not None and leverage is not None
        return replace(model, overdispersed=overdispersed_covariance(sample, root, rows, leverage))
    return model


def _is_quasi(spec: Spec, data: Patterns) -> bool:
    """Counts of 0 or 1 over an exposure are still counts, whose rates the family does describe."""
    if data.sample.outcome.has_two_classes:
        return spec.kind.outcome != "binary"
    if data.sample.account.classes or data.rows.offset is not None:
        return False
    return bool(((data.y == 0) | (data.y == 1)).all())


def _ranges(data: Patterns) -> dict[str, list[float]]:
    numeric = [name for name, outline in data.design.columns.items() if outline is None]
    columns = {name: np.asarray(data.frame[name]) for name in numeric}
    return {name: [float(each.min()), float(each.max())] for name, each in columns.items()}


def _rows_key(sample: Sample) -> list[float]:
    """Sums that do not depend on the rows' order; the first, a checksum, wraps around."""
    places = sample.places
    outcome = sample.y if sample.is_plain else sample.y * sample.weights
    size = sample.weights if sample.trials is None else sample.weights * sample.trials
    return [
        int(places @ places) % 1_000_003,
        float(places.sum()),
        float(np.einsum("i,i", outcome, places)),
        float(places.sum() if sample.is_plain else np.einsum("i,i", size, places)),
    ]
