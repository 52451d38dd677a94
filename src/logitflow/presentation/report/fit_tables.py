"""The report's tables of the fit: the coefficients, the comparison and the tests."""

from itertools import groupby
from math import isfinite, isnan, nan

from logitflow.checks import choices
from logitflow.checks.favoured import aic_applies
from logitflow.presentation import vocabulary
from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.cells import exponential
from logitflow.presentation.report import grouped
from logitflow.presentation.results import Results
from logitflow.presentation.terms import MOST_COEFFICIENTS, Terms, term_of
from logitflow.results.tables import Row


def coefficients_by_class(results: Results, model: str) -> list[Grid]:
    """One table or, where each class has its own coefficients, one for each."""
    names = dict.fromkeys(row.get("class") for row in results.rows("coefficients", model=model))
    return [coefficients(results, model, name) for name in names or [None]]


def coefficients(results: Results, model: str, of_class: str | None = None) -> Grid:
    _, outline, ratio = results.language, results.models[model], results.ratio_name(model)
    own, terms = choices.coefficients(results, model), Terms(results, outline)
    own = [row for row in own if row.get("class") == of_class]
    header = [_("Term"), _("Estimate")]
    header.append(_("Robust error") if outline["overdispersed"] else _("Std. error"))
    header += [
        "t" if isfinite(outline["df"]) else "z",
        "p",
        *filter(None, [ratio]),
        results.interval,
    ]
    limits = ["conf"]
    if any("bootstrap_low" in row for row in own):
        header.append(_("Bootstrap interval"))
        limits.append("bootstrap")
    rows, has_blanks = [], False
    for term, group in groupby(own[:MOST_COEFFICIENTS], term_of):
        found, is_curve = list(group), terms.is_curve(term)
        is_blank = bool(ratio) and (is_curve or terms.is_baseline(term))
        has_blanks |= is_blank and bool(term)
        if (reference := terms.reference(term)) is not None:
            name = results.coefficient([found[0]["parts"][0] | {"suffix": reference}])
            rows.append([name, _("reference")])
        for row in found:
            name = results.parameter(model, row)
            name = name if is_curve else terms.qualified(name, term)
            name += {"ok": "", "aliased": _(" (aliased)"), "separated": _(" (separated)")}[
                row["status"]
            ]
            rows.append([name, *_test_of_zero(results, outline, row)])
            if not is_blank:
                rows[-1] += _intervals(results, row, limits, bool(ratio))
    rows = [row + [""] * (len(header) - len(row)) for row in rows]
    fit = results.row("comparison", model=model)
    notes = [*results.reading_classes([model]), *_family_notes(results, model)]
    if has_blanks:
        notes.append(_("A curve's columns and a baseline have no ratio of their own."))
    if choices.shows_profile(results, model):
        notes.append(_("The statistic is the signed root of the likelihood-ratio test."))
    if results.sampled:
        notes.append(_("Estimates are weighted."))
    notes.append(_("Iterations of the fit: {count}.", count=fit["iterations"]))
    if outside := results.row("shapes", model=model).get("outside"):
        notes.append(
            _(
                "For {share} of the rows it predicts a risk outside 0 to 1.",
                share=_.percent(outside),
            )
        )
    if fit["likelihood"] > 0 and not (results.sampled or results.datasets) and results.predicts:
        notes.append(
            _("The likelihood at these estimates is {value}.", value=_.number(fit["likelihood"]))
        )
    if len(own) > MOST_COEFFICIENTS:
        notes.append(
            _(
                "{model}: the first {count} coefficients; coefficients.csv has all.",
                model=model,
                count=MOST_COEFFICIENTS,
            )
        )
    caption = _("Coefficients of {model}", model=model)
    caption += f": {results.against_reference(of_class)}" if of_class else ""
    return Grid(caption, header, rows, notes)


def _test_of_zero(results: Results, outline: Row, row: Row) -> list[str]:
    _, statistic = results.language, row["statistic"]
    if outline["overdispersed"]:
        statistic = row["estimate"] / (row["std_error"] or nan)
    numbers = map(_.number, (row["estimate"], row["std_error"]))
    return [*numbers, _.fixed(statistic, 2), _.p(row["p_value"])]


def _intervals(results: Results, row: Row, kinds: list[str], as_ratio: bool) -> list[str]:
    """The ratio, if there is one, and each kind of interval on its scale."""
    _, cells = results.language, list[str]()
    for kind in kinds:
        values = [row[key] for key in ("estimate", f"{kind}_low", f"{kind}_high")]
        value, *ends = _.ratios(*map(exponential, values)) if as_ratio else map(_.number, values)
        cells += [value, _.span(*ends)] if as_ratio and not cells else [_.span(*ends)]
    return cells


def _family_notes(results: Results, model: str) -> list[str]:
    _, notes = results.language, []
    for row in results.rows("variance_parameters", model=model, group=""):
        text = f"{vocabulary.VARIANCE_PARAMETERS[row['parameter']]} = {_.number(row['estimate'])}"
        if not isnan(row["conf_low"]):
            limits = results.limits(_.number(row["conf_low"]), _.number(row["conf_high"]))
            text += f" ({limits})"
        notes.append(f"{text}.")
    if note := results.family_words(model).note:
        notes.append(_(note))
    return notes


def _test_cells(results: Results, row: Row) -> list[str]:
    _ = results.language
    dfs = [_.count(row[key]) for key in ("df", "df_denominator") if not isnan(row[key])]
    name = _(vocabulary.TESTS[row["test"]])
    return [
        f"{name} (F)" if len(dfs) == 2 and row["test"] != "f" else name,
        _.fixed(row["statistic"], 2),
        "; ".join(dfs) or "–",
        _.p(row["p_value"]),
    ]


def _test_header(results: Results) -> list[str]:
    _ = results.language
    return [_("Test"), _("Statistic"), _("df"), "p"]


def term_tests(results: Results, model: str) -> Grid:
    _ = results.language
    preferred = choices.term_tests(results, model)
    rows = [
        [results.term(model, term), *_test_cells(results, row)]
        for term, row in list(preferred.items())[:MOST_COEFFICIENTS]
    ]
    terms, notes = Terms(results, results.models[model]), []
    if any(map(terms.is_curve, terms.all)):
        notes.append(
            _("Judge a curve by its joint test, in the table of models, not term by term.")
        )
    return Grid(
        _("Each term of {model}, given the others (type II)", model=model),
        [_("Term"), *_test_header(results)],
        rows,
        notes,
        words=2,
    )


def comparison(results: Results) -> Grid:
    _ = results.language
    columns = [(_("Parameters"), "parameters", 0), (_("Deviance"), "deviance", 2)]
    if aic_applies(results):
        columns += [
            (_("Log-likelihood"), "log_lik", 2),
            ("AIC", "aic", 2),
            ("BIC", "bic", 2),
            (_("Akaike weight"), "akaike_weight", 2),
        ]
    if results.chosen:  # a weight would be among only some of the models
        columns = [each for each in columns if each[1] != "akaike_weight"]
    if results.has_risks or results.several_classes:
        columns.append((_("Log-loss"), "log_loss", 3))
    columns.append((results.explained, "r2_mcfadden", 3))
    rows = [
        [row["model"], *(_.fixed(row[key], decimals) for __, key, decimals in columns)]
        for row in choices.comparison(results)
    ]
    notes = [] if aic_applies(results) else [_("AIC and BIC do not apply to these data.")]
    if results.chosen:
        notes = notes if len(results.chosen) < len(results.models) else []
        notes.append(
            _(
                "{models}: the parameters counted are all the candidates, and AIC and BIC do not "
                "hold after shrinkage or selection.",
                models=_.join(results.chosen, len(results.chosen)),
            )
        )
    notes += grouped.comparison_notes(results)
    if results.sampled:
        notes.append(_("The figures are weighted."))
    if results.datasets:
        notes.append(_("The figures are means over the imputed data sets."))
    if len({tuple(model["sets"]) for model in results.models.values()}) > 1:
        notes.append(_("Compare a conditional model only with others on the same matched sets."))
    elif not choices.deviances_compare(results):
        notes.append(_("A negative binomial's deviance depends on its own θ, so it is left out."))
    elif results.models_differ_in("family") and not results.several_classes:
        notes.append(_("Each family has its own deviance, so compare deviances only within one."))
    elif choices.nulls_differ(results):
        notes.append(
            _(
                "The last column does not compare these models: an offset, or the lack of an "
                "intercept, changes the null model that it is measured from."
            )
        )
    return Grid(
        _("How closely each model fits"),
        [_("Model"), *(name for name, *__ in columns)],
        rows,
        notes,
    )


def nested_tests(results: Results) -> Grid:
    _ = results.language
    rows = [
        [*pair, *_test_cells(results, row)] for pair, row in choices.nested_tests(results).items()
    ]
    note = _("A small p means that the larger model adds something.")
    return Grid(
        _("Tests of nested models"),
        [_("Smaller"), _("Larger"), *_test_header(results)],
        rows,
        [note],
        3,
    ).grouped()


def goodness(results: Results) -> Grid:
    _, table = results.language, choices.listed_fit_tests(results)
    rows = [
        [row["model"], *_test_cells(results, row), _("Yes") if row["applies"] else _("No")]
        for row in table
    ]
    notes = [_("A small p means that the model misses something in the data.")]
    if results.datasets:
        notes.append(_("Each test is that of the imputed data set with the median p-value."))
    if not all(row["applies"] for row in table):
        notes.append(
            _(
                "A test that is not valid here has no χ² distribution on these data, so its "
                "p-value means nothing."
            )
        )
    return Grid(
        _("Goodness of fit"), [_("Model"), *_test_header(results), _("Valid here")], rows, notes, 2
    ).grouped()


def likelihood_points(results: Results) -> Grid:
    _, rows = results.language, []
    for row in results.rows("likelihood_grid"):
        name = _("Maximum") if row["point"] == "maximum" else _("Probe")
        rows.append(
            [name, _.fixed(row["beta_0"], 4), _.fixed(row["beta_1"], 4), _.fixed(row["log_lik"])]
        )
    return Grid(
        _("The log-likelihood at chosen points"),
        [_("Point"), "β₀", "β₁", _("Log-likelihood")],
        rows,
    )
