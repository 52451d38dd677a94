"""The findings in plain words."""

from logitflow.checks import of_model
from logitflow.presentation.results import Results
from logitflow.presentation.vocabulary import TESTS
from logitflow.results.tables import SIGNIFICANT, where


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
    if results.several_classes:
        shares = (
            f"{_.quote(results.level(row['level']))} ({_.percent(row['percent'] / 100)})"
            for row in outcome
        )
        values = {"outcome": name, "classes": _.join(shares, most=12)}
        sentences.append(
            _(
                "The outcome is {outcome}, from its lowest class to its highest: {classes}.",
                **values,
            )
            if results.outcome_kind == "ordered"
            else _("The outcome is {outcome}, whose classes are {classes}.", **values)
        )
        return " ".join(sentences + [_("The figures are weighted.")] * results.sampled)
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
