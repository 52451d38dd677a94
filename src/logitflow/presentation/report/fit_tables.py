"""The report's tables of the fit: the rows, the coefficients, the comparison and the tests."""

from math import isnan

from logitflow.checks import choices
from logitflow.presentation import vocabulary
from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.regression_table import MOST_COEFFICIENTS, ratio_and_limits
from logitflow.presentation.results import Results
from logitflow.results.tables import Row

_LONGEST_EQUATION = 25


def equation(results: Results, model: str) -> str:
    _, outline = results.language, results.models[model]
    left = results.link_words(model).of_mean.format(results.outcome_words.symbol)
    pieces = []
    for row in results.coefficients(model):
        if row["status"] != "aliased":
            parts = row["parts"]
            name = results.coefficient(parts)
            name = f"[{name}]" if any(part["is_level"] for part in parts) else name
            size = "?" if isnan(row["estimate"]) else _.number(abs(row["estimate"]))
            pieces.append(
                ("− " if row["estimate"] < 0 else "+ ") + size + (f" × {name}" if parts else "")
            )
    if len(pieces) > _LONGEST_EQUATION:
        pieces[_LONGEST_EQUATION:] = ["+ …"]
    pieces += [f"+ {results.expression(offset)}" for offset in outline["offsets"]]
    right = " ".join(pieces).removeprefix("+ ") or "0"
    return f"{left} = {'−' + right[2:] if right.startswith('− ') else right}"


def coefficients(results: Results, model: str) -> Grid:
    _, outline, ratio = results.language, results.models[model], results.ratio_name(model)
    own = choices.coefficients(results, model)
    robust, resampled = outline["overdispersed"], any("bootstrap_low" in row for row in own)
    header = [_("Term"), _("Estimate"), _("Robust error") if robust else _("Std. error"), "p"]
    header += [*filter(None, [ratio]), results.interval]
    if resampled:
        header.append(_("Bootstrap interval"))
    rows = []
    for row in own[:MOST_COEFFICIENTS]:
        status = {"ok": "", "aliased": _(" (aliased)"), "separated": _(" (separated)")}[
            row["status"]
        ]
        cells = [
            results.coefficient(row["parts"]) + status,
            _.number(row["estimate"]),
            _.number(row["std_error"]),
            _.p(row["p_value"]),
        ]
        cells += filter(None, ratio_and_limits(results, row, bool(ratio)))
        if resampled:
            percentiles = {"conf_low": row["bootstrap_low"], "conf_high": row["bootstrap_high"]}
            cells.append(ratio_and_limits(results, row | percentiles, bool(ratio))[1])
        rows.append(cells)
    fit = results.row("comparison", model=model)
    notes = _family_notes(results, model)
    notes.append(_("Fisher scoring took {count} iterations.", count=fit["iterations"]))
    if fit["likelihood"] > 0 and not results.sampled:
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
    return Grid(_("Coefficients of {model}", model=model), header, rows, notes)


def _family_notes(results: Results, model: str) -> list[str]:
    _, notes = results.language, []
    for row in results.rows("variance_parameters", model=model):
        text = f"{vocabulary.VARIANCE_PARAMETERS[row['parameter']]} = {_.number(row['estimate'])}"
        if not isnan(row["conf_low"]):
            limits = _.span(_.number(row["conf_low"]), _.number(row["conf_high"]))
            text += f" ({results.interval} {limits})"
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
    return Grid(
        _("Each term of {model}, given the others (type II)", model=model),
        [_("Term"), *_test_header(results)],
        rows,
        words=2,
    )


def comparison(results: Results) -> Grid:
    _ = results.language
    columns = [(_("Parameters"), "parameters", 0), (_("Deviance"), "deviance", 2)]
    if not results.sampled:
        columns += [
            (_("Log-likelihood"), "log_lik", 2),
            ("AIC", "aic", 2),
            ("BIC", "bic", 2),
            (_("Akaike weight"), "akaike_weight", 2),
        ]
    if results.two_classes:
        columns.append((_("Log-loss"), "log_loss", 3))
    columns.append((results.explained, "r2_mcfadden", 3))
    rows = [
        [row["model"], *(_.fixed(row[key], decimals) for __, key, decimals in columns)]
        for row in results.rows("comparison")
    ]
    notes = [_("AIC and BIC are not defined under sampling weights.")] if results.sampled else []
    if results.models_differ_in("family"):
        notes.append(_("Each family has its own deviance, so compare deviances only within one."))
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
    if not all(row["applies"] for row in table):
        notes.append(
            _(
                "A test that is not valid here, such as the deviance test on 0/1 data, has no "
                "χ² distribution: its p-value means nothing."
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
