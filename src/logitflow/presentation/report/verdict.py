"""The favoured model, in words."""

from collections.abc import Iterator

from logitflow.checks import answers
from logitflow.checks.favoured import TIED_AIC, ByAic, ByLoss, ByTests, Last, Named, Verdict, rivals
from logitflow.presentation.language import Language
from logitflow.presentation.results import Results
from logitflow.presentation.vocabulary import METRICS, SAMPLES

_CLOSE = 1.02  # the ratio of two losses


def which_model(results: Results, verdict: Verdict) -> str:
    _, compared = results.language, rivals(results)
    if isinstance(verdict, Named):
        return _("The main model is {model}, which the config names.", model=_.quote(verdict.model))
    sentences = []
    adjustments = ({frozenset(row["others"]) for row in each} for each in answers.asked(results))
    if any(sum(map(bool, each)) > 1 for each in adjustments):
        sentences.append(
            _(
                "No statistic can tell a confounder from a mediator, so none of the adjusted "
                "answers is preferred. To choose one, set report.model."
            )
        )
    if isinstance(verdict, Last):
        return " ".join(sentences or _last(results, verdict))
    others = [_.quote(model) for model in results.models if model not in compared]
    if others and results.is_matched:
        sentences.append(
            _(
                "The choice of model leaves out {models}: a conditional likelihood compares only "
                "with others on the same matched sets.",
                models=_.join(others),
            )
        )
    elif others:
        sentences.append(
            _(
                "The choice of model leaves out {models}, whose family is for another kind of "
                "outcome.",
                models=_.join(others),
            )
        )
    if isinstance(verdict, ByAic):
        sentences += _by_aic(_, verdict)
    elif isinstance(verdict, ByLoss):
        sentences += _by_loss(_, verdict)
    elif isinstance(verdict, ByTests):
        sentences += _by_tests(_, verdict)
    elif others:
        sentences.append(_("What follows is about {model}.", model=_.quote(verdict.model)))
    elif results.models[verdict.model]["is_fixed"]:
        sentences.append(_("{model} is taken as given.", model=_.quote(verdict.model)))
    else:
        sentences.append(_("One model was fitted: {model}.", model=_.quote(verdict.model)))
    return " ".join(sentences)


def _last(results: Results, verdict: Last) -> Iterator[str]:
    _, model = results.language, results.language.quote(verdict.model)
    if results.study["effects"]:
        yield _("The main model is {model}, the last listed.", model=model)
    else:
        yield _(
            "What follows is about {model}, the last listed, since no statistic can tell a "
            "confounder from a mediator. To choose another, set report.model.",
            model=model,
        )


def _by_aic(_: Language, verdict: ByAic) -> Iterator[str]:
    model, aics = _.quote(verdict.model), verdict.aics
    if len(verdict.tied) == 1:
        second = list(aics)[1]
        yield _(
            "The evidence favours {model}: its AIC is {aic}, against {next_aic} for the next "
            "best, {next}.",
            model=model,
            aic=_.fixed(aics[verdict.model], 2),
            next=_.quote(second),
            next_aic=_.fixed(aics[second], 2),
        )
        return
    yield _(
        "The evidence cannot tell {models} apart: their AICs are {values}, within {limit} of "
        "each other.",
        models=_.join(map(_.quote, verdict.tied)),
        values=_.join(_.fixed(aics[name], 2) for name in verdict.tied),
        limit=TIED_AIC,
    )
    if verdict.is_simplest:
        yield _(
            "What follows is about {model}, which has the fewest parameters of them.", model=model
        )
    else:
        yield _("What follows is about {model}.", model=model)


def _by_loss(_: Language, verdict: ByLoss) -> Iterator[str]:
    model, losses = _.quote(verdict.model), verdict.losses
    yield _("AIC cannot rank models that shrink or select.")
    if not losses:
        yield _(
            "Without validation nothing else can, so what follows is about {model}, the last "
            "listed.",
            model=model,
        )
        return
    second = list(losses)[1]
    yield _(
        "{model} has the smallest prediction error ({measure}): {loss}, against {next_loss} for "
        "the next best, {next}.",
        model=model,
        measure="; ".join(map(_, (METRICS[verdict.metric], SAMPLES[verdict.sample]))).lower(),
        loss=_.number(losses[verdict.model], 4),
        next=_.quote(second),
        next_loss=_.number(losses[second], 4),
    )
    if losses[second] < _CLOSE * losses[verdict.model]:
        yield _("So small a lead could be chance. To choose another, set report.model.")


def _by_tests(_: Language, verdict: ByTests) -> Iterator[str]:
    def cited(p_values: dict[str, float]) -> str:
        return _.join(f"{_.quote(name)} ({_.p_phrase(p)})" for name, p in p_values.items())

    yield _("AIC does not apply to these data.")
    if len(verdict.standing) > 1:
        yield _(
            "No test chooses between {models}; {model} has the smallest prediction error.",
            models=_.join(map(_.quote, verdict.standing)),
            model=_.quote(verdict.model),
        )
    else:
        yield _("Tests of nested models favour {model}.", model=_.quote(verdict.model))
    if verdict.improves_on:
        yield _("It improves on {models}.", models=cited(verdict.improves_on))
    if verdict.no_gain_from:
        yield _("There is no clear gain from {models}.", models=cited(verdict.no_gain_from))
