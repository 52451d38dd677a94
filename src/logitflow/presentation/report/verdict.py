"""Which model the evidence favours."""

from dataclasses import dataclass
from math import inf, isfinite, isnan

from logitflow.presentation.results import Results
from logitflow.results.tables import Row

SIGNIFICANT = 0.05
_TIED_AIC = 2


@dataclass(frozen=True)
class Verdict:
    model: str  # the one that the other findings are about
    text: str


def favoured(results: Results) -> Verdict:
    _, rows = results.language, [results.row("comparison", model=model) for model in results.models]
    if len(rows) == 1:
        return Verdict(
            rows[0]["model"], _("One model was fitted: {model}.", model=_.quote(rows[0]["model"]))
        )
    best = min(rows, key=lambda row: row["aic"])
    # AIC takes the likelihood at its word, which clustering or overdispersion forbids.
    if (
        results.is_survey
        or not isfinite(best["aic"])
        or results.models[best["model"]]["overdispersed"]
    ):
        return _by_tests(results, rows)
    ranked = sorted(rows, key=lambda row: row["aic"])
    tied = [row for row in ranked if row["aic"] - best["aic"] < _TIED_AIC]
    if len(tied) == 1:
        text = _(
            "The evidence favours {model}: its AIC is {aic}, against {next_aic} for the next "
            "best, {next}.",
            model=_.quote(best["model"]),
            aic=_.fixed(best["aic"], 2),
            next=_.quote(ranked[1]["model"]),
            next_aic=_.fixed(ranked[1]["aic"], 2),
        )
        return Verdict(best["model"], text)
    simplest = min(tied, key=lambda row: row["parameters"])
    text = _(
        "The evidence cannot tell {models} apart: their AICs are {values}, within 2 of each other.",
        models=_.join(_.quote(row["model"]) for row in tied),
        values=_.join(_.fixed(row["aic"], 2) for row in tied),
    )
    if sum(row["parameters"] == simplest["parameters"] for row in tied) == 1:
        choice = _(
            "What follows is about {model}, which has the fewest parameters of them.",
            model=_.quote(simplest["model"]),
        )
    else:
        choice = _("What follows is about {model}.", model=_.quote(simplest["model"]))
    return Verdict(simplest["model"], f"{text} {choice}")


def _by_tests(results: Results, rows: list[Row]) -> Verdict:
    """The smallest models that no larger one improves on; among them, the best predictor."""
    _ = results.language
    tests = {pair: row for pair, row in results.nested_tests.items() if not isnan(row["p_value"])}
    beaten = {small for (small, __), row in tests.items() if row["p_value"] < SIGNIFICANT}
    needless = {large for small, large in tests if small not in beaten}
    standing = [row["model"] for row in rows if row["model"] not in beaten | needless]
    loss, sample = "log_loss" if results.binomial else "deviance", results.fairest_sample
    model = min(standing, key=lambda each: results.metric(each, sample, loss) or inf)
    sentences = [_("AIC does not apply to these data.")]
    if len(standing) > 1:
        sentences.append(
            _(
                "No test chooses between {models}; {model} has the smallest prediction error.",
                models=_.join(map(_.quote, standing)),
                model=_.quote(model),
            )
        )
    else:
        sentences.append(_("Tests of nested models favour {model}.", model=_.quote(model)))

    def cited(name: str, row: Row) -> str:
        return f"{_.quote(name)} ({_.p_phrase(row['p_value'])})"

    if worse := [
        cited(small, row)
        for (small, large), row in tests.items()
        if large == model and row["p_value"] < SIGNIFICANT
    ]:
        sentences.append(_("It improves on {models}.", models=_.join(worse)))
    if larger := [cited(large, row) for (small, large), row in tests.items() if small == model]:
        sentences.append(_("There is no clear gain from {models}.", models=_.join(larger)))
    return Verdict(model, " ".join(sentences))
