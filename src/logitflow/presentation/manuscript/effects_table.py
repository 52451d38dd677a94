"""The manuscript's table of effects."""

from math import log, nan
from operator import itemgetter

from logitflow.checks import answers
from logitflow.presentation import effect_words
from logitflow.presentation.grid import Grid
from logitflow.presentation.manuscript.cells import Cells
from logitflow.presentation.manuscript.regression_table import marginal_effects_table
from logitflow.presentation.results import Results
from logitflow.results.tables import Row


def effects_table(results: Results) -> Grid:
    """The answers to the study's questions; without any, marginal effects."""
    if not results.study["effects"]:
        return marginal_effects_table(results)
    _, cells = results.language, Cells(results)
    names = {
        "difference": effect_words.difference_name(results),
        "ratio": effect_words.ratio_name(results),
        "odds_ratio": _("Odds ratio"),
    }
    measures = [each for each in names if results.row("contrasts", measure=each)]
    rows, indented = list[list[str]](), set()
    for heading, lines in _answers(results).items():
        rows.append([heading, *[""] * (len(measures) + 1)])
        for line, found in lines.items():
            indented.add(len(rows))
            figures = (_contrast(results, found[each]) for each in measures)
            rows.append([line, *figures, _.p(found[measures[0]]["p_value"])])
    notes = cells.notes(has_ratios=True)
    notes.append(
        _("Each odds ratio compares members of one matched set.")
        if results.is_matched
        else _(
            "Each figure compares predictions averaged over the rows, and p tests their difference."
        )
    )
    if any(len(question["groups"]) > 1 for question in results.rows("questions")):
        notes.append(
            _("Between groups, it is a ratio of odds ratios.")
            if results.is_matched
            else _("Between groups, they are a difference of differences and ratios of ratios.")
        )
        notes.append(_("Only a model that has the interaction can compare the groups."))
    notes += results.small_groups_note
    notes += results.notes_after_selection(row["model"] for row in results.rows("questions"))
    if results.several_classes:
        notes.append(_("Each line is of one class's probability, or its odds against all others."))
        notes += results.unequal_slopes(row["model"] for row in results.rows("questions"))
    if results.mixed and results.two_classes:
        notes.append(
            _(
                "A mixed model's figures are averaged over its groups, so its odds ratios differ "
                "from those within a group, in the table of models."
            )
        )
    if results.sampled:
        notes.append(_("Estimates are weighted."))
    return Grid(
        _("Effects on {outcome}", outcome=results.outcome_label),
        ["", *map(names.__getitem__, measures), "p"],
        rows,
        notes,
        indented=frozenset(indented),
        measures=["", *[f"({cells.spread})"] * len(measures), ""],
    )


def _answers(results: Results) -> dict[str, dict[str, dict[str, Row]]]:
    """Rows of `contrasts`, by heading, model and measure."""
    _, found = results.language, dict[str, dict[str, dict[str, Row]]]()
    for question in sorted(results.rows("questions"), key=itemgetter("question")):
        groups = {g["name"]: effect_words.group(results, g["parts"]) for g in question["groups"]}
        (first, reference), *others = groups.items()
        # Without the interaction, it is the model's form that makes the groups alike.
        for name, words in others if answers.interactions(results, question) else ():
            groups[f"{name} vs {first}"] = _(
                "{level} against {reference}", level=words, reference=reference
            )
        for row in answers.contrasts(results, question):
            if row["group"] not in groups:
                continue
            change = effect_words.contrast(results, question, row["contrast"])
            heading = f"{results.label(row['variable'])}: {change}"
            if row["group"] != "all":
                heading += f" ({groups[row['group']]})"
            line = effect_words.with_class(results, results.model_name(row["model"]), row)
            found.setdefault(heading, {}).setdefault(line, {})[row["measure"]] = row
    return found


def _contrast(results: Results, row: Row) -> str:
    if row["measure"] == "difference":
        return Cells(results).of(row, results.outcome_words.effect_unit)
    keys = ("estimate", "conf_low", "conf_high")
    logarithms = {key: log(row[key]) if row[key] > 0 else nan for key in keys}
    return Cells(results).of(row | logarithms, as_ratio=True)
