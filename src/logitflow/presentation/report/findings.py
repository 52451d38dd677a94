"""The findings in plain words."""

from math import copysign, isnan

from logitflow.checks import choices, of_model
from logitflow.checks.rows import SIGNIFICANT
from logitflow.presentation.results import Results
from logitflow.presentation.vocabulary import TESTS
from logitflow.results.tables import Row, where

_MOST_EFFECTS = 3


def who(results: Results) -> str:
    _, steps = results.language, results.account["steps"]
    read, analysed = _.count(steps[0]["rows"]), _.count(steps[-1]["rows"])
    sentences = [
        _("The analysis uses all {rows} rows of the data.", rows=read)
        if read == analysed
        else _(
            "The analysis uses {analysed} of the {rows} rows of the data.",
            analysed=analysed,
            rows=read,
        )
    ]
    outcome = results.rows("descriptives", variable=results.outcome["column"], group="overall")
    size = sum(row["n"] for row in outcome)
    if size != steps[-1]["rows"]:
        sentences.append(_("They stand for {count} individuals.", count=_.count(size)))
    name = _.quote(results.outcome_label)
    if not results.two_classes:
        mean = _.number(outcome[0]["mean"])
        return " ".join(
            [
                *sentences,
                _("The outcome is {outcome}, with a mean of {mean}.", outcome=name, mean=mean),
            ]
        )
    share = _.percent(outcome[1]["percent"] / 100)
    counts = {
        "count": _.count(outcome[1]["n"]),
        "share": _("{share} when weighted", share=share) if results.sampled else share,
    }
    if results.outcome["trials"]:
        sentences.append(
            _(
                "The events are counted in {outcome}: {count} in all ({share}).",
                outcome=name,
                **counts,
            )
        )
    else:
        event, other = (_.quote(results.classes[key]) for key in ("event", "other"))
        sentences.append(
            _(
                "The outcome is {outcome}. The event is {event}, as against {other}, and it "
                "occurs in {count} cases ({share}).",
                outcome=name,
                event=event,
                other=other,
                **counts,
            )
        )
    return " ".join(sentences)


def fit(results: Results, model: str) -> str:
    """Only the good news: a failed test is among the things that need attention."""
    _ = results.language
    return " ".join(
        _(
            "A test of its fit finds no fault ({test}, {p}).",
            test=_(TESTS[row["subject"]]),
            p=_.p_phrase(row["p_value"]),
        )
        for row in where(of_model.fit(results, model), status="passed")
        if row["p_value"] >= SIGNIFICANT
        and not where(of_model.nonlinearity(results, model), status="concern")
    )


def meaning(results: Results, model: str) -> list[str]:
    """The clearest effect of each of a few variables."""
    _, effects = results.language, choices.effects(results, model)
    clearest = choices.clear_effects(results, model)
    if not clearest and any(isnan(row["p_value"]) for row in effects):
        return [
            _("Some effects in {model} cannot be estimated from these data.", model=_.quote(model))
        ]
    if not clearest:
        none = _(
            "No variable in {model} has an average effect that is clearly different from zero.",
            model=_.quote(model),
        )
        return [none] if effects else []
    sentences = [_effect(results, model, row) for row in clearest[:_MOST_EFFECTS]]
    return [*sentences, _("These are average associations, not proof of cause.")]


def _effect(results: Results, model: str, row: Row) -> str:
    _, variable = results.language, results.language.quote(results.label(row["variable"]))
    change = _("Each unit more of {variable}", variable=variable)
    if row["reference"]:
        level, reference = (_.quote(results.level(row[key])) for key in ("contrast", "reference"))
        change = _(
            "In {variable}, {level} rather than {reference}",
            variable=variable,
            level=level,
            reference=reference,
        )
    unit = copysign(results.outcome_words.effect_unit, row["estimate"])
    size, low, high = _.alike(
        unit * row["estimate"], *sorted(unit * row[key] for key in ("conf_low", "conf_high"))
    )
    values = {
        "change": change,
        "size": size,
        "interval": f"{results.interval} {_.span(low, high)}" + _ratio(results, model, row),
        "direction": _("higher") if unit > 0 else _("lower"),
    }
    return _(results.outcome_words.effect, **values)


def _ratio(results: Results, model: str, effect: Row) -> str:
    """The same effect as a ratio, where one coefficient holds all of it."""
    name = results.ratio_name(model)
    coefficient = choices.coefficient_behind(results, model, effect)
    if not (name and coefficient):
        return ""
    return f"; {name.lower()} {results.language.ratios(coefficient['exp_estimate'])[0]}"
