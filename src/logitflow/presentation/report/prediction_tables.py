"""The report's tables of prediction: classification, validation, effects and diagnostics."""

from math import isnan, nan

from logitflow.presentation import vocabulary
from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.presentation.subgroups import subgroups
from logitflow.results.tables import REFIT_FLAGS, Row

_OVERALL = {"class": None}  # the rows that are of no one class


def classification(results: Results, sample: str) -> Grid:
    _, rows = results.language, []
    for row in results.rows("classification", sample=sample):
        counts = [_.count(row[key]) for key in ("tp", "fp", "fn", "tn")]
        rates = [_rate(results, row, key) for key in vocabulary.RATES]
        rows.append(
            [
                row["model"],
                _(vocabulary.RULES[row["rule"]]),
                _.short(row["threshold"]),
                *counts,
                *rates,
            ]
        )
    header = [
        _("Model"),
        _("Rule"),
        _("Threshold"),
        _("TP"),
        _("FP"),
        _("FN"),
        _("TN"),
        *map(_, vocabulary.RATES.values()),
    ]
    notes = [
        _("TP, FP, FN and TN: true and false positives, false and true negatives."),
        _(
            "PPV (precision) and NPV: the shares of positives and of negatives that are right. In "
            "brackets, the {interval}.",
            interval=results.interval,
        ),
    ]
    if sample == "apparent":
        notes.append(
            _(
                "Youden maximises sensitivity plus specificity; top-left is closest to the ROC's "
                "ideal corner."
            )
        )
        if any(row["rule"] != "fixed" for row in results.rows("classification")):
            notes.append(_("Having been chosen on these rows, they look better than they are."))
    if results.sampled:
        notes.append(_("Counts are weighted."))
    if sample != "apparent":
        notes.append(_("Best thresholds were chosen on the training rows alone."))
    if sample == "cv":
        notes.append(_("The one shown is the median over folds."))
    caption = _("Classification: {sample}", sample=_(vocabulary.SAMPLES[sample]).lower())
    return Grid(caption, header, rows, notes, 3).grouped()


def _rate(results: Results, row: Row, key: str) -> str:
    _ = results.language
    if isnan(row.get(f"{key}_low", nan)):
        return _.fixed(row[key])
    low, high = (_.fixed(row[f"{key}_{end}"], 2) for end in ("low", "high"))
    return f"{_.fixed(row[key])} ({low}–{high})"


def _metric(results: Results, row: Row, decimals: int = 3) -> str:
    _, metric = results.language, row.get("metric", "")
    if metric in ("brier", "log_loss"):  # models differ in their third decimal
        decimals = max(decimals, 3)
    elif metric.startswith(("calibration", "observed")):
        decimals = min(decimals, 2)
    value, low, high = (
        _.number(row.get(key), 4)
        if metric in ("deviance", "rmse")
        else _.fixed(row.get(key), decimals)
        for key in ("estimate", "conf_low", "conf_high")
    )
    return value if isnan(row.get("conf_low", nan)) else f"{value} ({_.span(low, high)})"


def _reading_metrics(results: Results, metrics: list[str]) -> list[str]:
    _ = results.language
    if results.is_matched:
        return [
            _(
                "In brackets, the {interval}. A higher concordance and a lower loss are better. "
                "The loss is per set that has both a case and a control.",
                interval=results.interval,
            )
        ]
    notes = [
        _(
            "In brackets, the {interval}. A higher AUC, and a lower Brier score and "
            "log-loss, are better. Perfect calibration has intercept 0 and slope 1.",
            interval=results.interval,
        )
        if results.two_classes
        else _("Lower is better. The Brier score sums over the classes, from 0 to 2.")
        if results.several_classes
        else _("A lower deviance and error are better.")
    ]
    if "observed_expected" in metrics:
        notes.append(_("Observed / expected is under 1 where the model predicts too much."))
    if "calibration_slope_within" in metrics:
        notes.append(_("The slope within folds lets each fold have its own level."))
    if results.sampled:
        notes.append(_("The figures are weighted."))
    return notes


def by_subgroup(results: Results, model: str) -> Grid:
    _, rows, indented = results.language, list[list[str]](), set()
    metrics = [
        metric
        for metric in vocabulary.METRICS
        if metric not in ("log_loss", "calibration_intercept", "calibration_slope_within")
        and results.row("subgroup_performance", metric=metric, **_OVERALL)
    ]
    header = [_("Subgroup"), "n", *([_("Events")] if results.two_classes else [])]
    header += [_(vocabulary.METRICS[metric]) for metric in metrics]
    for heading, groups in subgroups(results, model).items():
        rows.append([heading, *[""] * (len(header) - 1)])
        for group in groups:
            indented.add(len(rows))
            counts = [_.count(each) for each in (group.n, group.events) if each is not None]
            cells = [_metric(results, group.metrics.get(metric, {})) for metric in metrics]
            rows.append([group.name, *counts, *cells])
    notes = [_("In brackets, the {interval}.", interval=results.interval)]
    if results.sampled:
        notes.append(_("All but the counts are weighted."))
    if results.two_classes:
        notes.append(_("A group of more alike people has a lower AUC, however good the model."))
    if results.row("subgroup_performance", model=model, metric="calibration_slope_within"):
        notes.append(_("Cross-validated slopes are within folds."))
    if len(indented) < len({row["group"] for row in results.rows("subgroup_performance")}):
        notes.append(
            _(
                "subgroup_performance.csv has further groups. Those that would describe fewer "
                "than {count} people, directly or by subtraction, are never shown here.",
                count=results.study["report"]["smallest_group"],
            )
        )
    caption = _("Performance of {model} by subgroup", model=model)
    return Grid(caption, header, rows, notes, indented=frozenset(indented))


def performance(results: Results, decimals: int = 3) -> Grid:
    _, rows = results.language, []
    metrics = [
        metric
        for metric in vocabulary.METRICS
        if results.row("performance", metric=metric, **_OVERALL)
    ]
    for model in results.models:
        for sample in results.samples:
            if not results.row("performance", model=model, sample=sample):
                continue
            cells = [
                _metric(
                    results,
                    results.row("performance", model=model, sample=sample, metric=each),
                    decimals,
                )
                for each in metrics
            ]
            rows.append([model, _(vocabulary.SAMPLES[sample]), *cells])
    notes = _reading_metrics(results, metrics)
    header = [_("Model"), _("Sample"), *(_(vocabulary.METRICS[metric]) for metric in metrics)]
    return Grid(_("Predictive performance"), header, rows, notes, 2).grouped()


def by_class(results: Results, model: str) -> Grid:
    _, rows = results.language, []
    metrics = ("auc", "observed_expected", "calibration_intercept", "calibration_slope")
    for name, view in results.by_class.items():
        for sample in results.samples:
            found = [view.row("performance", model=model, sample=sample, metric=m) for m in metrics]
            if any(found):
                cells = (_metric(results, row) for row in found)
                rows.append([results.level(name), _(vocabulary.SAMPLES[sample]), *cells])
    notes = [
        _("In brackets, the {interval}.", interval=results.interval),
        _("Observed / expected is under 1 where the model predicts too much."),
        _("Perfect calibration has intercept 0 and slope 1."),
    ]
    header = [_("Class"), _("Sample"), *(_(vocabulary.METRICS[metric]) for metric in metrics)]
    caption = _("Each class against the rest, in {model}", model=model)
    return Grid(caption, header, rows, notes, 2).grouped()


def auc_tests(results: Results) -> Grid:
    _ = results.language
    rows = [
        [
            row["first"],
            row["second"],
            _(vocabulary.SAMPLES[row["sample"]]),
            _.fixed(row["difference"]),
            _.p(row["p_value"]),
        ]
        for row in results.rows("auc_tests")
    ]
    return Grid(
        _("Paired tests of the AUC"),
        [_("First"), _("Second"), _("Sample"), _("First − second"), "p"],
        rows,
        words=3,
    )


def resampling(results: Results) -> Grid:
    _ = results.language
    keys = [key for key in REFIT_FLAGS if results.two_classes or key != "one_class"]
    kinds = {"cv": _("Folds"), "bootstrap": _("Replicates")}
    rows = [
        [row["model"], kinds[row["method"]], *(_.count(row[key]) for key in ("total", *keys))]
        for row in results.rows("resampling")
        if any(row[key] for key in keys)
    ]
    names = {
        "separated": _("Separated"),
        "lost_level": _("Lost a level"),
        "one_class": _("One class"),
        "not_converged": _("Did not converge"),
    }
    notes = [_("A separated refit is scored by its limit.")]
    if results.two_classes:
        notes.append(_("Certainty is then replaced by odds of 2n + 1 to 1."))
        notes.append(_("With one class there is no AUC, so that average leaves it out."))
    notes.append(_("A lost level is predicted with a coefficient of 0."))
    notes.append(_("A refit that did not converge is left out of everything."))
    header = [_("Model"), "", _("Total"), *(names[key] for key in keys)]
    return Grid(_("Refits that needed a rule"), header, rows, notes, 2).grouped()


def diagnostics(results: Results) -> Grid:
    _, rows = results.language, []
    for model in results.with_terms:
        inflation = max(
            (row["adjusted"] for row in results.rows("variance_inflation", model=model)),
            default=None,
        )
        cook = (results.row("pictures", model=model)["influence"] or {}).get("largest_cook")
        row = [model, _.number(cook), _.number(inflation)]
        if results.two_classes:
            row.insert(1, _.fixed(results.models[model]["events_per_parameter"], 1))
        rows.append(row)
    header = [_("Model"), _("Largest Cook's distance"), _("Largest variance inflation")]
    if results.two_classes:
        header.insert(1, _("Events per parameter"))
    if results.several_classes:  # which have no Cook's distance
        header, *rows = ([row[0], *row[2:]] for row in (header, *rows))
    return Grid(_("Diagnostics in brief"), header, rows)
