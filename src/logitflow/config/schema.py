"""Every key of the config. Docstrings here become config/schema.json and docs/config.md."""

import codecs
import re
import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    model_validator,
)

from logitflow import limits
from logitflow.catalogue import FAMILIES, MIXTURES, OUTCOMES, Kind, kinds, outcome_kind
from logitflow.errors import Refusal, quoted, suggestion, within
from logitflow.syntax.parser import parse
from logitflow.syntax.terms import Usage, parse_formula


def _folder(path: str) -> str:
    if "{" in path or "}" in path:
        raise Refusal(
            f"Snakemake takes the braces in '{path}' for a wildcard. Choose another name."
        )
    return path


def _expression(text: str) -> str:
    parse(text)
    return text


def _encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise Refusal(f"'{name}' is not a known encoding. Examples: cp1251, shift_jis.") from None


def _distinct(values: list) -> list:
    if repeated := [value for index, value in enumerate(values) if value in values[:index]]:
        raise Refusal(f"{quoted(repeated)} is listed twice.")
    return values


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = BeforeValidator(_listed)
Distinct = AfterValidator(_distinct)
Expression = Annotated[str, AfterValidator(_expression)]
Values = Annotated[list[str], OneOrMore, Distinct]
Pair = tuple[FiniteFloat, FiniteFloat]
if TYPE_CHECKING:
    FamilyName = str
else:
    FamilyName = Literal[*FAMILIES]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        defer_build=True,
        frozen=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )


class Data(Section):
    path: str
    """Delimited text (also .gz), .xlsx, .xls, .ods, .dta, .sav, .zsav or .parquet."""
    sheet: str | None = None
    """The sheet to read, where several hold data."""
    skip_rows: int = Field(default=0, ge=0, le=limits.SKIPPED_ROWS)
    """Rows under the header that are not data, such as questions or units."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """Needed only beyond UTF-8, UTF-16 and Windows-1252."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark. Needed only where the file leaves it open, as in 1,234."""
    missing: dict[str, Values] = {}
    """Further codes or labels for a missing value, by column. `[]` keeps a labelled code."""
    derive: dict[str, Expression] = {}
    """New columns, as R expressions, computed in order."""
    filter: Expression | None = None
    """An R condition for the rows to keep. It may use derived columns."""
    levels: dict[str, Values] = {}
    """Columns to take as categories, with their levels in order. The first is the reference."""
    labels: dict[str, str] = {}
    """Columns' names in figures, report and manuscript tables."""


class Classes(Section):
    event: str | None = None
    """The event's name in figures and report."""
    other: str | None = None
    """The other class's name."""


class OutcomeSection(Section):
    column: str
    """The outcome."""
    event: str | None = None
    """The value that counts as the event. Needed unless the column is 0/1 or logical."""
    labels: Classes = Classes()
    trials: str | None = None
    """The column of totals, when the outcome counts successes."""
    family: FamilyName = "binomial"
    """The outcome's distribution, unless a model has its own."""

    @model_validator(mode="after")
    def _fits_the_family(self) -> Self:
        if self.event and self.trials:
            raise Refusal("with trials the outcome is a count of events. Remove outcome.event.")
        self.check_family(self.family)
        return self

    @property
    def kind(self) -> str:
        return outcome_kind(self.family, self.event, self.trials)

    def check_family(self, family: str) -> None:
        if not FAMILIES[family].fits(self.kind):
            others = [name for name, kind in FAMILIES.items() if kind.fits(self.kind)]
            raise Refusal(
                f"the {family} family does not fit {OUTCOMES[self.kind]}. "
                f"The choices are {quoted(others)}."
            )


class DesignSection(Section):
    weights: str | None = None
    """The column of weights."""
    weight_kind: Literal["frequency", "sampling"] | None = None
    """Required with weights: counts of identical rows, or a survey's weights."""
    cluster: str | None = None
    """The column of clusters (primary sampling units), identified within their stratum."""
    strata: str | None = None
    """The column of strata."""

    @model_validator(mode="after")
    def _weights_have_a_kind(self) -> Self:
        if self.weights and not self.weight_kind:
            raise Refusal(
                f"the weights '{self.weights}' need a weight_kind: 'frequency' if they count "
                "identical rows, 'sampling' if they are a survey's weights."
            )
        if self.weight_kind and not self.weights:
            raise Refusal("weight_kind is set, but weights names no column.")
        return self

    @property
    def is_survey(self) -> bool:
        return bool(self.weight_kind == "sampling" or self.cluster or self.strata)


class Inference(Section):
    level: float = Field(default=0.95, gt=0, lt=1)
    """The level of every interval."""
    intervals: Literal["wald", "profile"] = "wald"
    """Profile intervals come with likelihood-ratio p-values."""
    covariance: Literal["model", "robust"] = "model"
    """Sampling weights, clusters or strata imply robust."""
    bootstrap: int = Field(default=0, ge=0, le=limits.REPLICATES)
    """Replicates, for percentile intervals and the optimism correction."""


class ModelSection(Section):
    formula: str | None = None
    """An R formula whose left side is the outcome."""
    family: FamilyName | None = None
    """By default the outcome's. On a 0/1 outcome, poisson gives risk ratios, and gaussian risk
    differences."""
    link: Literal["logit", "probit", "cloglog", "log", "identity", "inverse"] | None = None
    """By default the family's, as in R."""
    method: Literal["ml", "firth", "lasso", "ridge", "elastic_net", "backward", "saturated"] = "ml"
    """Maximum likelihood, Firth's bias reduction, a penalty, backward selection by AIC, or one
    parameter per observation."""
    penalty: float | None = Field(default=None, ge=0, le=1e100)
    """For lasso, ridge and elastic_net: glmnet's lambda. By default, the one with the least
    deviance in an inner cross-validation."""
    mixture: float | None = Field(default=None, ge=0, le=1)
    """For elastic_net: the lasso's share of the penalty, glmnet's alpha. By default 0.5."""

    @model_validator(mode="before")
    @classmethod
    def _formula_alone(cls, value: Any) -> Any:
        return {"formula": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_a_formula(self) -> Self:
        if self.method == "saturated":
            if self.formula:
                raise Refusal("the saturated model takes no formula.")
        elif self.formula is None:
            raise Refusal("give a formula, such as: outcome ~ x + z")
        else:
            parse_formula(self.formula)
        return self

    @model_validator(mode="after")
    def _suits_its_method(self) -> Self:
        if self.penalty is not None and self.method not in MIXTURES:
            raise Refusal(f"penalty is for the methods {quoted(MIXTURES)}.")
        if self.mixture is not None and self.method != "elastic_net":
            raise Refusal("mixture is for method: elastic_net.")
        return self

    def check(self, outcome: OutcomeSection) -> None:
        family = self.family or outcome.family
        outcome.check_family(family)
        structure = self.structure
        kind, name = (
            kinds(structure).get(family),
            f"a {structure} model" if structure else f"the {family} family",
        )
        if kind is None or not kind.fits(outcome.kind):
            others = [each for each, kind in kinds(structure).items() if kind.fits(outcome.kind)]
            if structure and not others:
                raise Refusal(
                    f"{name} of {OUTCOMES[outcome.kind]} is not available. To allow for groups, "
                    "name their column as the design's cluster, and take it out of the formula."
                )
            choices = f"Its choices are {quoted(others)}." if others else "No family does."
            raise Refusal(f"{name} of {OUTCOMES[outcome.kind]} cannot be {family}. {choices}")
        if self.link and self.link not in kind.links:
            raise Refusal(f"{name} takes the links {quoted(kind.links)}.")
        if self.method not in (*kind.methods, "saturated"):
            others = [each for each, kind in FAMILIES.items() if self.method in kind.methods]
            raise Refusal(
                f"method: {self.method} is for the families {quoted(others)}, without strata() or "
                "random terms."
            )
        if self.method == "firth" and self.link == "identity":
            raise Refusal("method: firth does not take the identity link.")
        if self.formula and (left := parse_formula(self.formula).outcome) != outcome.column:
            raise Refusal(f"the left side is '{left}', but outcome.column is '{outcome.column}'.")

    @property
    def structure(self) -> str | None:
        return parse_formula(self.formula).structure if self.formula else None

    def check_errors(self, family: str, inference: Inference, design: DesignSection) -> None:
        kind = kinds(self.structure)[family]
        name = f"a {self.structure or family} model"
        if "robust" not in kind.designs and (design.is_survey or inference.covariance == "robust"):
            raise Refusal(
                f"{name} takes its errors from its own likelihood, which already allows for its "
                "groups, so it has no robust errors and cannot go with sampling weights, clusters "
                "or strata. Remove those, or fit a model without strata() or random terms."
            )
        if "frequency" not in kind.designs and design.weight_kind == "frequency":
            raise Refusal(f"{name} takes no frequency weights. Give each individual a row.")
        if inference.intervals == "profile" and not kind.has_profile:
            raise Refusal(f"{name} has no profile intervals. Use wald.")


class Imputation(Section):
    datasets: int = Field(default=20, ge=2, le=limits.DATASETS)
    """How many times the gaps in the predictors are filled in."""
    auxiliary: Values = []
    """Further columns that tell of the missing values, or of why they are missing."""

    def check(self, formula: str, inference: Inference) -> None:
        if inference.intervals == "profile":
            raise Refusal(
                "profile intervals need one likelihood, and each imputed data set has its own. "
                "Use inference.intervals: wald."
            )
        if structure := parse_formula(formula).structure:
            cause = (
                "has no model for matched sets, and one that ignored them would bias the estimates"
                if structure == "matched"
                else "cannot pool a mixed model, whose variances may be 0 in some data sets"
            )
            instead = "" if structure == "matched" else ", or use design.cluster"
            raise Refusal(f"imputation {cause}. Analyse the complete rows{instead}.")


class Effect(Section):
    of: str
    """The variable. Alone, each of its levels is set against the first."""
    by: str | None = None
    """A column of groups: the effect within each group's own rows, and against the first group."""
    at: dict[str, Values] = {}
    """Values of another variable to set for everyone, each in turn."""
    values: Values | None = None
    """Values of the variable, each against the first."""
    change: Literal["sd"] | FiniteFloat | None = None
    """A number, or sd, to add to everyone's own value."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.values is not None and self.change is not None:
            raise Refusal("give values or change, not both. For both, ask two questions.")
        if self.values is not None and not 2 <= len(self.values) <= limits.EFFECT_VALUES:
            raise Refusal(
                f"values needs from 2 to {limits.EFFECT_VALUES}: a reference, and others to set "
                "against it."
            )
        if self.change == 0:
            raise Refusal("a change of 0 changes nothing.")
        if self.of in self.at:
            raise Refusal(f"at is for other variables. For '{self.of}' itself, use values.")
        if self.by in self.at:
            raise Refusal(f"'{self.by}' is under both by and at. Keep one.")
        if empty := [name for name, values in self.at.items() if not values]:
            raise Refusal(f"at: give {quoted(empty)} one value or more.")
        return self

    @property
    def is_dose(self) -> bool:
        numbers = (re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", each) for each in self.values or [""])
        return self.change is not None or all(numbers)


class Costs(Section):
    false_positive: FiniteFloat = Field(default=1, gt=0)
    """The cost of a false alarm."""
    false_negative: FiniteFloat = Field(default=1, gt=0)
    """The cost of a missed event."""


class Classification(Section):
    thresholds: Annotated[list[Annotated[float, Field(ge=0, le=1)]], OneOrMore, Distinct] = Field(
        default=[0.5], min_length=1, max_length=1_001
    )
    """A row is positive when its probability exceeds the threshold."""
    costs: Costs | None = None


class Validation(Section):
    folds: int = Field(default=10, ge=0, le=limits.FOLDS)
    """Folds of cross-validation; 0 turns it off."""
    repeats: int | None = Field(default=None, ge=1, le=limits.REPEATS)
    """How many times the folds are drawn. By default, enough to steady the AUC's second decimal."""
    fold_column: str | None = None
    """A column of your own folds, used in place of `folds`."""
    test_data: str | None = None
    """A second file, cleaned by the same steps and only scored."""
    test: Expression | None = None
    """An R condition for the rows to hold out as test data, in place of a second file."""
    by: Values = []
    """Columns of subgroups, within each of which performance is measured."""

    @property
    def test_key(self) -> str | None:
        """The key that gives test rows, if one does."""
        if self.test:
            return "validation.test"
        return "validation.test_data" if self.test_data else None

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.folds == 1:
            raise Refusal("folds must be 2 or more, or 0 for no cross-validation.")
        if self.fold_column and self.repeats not in (None, 1):
            raise Refusal("the folds of fold_column are fixed, so repeats must be 1.")
        if self.test and self.test_data:
            raise Refusal("test and test_data each give the test rows. Keep one of them.")
        return self


class Predict(Section):
    path: str
    """A file of new rows to score. It needs no outcome."""


class LikelihoodGrid(Section):
    model: str
    """A model with two coefficients."""
    ranges: tuple[Pair, Pair] | None = None
    """Each coefficient's lowest and highest value; by default, 4 standard errors either side."""
    points: int = Field(default=500, ge=2, le=limits.GRID_POINTS)
    """Points on each axis."""
    probes: list[Pair] = []
    """Further points at which to report the log-likelihood."""

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        if any(low >= high for low, high in self.ranges or ()):
            raise Refusal("each of the ranges is [lowest, highest].")
        return self


class Report(Section):
    aim: Literal["explain", "predict", "both"] = "both"
    """`explain` leaves out the classifier, validation and the contest of AICs. `predict` leads
    with performance, and has only the effects that you ask for."""
    model: str | None = None
    """The model that the findings are about; by default, the one that the evidence favours or,
    with the aim explain, the last listed."""
    smallest_group: int = Field(default=5, ge=1)
    """The fewest people that the report's curves and tables tell apart. 1 suits public data."""


class Publication(Section):
    show: Literal["ratio", "estimate", "marginal_effect"] = "ratio"
    """What the regression table holds. A link that has no ratio shows its estimates."""
    spread: Literal["interval", "std_error"] = "interval"
    """What follows each figure."""
    univariable: bool = False
    """Add a column with each variable alone."""
    per: dict[str, Annotated[FiniteFloat, Field(gt=0)]] = {}
    """By column, the units for its ratios and effects, as in {age: 10}."""
    hide: Values = []
    """Columns whose terms the regression table leaves out, with a note."""
    digits: int = Field(default=2, ge=0, le=8)
    """Decimals of the manuscript's ratios, estimates and effects."""
    table_one_by: str | None = None
    """The column that splits Table 1; by default, the outcome."""


class Figures(Section):
    formats: Annotated[list[Literal["png", "pdf", "svg"]], OneOrMore, Distinct] = Field(
        default=["png"], min_length=1
    )
    """PDF and SVG keep text as text."""
    dpi: int = Field(default=200, ge=50, le=limits.DPI)
    """The resolution of PNG files."""
    models: Values = []
    """The models that get figures of their own, beside `report.model`. By default all; past ten,
    only the one that the findings are about."""


class Study(Section):
    title: str | None = None
    """The report's title."""
    language: Literal["en", "es"] = "en"
    """Of figures, report and manuscript tables. CSV headers stay English."""
    results: Annotated[str, AfterValidator(_folder)] = Field(default="results", min_length=1)
    """The output folder. Its path cannot have braces."""
    seed: int = Field(default=1, ge=0)
    """For folds and bootstrap replicates."""
    shards: int | None = Field(default=None, ge=1, le=1_000)
    """Jobs among which each model's folds and replicates are split; by default, by their size."""
    data: Data
    outcome: OutcomeSection
    design: DesignSection = DesignSection()
    inference: Inference = Inference()
    models: dict[str, ModelSection] = Field(min_length=1, max_length=limits.MODELS)
    """Each model's name, with its formula alone or the keys below."""
    imputation: Imputation | None = None
    """Fill in the predictors' gaps by multiple imputation, in place of dropping their rows."""
    effects: Annotated[list[Effect], OneOrMore] = []
    """The study's questions, answered by each model that has the variable."""
    classification: Classification = Classification()
    validation: Validation = Validation()
    predict: Predict | None = None
    likelihood_grid: LikelihoodGrid | None = None
    figures: Figures = Figures()
    report: Report = Report()
    publication: Publication = Publication()

    @property
    def formulas(self) -> dict[str, str]:
        """Of the models that are fitted, which is all but the saturated."""
        return {name: model.formula for name, model in self.models.items() if model.formula}

    @property
    def families(self) -> dict[str, str]:
        return {name: self.models[name].family or self.outcome.family for name in self.formulas}

    @property
    def kinds(self) -> dict[str, Kind]:
        return {
            name: kinds(self.models[name].structure)[family]
            for name, family in self.families.items()
        }

    @property
    def carried(self) -> list[str]:
        """Columns that the sample carries though no model needs them. Their gaps lose no row."""
        groups = (each.by for each in self.effects)
        names = {*groups, *self.validation.by, self.publication.table_one_by}
        return sorted(filter(None, names))

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        stems: dict[str, str] = {}
        for name, model in self.models.items():
            with within(f"models.{name}"):
                model.check(self.outcome)
                model.check_errors(model.family or self.outcome.family, self.inference, self.design)
                if self.imputation and model.formula:
                    self.imputation.check(model.formula, self.inference)
                if (twin := stems.setdefault(file_stem(name).casefold(), name)) != name:
                    raise Refusal(f"its files would be named like those of '{twin}'. Rename one.")
        if not self.formulas:
            raise Refusal("models: give at least one model with a formula.")
        check_intervals(self.inference, self.design)
        self._check_effects()
        if self.likelihood_grid:
            self._check_grid(self.likelihood_grid.model)
        if self.report.model is not None:
            self._check_fitted("report.model", self.report.model)
        for name in self.figures.models:
            self._check_fitted("figures.models", name)
        self._check_aim()
        self._check_risks()
        return self

    def _check_fitted(self, key: str, model: str) -> None:
        if model not in self.formulas:
            raise Refusal(
                f"{key}: '{model}' is not among the fitted models, which are "
                f"{quoted(self.formulas)}."
            )

    def _check_aim(self) -> None:
        """A key that asks for what the aim leaves out would be silently ignored."""
        asked = []
        if self.report.aim == "explain":
            left_out = "the classifier and validation"
            for name in ("classification", "validation"):
                given = getattr(self, name).model_dump(exclude_unset=True)
                asked += [f"{name}.{key}" for key, value in given.items() if value]
        elif self.report.aim == "predict" and self.publication.show == "marginal_effect":
            left_out, asked = "marginal effects", ["publication.show"]
        if asked:
            raise Refusal(
                f"report.aim: {self.report.aim} leaves out {left_out}, so {quoted(asked)} would "
                "do nothing. Remove that, or set report.aim to both."
            )

    def _check_risks(self) -> None:
        if all(kind.has_risks for kind in self.kinds.values()):
            return
        asked = [f"classification.{key}" for key in sorted(self.classification.model_fields_set)]
        asked += ["validation.by"] if self.validation.by else []
        asked += ["publication.show"] if self.publication.show == "marginal_effect" else []
        if asked:
            raise Refusal(
                "a matched study has odds ratios and no absolute risks, so it has no thresholds, "
                f"marginal effects or calibration by subgroup. Remove {quoted(asked)}."
            )

    def _check_effects(self) -> None:
        """At once, where the formulas name all that the models can have."""
        usage = Usage.of(self.formulas.values())
        if usage.all_but is not None:
            return
        sources = (name for text in self.data.derive.values() for name in parse(text).columns())
        known = [name for name in (*usage.columns, *sources) if name != self.outcome.column]
        for number, effect in enumerate(self.effects, 1):
            for name in (name for name in (effect.of, *effect.at) if name not in known):
                hint = suggestion(name, known) if known else ""
                raise Refusal(f"effects, question {number}: no model has '{name}'. {hint}".strip())

    def _check_grid(self, model: str) -> None:
        self._check_fitted("likelihood_grid.model", model)
        if self.imputation:
            raise Refusal("likelihood_grid needs one likelihood, and imputation gives several.")
        if not self.kinds[model].has_grid:
            others = [name for name, kind in FAMILIES.items() if kind.has_grid]
            raise Refusal(
                f"likelihood_grid is for the families {quoted(others)}, without strata() or "
                "random terms."
            )


def check_intervals(inference: Inference, design: DesignSection) -> None:
    if inference.intervals == "profile" and (design.is_survey or inference.covariance == "robust"):
        raise Refusal(
            "inference.intervals: profile intervals rest on the likelihood, so they cannot go "
            "with robust errors (sampling weights, clusters or strata). Use wald."
        )


def file_stem(model: str) -> str:
    """A model's name as it appears in file names."""
    stem = re.sub(r"[^\w.-]", "_", model)[:100] or "_"
    is_device = re.match(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³])(\.|$)", stem, re.IGNORECASE)
    return f"_{stem}" if is_device and sys.platform == "win32" else stem
