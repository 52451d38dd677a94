"""The report's tables of prediction: classification, validation, effects and diagnostics."""

from math import isnan, nan

from logitflow.checks.of_model import REFIT_FLAGS
from logitflow.presentation import vocabulary
from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.results.tables import Row


def classification(results: Results, sample: str) -> Grid:
    _, rows = results.language, []
    for row in results.rows("classification", sample=sample):
        counts = [_.count(row[key]) for key in ("tp", "fp", "fn", "tn")]
        rates = [_.fixed(row[key]) for key in vocabulary.RATES]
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
    notes = [_("TP, FP, FN and TN: true and false positives, false and true negatives.")]
    if sample == "apparent":
        notes.append(
            _(
                "Youden maximises sensitivity plus specificity; top-left is closest to the ROC's "
                "ideal corner."
            )
        )
    if results.sampled:
        notes.append(_("Counts are weighted."))
    if sample != "apparent":
        notes.append(_("Best thresholds were chosen on the training rows alone."))
    if sample == "cv":
        notes.append(_("The one shown is the median over folds."))
    caption = _("Classification: {sample}", sample=_(vocabulary.SAMPLES[sample]).lower())
    return Grid(caption, header, rows, notes, 2).grouped()


def performance(results: Results, decimals: int = 3) -> Grid:
    _, rows = results.language, []
    metrics = [metric for metric in vocabulary.METRICS if results.row("performance", metric=metric)]

    def cell(row: Row) -> str:
        is_loss = row.get("metric") in ("brier", "log_loss")  # models differ in its third decimal
        places = max(decimals, 3) if is_loss else decimals
        value, low, high = (
            _.fixed(row.get(key), places) if results.two_classes else _.number(row.get(key), 4)
            for key in ("estimate", "conf_low", "conf_high")
        )
        return value if isnan(row.get("conf_low", nan)) else f"{value} ({_.span(low, high)})"

    for model in results.models:
        for sample in results.samples:
            if not results.row("performance", model=model, sample=sample):
                continue
            cells = [
                cell(results.row("performance", model=model, sample=sample, metric=each))
                for each in metrics
            ]
            rows.append([model, _(vocabulary.SAMPLES[sample]), *cells])
    notes = [_("Lower is better.")]
    if results.two_classes:
        notes = [
            _(
                "In brackets, the {interval}. A higher AUC, and a lower Brier score and "
                "log-loss, are better. Perfect calibration has intercept 0 and slope 1.",
                interval=results.interval,
            )
        ]
    if results.sampled:
        notes.append(_("The figures are weighted."))
    header = [_("Model"), _("Sample"), *(_(vocabulary.METRICS[metric]) for metric in metrics)]
    return Grid(_("Predictive performance"), header, rows, notes, 2).grouped()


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
        cook = results.row("pictures", model=model)["influence"]["largest_cook"]
        row = [model, _.number(cook), _.number(inflation)]
        if results.two_classes:
            row.insert(1, _.fixed(results.models[model]["events_per_parameter"], 1))
        rows.append(row)
    header = [_("Model"), _("Largest Cook's distance"), _("Largest variance inflation")]
    if results.two_classes:
        header.insert(1, _("Events per parameter"))
    return Grid(_("Diagnostics in brief"), header, rows)
