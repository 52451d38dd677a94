"""The regression table that a paper prints: the models side by side."""

from math import exp, inf

from logitflow.checks import choices
from logitflow.presentation import vocabulary
from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, Table, where

MOST_COEFFICIENTS = 200
_MODELS_ACROSS = 3


def ratio_and_limits(results: Results, row: Row, as_ratio: bool) -> tuple[str, str]:
    """A coefficient's ratio and its interval; or, where there is no ratio, its own interval."""
    _, values = results.language, [row[key] for key in ("estimate", "conf_low", "conf_high")]
    if not as_ratio:
        return "", _.span(*map(_.number, values[1:]))
    ratio, *ends = _.ratios(*(inf if value > 700 else exp(value) for value in values))
    return ratio, _.span(*ends)


def side_by_side(results: Results) -> list[Grid]:
    """A few models to a table, so that each fits a page's width."""
    names = list(results.models)
    tables = -(-len(names) // _MODELS_ACROSS)
    size = -(-len(names) // tables)
    return [_models(results, names[at : at + size], at > 0) for at in range(0, len(names), size)]


def _models(results: Results, models: list[str], continued: bool) -> Grid:
    _ = results.language
    lines: dict[tuple, dict[str, Row]] = {}
    labels: dict[tuple, str] = {}
    for model in models:
        coefficients = choices.coefficients(results, model)
        for row in coefficients[:MOST_COEFFICIENTS]:
            parts = row["parts"]
            if reference := _reference(results.models[model], coefficients, parts):
                key = ("reference", *_key([reference]))
                lines.setdefault(key, {})[model] = {}
                labels[key] = results.coefficient([reference])
            lines.setdefault(_key(parts), {})[model] = row
            labels[_key(parts)] = results.coefficient(parts)
    rows = []
    for key, by_model in lines.items():
        pairs = [
            _cell(results, model, by_model[model]) if model in by_model else ("", "")
            for model in models
        ]
        rows.append([labels[key], *(first for first, __ in pairs)])
        if any(second for __, second in pairs):
            rows.append(["", *(second for __, second in pairs)])
    caption = _("Models of {outcome}", outcome=results.outcome_label)
    if continued:
        caption += _(" (continued)")
    return Grid(
        caption,
        ["", *models],
        rows + _statistics(results, models),
        _notes(results, models),
        rule_before=len(rows),
    )


def _key(parts: list[Row]) -> tuple:
    """The same for a coefficient in every model that has it."""
    return tuple((part["component"], part["suffix"]) for part in parts)


def _reference(outline: Row, coefficients: Table, parts: list[Row]) -> Row | None:
    """The level that a factor's main effect leaves out, if this is its first coefficient."""
    if len(parts) == 1 and parts[0]["is_level"]:
        levels = outline["levels"][parts[0]["component"]]
        base = parts[0] | {"suffix": levels[0]}
        if parts[0]["suffix"] == levels[1] and not where(coefficients, parts=[base]):
            return base
    return None


def _cell(results: Results, model: str, row: Row) -> tuple[str, str]:
    _ = results.language
    if not row:
        return _("reference"), ""
    if row["status"] != "ok":
        return (
            (_("aliased"), "")
            if row["status"] == "aliased"
            else (_.number(row["estimate"]), _("separated"))
        )
    stars = "*" * sum(row["p_value"] < limit for limit in (0.05, 0.01, 0.001))
    first = f"{_.number(row['estimate'])}{stars} ({_.number(row['std_error'])})"
    ratio, limits = ratio_and_limits(results, row, bool(results.ratio_name(model)))
    return first, f"{ratio} [{limits}]".strip()


def _statistics(results: Results, models: list[str]) -> list[list[str]]:
    _, rows = results.language, [results.row("comparison", model=model) for model in models]
    lines = [
        (_("Observations"), "n", 0),
        (_("Parameters"), "parameters", 0),
        (_("Deviance"), "deviance", 2),
    ]
    if not results.sampled:
        lines += [(_("Log-likelihood"), "log_lik", 2), ("AIC", "aic", 2), ("BIC", "bic", 2)]
    lines.append((results.explained, "r2_mcfadden", 3))
    table = [
        [name, *(_.fixed(row[key], decimals) for row in rows)] for name, key, decimals in lines
    ]
    for parameter, symbol in vocabulary.VARIANCE_PARAMETERS.items():
        found = [
            results.row("variance_parameters", model=model, parameter=parameter) for model in models
        ]
        if any(found):
            table.append([symbol, *(_.number(row["estimate"]) if row else "" for row in found)])
    for sample in results.samples if results.two_classes else ():
        name = f"AUC, {_(vocabulary.SAMPLES[sample]).lower()}"
        table.append([name, *(_.fixed(results.metric(model, sample, "auc")) for model in models)])
    return table


def _notes(results: Results, models: list[str]) -> list[str]:
    _, by_ratio = results.language, dict[str | None, list[str]]()
    for model in models:
        by_ratio.setdefault(results.ratio_name(model), []).append(model)
    second = [
        (f"{ratio.lower()} " if ratio else "")
        + f"[{results.interval}]"
        + (f" ({_.join(names)})" if len(by_ratio) > 1 else "")
        for ratio, names in by_ratio.items()
    ]
    notes = [
        _("First line: coefficient (standard error). Second line: {what}.", what="; ".join(second))
    ]
    notes.append(
        "; ".join(
            f"{'*' * count} p < {_.short(limit)}"
            for count, limit in enumerate((0.05, 0.01, 0.001), 1)
        )
        + "."
    )
    if results.two_classes and not results.outcome["trials"]:
        notes.append(_("The event is {event}.", event=_.quote(results.classes["event"])))
    if results.jackknifed:
        notes.append(_("Errors are by the jackknife over clusters."))
    elif results.is_robust:
        notes.append(_("Errors are design-based (sandwich)."))
    for model in models:
        outline = results.models[model]
        if outline["overdispersed"]:
            notes.append(_("{model}: robust errors, because of overdispersion.", model=model))
        if outline["method"] == "firth":
            notes.append(_("{model}: Firth's method.", model=model))
        if results.has_working_family(model) and not results.is_robust:
            notes.append(_("{model}: robust errors.", model=model))
        if results.models_differ_in("family"):
            family = _(results.family_words(model).name)
            notes.append(_("{model}: {family} family.", model=model, family=family))
        if results.models_differ_in("link"):
            link = _("{link} link", link=_(results.link_words(model).name))
            notes.append(f"{model}: {link}.")
        if len(results.rows("coefficients", model=model)) > MOST_COEFFICIENTS:
            notes.append(
                _(
                    "{model}: the first {count} coefficients; coefficients.csv has all.",
                    model=model,
                    count=MOST_COEFFICIENTS,
                )
            )
    for offset in dict.fromkeys(
        each for model in models for each in results.models[model]["offsets"]
    ):
        having = [model for model in models if offset in results.models[model]["offsets"]]
        notes.append(
            _(
                "Offset: {offset} ({models}).",
                offset=results.expression(offset),
                models=_.join(having),
            )
        )
    return notes
