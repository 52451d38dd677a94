"""What the models say: the answers to the study's questions, or else the clearest associations."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import isnan, nan
from operator import itemgetter

from logitflow.checks import answers
from logitflow.checks.answers import is_clear
from logitflow.presentation.report.class_phrases import ClassPhrases
from logitflow.presentation.report.effect_phrases import OddsPhrases, Phrases, capitalised
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, Table, where

_MOST_CONTRASTS, _MOST_GROUPS = 3, 6  # of one variable, in words
_FEW_VARIABLES = 5  # up to which each is taken for a question in its own right


def meaning(results: Results, model: str) -> list[str]:
    """Paragraphs."""
    if asked := answers.asked(results):
        described: set[tuple[str, str]] = set()
        paragraphs = [text for each in asked for text in _answers(results, each, described)]
    elif model in results.chosen:
        _ = results.language
        return [
            _(
                "After shrinkage or selection no association can be tested. Effects shows how "
                "each variable moves the predictions; to judge one, fit a model with its terms "
                "fixed in advance."
            )
        ]
    else:
        paragraphs = list(_associations(results, model))
    paragraphs += results.small_groups_note
    quotes = asked or any(map(is_clear, results.rows("contrasts", model=model)))
    return [*paragraphs, _basis(results)] if paragraphs and quotes else paragraphs


def phrases_for(results: Results, question: Row) -> Phrases:
    if results.several_classes:
        return ClassPhrases(results, question)
    return (OddsPhrases if results.is_matched else Phrases)(results, question)


def _basis(results: Results) -> str:
    _, rows = results.language, results.language.count(results.account["steps"][-1]["rows"])
    if results.is_matched:
        return _(
            "These odds ratios compare members of one matched set, so they allow for all that the "
            "sets were matched on. They are associations, not proof of cause."
        )
    is_weighted = results.study["design"]["weights"] or results.outcome["trials"]
    return _(
        "These figures are predictions averaged over {rows}, with any other variable as observed. "
        "They are associations, not proof of cause.",
        rows=_("the {count} rows analysed, by their weights", count=rows)
        if is_weighted
        else _("the {count} rows analysed", count=rows),
    )


def _answers(results: Results, questions: Table, described: set[tuple[str, str]]) -> Iterator[str]:
    """To one of the config's questions. What a model adjusts a variable for is said once."""
    _, each = results.language, [phrases_for(results, question) for question in questions]
    main, labels = each[-1], questions[-1]["settings"][1:]

    def lead(phrases: Phrases) -> str:
        if (key := (phrases.model, phrases.variable)) in described and key[0] in results.models:
            return _("In {model}", model=_.quote(phrases.model))
        described.add(key)
        return phrases.adjustment()

    paragraphs = []
    for label in labels[:_MOST_CONTRASTS]:
        if main.is_grouped:
            sentences = [f"{lead(main)}:", *_by_group(main, label)]
        else:
            sentences = [one.in_full(lead(one), label) for one in each if one.difference(label)]
            sentences += _between_models(each, label)
        quoted = [main.model] if main.is_grouped else [one.model for one in each]
        sentences += results.unequal_slopes(quoted, main.question["variable"])
        paragraphs.append([main.heading(label), *sentences])
    notes = paragraphs[-1]
    if main.is_grouped:
        notes += _between_groups(main)
    else:  # the last model need not be the one that has the interaction
        notes += next(filter(None, (list(_also_depends(one, ())) for one in reversed(each))), [])
    notes += [*main.shape(), *main.extrapolations()]
    if len(labels) > _MOST_CONTRASTS or len(main.groups) > _MOST_GROUPS:
        notes.append(_("The table of contrasts has the rest."))
    yield from map(" ".join, paragraphs)


def _between_models(each: list[Phrases], label: str) -> Iterator[str]:
    for one, other in pairwise(each):
        for small, large in ((one, other), (other, one)):
            if (row := large.change_from(small.model, label)).get("std_error", 0) > 0:
                yield large.change_between_models(row)


def _by_group(phrases: Phrases, label: str) -> Iterator[str]:
    for at, group in enumerate(phrases.groups[:_MOST_GROUPS]):
        lead = phrases.where(group, with_size=True)
        yield phrases.in_full(capitalised(lead) if at else lead, label, group["name"])
    if len(phrases.groups) == 2 and phrases.interacts:
        first, second = (group["name"] for group in phrases.groups)
        if (row := phrases.difference(label, f"{second} vs {first}")).get("std_error", 0) > 0:
            yield phrases.between_groups(row)


def _between_groups(phrases: Phrases) -> Iterator[str]:
    _, tests = phrases.language, answers.interactions(phrases.results, phrases.question)
    for test in tests:
        yield phrases.interaction(test)
    columns = [column for column, _label in phrases.groups[0]["parts"]]
    yield from map(phrases.interaction, _clear_interactions(phrases, columns))
    if tests or len(phrases.groups) == 1 or columns == [phrases.question["variable"]]:
        return
    if untested := answers.partners(phrases.results, phrases.question):
        yield from (phrases.interaction({"with": each, "p_value": nan}) for each in untested)
    else:
        yield _(
            "{model} has no interaction between {variable} and {other}, so it does not test "
            "whether the association differs between these groups.",
            model=_.quote(phrases.model),
            variable=phrases.variable,
            other=_.join(map(phrases.name, columns)),
        )


def _associations(results: Results, model: str) -> Iterator[str]:
    """In the formula's order, since a small p-value does not make a variable the subject."""
    _, tests = results.language, results.rows("variable_tests", model=model)
    matched_on = _matched_on(results, model)
    tests = [row for row in tests if row["variable"] not in matched_on]
    overall, quoted = where(tests, hypothesis="overall"), []
    is_wide = len(overall) > _FEW_VARIABLES
    candidates = [row for row in tests if row["hypothesis"] != "nonlinear"]
    passing = answers.standing_out(candidates) if is_wide else filter(is_clear, candidates)
    clear = {row["variable"] for row in passing}
    for test in overall:
        questions = results.rows("questions", model=model, variable=test["variable"])
        each = [phrases_for(results, question) for question in questions]
        if each and (
            test["variable"] in clear or answers.has_clear_part(test, each[0].headlines())
        ):
            quoted.append(test["variable"])
            yield " ".join([*_association(each), *results.unequal_slopes([model], quoted[-1])])

    def names(rows: Table) -> str:
        return _.join(_.quote(results.label(row["variable"])) for row in rows)

    rest, sentences = [row for row in overall if row["variable"] not in quoted], []
    if more := [row for row in rest if row["variable"] in clear]:
        sentences.append(_("There is also a clear association with {names}.", names=names(more)))
    if untested := [row for row in overall if isnan(row["p_value"])]:
        sentences.append(
            _(
                "For {names}, some effects cannot be estimated from these data.",
                names=names(untested),
            )
        )
    unclear = [row for row in rest if row not in more and row not in untested]
    if unclear and is_wide:
        sentences.append(
            _(
                "Allowing for the {count} variables tested, the data show no clear association "
                "with {names}, which does not rule one out.",
                count=len(overall),
                names=names(unclear),
            )
        )
    elif unclear:
        cited = (f"{names([row])} ({_.p_phrase(row['p_value'])})" for row in unclear)
        sentences.append(
            _(
                "The data show no clear association with {names}, which does not rule one out.",
                names=_.join(cited),
            )
        )
    if sentences:
        yield " ".join(sentences)


def _matched_on(results: Results, model: str) -> set[str]:
    """Such a variable has no association to tell of: its test is of its interactions alone."""
    if not results.models[model]["sets"]:
        return set()
    columns: dict[bool, set[str]] = {True: set(), False: set()}
    for row in (row for row in results.coefficients(model) if len(row["parts"]) == 1):
        expression = results.expressions[row["parts"][0]["component"]]
        columns[row["status"] == "aliased"].update(expression["columns"])
    return columns[True] - columns[False]


def _association(each: list[Phrases]) -> Iterator[str]:
    """Of one variable: by group if it clearly interacts, and otherwise overall."""
    overall, *grouped = each
    _, results = overall.language, overall.results
    for phrases in grouped:
        tests = answers.interactions(results, phrases.question)
        if tests and is_clear(tests[0]) and len(phrases.groups) <= _MOST_GROUPS:
            yield phrases.interaction(tests[0])
            yield from phrases.shape()
            labels = _clearest(phrases, _MOST_CONTRASTS - 1)
            for group in phrases.groups if labels else ():
                told = (phrases.in_brief(label, group["name"]) for label in labels)
                yield capitalised(f"{phrases.where(group)}, {'; '.join(told)}.")
            yield from _also_depends(phrases, [tests[0]["with"]])
            break
    else:
        yield from overall.shape()
        labels = _clearest(overall, _MOST_CONTRASTS)
        for label in labels:
            told_first = _(
                "In {variable}, {clause}.",
                variable=overall.variable,
                clause=overall.in_brief(label),
            )
            yield told_first if label == labels[0] else f"{overall.in_brief(label)}."
            yield from overall.coefficient_ratio(label)
        yield from _also_depends(overall, ())
        yield from _adjustment_matters(overall, labels[:1])
    if len(labels) < len(overall.question["settings"]) - 1:
        yield _("The table of contrasts has the rest.")


def _clearest(phrases: Phrases, most: int) -> list[str]:
    """Contrasts, in their own order. Of too many, only clear ones, or else the nearest to it."""
    names = [group["name"] for group in phrases.groups]
    rows = [row for row in phrases.headlines() if row["group"] in names and row["p_value"] >= 0]
    rows.sort(key=itemgetter("p_value"))
    if len(phrases.question["settings"]) - 1 > most:
        rows = list(filter(is_clear, rows)) or rows[:1]
    best = list(dict.fromkeys(row["contrast"] for row in rows))
    return [label for label in phrases.question["settings"] if label in best[:most]]


def _also_depends(phrases: Phrases, told: Sequence[str]) -> Iterator[str]:
    """An average can hide opposite effects."""
    if clear := _clear_interactions(phrases, told):
        yield from map(phrases.interaction, clear)
        yield phrases.language("So these figures are averages of unlike effects.")


def _clear_interactions(phrases: Phrases, told: Sequence[str]) -> Table:
    own = {key: phrases.question[key] for key in ("model", "variable")}
    tests = phrases.results.rows("variable_tests", **own, hypothesis="interaction")
    return [test for test in tests if is_clear(test) and test["with"] not in told][:2]


def _adjustment_matters(phrases: Phrases, labels: list[str]) -> Iterator[str]:
    """Odds ratios can hold steady from model to model while the effect is halved or doubled."""
    for label in labels:
        here = phrases.difference(label)["estimate"]
        for row in (phrases.change_from(each, label) for each in phrases.results.models):
            if answers.halves_or_doubles(row, here):
                yield phrases.change_between_models(row, label)
                return
