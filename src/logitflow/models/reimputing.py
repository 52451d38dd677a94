"""Refits that impute again, each from its own training rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any
from zlib import crc32

import numpy as np

from logitflow.data.sample import Sample
from logitflow.formula.design import Design
from logitflow.imputation.imputer import Imputer
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Fit, refit_each
from logitflow.models.records import Refits
from logitflow.numerics.arrays import Array

_MOST_DATASETS = 20  # more would hardly change a mean prediction
_CYCLES = 5


def refit_imputed(imputer: Imputer, design: Design, fits: Sequence[Fit], weights: Array) -> Refits:
    """Under each row of `weights`, the mean over fresh data sets. `fits` are the full sample's."""
    found = [_refit(imputer, design, fits[:_MOST_DATASETS], each) for each in weights]

    def joined(key: str) -> Array:
        return np.array([[getattr(one, key)[0] for one in each] for each, _ in found])

    with np.errstate(invalid="ignore"):
        parts: dict[str, Any] = {
            key: joined(key).mean(axis=1) for key in ("estimate", "beta", "direction")
        }
    parts |= {key: joined(key).any(axis=1) for key in ("separated", "lost_level", "failed")}
    parts["kept"] = (joined("estimate") != 0).mean(axis=1)
    return Refits(**parts, forecasts=lambda: np.array([each() for _, each in found]))


def _refit(
    imputer: Imputer, design: Design, fits: Sequence[Fit], weights: Array
) -> tuple[list[Refits], Callable[[], Array]]:
    sample, spec = imputer.sample, fits[0].spec
    counts = weights.reshape(-1, len(sample)).sum(axis=0) / sample.expanded.row_totals(np.ones(1))
    # The rows themselves choose the random stream, so that neither shard nor model changes it.
    stream = crc32(counts.astype(np.float32).tobytes())
    imputed = imputer.impute(range(len(fits)), counts, [stream], _CYCLES)

    def refit(full: Fit, training: Sample, unseen: Sample) -> Refits:
        data, judged = (Patterns.build(each, spec.formula, design) for each in (training, unseen))
        return refit_each(
            lambda own: spec.estimator.fit(replace(data, weights=own), full),
            judged,
            full,
            weights[None],
        )

    # Every row is forecast as a new one would be, also those that trained the model.
    refits = list(map(refit, fits, imputed.samples(sample), imputed.model.samples(sample)))
    return refits, lambda: sample.outcome.average(np.array([one.forecasts()[0] for one in refits]))
