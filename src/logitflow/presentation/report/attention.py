"""The checks' concerns, in words: the evidence, and the next step."""

from collections.abc import Callable
from itertools import groupby
from operator import itemgetter

from logitflow.catalogue import kinds
from logitflow.presentation import groups, vocabulary
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, Table, where


def attention(results: Results, checks: Table) -> list[str]:
    """Models with the very same concern share its sentence."""
    _, concerns = results.language, where(checks, status="concern")
    models: dict[str, list[str]] = {}
    for (model, check), rows in groupby(concerns, itemgetter("model", "check")):
        models.setdefault(SENTENCES[check](results, list(rows)), []).append(model)
    return [
        f"{_.join(map(_.quote, names))}: {text}" if names[0] else text
        for text, names in models.items()
    ]


def mean_of(results: Results, row: Row) -> list[str]:
    """Of the rows kept and of those lost, in a line of the table that compares them."""
    _, means = results.language, (row["mean_kept"], row["mean_lost"])
    is_share = row["level"] or (
        results.two_classes and row["variable"] == results.outcome["column"]
    )
    return list(map(_.percent if is_share else _.number, means))


def _lost(results: Results, row: Row) -> dict[str, str]:
    _ = results.language
    return {
        "count": _.count(row["evidence"]["count"]),
        "share": _.percent(row["statistic"]),
        "column": _.quote(results.label(row["subject"])),
    }


def _lost_outcome(results: Results, row: Row) -> list[str]:
    _, outcome = results.language, row["evidence"]["outcome"]
    if not row["evidence"]["differs"]:
        return []
    if outcome["n_lost"] < results.study["report"]["smallest_group"]:
        return [_("Their outcome differs from the others'.")]
    kept, lost = mean_of(results, outcome)
    if results.several_classes:
        lost = _("{amount} for {name}", amount=lost, name=_.quote(results.level(outcome["level"])))
    return [
        _(
            "Their outcome differs: {lost} on average, against {kept} in the rows analysed ({p}).",
            lost=lost,
            kept=kept,
            p=_.p_phrase(row["p_value"]),
        )
    ]


def _missing_rows(results: Results, rows: Table) -> str:
    return " ".join(
        (_unplaced if "unplaced" in row["evidence"] else _incomplete)(results, row) for row in rows
    )


def _unplaced(results: Results, row: Row) -> str:
    _ = results.language
    return _(
        "{count} rows ({share}) are neither training nor test rows, because {condition} has no "
        "answer for them. Give them a side with is.na() in validation.test.",
        count=_.count(row["evidence"]["unplaced"]),
        share=_.percent(row["statistic"]),
        condition=_.quote(row["subject"]),
    )


def _incomplete(results: Results, row: Row) -> str:
    _ = results.language
    lost = _(
        "{count} observations ({share}) were left out for missing values, most often in {column}.",
        **_lost(results, row),
    )
    step = _(
        "The results may be biased. Find out why the values are missing. To keep those rows, add "
        "“imputation: {{datasets: 20}}” to the config."
    )
    is_grouped = bool(results.account["groupings"])  # which imputation refuses
    if row["subject"] == results.outcome["column"]:
        step = _("The results may be biased. Find out why the outcome is missing.")
    elif results.datasets or is_grouped or row["subject"] not in results.predictors:
        step = _("The results may be biased. Find out why the values are missing.")
    return " ".join([lost, *_lost_outcome(results, row), step])


def _imputation(results: Results, rows: Table) -> str:
    _, sentences = results.language, []
    if unmixed := [row for row in rows if "needed" not in row["evidence"]]:
        columns = (
            f"{_.quote(results.label(row['subject']))} ({_.fixed(row['statistic'], 2)})"
            for row in unmixed
        )
        sentences.append(
            _(
                "The imputation's chains disagree, by R-hat, on {columns}. The data says little "
                "of those values. Add auxiliary columns that tell of them, or leave them out.",
                columns=_.join(columns),
            )
        )
    sentences += [
        _(
            "Up to {share} of the information on a coefficient is missing, so with {count} "
            "imputed data sets its error depends on the seed. Set imputation.datasets to {needed}.",
            share=_.percent(row["statistic"], 0),
            count=results.datasets,
            needed=row["evidence"]["needed"],
        )
        for row in rows
        if row not in unmixed
    ]
    return " ".join(sentences)


def _test_rows_lost(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    lost = _(
        "{count} test observations ({share}) were left out for missing values, most often in "
        "{column}.",
        **_lost(results, row),
    )
    step = _("Performance on the rest may not hold for them. Recover the values, or report this.")
    return " ".join([lost, *_lost_outcome(results, row), step])


def _suspect_codes(results: Results, rows: Table) -> str:
    _ = results.language
    found = (
        _(
            "{codes} in {column}",
            codes=", ".join(_.localise(f"{code:.15g}") for code in row["evidence"]["codes"]),
            column=_.quote(results.label(row["subject"])),
        )
        for row in rows
    )
    return _(
        "Some values stand apart, and look like codes for no answer: {found}. They were analysed "
        "as numbers. List them in data.missing or, if they are real, give the column [] there.",
        found=_.join(found),
    )


def _few_clusters(results: Results, rows: Table) -> str:
    if results.mixed:
        return results.language(
            "There are only {count} groups of {group}, so the variance between them is imprecise, "
            "and intervals are too narrow for what varies only between groups. Report their "
            "number, or enter them as a factor.",
            count=rows[0]["statistic"],
            group=results.language.quote(groups.grouping(results, rows[0]["subject"])),
        )
    return results.language(
        "There are only {count} clusters, so intervals are wide and tests approximate, above all "
        "for what varies only between clusters. Report their number, and do not take a large "
        "p-value for no effect.",
        count=rows[0]["statistic"],
    )


def _test_shift(results: Results, rows: Table) -> str:
    _ = results.language
    found = (
        _(
            "{column} (median {test} against {training} in training, with {share} of the rows "
            "outside the usual range)",
            column=_.quote(results.label(row["subject"])),
            training=_.number(row["evidence"]["medians"][0]),
            test=_.number(row["evidence"]["medians"][1]),
            share=_.percent(row["evidence"]["outside"], 0),
        )
        for row in rows
    )
    return _(
        "The test data lies far from the training data in {found}. Check the units and the "
        "coding. If they agree, the test is of another population.",
        found=_.join(found),
    )


def _test_overlap(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    return _(
        "{count} test observations ({share}) equal a training row in the outcome and every "
        "predictor, where chance would give {chance}. They flatter the test's results. Remove "
        "those that are the same individuals.",
        count=_.count(row["evidence"]["count"]),
        share=_.percent(row["statistic"]),
        chance=_.percent(row["evidence"]["chance"]),
    )


def _untested_nesting(results: Results, rows: Table) -> str:
    return results.language(
        "Some nested models could not be tested: robust tests need more clusters than "
        "terms, and finite estimates that have errors. Compare models that differ by fewer terms."
    )


def _unknown_labels(results: Results, rows: Table) -> str:
    _ = results.language
    return _(
        "data.labels names {columns}, which the data does not have. Correct the spelling.",
        columns=_.join(_.quote(row["subject"]) for row in rows),
    )


def _fewer_folds(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    if not row["statistic"]:
        return _(
            "There are too few events or clusters for cross-validation, so it did not run. "
            "Validate on other data before using a model to predict."
        )
    return _(
        "There are too few events or clusters for {asked} folds, so cross-validation used "
        "{folds}. Take its figures as rough, and set validation.folds to that number.",
        asked=row["evidence"]["asked"],
        folds=row["statistic"],
    )


def _coefficients(results: Results, rows: Table) -> str:
    _ = results.language
    return _.join(_.quote(results.coefficient(row["evidence"]["parts"])) for row in rows)


def _separation(results: Results, rows: Table) -> str:
    outline = results.models[rows[0]["model"]]
    if "firth" not in kinds(outline["structure"])[outline["family"]].methods:
        return results.language(
            "there is no finite estimate for {terms}, because some rows are predicted perfectly "
            "(separation). Merge rare levels, or drop the term.",
            terms=_coefficients(results, rows),
        )
    return results.language(
        "there is no finite estimate for {terms}, because some rows are predicted perfectly "
        "(separation). For finite estimates, use method: firth.",
        terms=_coefficients(results, rows),
    )


def _singular_fit(results: Results, rows: Table) -> str:
    _ = results.language
    found = (
        _.quote(groups.effect(results, row["model"], row["evidence"]["term"]))
        + f" ({groups.grouping(results, row['evidence']['group'])})"
        for row in rows
    )
    return _(
        "the groups show no variation of their own in {terms}: a variance is 0, or a correlation "
        "±1. That is the estimate, and the coefficients stand. Report it with its interval; a "
        "simpler random term would fit as well.",
        terms=_.join(found),
    )


def _aliasing(results: Results, rows: Table) -> str:
    if results.models[rows[0]["model"]]["sets"]:
        return results.language(
            "there is no estimate for {terms}, which is the same for all members of a set, as what "
            "was matched on is, or repeats earlier terms. The matching already allows for it, so "
            "drop the term; its interactions can stay.",
            terms=_coefficients(results, rows),
        )
    return results.language(
        "there is no estimate for {terms}, because earlier terms carry the same "
        "information, or no row has that combination. Drop the term, or merge levels.",
        terms=_coefficients(results, rows),
    )


def _single_cluster(results: Results, rows: Table) -> str:
    return results.language(
        "there is no error for {terms}, which one cluster alone identifies. Draw no conclusion "
        "from that estimate.",
        terms=_coefficients(results, rows),
    )


def _missing_limits(results: Results, rows: Table) -> str:
    return results.language(
        "a limit of the interval could not be found for {terms}. Set inference.intervals: wald, "
        "or use a bootstrap.",
        terms=_coefficients(results, rows),
    )


def _overdispersion(results: Results, rows: Table) -> str:
    if rows[0]["model"] in results.mixed:
        return results.language(
            "the counts vary within their groups more than the model allows (overdispersion), so "
            "its errors may be too narrow. Look for a missing term, or add (1 | row), where row "
            "is a column that numbers the rows."
        )
    return results.language(
        "the counts vary more than the model allows (overdispersion), so its own errors are "
        "too narrow. This report uses robust errors throughout. Quote those, and look for a "
        "missing term."
    )


def _nonlinearity(results: Results, rows: Table) -> str:
    _ = results.language
    found = (f"{_.quote(results.label(r['subject']))} ({_.p_phrase(r['p_value'])})" for r in rows)
    column = rows[0]["subject"]
    return _(
        "the outcome follows a curve, not the fitted line, in {found}, so one slope misdescribes "
        "it. Fit a spline, such as {spline}.",
        found=_.join(found),
        spline=f"rcs({column if column.isidentifier() else f'`{column}`'}, 4)",
    )


def _proportional_odds(results: Results, rows: Table) -> str:
    _ = results.language
    names = (" × ".join(map(results.label, row["subject"].split(":"))) for row in rows)
    found = (f"{_.quote(n)} ({_.p_phrase(r['p_value'])})" for n, r in zip(names, rows, strict=True))
    return _(
        "the slope differs between thresholds for {found}, so one coefficient misdescribes it. "
        "Fit the same formula with family: multinomial, and quote its effects on each class.",
        found=_.join(found),
    )


def _fit(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    if results.models[row["model"]]["is_fixed"]:
        return _(
            "its predictions depart from the outcomes ({test}, {p}). Recalibrate it before use.",
            test=_(vocabulary.TESTS[row["subject"]]),
            p=_.p_phrase(row["p_value"]),
        )
    if results.several_classes or results.models[row["model"]]["structure"]:
        return _(
            "it does not fit the data well ({test}, {p}). Try an interaction or a curve.",
            test=_(vocabulary.TESTS[row["subject"]]),
            p=_.p_phrase(row["p_value"]),
        )
    return _(
        "it does not fit the data well ({test}, {p}). Look at its binned residuals, and try an "
        "interaction, a curve or another link.",
        test=_(vocabulary.TESTS[row["subject"]]),
        p=_.p_phrase(row["p_value"]),
    )


def _sample_size(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    return _(
        "to predict well it needs about {required} observations, and has {n} (Riley et al. 2019; "
        "parameters: {parameters}, overall risk: {risk}). Use more data or fewer terms. If "
        "prediction is not the aim, set report.aim: explain.",
        required=_.count(row["statistic"]),
        n=_.count(row["evidence"]["n"]),
        parameters=row["evidence"]["parameters"],
        risk=_.percent(row["evidence"]["risk"]),
    )


def _calibration(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    value, sample = row["statistic"], row["subject"]
    where_seen = {
        "test": _("on the test data"),
        "apparent": _("on these data"),
        "cv": _("within the held-out folds")
        if row["evidence"]["measure"] == "slope_within"
        else _("in cross-validation"),
        "optimism_corrected": _("in the bootstrap"),
    }[sample]
    if row["evidence"]["measure"] == "level":
        fault = _("too low") if value > 0 else _("too high")
        own = results.by_class.get(row["evidence"].get("class"), results)
        ratio = own.metric(row["model"], sample, "observed_expected")
        evidence = _("observed over expected {value}", value=_.fixed(ratio, 2))
    else:
        fault = _("too cautious") if value > 1 else _("too extreme")
        fault = fault if value > 0 else _("not in the order of the risks")
        evidence = _("calibration slope {value}", value=_.fixed(value, 2))
    if name := row["evidence"].get("class"):
        evidence = _("{amount} for {name}", amount=evidence, name=_.quote(results.level(name)))
    step = _("Use fewer terms or more data.")
    view = results.by_class.get(name)
    in_sample = view and view.metric(row["model"], "apparent", "calibration_slope")
    if in_sample and (in_sample - 1) / (value - 1 or 1) > 1 / 2:  # so it is not overfitting
        step = _("That shows in sample too, so change the model's form: more data will not help.")
    if sample in ("test", "apparent"):
        step = _("Check that the variables mean the same there, and recalibrate it before use.")
    found = _(
        "{where} its predictions are {fault} ({evidence}).",
        where=where_seen,
        fault=fault,
        evidence=evidence,
    )
    return f"{found} {step}"


def _impossible_risks(results: Results, rows: Table) -> str:
    return results.language(
        "for {share} of the training rows it predicts a risk outside 0 to 1. To predict for "
        "individuals, use the binomial family.",
        share=results.language.percent(rows[0]["statistic"]),
    )


def _collinearity(results: Results, rows: Table) -> str:
    _ = results.language
    return _(
        "other terms nearly determine {terms} (variance inflation above {limit}), so separate "
        "effects are imprecise. Keep one of them, or interpret them together.",
        terms=_.join(_.quote(results.term(row["model"], row["subject"])) for row in rows),
        limit=rows[0]["evidence"]["limit"],
    )


def _influence(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    return _(
        "at least one row has great influence (Cook's distance {value}). predictions.csv "
        "shows which: check it for errors, and compare the fit without it.",
        value=_.number(row["statistic"]),
    )


def _refits(results: Results, rows: Table) -> str:
    _, (row,) = results.language, rows
    fault = {
        "separated": _("were separated"),
        "lost_level": _("lost a level"),
        "one_class": _("had only one class"),
        "not_converged": _("did not converge"),
    }
    return _(
        "{share} of its {refits} {fault}, so what rests on them is less sure. Merge rare levels, "
        "or use fewer terms or larger folds.",
        share=_.percent(row["statistic"], 0),
        refits=_("cross-validation refits") if row["subject"] == "cv" else _("bootstrap refits"),
        fault=fault[row["evidence"]["flag"]],
    )


# By check. Each is given that check's concerns about one model, or about the study.
SENTENCES: dict[str, Callable[[Results, Table], str]] = {
    "missing_rows": _missing_rows,
    "imputation": _imputation,
    "suspect_codes": _suspect_codes,
    "few_clusters": _few_clusters,
    "test_rows_lost": _test_rows_lost,
    "test_shift": _test_shift,
    "test_overlap": _test_overlap,
    "untested_nesting": _untested_nesting,
    "unknown_labels": _unknown_labels,
    "fewer_folds": _fewer_folds,
    "separation": _separation,
    "aliasing": _aliasing,
    "singular_fit": _singular_fit,
    "single_cluster": _single_cluster,
    "missing_limits": _missing_limits,
    "overdispersion": _overdispersion,
    "proportional_odds": _proportional_odds,
    "nonlinearity": _nonlinearity,
    "fit": _fit,
    "sample_size": _sample_size,
    "calibration": _calibration,
    "impossible_risks": _impossible_risks,
    "collinearity": _collinearity,
    "influence": _influence,
    "refits": _refits,
}
