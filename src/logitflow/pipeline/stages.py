"""What each analysis job computes, over all the models. The workflow's scripts call these."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from logitflow.errors import within
from logitflow.formula.structure import structure
from logitflow.inference import comparison, diagnostics, effects
from logitflow.inference.coefficients import coefficients
from logitflow.inference.fitting import Fitted, one_by_one
from logitflow.inference.goodness import goodness_of_fit
from logitflow.inference.hypotheses import nested_tests, term_tests
from logitflow.inference.variables import variables
from logitflow.models.glm.surface import likelihood_grid
from logitflow.numerics.arrays import spanning
from logitflow.results.rows import Columns, Parked
from logitflow.results.tables import Row, labelled
from logitflow.validation.crossvalidation import out_of_fold
from logitflow.validation.folds import Folds
from logitflow.validation.refitting import Resampled

Bundle = dict[str, Any]
Models = Mapping[str, Fitted]


def infer(
    models: Models,
    order: list[str],
    replicates: Resampled,
    grid: dict[str, Any] | None,
) -> Bundle:
    """Coefficients, comparison and tests. A name in `order` that was not fitted is saturated."""
    bundle: Bundle = defaultdict(list)
    for name, fitted in one_by_one(models):
        with within(f"model '{name}'"):
            draws = replicates(name).get("estimate")
            bundle["coefficients"] += labelled(coefficients(fitted.model, draws), model=name)
            bundle["term_tests"] += labelled(term_tests(fitted), model=name)
            bundle["goodness_of_fit"] += labelled(goodness_of_fit(fitted), model=name)
    like = max(models.values(), key=lambda each: each.model.design.formula.intercept)
    rows = {
        name: comparison.model_row(models[name].model, replace(models[name]))
        if name in models
        else comparison.saturated_row(like.cells.sample, like.model)
        for name in order
    }
    bundle["comparison"], bundle["nested_tests"] = comparison.comparison(rows), nested_tests(models)
    bundle["models"] = {name: _outline(fitted) for name, fitted in models.items()}
    bundle["links"] = {each.model.family.link.name: _link_curve(each) for each in models.values()}
    if grid:
        name = grid["model"]
        with within(f"likelihood_grid, model '{name}'"):
            table, bundle["surface"] = likelihood_grid(
                models[name], grid["ranges"], grid["points"], grid["probes"]
            )
        bundle["likelihood_grid"] = labelled(table, model=name)
    for row in bundle["comparison"]:
        row["events_per_parameter"] = (
            bundle["models"].get(row["model"], {}).get("events_per_parameter")
        )
    return bundle


def _link_curve(fitted: Fitted) -> Row:
    """Over all probabilities, or over the outcome's range."""
    family, y = fitted.model.family, fitted.problem.y
    ends = (
        [0.0025, 0.9975]
        if family.name == "binomial"
        else family.start(np.array([y.min(), y.max()]))
    )
    eta = spanning(family.link(np.array(ends)), 200)
    return {"eta": eta, "mean": family.link.mean(eta)}


def _outline(fitted: Fitted) -> Row:
    """What the figures and the report need to know of a model's form."""
    model, design, units = fitted.model, fitted.model.design, fitted.cells.sample.units
    slopes = model.fit.rank - design.formula.intercept
    rarer = None
    if model.family.name == "binomial" and slopes:
        counts = units.y if units.counts is None else units.y * units.counts
        total = len(units.y) if units.counts is None else units.counts.sum()
        rarer = float(min(counts.sum(), total - counts.sum()) / slopes)
    return {
        "formula": model.spec.formula,
        "family": model.family.name,
        "link": model.family.link.name,
        "method": model.spec.method,
        "has_predictors": model.has_predictors,
        "overdispersed": model.overdispersed is not None,
        "dependent": model.is_dependent,
        "df": model.trusted.df,
        "events_per_parameter": rarer,
        "offsets": [str(node.children[0]) for node in design.formula.offsets],
        "parts": [[vars(part) for part in parts] for parts in design.parts],
        "levels": {str(node): design.levels(node) for node in design.formula.components},
        **structure(design),
    }


def explain(
    models: Models, level: float, folds: Folds, results: Resampled
) -> tuple[Bundle, Columns]:
    """Effects and diagnostics, and the columns of `predictions`."""
    bundle: Bundle = defaultdict(list)
    sample, parked = folds.sample, Parked()
    columns: Columns = [("row", sample.places), ("outcome", sample.y), ("fold", folds.labels(0))]
    repeats = max(folds.repeats_for(each.model) for each in models.values())
    columns += [(f"fold_{repeat + 1}", folds.labels(repeat)) for repeat in range(1, repeats)]
    for name, fitted in one_by_one(models):
        with within(f"model '{name}'"):
            found = variables(fitted.cells)
            bundle["marginal_effects"] += labelled(
                effects.marginal_effects(fitted, found, level), model=name
            )
            bundle["effect_curves"] += labelled(
                effects.effect_curves(fitted, found, level), model=name
            )
        bundle["variance_inflation"] += labelled(
            diagnostics.variance_inflation(fitted.model), model=name
        )
        rows = diagnostics.row_diagnostics(fitted)
        bundle["pictures"].append(
            {
                "model": name,
                "followers": {each.name: each.followers for each in found if each.followers},
                "exposures": [each.name for each in found if each.exposure],
                "too_many_levels": [
                    each.name for each in found if len(each.labels) > effects.MOST_LEVELS
                ],
                "observed": effects.observed_and_fitted(fitted, found),
                "binned": diagnostics.binned_residuals(fitted),
                "influence": diagnostics.influence_picture(rows),
            }
        )
        if folds.count:
            rows["out_of_fold"] = out_of_fold(fitted, folds, results(name))
        columns += [(f"{key}_{name}", parked.add(values)) for key, values in rows.items()]
        del rows
    bundle["folds"] = folds.count
    return bundle, columns
