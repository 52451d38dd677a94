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
from logitflow.inference.estimates import Estimates
from logitflow.inference.jackknife import deleted_scores
from logitflow.models.model import Fitted
from logitflow.models.nesting import embedding
from logitflow.numerics.arrays import Array
from logitflow.numerics.matrix import Matrix
from logitflow.numerics.survey import cluster_gram
from logitflow.results.tables import Row, Table


class Effect(NamedTuple):
    model: str
    key: Row  # the same for the same effect in another model
    value: float
    gradient: Array


def effect_changes(models: Mapping[str, Fitted], effects: list[Effect], level: float) -> Table:
    alike = defaultdict(list)
    for effect in effects:
        alike[tuple(effect.key.values())].append(effect)
    sample = next(iter(models.values())).sample
    by_individual = bool(sample.roles.trials) and not any(
        each.model.is_dependent for each in models.values()
    )

    @cache
    def is_nested(small: str, large: str) -> bool:
        a, b = models[small], models[large]
        is_smaller = a.model.fit.rank < b.model.fit.rank
        is_kin = is_smaller and b.model.fit.boundary_parameters(a.model.fit) is not None
        return is_kin and embedding(a, b) is not None

    @cache
    def influence(name: str) -> Callable[[Array], Array] | None:
        return _influence(replace(models[name]), by_individual)

    table = []
    for same in alike.values():
        pairs = [(a, b) for a, b in permutations(same, 2) if is_nested(a.model, b.model)]
        used = {each.model: each for pair in pairs for each in pair}
        columns = {name: of(used[name].gradient) for name in used if (of := influence(name))}
        if not columns:
            continue
        place = {name: at for at, name in enumerate(columns)}
        covariance = _covariance(sample, list(columns.values()), by_individual)
        for small, large in (pair for pair in pairs if all(each.model in place for each in pair)):
            a, b = place[small.model], place[large.model]
            variance = covariance[a, a] + covariance[b, b] - 2 * covariance[a, b]
            # In a balanced design the two can be one estimate.
            error = np.sqrt(variance) if variance > 1e-10 * covariance[a, a] else np.nan
            df = min(models[each.model].model.trusted.df for each in (small, large))
            change = Estimates.single(large.value - small.value, error, df)
            (row,) = change.table(
                level, "estimate", "std_error", "conf_low", "conf_high", "p_value"
            )
            table.append({"smaller": small.model, "larger": large.model, **small.key, **row})
    return table


def _influence(fitted: Fitted, by_individual: bool) -> Callable[[Array], Array] | None:
    """From an effect's gradient to each row's share of its error."""
    model, data, in_sample = fitted.model, fitted.data, fitted.in_sample
    root = model.fit.root
    if by_individual:  # a row of trials holds many independent people
        with np.errstate(all="ignore"):
            slope = in_sample.derivatives.by_predictor[0, 0] / in_sample.variances()
            each = np.nan_to_num(slope * (data.y - in_sample.means[0]))
        return lambda gradient: data.to_expanded(each * data.rows.x.times(gradient @ root @ root.T))
    if (rows := in_sample.working_rows()) is None:
        return None
    x, scores, _ = rows
    if takes_jackknife(model.roles):
        assert data.sample.survey.clusters is not None
        scores = deleted_scores(*rows, data.sample.survey.clusters)
    elif model.overdispersed and (leverage := in_sample.leverage) is not None:
        scores = scores / np.where(leverage < 1 - 1e-8, 1 - leverage, 1)
    return lambda gradient: scores * x.times(gradient @ root @ root.T)


def _covariance(sample: Sample, influences: list[Array], by_individual: bool) -> Array:
    x, survey = Matrix.of(len(influences[0]), influences, intercept=False), sample.survey
    if by_individual:
        return x.gram(sample.expanded.weights)
    if takes_jackknife(sample.roles):
        assert survey.clusters is not None
        return cluster_gram(x, np.ones(x.rows), survey.clusters) * (
            1 - 1 / survey.analysed_clusters
        )
    return survey.variance(x, np.ones(x.rows))
