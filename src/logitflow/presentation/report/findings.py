"""The findings in plain words."""

from math import copysign, isnan

from logitflow.presentation.report.verdict import SIGNIFICANT
from logitflow.presentation.results import Results
from logitflow.presentation.vocabulary import TESTS, auc_band
from logitflow.results.tables import Row
from logitflow.syntax.parser import parse
from logitflow.syntax.tree import Name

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
    if not results.binomial:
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
    _, test = results.language, results.fit_test(model)
    if not test or test["p_value"] < SIGNIFICANT:
        return ""
    return _(
        "A test of its fit finds no fault ({test}, {p}).",
        test=_(TESTS[test["test"]]),
        p=_.p_phrase(test["p_value"]),
    )


def meaning(results: Results, model: str) -> list[str]:
    """The clearest effect of each of a few variables."""
    _, effects = results.language, results.effects(model)
    clearest: dict[str, Row] = {}
    for row in sorted(
        (row for row in effects if row["p_value"] < SIGNIFICANT), key=lambda row: row["p_value"]
    ):
        clearest.setdefault(row["variable"], row)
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
    sentences = [_effect(results, model, row) for row in list(clearest.values())[:_MOST_EFFECTS]]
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
    unit = copysign(100 if results.binomial else 1, row["estimate"])
    size, low, high = _.alike(
        unit * row["estimate"], *sorted(unit * row[key] for key in ("conf_low", "conf_high"))
    )
    values = {
        "change": change,
        "size": size,
        "interval": f"{results.interval} {_.span(low, high)}" + _ratio(results, model, row),
        "direction": _("higher") if unit > 0 else _("lower"),
    }
    if results.binomial:
        return _(
            "{change} goes with a probability {size} percentage points {direction} ({interval}).",
            **values,
        )
    return _("{change} goes with an expected outcome {size} {direction} ({interval}).", **values)


def _ratio(results: Results, model: str, effect: Row) -> str:
    """The same effect as a ratio, where one coefficient holds all of it."""
    name, variable = results.ratio_name(model), Name(effect["variable"])
    if variable.name in results.row("pictures", model=model)["followers"]:
        return ""
    terms = zip(
        results.rows("coefficients", model=model), results.models[model]["parts"], strict=True
    )
    own = [
        (row, parts)
        for row, parts in terms
        if any(variable.name in parse(part["component"]).columns() for part in parts)
    ]
    plain = all(
        len(parts) == 1 and parts[0]["component"] in (str(variable), f"factor({variable})")
        for __, parts in own
    )
    matching = [row for row, parts in own if parts[0]["suffix"] in ("", effect["contrast"])]
    if not (name and plain and matching and results.models[model]["parts"][0] == []):
        return ""
    return f"; {name.lower()} {results.language.ratios(matching[0]['exp_estimate'])[0]}"


def prediction(results: Results, model: str) -> str:
    _ = results.language
    if not results.models[model]["has_predictors"]:
        return (
            _("No model does clearly better than predicting the same for everyone.")
            if results.predicting
            else ""
        )
    metric = "auc" if results.binomial else "rmse"
    sample = next(
        (
            each
            for each in ("test", "cv", "optimism_corrected")
            if results.metric(model, each, metric) is not None
        ),
        "apparent",
    )
    where = {
        "test": _("On the test data"),
        "cv": _("In cross-validation"),
        "optimism_corrected": _("Corrected for optimism"),
        "apparent": _("On its own training rows, which flatter it"),
    }[sample]
    value, own = (
        results.metric(model, sample, metric) or 0,
        results.metric(model, "apparent", metric),
    )
    write = _.fixed if results.binomial else _.number
    if results.binomial:
        sentences = [
            _(
                "{where}, {model} has an AUC of {value}: its discrimination is {band}.",
                where=where,
                model=_.quote(model),
                value=write(value),
                band=_(auc_band(value)),
            )
        ]
    else:
        sentences = [
            _(
                "{where}, {model} has a root mean squared error of {value}.",
                where=where,
                model=_.quote(model),
                value=write(value),
            )
        ]
    if sample != "apparent":
        sentences.append(_("On its own training rows the figure is {value}.", value=write(own)))
    if (
        results.binomial
        and (slope := results.metric(model, sample, "calibration_slope")) is not None
    ):
        sentences += [
            _("Its calibration slope is {value}, where 1 is ideal.", value=_.fixed(slope, 2))
        ] * (sample != "apparent")
    return " ".join(sentences)
