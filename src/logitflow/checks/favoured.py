"""Which model the evidence favours."""

from dataclasses import dataclass
from math import inf, isfinite, isnan
from operator import itemgetter

from logitflow.catalogue import FAMILIES
from logitflow.checks import choices
from logitflow.results.analysis import Analysis
from logitflow.results.tables import SIGNIFICANT, Table

TIED_AIC = 2
# Kinds of outcome whose likelihoods are of the same thing as another's
_SAME_AS = {"trials": "binary", "positive": "continuous", "nominal": "ordered"}


@dataclass(frozen=True)
class Verdict:
    """As it is, the verdict on a model with no rival."""

    model: str  # the one that the findings are about


@dataclass(frozen=True)
class Named(Verdict):
    """The config names the model."""


@dataclass(frozen=True)
class Last(Verdict):
    """In a study that explains, the last model listed: fit is no guide to the right adjustment."""


@dataclass(frozen=True)
class ByAic(Verdict):
    aics: dict[str, float]  # the lowest first
    tied: list[str]  # the best, and those within TIED_AIC of it
    is_simplest: bool  # whether it alone has the fewest parameters of those


@dataclass(frozen=True)
class ByTests(Verdict):
    standing: list[str]  # those that no test chooses between
    improves_on: dict[str, float]  # smaller models, with their tests' p-values
    no_gain_from: dict[str, float]  # larger models


@dataclass(frozen=True)
class ByLoss(Verdict):
    """AIC cannot rank a model that shrinks or selects."""

    sample: str
    metric: str
    losses: dict[str, float]  # the lowest first; empty if the models were not validated


def rivals(analysis: Analysis) -> list[str]:
    """The models whose likelihoods are of the same thing as the outcome's; failing any, all."""

    if sets := next((each["sets"] for each in analysis.models.values() if each["sets"]), None):
        return [name for name, model in analysis.models.items() if model["sets"] == sets]

    def is_rival(family: str) -> bool:
        own, outcome = FAMILIES[family].outcome, analysis.outcome_kind
        return _SAME_AS.get(own, own) == _SAME_AS.get(outcome, outcome)

    found = [name for name, model in analysis.models.items() if is_rival(model["family"])]
    return found or list(analysis.models)


def favoured(analysis: Analysis) -> Verdict:
    if (named := analysis.study["report"]["model"]) is not None:
        return Named(named)
    models = rivals(analysis)
    if len(models) == 1:
        return Verdict(models[0])
    if not analysis.predicts:
        answering = {row["model"] for row in analysis.rows("questions")}
        return Last(([model for model in models if model in answering] or models)[-1])
    if not set(models).isdisjoint(analysis.chosen):
        return _by_loss(analysis, models)
    if not _has_likelihood(analysis):
        return _by_tests(analysis, models)
    return _by_aic([analysis.row("comparison", model=model) for model in models])


def aic_applies(analysis: Analysis) -> bool:
    """Whether tables and figures may show it."""
    return analysis.predicts and _has_likelihood(analysis)


def _has_likelihood(analysis: Analysis) -> bool:
    """AIC takes the likelihood at its word, which clustering or overdispersion forbids."""
    rows = (analysis.row("comparison", model=model) for model in rivals(analysis))
    best = min(rows, key=lambda row: inf if isnan(row["aic"]) else row["aic"])
    is_dependent = analysis.is_survey or analysis.models[best["model"]]["overdispersed"]
    return not is_dependent and isfinite(best["aic"])


def _by_aic(rows: Table) -> ByAic:
    """The simplest of the models that tie for the lowest."""
    ranked = sorted(rows, key=lambda row: inf if isnan(row["aic"]) else row["aic"])
    tied = [row for row in ranked if row["aic"] - ranked[0]["aic"] < TIED_AIC]
    simplest = min(tied, key=itemgetter("parameters"))
    return ByAic(
        simplest["model"],
        aics={row["model"]: row["aic"] for row in ranked},
        tied=[row["model"] for row in tied],
        is_simplest=sum(row["parameters"] == simplest["parameters"] for row in tied) == 1,
    )


def _shared_loss(analysis: Analysis, models: list[str]) -> str:
    if len({analysis.models[model]["family"] for model in models}) > 1:
        return "brier" if analysis.has_classes else "rmse"  # each family has its own deviance
    return "log_loss" if analysis.has_classes else "deviance"


def _by_loss(analysis: Analysis, models: list[str]) -> ByLoss:
    """Test rows come last, since a choice made on them makes them flatter it."""
    metric = _shared_loss(analysis, models)
    for sample in ("cv", "optimism_corrected", "test"):
        found = ((analysis.metric(model, sample, metric), model) for model in models)
        if len(known := [each for each in found if each[0] is not None]) > 1:
            losses = {model: loss or 0.0 for loss, model in sorted(known, key=itemgetter(0))}
            return ByLoss(next(iter(losses)), sample, metric, losses)
    return ByLoss(models[-1], "apparent", metric, {})


def _by_tests(analysis: Analysis, models: list[str]) -> ByTests:
    """The smallest models that no larger one improves on; among them, the best predictor."""
    p_values = {
        pair: row["p_value"]
        for pair, row in choices.nested_tests(analysis).items()
        if set(pair) <= set(models) and not isnan(row["p_value"])
    }
    beaten = {small for (small, _), p in p_values.items() if p < SIGNIFICANT}
    needless = {large for small, large in p_values if small not in beaten}
    standing = [model for model in models if model not in beaten | needless]
    loss, sample = _shared_loss(analysis, standing), choices.fairest_sample(analysis)
    chosen = min(standing, key=lambda model: analysis.metric(model, sample, loss) or inf)
    return ByTests(
        chosen,
        standing,
        improves_on={
            small: p
            for (small, large), p in p_values.items()
            if large == chosen and p < SIGNIFICANT
        },
        no_gain_from={large: p for (small, large), p in p_values.items() if small == chosen},
    )
