"""The kinds of model that a config may ask for. To add one, give it a line here.

This is read before any job starts, so it only names each kind's module.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    estimator: str  # "module:class" within logitflow.models
    outcome: str  # the kind of outcome that the family implies; see logitflow.outcomes
    links: tuple[str, ...]  # the first is the default
    also_fits: tuple[str, ...] = ()  # other kinds of outcome
    methods: tuple[str, ...] = ("ml",)
    has_density: bool = False  # its likelihood then does not compare with a probability
    has_grid: bool = False  # whether its likelihood depends on the coefficients alone
    variance_parameters: bool = False

    def fits(self, outcome: str) -> bool:
        return outcome in (self.outcome, *self.also_fits)


_GLM = "glm.estimator:Glm"
_FIRTH = ("ml", "firth")
FAMILIES = {
    "binomial": Kind(
        _GLM,
        "binary",
        ("logit", "probit", "cloglog", "log", "identity"),
        ("trials",),
        _FIRTH,
        has_grid=True,
    ),
    "poisson": Kind(_GLM, "count", ("log", "identity"), ("binary",), _FIRTH, has_grid=True),
    "negative_binomial": Kind(
        "negative_binomial:NegativeBinomial", "count", ("log",), variance_parameters=True
    ),
    "gaussian": Kind(
        _GLM,
        "continuous",
        ("identity", "log", "inverse"),
        ("binary", "count", "positive"),
        has_density=True,
    ),
    "gamma": Kind(
        _GLM, "positive", ("inverse", "log", "identity"), ("count", "continuous"), has_density=True
    ),
}
OUTCOMES = {
    "binary": "an outcome with an event",
    "trials": "events out of trials",
    "count": "a count",
    "continuous": "a measurement",
    "positive": "a positive measurement",
}
TWO_CLASSES = ("binary", "trials")


def outcome_kind(family: str, event: str | None, trials: str | None) -> str:
    """From the config's `outcome` section. An event makes any outcome binary."""
    if trials:
        return "trials"
    return FAMILIES[family].outcome if event is None else "binary"
