"""Words for a mixed model's groups, and for how much they differ."""

from math import isnan

from logitflow.presentation.language import N_
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, Table

INTERCEPT = "(Intercept)"
_PARAMETERS = {
    "sd": N_("SD by {group}: {term}"),
    "correlation": N_("Correlation by {group}: {term}"),
    "icc": N_("Intraclass correlation, by {group}"),
    "median_odds_ratio": N_("Median odds ratio, by {group}"),
}


def grouping(results: Results, group: str) -> str:
    return ":".join(map(results.label, group.split(":")))


def effect(results: Results, model: str, term: str) -> str:
    """One random effect, or the two of a correlation."""
    parts = results.models[model]["parts_by_name"]
    if term in parts:
        return results.coefficient(parts[term][0])
    for first in parts:
        if (second := term.removeprefix(f"{first}, ")) in parts:
            return results.language.join(effect(results, model, each) for each in (first, second))
    return results.language("Intercept") if term == INTERCEPT else term


def variances(results: Results, model: str) -> Table:
    return [row for row in results.rows("variance_parameters", model=model) if row["group"]]


def parameter(results: Results, row: Row) -> str:
    term, group = effect(results, row["model"], row["term"]), grouping(results, row["group"])
    return results.language(_PARAMETERS[row["parameter"]], term=term, group=group)


def estimate(results: Results, row: Row, named: bool = False) -> str:
    """With its interval."""
    _, keys = results.language, ("estimate", "conf_low", "conf_high")
    value, *ends = (_.number(row[key], 3) for key in keys)
    if isnan(row["conf_low"]):
        return value
    return f"{value} ({results.interval + ' ' if named else ''}{_.span(*ends)})"
