"""Every table and figure of a study: who makes it, and when. To add one, give it an entry here.

This is read before any job starts, so it only names each figure's function.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from logitflow.catalogue import SEVERAL_CLASSES, TWO_CLASSES

MOST_DRAWN = 10  # models with figures of their own, unless the config asks for more
FEATURED = "featured"  # stands for the model of the findings, which only the results can tell


@dataclass(frozen=True)
class Facts:
    """What decides a study's outputs. All of it is known from the config."""

    outcome: str  # its kind
    models: tuple[str, ...]  # those with predictors: a constant has nothing to draw
    aim: str = "both"
    has_effects: bool = False  # that the config asks for
    has_test_rows: bool = False
    has_subgroups: bool = False
    has_grid: bool = False
    imputes: bool = False
    has_univariable: bool = False
    has_rows_to_score: bool = False
    has_variance_parameters: bool = False
    without_terms: tuple[str, ...] = ()  # such as a score given as an offset
    named_model: str | None = None  # by report.model
    models_to_draw: tuple[str, ...] = ()  # by figures.models
    has_doses: bool = False  # whether it asks about a number's values, or a change in it
    has_chosen: bool = False  # a model that shrinks or selects
    penalised: tuple[str, ...] = ()
    has_bootstrap: bool = False
    structures: dict[str, str | None] = field(default_factory=dict)  # by model; see the catalogue

    @property
    def is_matched(self) -> bool:
        """Its risks are then the design's, and no model is judged or explained by them."""
        return "matched" in self.structures.values()

    def structures_of(self, model: str) -> set[str | None]:
        """The featured model may be any."""
        known = self.structures
        return {known[model]} if model in known else {*known.values()} or {None}

    @property
    def explains(self) -> bool:
        """Whether every variable's effect is wanted, asked for or not."""
        return self.aim != "predict"

    @property
    def predicts(self) -> bool:
        """Whether the models are validated, and judged as classifiers."""
        return self.aim != "explain"

    @property
    def drawn(self) -> tuple[str, ...]:
        """The models that get figures of their own."""
        wanted = {self.named_model, *self.models_to_draw}
        asked = tuple(model for model in self.models if model in wanted)
        if self.models_to_draw or (asked and not self.predicts):
            return asked
        return self.models if len(self.models) <= MOST_DRAWN else asked or (FEATURED,)

    def runs(self, job: str) -> bool:
        return self.predicts or job not in ("cross_validate", "evaluate")


Condition = Callable[[Facts], bool]


def _always(_: Facts) -> bool:
    return True


def _explains(facts: Facts) -> bool:
    """On the outcome's own scale."""
    return facts.explains and not facts.is_matched


def _answers_in_means(facts: Facts) -> bool:
    return _has_answers(facts) and not facts.is_matched


def _has_answers(facts: Facts) -> bool:
    return facts.explains or facts.has_effects


def _has_doses(facts: Facts) -> bool:
    return facts.has_doses


def _predicts(facts: Facts) -> bool:
    return facts.predicts and not facts.is_matched


def _has_both_aims(facts: Facts) -> bool:
    """A study with one aim does without the figures that only show how a model works."""
    return _explains(facts) and facts.predicts


def _two_classes(facts: Facts) -> bool:
    """Whether there are two classes to predict."""
    return _predicts(facts) and facts.outcome in TWO_CLASSES


def _several_classes(facts: Facts) -> bool:
    return facts.predicts and facts.outcome in SEVERAL_CLASSES


def _any_classes(facts: Facts) -> bool:
    return _two_classes(facts) or _several_classes(facts)


def _has_one_mean(facts: Facts) -> bool:
    return facts.outcome not in SEVERAL_CLASSES


def _shows_link(facts: Facts) -> bool:
    return _has_both_aims(facts) and _has_one_mean(facts)


def _has_risk_models(facts: Facts) -> bool:
    return _any_classes(facts) and bool(facts.models)


def _has_grid(facts: Facts) -> bool:
    return facts.has_grid


def _imputes(facts: Facts) -> bool:
    return facts.imputes


def _has_terms(facts: Facts) -> bool:
    return any(model not in facts.without_terms for model in facts.models)


def _has_classifiers(facts: Facts) -> bool:
    return _two_classes(facts) and bool(facts.models)


def _tracks_predictions(facts: Facts) -> bool:
    has_one_mean = facts.outcome not in SEVERAL_CLASSES and not facts.is_matched
    return facts.aim == "predict" and facts.has_bootstrap and _has_terms(facts) and has_one_mean


def _teaches_classifiers(facts: Facts) -> bool:
    return _two_classes(facts) and _has_both_aims(facts)


@dataclass(frozen=True)
class TableEntry:
    job: str
    # Always present, and first; a row may add more. None for a table with a line per row of
    # data, which its job writes itself.
    columns: str | None
    applies: Condition = _always


_LIMITS = "conf_low conf_high"
_ESTIMATE = f"estimate std_error {_LIMITS} p_value"
_TEST = "test statistic df p_value"
TABLES = {
    "sample": TableEntry("describe", "step rows removed"),
    "descriptives": TableEntry(
        "describe", "variable level group n percent mean sd min q1 median q3 max missing"
    ),
    "lost_rows": TableEntry(
        "describe",
        "variable level n_kept n_lost mean_kept mean_lost standardised_difference p_value",
    ),
    "imputation": TableEntry(
        "describe", "variable level missing share observed imputed r_hat", _imputes
    ),
    "checks": TableEntry("review", "check model subject status statistic p_value"),
    "coefficients": TableEntry(
        "infer",
        f"model term estimate std_error statistic p_value {_LIMITS} "
        "exp_estimate exp_conf_low exp_conf_high status",
    ),
    "complete_cases": TableEntry("infer", f"model n term {_ESTIMATE}", _imputes),
    "univariable": TableEntry(
        "infer",
        f"variable formula family link method term {_ESTIMATE} exp_estimate exp_conf_low "
        "exp_conf_high status",
        lambda facts: facts.has_univariable,
    ),
    "variance_parameters": TableEntry(
        "infer",
        f"model parameter group term estimate {_LIMITS}",
        lambda facts: facts.has_variance_parameters,
    ),
    "comparison": TableEntry(
        "infer",
        "model n parameters iterations log_lik deviance df_residual null_deviance aic bic "
        "delta_aic akaike_weight log_loss r2_mcfadden r2_nagelkerke r2_tjur",
    ),
    "nested_tests": TableEntry("infer", f"smaller larger {_TEST}"),
    "term_tests": TableEntry("infer", f"model term {_TEST}"),
    "goodness_of_fit": TableEntry("infer", f"model {_TEST} applies"),
    "likelihood_grid": TableEntry("infer", "model point beta_0 beta_1 log_lik", _has_grid),
    "classification": TableEntry(
        "evaluate",
        "model sample rule threshold tp fp fn tn accuracy misclassification "
        "sensitivity specificity precision f1 balanced_accuracy prevalence npv",
        _two_classes,
    ),
    "confusion": TableEntry("evaluate", "model sample observed predicted n", _several_classes),
    "roc": TableEntry("evaluate", "model sample threshold specificity sensitivity", _any_classes),
    "performance": TableEntry("evaluate", f"model sample metric estimate {_LIMITS}"),
    "subgroup_performance": TableEntry(
        "evaluate",
        f"model sample group n events metric estimate {_LIMITS}",
        lambda facts: facts.has_subgroups and not facts.is_matched,
    ),
    "auc_tests": TableEntry(
        "evaluate", "first second sample difference statistic p_value", _two_classes
    ),
    "calibration": TableEntry(
        "evaluate", f"model sample predicted observed {_LIMITS}", _any_classes
    ),
    "decision_curve": TableEntry(
        "evaluate", "model sample threshold net_benefit treat_all", _two_classes
    ),
    "resampling": TableEntry(
        "evaluate", "model method total separated lost_level one_class not_converged"
    ),
    "marginal_effects": TableEntry(
        "explain",
        f"model variable contrast estimate std_error {_LIMITS} p_value reference",
        _explains,
    ),
    "effect_curves": TableEntry(
        "explain", f"model variable value estimate {_LIMITS} group class", _explains
    ),
    "adjusted_predictions": TableEntry(
        "explain",
        f"model variable value group class estimate std_error {_LIMITS} question",
        _answers_in_means,
    ),
    "contrasts": TableEntry(
        "explain",
        f"model variable contrast reference group class measure {_ESTIMATE} question",
        _has_answers,
    ),
    "effect_changes": TableEntry(
        "explain",
        f"smaller larger variable contrast reference group class {_ESTIMATE} question",
        _answers_in_means,
    ),
    "variable_tests": TableEntry("explain", f"model variable hypothesis with {_TEST}"),
    "dose_response": TableEntry(
        "explain",
        f"model variable value reference group class measure estimate {_LIMITS}",
        _has_doses,
    ),
    "variance_inflation": TableEntry("explain", "model term df vif adjusted"),
    "predictions": TableEntry("explain", None),
    "scored": TableEntry("score", None, lambda facts: facts.has_rows_to_score),
}
# The jobs that leave a bundle for the checks, the figures and the report, with what it holds
# beside their tables.
BUNDLES = {
    "describe": (
        "account",
        "survey",
        "table_one_levels",
        "suspect_codes",
        "gap_patterns",
        "imputed_values",
        "test_lost",
        "test_shift",
        "test_overlap",
    ),
    "infer": ("models", "shapes", "links", "predictor_line", "surface", "univariable_fits"),
    "evaluate": (
        "test",
        "repeats",
        "explorer",
        "roc_lines",
        "decision_lines",
        "calibration_tenths",
        "instability",
    ),
    "explain": ("folds", "pictures", "questions", "lines"),
}


@dataclass(frozen=True)
class FigureEntry:
    function: str  # "module:function" within logitflow.presentation.figures
    caption: str  # in `snakemake --report`
    overall: Condition | None = None  # when there is one for the whole study
    per_model: Condition | None = None  # when there is one for each model with terms
    of_classifier: bool = False  # then a score has one too
    of_rows: bool = False  # it takes them for independent, so groups and matched sets have none
    of_penalty: bool = False  # then only a penalised model has one
    for_classes: str | None = None  # the function, where the outcome has several

    def is_drawn_for(self, model: str, facts: Facts) -> bool:
        suits = self.of_classifier or model not in facts.without_terms
        suits = suits and not (self.of_rows and any(facts.structures_of(model)))
        suits = suits and (model in facts.penalised or not self.of_penalty)
        return bool(suits and self.per_model and self.per_model(facts))


FIGURES = {
    "link": FigureEntry(
        "estimation:link",
        "The inverse link, and the linear predictor of a model with one variable.",
        overall=lambda facts: _shows_link(facts) and None in facts.structures_of(FEATURED),
    ),
    "comparison": FigureEntry(
        "estimation:comparison",
        "Each model's deviance between the null and the saturated model, and its AIC and BIC.",
        overall=_predicts,
    ),
    "likelihood_surface": FigureEntry(
        "estimation:likelihood_surface",
        "The log-likelihood over a grid of the two coefficients, with its maximum.",
        overall=_has_grid,
    ),
    "coefficients": FigureEntry(
        "forest:coefficients",
        "Each model's coefficients with their intervals, as ratios where the link allows.",
        overall=_has_terms,
    ),
    "penalty": FigureEntry(
        "shrinkage:penalty",
        "The coefficients at each penalty, and the inner cross-validation that chose one.",
        per_model=_always,
        of_penalty=True,
    ),
    "fitted": FigureEntry(
        "effects:fitted",
        "The model's fitted curve, beside the mean outcome in groups of observations.",
        per_model=_shows_link,
        of_rows=True,
    ),
    "effects": FigureEntry(
        "effects:effects",
        "Predictions along each variable, averaged over the rows, by group in an interaction.",
        per_model=_explains,
    ),
    "contrasts": FigureEntry(
        "forest:contrasts",
        "The answers to the study's questions, as differences and ratios, in each group.",
        overall=lambda facts: facts.has_effects,
    ),
    "dose_response": FigureEntry(
        "effects:dose_response",
        "Each value of a number against its reference, with the test of non-linearity.",
        overall=_has_doses,
    ),
    "imputation": FigureEntry(
        "imputation:imputation",
        "Imputed beside observed values, and the chains that drew them.",
        overall=_imputes,
    ),
    "diagnostics": FigureEntry(
        "diagnostics:diagnostics",
        "Binned residuals, influence and variance inflation.",
        per_model=_has_one_mean,
        of_rows=True,
    ),
    "groups": FigureEntry(
        "groups:effects",
        "Each group's effects in a mixed model, from the lowest to the highest.",
        overall=lambda facts: "mixed" in facts.structures.values(),
    ),
    "confusion": FigureEntry(
        "classifier:confusion",
        "Observed against predicted class, at each fixed threshold or by the likeliest class.",
        per_model=lambda facts: _teaches_classifiers(facts) or _several_classes(facts),
        for_classes="classes:confusion",
        of_classifier=True,
    ),
    "scores": FigureEntry(
        "classifier:scores",
        "Fitted probabilities in each observed class, with the thresholds.",
        per_model=_teaches_classifiers,
        of_classifier=True,
    ),
    "roc": FigureEntry(
        "classifier:roc",
        "Sensitivity against 1 − specificity, over all thresholds.",
        overall=_has_risk_models,
        per_model=_two_classes,
        for_classes="classes:roc",
        of_classifier=True,
    ),
    "calibration": FigureEntry(
        "risks:calibration",
        "Observed against predicted risk. A calibrated model follows the diagonal.",
        overall=_has_risk_models,
        for_classes="classes:calibration",
    ),
    "decision_curve": FigureEntry(
        "risks:decision_curve",
        "Net benefit of acting on each model, beside treating everyone and no one.",
        overall=_has_classifiers,
    ),
    "instability": FigureEntry(
        "shrinkage:instability",
        "How far a person's prediction moves when the model is made again from another sample.",
        overall=_tracks_predictions,
    ),
    "subgroups": FigureEntry(
        "subgroups:performance",
        "The AUC and calibration of the findings' model in each subgroup.",
        overall=lambda facts: _has_classifiers(facts) and facts.has_subgroups,
    ),
}


class Drawing(NamedTuple):
    figure: str
    model: str | None = None


def tables(facts: Facts, job: str | None = None) -> list[str]:
    """A study's tables, or those that one job makes."""
    return [
        name
        for name, entry in TABLES.items()
        if job in (None, entry.job) and facts.runs(entry.job) and entry.applies(facts)
    ]


def drawings(facts: Facts) -> list[Drawing]:
    overall = [name for name, entry in FIGURES.items() if entry.overall and entry.overall(facts)]
    each = (
        Drawing(name, model)
        for model in facts.drawn
        for name, entry in FIGURES.items()
        if entry.is_drawn_for(model, facts)
    )
    return [*map(Drawing, overall), *each]


def require_registered(name: str) -> None:
    """A misspelt name would otherwise pass for an empty table."""
    if name not in TABLES and not any(name in names for names in BUNDLES.values()):
        raise KeyError(f"'{name}' is not in logitflow.results.registry")
