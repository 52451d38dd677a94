"""A study's results under the names that its user gave things."""

from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from typing import Any

from logitflow.presentation import vocabulary
from logitflow.presentation.language import Language
from logitflow.results.registry import require_registered
from logitflow.results.tables import Row, Table, trusted, where
from logitflow.syntax.parser import parse
from logitflow.syntax.tree import Call, Chain, Group, Literal, Name, Node, Unary

_POWERS = {2.0: "²", 3.0: "³"}


def decisive(tests: Table, *subject: str) -> dict[Any, Row]:
    """Of several tests of one thing, the last, which rests on the model's trusted covariance."""
    key = itemgetter(*subject)
    return {key(row): row for row in tests}


class Results:
    def __init__(self, bundle: dict[str, Any], study: dict[str, Any]) -> None:
        self.bundle, self.study, self.language = bundle, study, Language(study["language"])
        self.models: dict[str, Row] = bundle["models"]
        self.account, self.outcome = bundle["account"], study["outcome"]
        self.binomial = self.outcome["family"] == "binomial"
        design = study["design"]
        self.sampled = design["weight_kind"] == "sampling"
        self.is_survey = bool(self.sampled or design["cluster"] or design["strata"])
        self.jackknifed = bool(design["cluster"]) and not (self.sampled or design["strata"])
        self.is_robust = self.is_survey or study["inference"]["covariance"] == "robust"
        self._labels = self.account["labels"] | study["data"]["labels"]

    def rows(self, table: str, **wanted: Any) -> Table:
        require_registered(table)
        return where(self.bundle.get(table, []), **wanted)

    def row(self, table: str, **wanted: Any) -> Row:
        """The first that matches, or an empty row."""
        return next(iter(self.rows(table, **wanted)), {})

    def metric(self, model: str, sample: str, metric: str) -> float | None:
        value = self.row("performance", model=model, sample=sample, metric=metric).get("estimate")
        return value if value == value else None

    def trusted(self, table: str, model: str) -> Table:
        return trusted(self.rows(table, model=model))

    def effects(self, model: str) -> Table:
        """Marginal effects, less that of an exposure, which the model fixes."""
        exposures = self.row("pictures", model=model)["exposures"]
        return [
            row
            for row in self.trusted("marginal_effects", model)
            if row["variable"] not in exposures
        ]

    def fit_test(self, model: str) -> Row:
        """The test of fit that a verdict rests on; empty if none applies."""
        valid = self.rows("goodness_of_fit", model=model, applies=True)
        return next((row for row in reversed(valid) if row["test"] != "overdispersion"), {})

    @cached_property
    def nested_tests(self) -> dict[tuple[str, str], Row]:
        """By smaller and larger model."""
        return decisive(self.rows("nested_tests"), "smaller", "larger")

    @cached_property
    def predicting(self) -> list[str]:
        """The models that have terms."""
        return [name for name, model in self.models.items() if model["has_predictors"]]

    @cached_property
    def samples(self) -> list[str]:
        present = {row["sample"] for row in self.rows("performance")}
        return [sample for sample in vocabulary.SAMPLES if sample in present]

    @property
    def fairest_sample(self) -> str:
        """The sample with curves that flatters a model least."""
        curved = {
            row["sample"] for row in self.rows("decision_curve" if self.binomial else "performance")
        }
        return next((sample for sample in ("test", "cv") if sample in curved), "apparent")

    @property
    def interval(self) -> str:
        level = self.language.localise(f"{100 * self.study['inference']['level']:g}")
        return self.language("{level}% CI", level=level)

    @property
    def explained(self) -> str:
        """The name of 1 − deviance / null deviance, which is McFadden's only for 0/1 rows."""
        _ = self.language
        return _("McFadden's R²") if self.account["classes"] else _("Deviance explained")

    def ratio_name(self, model: str) -> str | None:
        name = vocabulary.RATIOS.get((self.outcome["family"], self.models[model]["link"]))
        return name and self.language(name)

    def label(self, column: str) -> str:
        return self._labels.get(column, column)

    @property
    def outcome_label(self) -> str:
        return self.label(self.outcome["column"])

    @cached_property
    def classes(self) -> dict[str, str]:
        """The names of `event` and `other`. Bare codes such as 1 or TRUE make poor names."""
        _, own = self.language, self.account["classes"]
        if not own:
            own = [_("Other cases"), self.outcome_label]
        elif own == ["FALSE", "TRUE"] or own == ["0", "1"]:
            own = [_("No"), _("Yes")]
        given = self.outcome["labels"]
        return {"other": given["other"] or own[0], "event": given["event"] or own[1]}

    @property
    def response(self) -> str:
        """What a model predicts."""
        _ = self.language
        if not self.binomial:
            return _("Expected {outcome}", outcome=self.outcome_label)
        if self.outcome["labels"]["event"] or self.outcome["trials"]:
            return _("Probability of {event}", event=_.quote(self.classes["event"]))
        if self.account["classes"][1] in ("1", "TRUE"):
            return _("Probability of {event}", event=_.quote(self.outcome_label))
        return _(
            "Probability of {event}",
            event=_.quote(f"{self.outcome_label}: {self.classes['event']}"),
        )

    def level(self, level: str) -> str:
        return {"TRUE": self.language("Yes"), "FALSE": self.language("No")}.get(level, level)

    def term(self, parts: list[Row]) -> str:
        """A coefficient's name."""
        return " × ".join(map(self._part, parts)) or self.language("Intercept")

    def expression(self, text: str) -> str:
        """A formula's term or component, with labels for its columns."""
        node = parse(text)
        crossed = isinstance(node, Chain) and node.rest[0][0] == ":"
        return " × ".join(map(self._spell, node.children if crossed else [node]))

    def _part(self, part: Row) -> str:
        name = self.expression(part["component"])
        if part["is_level"]:
            return f"{name}: {self.level(part['suffix'])}"
        if not part["suffix"]:
            return name
        if "poly(" in part["component"]:
            return self.language("{name}, degree {number}", name=name, number=part["suffix"])
        number = part["suffix"] if part["suffix"].isdigit() else part["suffix"].count("'") + 1
        return self.language("{name}, spline {number}", name=name, number=number)

    def _spell(self, node: Node) -> str:
        match node:
            case Name(column):
                return self.label(column)
            case Call() if node.function in (
                "I",
                "factor",
                "as.factor",
                "relevel",
                "cut",
                "poly",
                "ns",
                "bs",
                "rcs",
            ):
                return self._spell(node.children[0])
            case Chain(base, (("^", Literal(float(power))),)) if power in _POWERS:
                return self._spell(base) + _POWERS[power]
            case Chain(first, rest):
                return str(
                    Chain(self._word(first), tuple((sign, self._word(each)) for sign, each in rest))
                )
            case Call(_, arguments):
                return str(
                    replace(
                        node, arguments=tuple((key, self._word(each)) for key, each in arguments)
                    )
                )
            case Group(inner):
                return f"({self._spell(inner)})"
            case Unary(sign, operand):
                return sign + self._spell(operand)
        return str(node)

    def _word(self, node: Node) -> Node:
        return Literal(word := self._spell(node), word)
