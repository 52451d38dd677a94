"""A methods paragraph, written from what ran."""

from collections.abc import Iterator

from logitflow.checks import choices
from logitflow.presentation import vocabulary
from logitflow.presentation.report import grouped, imputation, selection
from logitflow.presentation.results import Results
from logitflow.results.tables import CRUDE


def methods(results: Results, version: str) -> str:
    closing = results.language(
        "The analysis was run with logitflow {version} and seed {seed}.",
        version=version,
        seed=results.study["seed"],
    )
    parts = (
        _estimation,
        imputation.methods,
        grouped.methods,
        selection.methods,
        _errors,
        _effects,
        _validation,
        _bootstrap,
        _checks,
    )
    return " ".join([*(sentence for part in parts for sentence in part(results)), closing])


def _estimation(results: Results) -> Iterator[str]:
    _, models = results.language, results.models
    by_family: dict[str, list[str]] = {}
    for name in models:
        by_family.setdefault(_(results.family_words(name).name), []).append(name)
    for place, (family, names) in enumerate(by_family.items()):
        link = " / ".join(dict.fromkeys(_(results.link_words(name).name) for name in names))
        if place == 0 and results.several_classes:
            yield _(
                "We modelled {outcome} by {family} regression ({link} link).",
                outcome=_.quote(results.outcome_label),
                family=family,
                link=link,
            )
        elif place == 0 and all(models[name]["sets"] for name in names):
            yield _(
                "We modelled {outcome} by conditional logistic regression.",
                outcome=_.quote(results.outcome_label),
            )
        elif place == 0 and set(names) <= set(results.mixed):
            yield _(
                "We modelled {outcome} with generalised linear mixed models of the {family} "
                "family ({link} link).",
                outcome=_.quote(results.outcome_label),
                family=family,
                link=link,
            )
        elif place == 0:
            yield _(
                "We modelled {outcome} with generalised linear models of the {family} family "
                "({link} link).",
                outcome=_.quote(results.outcome_label),
                family=family,
                link=link,
            )
        else:
            yield _(
                "For {models}, we used the {family} family instead ({link} link).",
                models=_.join(map(_.quote, names), len(names)),
                family=family,
                link=link,
            )
    if any(model["thresholds"] for model in models.values()):
        yield _(
            "Ordinal models are cumulative, P(Y ≤ k) = F(θₖ − xβ), and a score test of each "
            "variable checked that one slope serves every threshold (proportional odds)."
        )
    if any(model["family"] == "multinomial" for model in models.values()):
        reference = _.quote(results.level(results.account["classes"][0]))
        yield _("Multinomial models take {reference} for the reference class.", reference=reference)
    if condition := results.study["data"]["filter"]:
        yield _("We kept the rows that meet the condition {filter}.", filter=condition)
    if condition := results.study["validation"]["test"]:
        yield _("The rows that meet {test} were held out before any fitting.", test=condition)
    rows = _.count(results.account["steps"][-1]["rows"])
    if results.datasets:
        yield _("All models were fitted to the same {rows} rows, which have an outcome.", rows=rows)
    else:
        yield _(
            "All models were fitted to the same {rows} rows, those complete in every variable "
            "used.",
            rows=rows,
        )
    if given := [_.quote(name) for name in models if not results.row("coefficients", model=name)]:
        yield _("Nothing was estimated for {models}: its equation was given.", models=_.join(given))
    firth = [_.quote(name) for name, model in models.items() if model["method"] == "firth"]
    penalised = [name for name, model in models.items() if "penalty" in model["choice"]]
    if len(firth) + len(given) + len(penalised) < len(models):
        yield (
            _("Estimation was by weighted pseudo-likelihood.")
            if results.sampled
            else _("Estimation was by maximum likelihood.")
        )
    if firth:
        yield _(
            "Firth's mean bias reduction was used for {models}.", models=_.join(firth, len(firth))
        )
    if results.study["design"]["weight_kind"] == "frequency":
        yield _("Each row counted as many times as its frequency weight.")
    if results.rows("univariable") or results.row("questions", model=CRUDE):
        yield _("Unadjusted estimates come from a model of each variable alone, on those rows.")


def _errors(results: Results) -> Iterator[str]:
    _, study = results.language, results.study
    if len(results.chosen) == len(results.models):
        return
    if results.jackknifed:
        yield _(
            "Standard errors are by the one-step jackknife over {count} clusters.",
            count=_.count(results.bundle["survey"]["clusters"]),
        )
    elif results.is_survey:
        design, sizes = study["design"], results.bundle["survey"]
        features = [_("the sampling weights")] if results.sampled else []
        if design["cluster"]:
            features.append(_("{count} clusters", count=_.count(sizes["clusters"])))
        if design["strata"]:
            features.append(_("{count} strata", count=_.count(sizes["strata"])))
        yield _(
            "Standard errors are design-based, by linearisation, and account for {features}.",
            features=_.join(features),
        )
    elif results.is_robust:
        yield _("Standard errors are robust (sandwich).")
    elif working := [_.quote(name) for name in results.models if results.has_working_family(name)]:
        yield _(
            "For {models}, standard errors are robust (sandwich).",
            models=_.join(working, len(working)),
        )
    if results.is_robust and not results.datasets:
        df = next(iter(results.models.values()))["df"]
        yield _("Tests and intervals have {count} degrees of freedom.", count=_.count(df))
    if dispersed := [
        _.quote(name) for name, model in results.models.items() if model["overdispersed"]
    ]:
        yield _(
            "Dean's score test showed overdispersion in {models}, for which we report robust "
            "errors (HC3, and never under the model's own).",
            models=_.join(dispersed, len(dispersed)),
        )
    if not results.rows("coefficients"):
        return
    with_errors = [name for name, model in results.models.items() if model["has_errors"]]
    estimated = [name for name in with_errors if results.row("coefficients", model=name)]
    profiled = [name for name in estimated if choices.shows_profile(results, name)]
    if profiled and profiled != estimated:
        yield _(
            "Intervals ({interval}) and p-values of coefficients come from the profile likelihood "
            "for {models}, and are Wald's for the rest.",
            interval=results.interval,
            models=_.join(map(_.quote, profiled), len(profiled)),
        )
    elif profiled:
        yield _(
            "Intervals ({interval}) and p-values of maximum-likelihood coefficients come from "
            "the profile likelihood.",
            interval=results.interval,
        )
    else:
        yield _(
            "Intervals ({interval}) and p-values of coefficients are Wald's.",
            interval=results.interval,
        )
    tests = dict.fromkeys(row["test"] for row in choices.nested_tests(results).values())
    if tests:
        names = (_(vocabulary.TESTS_IN_PROSE[test]) for test in tests)
        yield _("Nested models were compared by {tests}.", tests=_.join(names))


def _effects(results: Results) -> Iterator[str]:
    _ = results.language
    if any(row["df"] > 1 and row["p_value"] >= 0 for row in results.rows("variable_tests")):
        yield _("All the terms of a variable were tested together, by a Wald test.")
    if results.rows("contrasts") and not results.is_matched:
        yield _(
            "Effects compare predictions averaged over the rows, or over a group's own rows, with "
            "the other variables as observed (standardisation)."
        )
        if any(row["model"] not in results.chosen for row in results.rows("contrasts")):
            yield _("Their errors are by the delta method, and those of ratios on the log scale.")
    if any(row["p_value"] >= 0 for row in results.rows("effect_changes")):
        yield _(
            "The change in an effect between nested models was tested with the covariance of the "
            "two estimates (Mize, Doan and Long 2019)."
        )


def _validation(results: Results) -> Iterator[str]:
    _, study, folds = results.language, results.study, results.bundle["folds"]
    validation = study["validation"]
    if not results.predicts:
        return
    if results.several_classes:
        yield _("Each class's discrimination and calibration were measured against all the others.")
    if results.is_matched:
        yield _(
            "Models were judged within the matched sets, by their concordance and their "
            "conditional log-loss, with each set as one unit."
        )
    elif results.mixed:
        yield _(
            "Performance is that for new groups, and its intervals take each group as one unit."
        )
    elif results.has_classes:
        yield (
            _("Discrimination is the area under the ROC curve (AUC), with a design-based interval.")
            if results.is_survey
            else _("Discrimination is the area under the ROC curve (AUC), with DeLong's interval.")
        )
    if not results.is_survey and (
        clumped := [_.quote(name) for name, model in results.models.items() if model["dependent"]]
    ):
        yield _(
            "For {models}, that interval is robust instead, with each row as a cluster.",
            models=_.join(clumped, len(clumped)),
        )
    if results.has_risks:
        yield _(
            "Calibration is the ratio of observed to expected events, and the intercept and slope "
            "of a logistic recalibration. Classification rates have Wilson's intervals."
        )
    if "cv" not in results.samples:  # there was nothing to refit
        folds = 0
    if folds and validation["fold_column"]:
        yield _(
            "We cross-validated over the {folds} folds given by {column}.",
            folds=folds,
            column=_.quote(validation["fold_column"]),
        )
    elif folds:
        yield _(
            "We used {folds}-fold cross-validation, stratified by the outcome, with the same "
            "folds for all models.",
            folds=folds,
        )
        if study["design"]["cluster"]:
            yield _("Clusters were kept whole.")
        elif results.is_matched or results.mixed:
            yield (
                _("Matched sets were kept whole.")
                if results.is_matched
                else _("Groups were kept whole.")
            )
        repeats = {row["model"]: row["count"] for row in results.rows("repeats")}
        if (most := max(repeats.values())) > 1:
            yield _("It was repeated {count} times.", count=most)
        if fewer := [
            f"{_.quote(name)} ({count})" for name, count in repeats.items() if count < most
        ]:
            yield _(
                "Models that are slow to refit had fewer repeats: {models}.",
                models=_.join(fewer, len(fewer)),
            )
    if folds:
        yield _("Losses pool the held-out rows.")
        yield _("Intervals take the held-out predictions as test data.")
        if results.has_risks:
            yield _("The AUC compares events with other cases of the same fold.")
    if test := results.row("test"):
        yield _(
            "The models were also scored on {count} observations of separate test data.",
            count=_.count(test["n"]),
        )
    if condition := validation["test"]:
        yield _(
            "These are the rows with {condition}, set aside before any other step.",
            condition=condition,
        )
    if groups := [_.quote(results.label(name)) for name in validation["by"]]:
        yield _(
            "Performance was also measured within each level of {columns}.",
            columns=_.join(groups, len(groups)),
        )


def _bootstrap(results: Results) -> Iterator[str]:
    _, count = results.language, results.study["inference"]["bootstrap"]
    if not (count and results.rows("coefficients")):
        return
    if results.predicts:
        yield _(
            "{count} bootstrap replicates gave percentile intervals and Harrell's correction "
            "for optimism.",
            count=_.count(count),
        )
    else:
        yield _("{count} bootstrap replicates gave percentile intervals.", count=_.count(count))
    if results.is_robust:
        yield _("They follow the design, by the method of Rao and Wu.")


def _checks(results: Results) -> Iterator[str]:
    yield results.language(
        "The data and the models went through the checks that this report lists."
    )
