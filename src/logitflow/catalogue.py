"""The kinds of model that a config may ask for. To add one, give it a line here.

This is read before any job starts, so it only names each kind's module.
"""

from dataclasses import dataclass, replace
from typing import Any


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
    designs: tuple[str, ...] = ("frequency", "robust")  # robust: also surveys and clusters
    has_profile: bool = True
    has_risks: bool = True  # false where it predicts only within a set

    def fits(self, outcome: str) -> bool:
        return outcome in (self.outcome, *self.also_fits)


_GLM = "glm.estimator:Glm"
MIXTURES = {"lasso": 1.0, "ridge": 0.0, "elastic_net": 0.5}  # the lasso's share of each penalty
# Methods with an estimator of their own, in place of the family's.
METHODS = dict.fromkeys(MIXTURES, "penalised:Penalised") | {"backward": "backward:Backward"}
_PLAIN = ("ml", *METHODS)
_FIRTH = (*_PLAIN, "firth")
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
    "ordinal": Kind("ordinal:Ordinal", "ordered", ("logit", "probit", "cloglog")),
    "multinomial": Kind("multinomial:Multinomial", "nominal", ("logit",), ("ordered",)),
    "gaussian": Kind(
        _GLM,
        "continuous",
        ("identity", "log", "inverse"),
        ("binary", "count", "positive"),
        _PLAIN,
        has_density=True,
    ),
    "gamma": Kind(
        _GLM,
        "positive",
        ("inverse", "log", "identity"),
        ("count", "continuous"),
        _PLAIN,
        has_density=True,
    ),
}
# What strata() or a random term in its formula makes of a family.
_GROUPED: dict[str, Any] = {"methods": ("ml",), "has_grid": False, "designs": ("frequency",)}
_MATCHED = {"estimator": "conditional:Conditional", "has_risks": False, **_GROUPED}
_MIXED = {"estimator": "mixed.estimator:Mixed", "variance_parameters": True, **_GROUPED}
STRUCTURES = {
    "matched": {"binomial": replace(FAMILIES["binomial"], links=("logit",), **_MATCHED)},
    "mixed": {
        "binomial": replace(FAMILIES["binomial"], links=("logit", "probit", "cloglog"), **_MIXED),
        "poisson": replace(FAMILIES["poisson"], links=("log",), also_fits=(), **_MIXED),
    },
}
OUTCOMES = {
    "ordered": "ordered classes",
    "nominal": "classes with no order",
    "binary": "an outcome with an event",
    "trials": "events out of trials",
    "count": "a count",
    "continuous": "a measurement",
    "positive": "a positive measurement",
}
TWO_CLASSES = ("binary", "trials")
SEVERAL_CLASSES = ("ordered", "nominal")


def kinds(structure: str | None) -> dict[str, Kind]:
    """By family."""
    return STRUCTURES[structure] if structure else FAMILIES


def outcome_kind(family: str, event: str | None, trials: str | None) -> str:
    """From the config's `outcome` section. An event makes any outcome binary."""
    if trials:
        return "trials"
    return FAMILIES[family].outcome if event is None else "binary"
