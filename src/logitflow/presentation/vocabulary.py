"""The words for the tables' codes."""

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
    "brier": N_("Brier score"),
    "log_loss": N_("Log-loss"),
    "calibration_intercept": N_("Calibration intercept"),
    "calibration_slope": N_("Calibration slope"),
    "deviance": N_("Mean deviance"),
    "rmse": N_("Root mean squared error"),
}
RATES = {
    "sensitivity": N_("Sensitivity"),
    "specificity": N_("Specificity"),
    "precision": N_("Precision"),
    "accuracy": N_("Accuracy"),
    "balanced_accuracy": N_("Balanced accuracy"),
    "f1": N_("F1"),
}
TESTS = {
    "lr": N_("Likelihood ratio"),
    "f": N_("F"),
    "wald": N_("Wald"),
    "deviance": N_("Deviance"),
    "pearson": N_("Pearson"),
    "pearson_grouped": N_("Pearson, grouped"),
    "hosmer_lemeshow": N_("Hosmer–Lemeshow"),
    "overdispersion": N_("Overdispersion"),
    "link": N_("Link test"),
}
FAMILIES = {
    "binomial": N_("binomial"),
    "poisson": N_("Poisson"),
    "gaussian": N_("Gaussian"),
    "gamma": N_("gamma"),
}
LINKS = {
    "logit": N_("logit"),
    "probit": N_("probit"),
    "cloglog": N_("complementary log-log"),
    "log": N_("log"),
    "identity": N_("identity"),
    "inverse": N_("inverse"),
}
# What exp(coefficient) is, where it is anything.
RATIOS = {
    ("binomial", "logit"): N_("Odds ratio"),
    ("binomial", "log"): N_("Risk ratio"),
    ("binomial", "cloglog"): N_("Hazard ratio"),
    ("poisson", "log"): N_("Rate ratio"),
    ("gaussian", "log"): N_("Ratio of means"),
    ("gamma", "log"): N_("Ratio of means"),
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
    return next((word for limit, word in _AUC_BANDS if auc < limit), N_("perfect"))
