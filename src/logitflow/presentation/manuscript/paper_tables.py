"""The two tables that a paper prints: Table 1, and the models side by side."""

from math import exp, inf

from logitflow.presentation import vocabulary
from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, where

MOST_LEVELS, MOST_COEFFICIENTS = 30, 200
_MODELS_ACROSS = 3


def table_one(results: Results) -> Grid:
    _, table = results.language, results.rows("descriptives")
    groups = ["overall", "other", "event"] if results.binomial else ["overall"]
    names = {"overall": _("All"), **(results.classes if results.binomial else {})}
    outcome = results.outcome["column"]
    sizes = [
        sum(row["n"] for row in where(table, variable=outcome, group=group)) for group in groups
    ]
    header = [
        "",
        *(
            f"{names[group]} (n = {_.count(size)})"
            for group, size in zip(groups, sizes, strict=True)
        ),
    ]
    has_missing = any(row["missing"] for row in table if row["variable"] != outcome)
    rows, indented = list[list[str]](), set()

    def add(label: str, cells: list[str], missing: int | None = None) -> None:
        if missing is None:
            indented.add(len(rows))
        rows.append([label, *cells, *["" if missing is None else _.count(missing)] * has_missing])

    for variable in dict.fromkeys(row["variable"] for row in table):
        found = [where(table, variable=variable, group=group) for group in groups]
        if variable == outcome and results.binomial:
            continue
        first, blank = found[0][0], [""] * len(groups)
        add(results.label(variable), blank, first["missing"])
        if "percent" not in first:
            stats = [each[0] for each in found]
            add(_("Mean (SD)"), [f"{_.number(s['mean'])} ({_.number(s['sd'])})" for s in stats])
            quartiles = [[_.number(s[key]) for key in ("median", "q1", "q3")] for s in stats]
            add(
                _("Median (quartiles)"),
                [f"{median} ({_.span(low, high)})" for median, low, high in quartiles],
            )
        elif len(found[0]) > MOST_LEVELS:
            add(_("{count} categories", count=_.count(len(found[0]))), blank)
        else:
            for same in zip(*found, strict=True):
                add(
                    results.level(same[0]["level"]),
                    [f"{_.count(s['n'])} ({_.percent(s['percent'] / 100)})" for s in same],
                )
    notes = [_("Counts are unweighted; percentages and summaries are weighted.")] * results.sampled
    notes += [_("Missing counts the rows left out for lacking the variable.")] * has_missing
    caption = (
        _("The sample, by {outcome}", outcome=results.outcome_label)
        if results.binomial
        else _("The sample")
    )
    return Grid(
        caption, header + [_("Missing")] * has_missing, rows, notes, indented=frozenset(indented)
    )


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
    cells: dict[str, dict[str, Row]] = {}
    labels: dict[str, str] = {}
    for model in models:
        outline = results.models[model]
        terms = list(zip(results.trusted("coefficients", model), outline["parts"], strict=True))
        for row, parts in terms[:MOST_COEFFICIENTS]:
            if reference := _reference(outline, parts):
                key = f"reference {parts[0]['component']}{reference['suffix']}"
                labels[key] = results.term([reference])
                cells.setdefault(key, {})[model] = {}
            labels[row["term"]] = results.term(parts)
            cells.setdefault(row["term"], {})[model] = row
    rows = []
    for term, by_model in cells.items():
        pairs = [
            _cell(results, model, by_model[model]) if model in by_model else ("", "")
            for model in models
        ]
        rows.append([labels[term], *(first for first, __ in pairs)])
        if any(second for __, second in pairs):
            rows.append(["", *(second for __, second in pairs)])
    caption = (
        _("Models of {outcome}", outcome=results.outcome_label) + _(" (continued)") * continued
    )
    return Grid(
        caption,
        ["", *models],
        rows + _statistics(results, models),
        _notes(results, models),
        rule_before=len(rows),
    )


def _reference(outline: Row, parts: list[Row]) -> Row | None:
    """The level that a factor's main effect leaves out, if this is its first coefficient."""
    if len(parts) == 1 and parts[0]["is_level"]:
        levels = outline["levels"][parts[0]["component"]]
        base = parts[0] | {"suffix": levels[0]}
        if parts[0]["suffix"] == levels[1] and [base] not in outline["parts"]:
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
    for sample in results.samples if results.binomial else ():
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
    if results.binomial and not results.outcome["trials"]:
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
        if len({each["link"] for each in results.models.values()}) > 1:
            link = _("{link} link", link=_(vocabulary.LINKS[outline["link"]]))
            notes.append(f"{model}: {link}.")
        if len(outline["parts"]) > MOST_COEFFICIENTS:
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
