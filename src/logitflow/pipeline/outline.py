"""What the checks, the figures and the report need to know of a model's form."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from logitflow.errors import Refusal
from logitflow.formula.structure import structure
from logitflow.inference.coefficients import parameter_estimates
from logitflow.inference.univariable import variables_behind
from logitflow.inference.variables import grid, variables
from logitflow.models.conditional import matched_sets
from logitflow.models.model import Fitted, Model
from logitflow.models.penalised import PenalisedFit, mixture_of
from logitflow.numerics.arrays import spanning
from logitflow.results.tables import Row

_MOST_PATHS = 100


def outline(fitted: Fitted) -> Row:
    model, design, sample = fitted.model, fitted.model.design, fitted.sample
    slopes = int((~model.fit.aliased & (model.term_of >= 0)).sum())
    sizes = sample.outcome.class_sizes(sample.expanded)
    events = min(sizes, default=0)
    if design.formula.sets:  # a set without both a case and a control tells nothing
        events = int(matched_sets(fitted.data).cases.sum())
    form = structure(design)
    thresholds = [each.term for each in model.parameters if each.kind == "threshold"]
    form["parts_by_name"] |= {name: [[]] for name in thresholds}
    return {
        "formula": model.spec.formula,
        "family": model.spec.family,
        "link": model.spec.link_function.name,
        "method": model.spec.method,
        "has_predictors": model.has_predictors,
        "is_fixed": model.is_fixed,
        "is_quasi": model.training.is_quasi,
        "has_errors": model.fit.has_errors,
        "choice": {} if model.fit.has_errors else _choice(model),
        "has_profile": model.profile is not None,
        "is_robust": model.is_robust,
        "overdispersed": model.overdispersed is not None,
        "dependent": model.is_dependent,
        "df": min(np.ravel(parameter_estimates(model, model.trusted).df).tolist(), default=np.inf),
        "slopes": slopes,
        "class_sizes": sizes,
        "events_per_parameter": events / slopes if sizes and slopes else None,
        "offsets": [str(node.children[0]) for node in design.formula.offsets],
        "levels": {str(node): design.levels(node) for node in design.formula.components},
        "variables": {str(node): each for node, each in variables_behind(fitted.data).items()},
        "thresholds": thresholds,
        **_groups(fitted),
        **form,
    }


def _groups(fitted: Fitted) -> Row:
    fit, formula = fitted.model.fit, fitted.model.design.formula
    return {
        "structure": formula.structure,
        "sets": sorted(formula.sets),
        "groups": [
            {"columns": list(each), "count": int(fitted.data.groups(each).max()) + 1}
            for each in formula.groupings
        ],
        "informative_sets": len(matched_sets(fitted.data).sizes) if formula.sets else None,
        "singular": [list(each) for each in fit.singular_terms],
        "nodes": getattr(fit, "nodes", None),
    }


def _choice(model: Model) -> Row:
    """What shrinkage or selection did. The path is of the largest columns, per SD; after
    imputation, in the first data set."""
    fit, fits = model.fit, [each.fit for each in model.datasets or [model]]
    tuned = [each.penalty for each in fits if isinstance(each, PenalisedFit)]
    if not isinstance(fit, PenalisedFit):
        return {"selects": fit.selects}
    path = (fit.path * fit.spread).T if fit.path.size else np.zeros((len(fit.beta), 0))
    sizes = np.abs(path).max(axis=1, initial=0)
    order = np.lexsort((-sizes, -np.abs(fit.beta * fit.spread) if fit.path.size else sizes))
    columns = order[sizes[order] > 0][:_MOST_PATHS]
    return {
        "selects": fit.selects,
        "mixture": mixture_of(fit.spec.method, fit.spec.mixture),
        "penalty_range": [min(tuned), max(tuned)],
        "columns": columns,
        "path": path[columns],
        **{
            key: getattr(fit, key)
            for key in ("penalty", "penalties", "inner_deviance", "inner_error")
        },
    }


def link_curves(models: list[Fitted]) -> dict[str, Row]:
    curves = {}
    for fitted in models:
        if found := fitted.in_sample.link_curve():
            eta = spanning(found[0], 200)
            curves[fitted.model.spec.link_function.name] = {"eta": eta, "mean": found[1](eta)}
    return curves


def predictor_line(models: Mapping[str, Fitted]) -> Row | None:
    """The linear predictor along its variable, in the first model that has just one number."""
    for name, fitted in models.items():
        model, formula = fitted.model, fitted.model.design.formula
        if len(formula.columns) != 1 or formula.offsets or model.fit.separated.any():
            continue
        if not model.fit.has_errors:
            continue
        (variable,) = variables(fitted.data)
        if variable.values is None and fitted.in_sample.link_curve():
            values = grid(np.asarray(fitted.data.frame[variable.name]))
            with suppress(Refusal), np.errstate(all="ignore"):  # a term may have gaps in its domain
                means = model.means_at({variable.name: values}, len(values), model.level)
                line = {key: model.spec.link_function(each) for key, (each,) in means.items()}
                return {"model": name, "variable": variable.name, "values": values, **line}
    return None
