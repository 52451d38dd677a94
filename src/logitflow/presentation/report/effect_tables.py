"""The tables of effects: contrasts, their change between models, tests and average slopes."""

from collections import Counter
from math import isfinite

from logitflow.checks import answers, choices
from logitflow.presentation import effect_words
from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, Table

_MOST_ROWS = 100
_KEYS = ("estimate", "conf_low", "conf_high")


def quoted(results: Results, model: str) -> Table:
    """The questions that the findings answer."""
    asked = [question for each in answers.asked(results) for question in each]
    return asked or results.rows("questions", model=model)


def contrasts(results: Results, questions: Table) -> Grid:
    _, rows = results.language, []
    has_groups = any(each["groups"][0]["parts"] for each in questions)
    for question in questions:
        own = {key: question[key] for key in ("model", "variable", "question")}
        predictions = {
            (row["value"], row["group"], row["class"]): row["estimate"]
            for row in results.rows("adjusted_predictions", **own)
        }
        groups = {each["name"]: each["parts"] for each in question["groups"]}
        found = (answers.contrasts(results, question, measure=m) for m in ("difference", "ratio"))
        pairs = [pair for pair in zip(*found, strict=True) if pair[0]["group"] in groups]
        pairs.sort(key=lambda pair: question["settings"].index(pair[0]["contrast"]))
        for row, ratio in pairs:
            values = [
                predictions[row[key], row["group"], row["class"]]
                for key in ("contrast", "reference")
            ]
            level, reference = (effect_words.prediction(results, each, values) for each in values)
            group = [effect_words.group(results, groups[row["group"]])] if has_groups else []
            rows.append(
                [
                    results.label(row["variable"]),
                    effect_words.contrast(results, question, row["contrast"]),
                    *group,
                    results.model_name(row["model"]),
                    *_class_of(results, row),
                    f"{level} / {reference}",
                    _cell(results, effect_words.differences(results, row)),
                    _cell(results, _.ratios(*(ratio[key] for key in _KEYS))),
                    _.p(row["p_value"]),
                ]
            )
    words = [_("Variable"), _("Change"), *([_("Group")] if has_groups else []), _("Model")]
    words += _class_heading(results)
    names = (effect_words.difference_name(results), effect_words.ratio_name(results))
    notes = [
        _(
            "Predictions are averaged over the rows, with any other variable as observed. In "
            "brackets, the {interval}. p is that of the difference.",
            interval=results.interval,
        ),
        *results.small_groups_note,
        *results.notes_after_selection(each["model"] for each in questions),
        *_cut_short(results, rows, "contrasts"),
    ]
    header = [*words, _("Predictions"), *names, "p"]
    return Grid(_("Contrasts"), header, rows[:_MOST_ROWS], notes, len(words)).grouped()


def odds_ratios(results: Results, questions: Table) -> Grid:
    """The contrasts of a matched study."""
    _, rows = results.language, []
    for question in questions:
        groups = {each["name"]: each["parts"] for each in question["groups"]}
        rows += [
            [
                results.label(row["variable"]),
                effect_words.contrast(results, question, row["contrast"]),
                effect_words.group(results, groups[row["group"]]),
                row["model"],
                _cell(results, _.ratios(*(row[key] for key in _KEYS))),
                _.p(row["p_value"]),
            ]
            for row in answers.contrasts(results, question)
            if row["group"] in groups
        ]
    header = [_("Variable"), _("Change"), _("Group"), _("Model")]
    header += [f"{_('Odds ratio')} ({results.interval})", "p"]
    notes = [*results.small_groups_note, *_cut_short(results, rows, "contrasts")]
    return Grid(_("Contrasts"), header, rows[:_MOST_ROWS], notes, 4).grouped()


def changes(results: Results, questions: Table) -> Grid:
    """Into the models of these questions, from those nested in them."""
    _, rows = results.language, []
    for question in (each for each in questions if not each["groups"][0]["parts"]):
        own = {key: question[key] for key in ("variable", "question")}
        rows += [
            [
                results.label(row["variable"]),
                effect_words.contrast(results, question, row["contrast"]),
                f"{row['smaller']} → {row['larger']}",
                *_class_of(results, row),
                _cell(results, effect_words.differences(results, row)),
                _.p(row["p_value"]),
            ]
            for row in results.rows("effect_changes", larger=question["model"], **own)
        ]
    notes = [
        _(
            "The larger model's difference less the smaller's, with its {interval}.",
            interval=results.interval,
        )
    ]
    if results.has_classes:
        notes.append(
            _(
                "Compare models by this: an odds ratio changes scale when a variable is added, "
                "even one that confounds nothing."
            )
        )
    notes += _cut_short(results, rows, "effect_changes")
    words = [_("Variable"), _("Change"), _("Models"), *_class_heading(results)]
    header = [*words, effect_words.difference_name(results), "p"]
    caption = _("How each difference changes between nested models")
    return Grid(caption, header, rows[:_MOST_ROWS], notes, len(words)).grouped()


def variable_tests(results: Results, model: str) -> Grid:
    """Of the variables that a test of one term cannot judge."""
    _, tests = results.language, results.rows("variable_tests", model=model)
    counts = Counter(row["variable"] for row in tests)

    def hypothesis(row: Row) -> str:
        if row["with"]:
            return _("Interaction with {other}", other=results.label(row["with"]))
        return _("All its terms") if row["hypothesis"] == "overall" else _("Non-linearity")

    rows = [
        [
            results.label(row["variable"]),
            hypothesis(row),
            _.fixed(row["statistic"], 2),
            ", ".join(_.count(row[key]) for key in ("df", "df_denominator") if isfinite(row[key])),
            _.p(row["p_value"]),
        ]
        for row in tests
        if counts[row["variable"]] > 1 and model not in results.chosen
    ]
    statistic = "F" if isfinite(results.models[model]["df"]) else "χ²"
    notes = [
        _("Wald tests, on the scale of the link."),
        *_cut_short(results, rows, "variable_tests"),
    ]
    header = [_("Variable"), _("Test"), statistic, _("df"), "p"]
    caption = _("Each variable of {model}, over all its terms", model=model)
    return Grid(caption, header, rows[:_MOST_ROWS], notes, 2).grouped()


def marginal_effects(results: Results, model: str) -> Grid:
    _, words, rows = results.language, results.outcome_words, []
    effects = choices.effects(results, model)
    for row in (
        effects if len(effects) <= _MOST_ROWS else (each for each in effects if each["estimate"])
    ):
        if row["reference"]:
            level, reference = (results.level(row[key]) for key in ("contrast", "reference"))
            change = _("{level} against {reference}", level=level, reference=reference)
        else:
            per = results.unit(row["variable"])
            change = _("slope, per {step}", step=effect_words.value(results, per))
            row = row | {key: per * row[key] for key in _KEYS}
        cell = _cell(results, effect_words.differences(results, row))
        rows.append(
            [
                results.label(row["variable"]),
                change,
                *_class_of(results, row),
                cell,
                _.p(row["p_value"]),
            ]
        )
    notes = [_(words.effect_note)] if words.effect_note else []
    notes.append(_("A slope is the mean rate of change, which a whole step need not match."))
    if names := results.row("pictures", model=model)["too_many_levels"]:
        many = _.join(map(results.label, names))
        notes.append(_("{model}: {names} has too many levels to list.", model=model, names=many))
    notes += [
        *results.notes_after_selection([model]),
        *_cut_short(results, rows, "marginal_effects"),
    ]
    names = [_("Variable"), _("Change"), *_class_heading(results)]
    header = [*names, _("Effect") + f" ({results.interval})", "p"]
    if model in results.chosen:
        has_limits = any(isfinite(row["conf_low"]) for row in effects)
        name = f"{_('Effect')} ({_('bootstrap interval')})" if has_limits else _("Effect")
        header, rows = [*header[:2], name], [row[:3] for row in rows]
    return Grid(
        _("Average marginal effects"), header, rows[:_MOST_ROWS], notes, len(names)
    ).grouped()


def _class_of(results: Results, row: Row) -> list[str]:
    return [results.level(row["class"])] if results.several_classes else []


def _class_heading(results: Results) -> list[str]:
    return [results.language("Class")] if results.several_classes else []


def _cell(results: Results, numbers: list[str]) -> str:
    size, low, high = numbers
    return size if low == high == "–" else f"{size} ({results.language.span(low, high)})"


def _cut_short(results: Results, rows: list[list[str]], table: str) -> list[str]:
    if len(rows) <= _MOST_ROWS:
        return []
    _ = results.language
    return [_("The first {count} rows; {file} has all.", count=_MOST_ROWS, file=table + ".csv")]
