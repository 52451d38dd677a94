"""The words for the tables' codes."""

from dataclasses import dataclass, field

from logitflow.presentation.language import N_

SAMPLES = {
    "apparent": N_("In sample"),
    "optimism_corrected": N_("Optimism-corrected"),
    "cv": N_("Cross-validated"),
    "test": N_("Test data"),
}
RULES = {
    "fixed": N_("Fixed"),
    "youden": N_("Youden"),
    "closest_topleft": N_("Top-left"),
    "cost": N_("Lowest cost"),
}
METRICS = {
    "auc": N_("AUC"),
    "concordance": N_("Concordance within sets"),
    "conditional_log_loss": N_("Conditional log-loss"),
    "brier": N_("Brier score"),
    "log_loss": N_("Log-loss"),
    "observed_expected": N_("Observed / expected"),
    "calibration_intercept": N_("Calibration intercept"),
    "calibration_slope": N_("Calibration slope"),
    "calibration_slope_within": N_("Slope within folds"),
    "deviance": N_("Mean deviance"),
    "rmse": N_("Root mean squared error"),
}
RATES = {
    "sensitivity": N_("Sensitivity"),
    "specificity": N_("Specificity"),
    "precision": N_("PPV"),
    "npv": N_("NPV"),
    "accuracy": N_("Accuracy"),
    "balanced_accuracy": N_("Balanced accuracy"),
    "f1": N_("F1"),
}
TESTS = {
    "lr": N_("Likelihood ratio"),
    "lr_boundary": N_("Likelihood ratio, at the boundary"),
    "f": N_("F"),
    "wald": N_("Wald"),
    "deviance": N_("Deviance"),
    "pearson": N_("Pearson"),
    "pearson_grouped": N_("Pearson, grouped"),
    "hosmer_lemeshow": N_("Hosmer–Lemeshow"),
    "overdispersion": N_("Overdispersion"),
    "link": N_("Link test"),
}
TESTS_IN_PROSE = {
    "lr": N_("likelihood-ratio tests"),
    "lr_boundary": N_("likelihood-ratio tests that allow for a parameter at its boundary"),
    "f": N_("F tests"),
    "wald": N_("Wald tests"),
}
METHODS = {
    "lasso": N_("lasso"),
    "ridge": N_("ridge"),
    "elastic_net": N_("elastic net"),
    "backward": N_("backward selection"),
}
VARIANCE_PARAMETERS = {"theta": "θ"}


@dataclass(frozen=True)
class FamilyWords:
    name: str
    ratios: dict[str, str]  # by link: what exp(coefficient) is, where it is anything
    note: str | None = None  # under a model's coefficients


@dataclass(frozen=True)
class LinkWords:
    name: str
    of_mean: str  # the left side of a model's equation
    inverse: str | None  # the mean in terms of η, as HTML
    scale: str = N_("Linear predictor")


@dataclass(frozen=True)
class OutcomeWords:
    symbol: str  # for the mean, in equations
    mean: str
    subject: str  # the mean, in a sentence
    effect: str  # what a change goes with
    difference: str
    ratio: str
    amount: str = "{size}"  # of a difference
    effect_unit: int = 1  # what effects are multiplied by
    effect_note: str | None = None
    ratios: dict[str, str] = field(default_factory=dict)  # by link, whatever the family


FAMILIES = {
    "binomial": FamilyWords(
        N_("binomial"), {"logit": N_("Odds ratio"), "cloglog": N_("Hazard ratio")}
    ),
    "poisson": FamilyWords(N_("Poisson"), {"log": N_("Rate ratio")}),
    "negative_binomial": FamilyWords(
        N_("negative binomial"),
        {"log": N_("Rate ratio")},
        N_(
            "The variance is μ + μ²/θ, so a smaller θ means more overdispersion. θ counts as a "
            "parameter."
        ),
    ),
    "ordinal": FamilyWords(N_("ordinal"), {"logit": N_("Odds ratio")}),
    "multinomial": FamilyWords(N_("multinomial"), {"logit": N_("Odds ratio")}),
    "gaussian": FamilyWords(N_("Gaussian"), {"log": N_("Ratio of means")}),
    "gamma": FamilyWords(N_("gamma"), {"log": N_("Ratio of means")}),
}
LINKS = {
    "logit": LinkWords(N_("logit"), "logit({})", "1/(1 + e<sup>−η</sup>)", N_("Log-odds")),
    "probit": LinkWords(N_("probit"), "probit({})", "Φ(η)"),
    "cloglog": LinkWords(N_("complementary log-log"), "cloglog({})", "1 − exp(−e<sup>η</sup>)"),
    "log": LinkWords(N_("log"), "log({})", "e<sup>η</sup>"),
    "identity": LinkWords(N_("identity"), "{}", None),
    "inverse": LinkWords(N_("inverse"), "1/{}", "1/η"),
}
_PROBABILITY = OutcomeWords(
    "p",
    N_("Probability"),
    N_("the probability"),
    N_("a probability {size} percentage points {direction} ({interval})"),
    N_("a risk difference of {amount}"),
    N_("a risk ratio of {amount}"),
    N_("{size} percentage points"),
    effect_unit=100,
    effect_note=N_("Effects are in percentage points."),
    ratios={"log": N_("Risk ratio")},
)
_MEAN = OutcomeWords(
    "μ",
    N_("Mean"),
    N_("the expected outcome"),
    N_("an expected outcome {size} {direction} ({interval})"),
    N_("a difference of {amount}"),
    N_("a ratio of {amount}"),
)
OUTCOMES = {
    "binary": _PROBABILITY,
    "trials": _PROBABILITY,
    "ordered": _PROBABILITY,
    "nominal": _PROBABILITY,
    "count": _MEAN,
    "continuous": _MEAN,
    "positive": _MEAN,
}
_AUC_BANDS = (
    (0.55, N_("no better than chance")),
    (0.6, N_("weak")),
    (0.7, N_("moderate")),
    (0.8, N_("acceptable")),
    (0.9, N_("good")),
    (1.0, N_("excellent")),
)


def auc_band(auc: float) -> str:
    shown = auc if auc > 0.99 else round(auc, 3)  # as printed, but never rounded up to perfect
    return next((word for limit, word in _AUC_BANDS if shown < limit), N_("perfect"))
