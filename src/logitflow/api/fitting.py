"""Where a model comes from: a formula and a table, or a saved file."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from logitflow.api.keywords import MODEL, in_keywords, naming_keywords
from logitflow.api.regression import Regression
from logitflow.api.study import OneModelStudy
from logitflow.data.sample import Sample
from logitflow.data.suspect_codes import suspect_codes
from logitflow.errors import Refusal
from logitflow.inference import summary
from logitflow.models.model_file import read_model
from logitflow.syntax.terms import parse_formula


def fit(
    formula: str,
    data: Any,
    *,
    family: str = "binomial",
    link: str | None = None,
    method: str = "ml",
    penalty: float | None = None,
    mixture: float | None = None,
    event: object = None,
    trials: str | None = None,
    weights: str | None = None,
    weight_kind: str | None = None,
    cluster: str | None = None,
    strata: str | None = None,
    level: float = 0.95,
    intervals: str = "wald",
    covariance: str = "model",
    imputation: Mapping[str, Any] | None = None,
    filter: str | None = None,
    missing: Mapping[str, Any] | None = None,
    levels: Mapping[str, Any] | None = None,
    derive: Mapping[str, str] | None = None,
    seed: int = 1,
) -> Regression:
    """Fit an R formula to the complete rows of a pandas, polars or Arrow table, or with
    `imputation` to all that have an outcome. The keywords are the config's."""
    if not isinstance(formula, str):
        raise Refusal("the formula comes first, as text: fit('y ~ x', data).")
    if method == "saturated":
        raise Refusal("the saturated model has no formula; a study's comparison table holds it.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise Refusal("seed must be a whole number, 0 or more.")
    with naming_keywords():
        outcome = {"column": parse_formula(formula).outcome, "family": family, "trials": trials}
        steps = {"missing": missing or {}, "levels": levels or {}, "derive": derive or {}}
        manner = {"link": link, "method": method, "penalty": penalty, "mixture": mixture}
        weighting = {"weights": weights, "weight_kind": weight_kind}
        config = {
            "data": {"path": "", "filter": filter, **steps},
            "outcome": outcome | {"event": None if event is None else str(event)},
            "design": weighting | {"cluster": cluster, "strata": strata},
            "inference": {"level": level, "intervals": intervals, "covariance": covariance},
            "models": {MODEL: {"formula": formula, **manner}},
            "imputation": imputation,
            "seed": int(seed),
        }
        study = OneModelStudy(config, data)
    for message in [*_codes_in_scale(study.sample), *summary.warnings(study.fitted.model)]:
        warnings.warn(in_keywords(message), stacklevel=2)
    return Regression(study.fitted.model, study)


def _codes_in_scale(sample: Sample) -> list[str]:
    """A code for no answer would pass for a class, and no coefficient would show it."""
    rows = suspect_codes(sample, []) if sample.outcome.has_several_classes else []
    return [
        f"Suspect code: {code:g} in '{row['column']}' stands apart, and was fitted as a class. "
        "If it means no answer, make it missing."
        for row in rows
        for code in row["codes"]
    ]


def load(path: str | Path) -> Regression:
    """A model saved by `Regression.save`, or by a study in results/models."""
    return Regression(read_model(path))
