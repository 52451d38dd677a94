"""How an average effect changes from a model to one that contains it (Mize, Doan and Long 2019).

Both estimates come from the same rows, so each row's influence on the one is set against its
influence on the other, and the design gives the variance of the total.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from logitflow.data.sample import Sample
from logitflow.inference.covariance import takes_jackknife
from logitflow.inference.estimates import Estimates, pool_tables
from logitflow.inference.jackknife import deleted_scores
from logitflow.models.model import Fitted
from logitflow.models.nesting import embedding
from logitflow.numerics.arrays import Array
from logitflow.numerics.matrix import Matrix
from logitflow.results.tables import Row, Table


class Effect(NamedTuple):
    model: str
    key: Row  # the same for the same effect in another model
    value: float
    gradient: Array
    dataset: int = 0  # among those imputed


def effect_changes(models: Mapping[str, Fitted], effects: list[Effect], level: float) -> Table:
    if datasets := (first := next(iter(models.values()))).datasets:
        tables = [
            effect_changes(
                {name: fitted.datasets[at] for name, fitted in models.items()},
                [each for each in effects if each.dataset == at],
                level,
            )
            for at in range(len(datasets))
        ]
        return pool_tables(tables, {"": first.model.trusted.df}, level)

    @cache
    def is_nested(small: str, large: str) -> bool:
        a, b = models[small].model.fit, models[large].model.fit
        if not (a.has_errors and b.has_errors):
            return False
        is_kin = a.rank < b.rank and b.boundary_parameters(a) is not None
        return is_kin and embedding(models[small], models[large]) is not None

    @cache
    def influence(name: str, by_individual: bool) -> Callable[[Array], Array] | None:
        return _influence(replace(models[name]), by_individual)

    alike, table = defaultdict(list), []
    for effect in effects:
        alike[tuple(effect.key.values())].append(effect)
    for same in alike.values():
        shares: dict[tuple[str, bool], Array | None] = {}
        for small, large in permutations(same, 2):
            if not is_nested(small.model, large.model):
                continue
            # Rows of trials that only the smaller model finds clumped merely lack its predictors.
            fitted = models[large.model]
            by_individual = bool(fitted.model.roles.trials) and not fitted.model.is_dependent
            for each in (small, large):
                if (each.model, by_individual) not in shares:
                    of = influence(each.model, by_individual)
                    shares[each.model, by_individual] = of(each.gradient) if of else None
            a, b = (shares[each.model, by_individual] for each in (small, large))
            error = np.nan
            # In a balanced design the two can be one estimate.
            if a is not None and b is not None and np.abs(b - a).max() > 1e-6 * np.abs(a).max():
                error = np.sqrt(_variance(fitted.sample, b - a, by_individual))
            change = Estimates.single(large.value - small.value, error, fitted.model.trusted.df)
            (row,) = change.table(
                level, "estimate", "std_error", "conf_low", "conf_high", "p_value"
            )
            table.append({"smaller": small.model, "larger": large.model, **small.key, **row})
    return table


def _influence(fitted: Fitted, by_individual: bool) -> Callable[[Array], Array] | None:
    """From an effect's gradient to each row's share of its error."""
    model, data, in_sample = fitted.model, fitted.data, fitted.in_sample
    root = model.fit.root
    if (
        by_individual and in_sample.variances() is not None
    ):  # a row of trials holds many independent people
        with np.errstate(all="ignore"):
            slope = in_sample.derivatives.by_predictor[0, 0] / in_sample.variances()
            each = np.nan_to_num(slope * (data.y - in_sample.means[0]))
        return lambda gradient: data.to_expanded(each * data.rows.x.times(gradient @ root @ root.T))
    if (rows := in_sample.working_rows()) is None:
        return None
    (x, scores, _), count = rows, len(data.sample)
    if takes_jackknife(model.roles):
        assert data.sample.survey.clusters is not None
        scores = deleted_scores(*rows, np.tile(data.sample.survey.clusters, x.rows // count))
    elif model.overdispersed and (leverage := in_sample.leverage) is not None:
        scores = scores / np.where(leverage < 1 - 1e-8, 1 - leverage, 1)
    return lambda gradient: (
        (scores * x.times(gradient @ root @ root.T)).reshape(-1, count).sum(axis=0)
    )


def _variance(sample: Sample, shares: Array, by_individual: bool) -> float:
    """Of their total."""
    survey = sample.survey
    if by_individual:
        return float(sample.expanded.weights @ shares**2)
    if takes_jackknife(sample.roles):
        assert survey.clusters is not None
        totals = np.bincount(survey.clusters, shares)
        return float(totals @ totals) * (1 - 1 / len(totals))
    return max(float(survey.variance(Matrix.of(len(shares), []), shares)[0, 0]), 0)
