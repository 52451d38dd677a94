"""What each analysis job computes, over all the models. The workflow's scripts call these."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from logitflow.columns.column import Categories, Column
from logitflow.data.sample import Sample
from logitflow.errors import within
from logitflow.inference import diagnostics, effects
from logitflow.inference.answers import Answers, Asked, check_answered, check_asked
from logitflow.inference.coefficients import coefficients
from logitflow.inference.comparison import comparison
from logitflow.inference.crude import crude_answers
from logitflow.inference.curvature import shape
from logitflow.inference.effect_changes import Effect, effect_changes
from logitflow.inference.goodness import goodness_of_fit
from logitflow.inference.hypotheses import nested_tests, term_tests
from logitflow.inference.imputed import complete_cases
from logitflow.inference.shapes import variable_tests
from logitflow.inference.univariable import univariable_fits
from logitflow.inference.variables import MOST_LEVELS, variables
from logitflow.models.glm.surface import likelihood_grid
from logitflow.models.model import RELATIVE, Fitted, one_by_one
from logitflow.models.replicated import Replicated
from logitflow.numerics.arrays import Array
from logitflow.pipeline.outline import link_curves, outline, predictor_line
from logitflow.results.rows import Columns, Parked, by_class, stacked
from logitflow.results.tables import labelled
from logitflow.validation.crossvalidation import out_of_fold
from logitflow.validation.evaluation import on_test_rows
from logitflow.validation.folds import Folds
from logitflow.validation.refitting import Arrays, Resampled

Bundle = dict[str, Any]
Models = Mapping[str, Fitted]


def infer(
    models: Models,
    order: list[str],
    replicates: Resampled,
    grid: dict[str, Any] | None,
    with_gaps: Sample | None = None,
) -> Bundle:
    """Coefficients, comparison and tests. A name in `order` that was not fitted is saturated."""
    bundle: Bundle = defaultdict(list)
    used = {name for each in models.values() for name in each.model.design.formula.columns}
    for name, fitted in one_by_one(models):
        with within(f"model '{name}'"):
            draws = map(replicates(name).get, ("estimate", "kept"))
            bundle["coefficients"] += labelled(coefficients(fitted.model, *draws), model=name)
            bundle["variance_parameters"] += labelled(fitted.model.variances, model=name)
            bundle["term_tests"] += labelled(term_tests(fitted), model=name)
            bundle["goodness_of_fit"] += labelled(goodness_of_fit(fitted), model=name)
            bundle["shapes"].append({"model": name, **shape(fitted.each[0])})
            if with_gaps is not None:
                rows = complete_cases(fitted.model, with_gaps, used)
                bundle["complete_cases"] += labelled(rows, model=name)
    bundle["comparison"] = comparison({name: models.get(name) for name in order})
    bundle["nested_tests"] = nested_tests(models)
    bundle["models"] = {name: outline(fitted) for name, fitted in models.items()}
    bundle["links"] = link_curves(list(models.values()))
    bundle["predictor_line"] = predictor_line(models)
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


def univariable(models: Models, intervals: str, with_effects: bool) -> Bundle:
    """Each variable alone: a table, and all that the manuscript needs of each fit."""
    bundle: Bundle = defaultdict(list)
    for variable, fitted in univariable_fits(models.values(), intervals):
        spec, found = fitted.model.spec, variables(fitted.data)
        rows = coefficients(fitted.model)
        manner = {key: getattr(spec, key) for key in ("formula", "family", "link", "method")}
        bundle["univariable"] += labelled(rows, variable=variable, **manner)
        wanted = [each for each in found if with_effects and not each.exposure]
        bundle["univariable_fits"].append(
            {
                "outline": outline(fitted),
                "coefficients": rows,
                "tests": variable_tests(fitted, found),
                "effects": effects.marginal_effects(fitted, wanted, fitted.model.level),
            }
        )
    return bundle


def explain(
    models: Models,
    level: float,
    folds: Folds,
    results: Resampled,
    explains: bool = True,
    smallest_group: int = 1,
    asked: Asked = (),
    replicates: Resampled = lambda _: {},
) -> tuple[Bundle, Columns]:
    """Effects and diagnostics, and the columns of `predictions`."""
    bundle: Bundle = defaultdict(list)
    sample, parked = folds.sample, Parked()
    columns: Columns = [("row", sample.places), ("outcome", _outcomes(sample))]
    columns.append(("fold", folds.labels(0)))
    repeats = max(folds.repeats_for(each.model) for each in models.values())
    columns += [(f"fold_{repeat + 1}", folds.labels(repeat)) for repeat in range(1, repeats)]
    entering = {name: variables(fitted.data) for name, fitted in models.items()}
    check_asked(asked, list(entering.values()))
    comparable: list[Effect] = []
    for name, fitted in one_by_one(models):
        found = entering[name]
        has_risks = fitted.model.spec.kind.has_risks
        if not fitted.model.fit.has_errors:
            fitted = _with_replicates(fitted, replicates(name))
        with within(f"model '{name}'"):
            if explains and not sample.is_matched:
                bundle["marginal_effects"] += labelled(
                    effects.marginal_effects(fitted, found, level), model=name
                )
            # Beside matched sets, an unconditional model's risks are those of the design.
            if (explains or asked) and not (sample.is_matched and has_risks):
                answers = Answers(name, fitted, found, level).to(asked, with_curves=explains)
                comparable += answers.effects
                for table, lines in answers.tables.items():
                    bundle[table] += lines
            else:  # the regression table gives a curve its test, whatever the aim
                bundle["variable_tests"] += labelled(variable_tests(fitted, found), model=name)
        bundle["variance_inflation"] += labelled(
            diagnostics.variance_inflation(fitted.each[0].model), model=name
        )
        rows = diagnostics.row_diagnostics(fitted.each[0])
        bundle["pictures"].append(
            {
                "model": name,
                "followers": {each.name: each.followers for each in found if each.followers},
                "exposures": [each.name for each in found if each.exposure],
                "too_many_levels": [each.name for each in found if len(each.labels) > MOST_LEVELS],
                "observed": diagnostics.observed_and_fitted(fitted, found, smallest_group),
                "groups": diagnostics.group_pictures(fitted, level, smallest_group),
                "binned": diagnostics.binned_residuals(fitted, smallest_group),
                "influence": diagnostics.influence_picture(rows, smallest_group)
                if "leverage" in rows
                else None,
            }
        )
        if fitted.datasets:  # a row's own outcome helped to fill it in
            rows["fitted"] = _predictions(Fitted.on(fitted.model, folds.sample))
        if folds.count:
            rows["out_of_fold" if has_risks else f"out_of_fold_{RELATIVE}"] = out_of_fold(
                fitted, folds, results(name)
            )
        columns += [
            (heading, parked.add(each))
            for key, values in rows.items()
            for heading, each in by_class(f"{key}_{name}", values, fitted.model)
        ]
        del rows
    check_answered(asked, bundle["questions"])
    for table, lines in crude_answers(models, asked, bundle["questions"], level).items():
        bundle[table][:0] = lines
    bundle["effect_changes"] = effect_changes(models, comparable, level)
    bundle["folds"] = folds.count
    return bundle, columns


def _outcomes(sample: Sample) -> Column:
    """Several classes go by their names."""
    return sample.frame[sample.roles.outcome] if sample.outcome.has_several_classes else sample.y


def with_test_rows(columns: Columns, models: Models, test: Sample) -> Columns:
    """`predictions`, with the test rows under the others, and in columns of their own."""
    count = len(next(iter(models.values())).sample)
    given = {"row": test.places, "outcome": test.y}
    absent, parked = np.broadcast_to(np.nan, len(test)), Parked()
    columns = [(name, stacked(each, count, given.get(name, absent))) for name, each in columns]
    is_test = np.arange(count + len(test)) >= count
    columns.append(("sample", Categories.of(is_test.astype(np.int8), ("training", "test"))))
    for name, fitted in one_by_one(on_test_rows(models, test)):
        key = "test" if fitted.model.spec.kind.has_risks else f"test_{RELATIVE}"
        for heading, each in by_class(f"{key}_{name}", _predictions(fitted), fitted.model):
            columns.append((heading, parked.add(np.append(np.full(count, np.nan), each))))
    return columns


def _with_replicates(fitted: Fitted, results: Arrays) -> Fitted:
    """Of imputed data sets, the first shows how far each replicate is from the pooled fit."""
    replicated = Replicated.of(fitted.data, fitted.model.fit, results)
    first, *rest = fitted.each
    first = replace(first, replicated=replicated)
    return replace(fitted, datasets=(first, *rest)) if fitted.datasets else first


def _predictions(fitted: Fitted) -> Array:
    """As (classes, rows)."""
    means = (one.model.means_at(one.data.frame, len(one.data), None) for one in fitted.each)
    return fitted.data.to_rows(np.mean([each["estimate"] for each in means], axis=0))
