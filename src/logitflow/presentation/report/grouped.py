"""What the report says of matched sets, and of a mixed model's groups."""

from collections.abc import Iterator
from math import isnan

from logitflow.checks import choices
from logitflow.presentation import groups
from logitflow.presentation.grid import Grid
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, where


def sets(results: Results, model: str) -> str:
    _, outline = results.language, results.models[model]
    if not outline["sets"]:
        return ""
    return _(
        "There are {count} matched sets, of which {informative} have both a case and a control. "
        "Only those inform the odds ratios.",
        count=_.count(outline["groups"][0]["count"]),
        informative=_.count(outline["informative_sets"]),
    )


def differences(results: Results, model: str) -> list[str]:
    """How much the groups differ, by the findings' model or else the last that has any."""
    if not results.mixed:
        return []
    _, model = results.language, model if model in results.mixed else results.mixed[-1]
    paragraphs = [
        " ".join(_spread(results, model, each)) for each in results.models[model]["groups"]
    ]
    varies = any(
        row["estimate"] > 0 for row in where(groups.variances(results, model), parameter="sd")
    )
    if varies and results.models[model]["terms"] and results.two_classes:
        paragraphs.append(
            _(
                "The coefficients of {model}, and the ratios in the table of models, hold within "
                "one group. Its probabilities, and their differences and ratios, are averaged "
                "over all groups, so they can show a weaker association.",
                model=_.quote(model),
            )
        )
    return paragraphs


def _spread(results: Results, model: str, grouping: Row) -> Iterator[str]:
    _, group = results.language, ":".join(grouping["columns"])
    rows = where(groups.variances(results, model), group=group)
    yield _(
        "{model} has {count} groups of {group}.",
        model=_.quote(model),
        count=_.count(grouping["count"]),
        group=_.quote(groups.grouping(results, group)),
    )
    for row in (row for row in rows if not isnan(row["estimate"])):
        value = groups.estimate(results, row, named=True)
        varies = any(each["estimate"] > 0 for each in where(rows, parameter="sd"))
        match row["parameter"]:
            case "sd" if row["term"] == groups.INTERCEPT and len(where(rows, parameter="sd")) > 1:
                yield _(
                    "Their intercepts have a standard deviation of {value}, where each term with "
                    "a random slope is 0.",
                    value=value,
                )
            case "sd" if row["term"] == groups.INTERCEPT:
                yield _("Their intercepts have a standard deviation of {value}.", value=value)
            case "sd":
                yield _(
                    "Their coefficients for {term} have a standard deviation of {value}.",
                    term=_.quote(groups.effect(results, model, row["term"])),
                    value=value,
                )
            case "icc" if varies:
                yield _(
                    "Their share of the latent outcome's unexplained variance, the intraclass "
                    "correlation, is {value}.",
                    value=value,
                )
            case "median_odds_ratio" if varies:
                yield _(
                    "For like individuals in two groups drawn at random, the higher odds are "
                    "typically {value} times the lower: the median odds ratio.",
                    value=value,
                )


def variance_table(results: Results, model: str) -> Grid:
    _ = results.language
    rows = [
        [groups.parameter(results, row), groups.estimate(results, row)]
        for row in groups.variances(results, model)
    ]
    header = [_("Parameter"), f"{_('Estimate')} ({results.interval})"]
    note = _("Standard deviations are on the scale of the link.")
    return Grid(_("Variation between groups in {model}", model=model), header, rows, [note])


def equation_terms(results: Results, model: str) -> Iterator[str]:
    """What each set or group adds to the sum."""
    if names := results.models[model]["sets"]:
        yield f"+ a[{':'.join(map(results.label, names))}]"
    for row in where(groups.variances(results, model), parameter="sd"):
        group, name = (
            groups.grouping(results, row["group"]),
            groups.effect(results, model, row["term"]),
        )
        yield (
            f"+ u[{group}]"
            if row["term"] == groups.INTERCEPT
            else f"+ u[{group}; {name}] × [{name}]"
        )


def definitions(results: Results, model: str) -> Iterator[str]:
    _ = results.language
    if results.models[model]["sets"]:
        yield _(
            "Each matched set has its own intercept a, which is not estimated. The equation thus "
            "compares the members of a set, and gives no probability."
        )
    if model in results.mixed:
        yield _(
            "Each u is a group's own effect, normal with mean 0. Predictions average over it, and "
            "so differ from those with u at 0."
        )


def prediction(results: Results, model: str, where_seen: str) -> str:
    _, (sample, metric) = results.language, choices.headline_metric(results, model)
    row = results.row("performance", model=model, sample=sample, metric=metric)
    return _(
        "{where}, {model} has a concordance of {value}: the share of the pairs of a case and a "
        "control from one set in which it ranks the case higher. Chance gives 0.5. A matched study "
        "gives no absolute risks, and so no calibration or thresholds.",
        where=where_seen,
        model=_.quote(model),
        value=groups.estimate(results, row, named=True),
    )


def comparison_notes(results: Results) -> Iterator[str]:
    _ = results.language
    if results.mixed:
        yield _(
            "A mixed model's figures count what its groups explain, so they overstate how well "
            "it predicts for a new group."
        )
    if len({results.models[name]["nodes"] > 1 for name in results.mixed}) > 1:
        yield _(
            "Some likelihoods are by quadrature and some by Laplace's approximation, which alone "
            "can move an AIC by a few points. A test between two such models uses Laplace's for "
            "both, so it need not match these deviances."
        )


def methods(results: Results) -> Iterator[str]:
    _, models = results.language, results.models

    def named(names: list[str]) -> str:
        return _.join(map(_.quote, names), len(names))

    if conditional := [name for name, model in models.items() if model["sets"]]:
        yield _(
            "For {models}, the likelihood is conditional on the number of cases in each matched "
            "set, and exact.",
            models=named(conditional),
        )
    if exact := [name for name in results.mixed if models[name]["nodes"] > 1]:
        yield _(
            "For {models}, normal random intercepts were integrated out by adaptive Gauss–Hermite "
            "quadrature.",
            models=named(exact),
        )
    if rest := [name for name in results.mixed if name not in exact]:
        yield _(
            "For {models}, normal random effects were integrated out by Laplace's approximation.",
            models=named(rest),
        )
    if results.mixed:
        yield _(
            "Intervals of their standard deviations and correlations come from the profile "
            "likelihood or, where they are precise, from Wald's method on a transformed scale. "
            "Predictions and effects average over the random effects."
        )
