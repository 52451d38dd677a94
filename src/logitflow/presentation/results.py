"""A study's results under the names that its user gave things."""

from collections.abc import Iterable
from functools import cached_property
from math import floor, inf, log10, nan
from typing import Any

from logitflow.checks import choices, of_model
from logitflow.checks.favoured import favoured
from logitflow.presentation import vocabulary
from logitflow.presentation.language import Language
from logitflow.presentation.small_groups import without_small_groups
from logitflow.results.analysis import Analysis
from logitflow.results.registry import FEATURED, MOST_DRAWN, Drawing
from logitflow.results.tables import CRUDE, Row, where

_FEW = 6  # curves that one figure tells apart

_USUAL_SD = (0.1, 100)  # outside it, one unit is too large or too small a step to read


class Results(Analysis):
    def __init__(self, bundle: dict[str, Any], study: dict[str, Any]) -> None:
        super().__init__(without_small_groups(bundle, study["report"]["smallest_group"]), study)
        self.language = Language(study["language"])
        self.outcome_words = vocabulary.OUTCOMES[self.outcome_kind]
        self._labels = self.account["labels"] | study["data"]["labels"]

    @cached_property
    def samples(self) -> list[str]:
        present = {row["sample"] for row in self.rows("performance")}
        return [sample for sample in vocabulary.SAMPLES if sample in present]

    def subject_of(self, drawing: Drawing) -> str | None:
        """The model in a figure. A featured model with no terms gives way to the first with any."""
        if drawing.model != FEATURED or FEATURED in self.models:
            return drawing.model
        model = favoured(self).model
        return model if model in self.predicting else self.predicting[0]

    @cached_property
    def compared(self) -> list[str]:
        """The classifiers that share a figure: of very many, the featured one and the best."""
        if len(self.predicting) <= MOST_DRAWN:
            return self.predicting
        featured, sample = favoured(self).model, choices.fairest_sample(self)
        return sorted(
            self.predicting,
            key=lambda model: (model != featured, self.metric(model, sample, "log_loss") or inf),
        )[:_FEW]

    def limits(self, low: str, high: str) -> str:
        span = self.language.span(low, high)
        return self.language("{interval} {span}", interval=self.interval, span=span)

    @property
    def interval(self) -> str:
        level = self.language.localise(f"{100 * self.study['inference']['level']:g}")
        return self.language("{level}% CI", level=level)

    @property
    def explained(self) -> str:
        """The name of 1 − deviance / null deviance, which is McFadden's only for 0/1 rows."""
        _ = self.language
        return _("McFadden's R²") if self.account["classes"] else _("Deviance explained")

    @property
    def small_groups_note(self) -> list[str]:
        note = self.language(
            "Effects within groups of fewer than {count} are in the CSV tables alone.",
            count=self.study["report"]["smallest_group"],
        )
        return [note] if "small_groups" in self.bundle else []

    def family_words(self, model: str) -> vocabulary.FamilyWords:
        return vocabulary.FAMILIES[self.models[model]["family"]]

    def link_words(self, model: str) -> vocabulary.LinkWords:
        return vocabulary.LINKS[self.models[model]["link"]]

    def method_name(self, model: str, in_full: bool = False) -> str:
        """Of a model that shrinks or selects."""
        _, outline = self.language, self.models[model]
        name, has_penalty = _(vocabulary.METHODS[outline["method"]]), "penalty" in outline["choice"]
        return f"{name}, λ = {self.penalty(model)}" if in_full and has_penalty else name

    def penalty(self, model: str) -> str:
        """Each imputed data set tunes its own."""
        low, high = map(self.language.number, self.models[model]["choice"]["penalty_range"])
        return low if low == high else self.language.span(low, high)

    def no_errors_note(self, has_limits: bool) -> str:
        _ = self.language
        note = _("The usual errors and p-values do not hold after shrinkage or selection.")
        if not has_limits:
            return note
        return f"{note} " + _(
            "Intervals are the bootstrap's percentiles: they show how an estimate varies from "
            "sample to sample, and are no test."
        )

    def notes_after_selection(self, models: Iterable[str]) -> list[str]:
        """For a table or a figure of these models."""
        if not (chosen := [model for model in dict.fromkeys(models) if model in self.chosen]):
            return []
        names = self.language.join(chosen, len(chosen))
        return [f"{names}: {self.no_errors_note(self.has_bootstrap)}"]

    def models_differ_in(self, key: str) -> bool:
        return len({model[key] for model in self.models.values()}) > 1

    def ratio_name(self, model: str) -> str | None:
        return self.ratio_of(self.models[model])

    def ratio_of(self, outline: Row) -> str | None:
        ratios = vocabulary.FAMILIES[outline["family"]].ratios | self.outcome_words.ratios
        name = ratios.get(outline["link"])
        return name and self.language(name)

    @cached_property
    def spreads(self) -> dict[str, float]:
        """The SD of each column of numbers."""
        rows = self.rows("descriptives", group="overall")
        return {row["variable"]: row["sd"] for row in rows if "sd" in row}

    def unit(self, column: str) -> float:
        """The config's; else 1, or a power of ten near the SD where 1 would read as no effect."""
        sd = self.spreads.get(column, nan)
        is_unusual = 0 < sd < _USUAL_SD[0] or sd >= _USUAL_SD[1]
        automatic = 10.0 ** floor(log10(sd)) if is_unusual else 1
        return self.study["publication"]["per"].get(column, automatic)

    def model_name(self, model: str) -> str:
        return self.language("Unadjusted") if model == CRUDE else model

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
        if self.several_classes:
            return _("Probability of each class of {outcome}", outcome=_.quote(self.outcome_label))
        if not self.two_classes:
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

    def coefficient(self, parts: list[Row]) -> str:
        return " × ".join(map(self._part, parts)) or self.language("Intercept")

    def parameter(self, model: str, row: Row) -> str:
        """The name of a row of coefficients."""
        if row["term"] in self.models[model]["thresholds"]:
            return self.language("Threshold {classes}", classes=row["term"])
        return self.coefficient(row["parts"])

    def against_reference(self, name: str) -> str:
        """A class of a multinomial model."""
        level, reference = map(self.level, (name, self.account["classes"][0]))
        return self.language("{level} against {reference}", level=level, reference=reference)

    def reading_classes(self, models: Iterable[str]) -> list[str]:
        """Which way these models' coefficients point."""
        _, notes = self.language, []
        families = {self.models[model]["family"] for model in models}
        classes = [self.level(each) for each in self.account["classes"]]
        if "ordinal" in families:
            notes.append(
                _(
                    "In an ordinal model, a positive coefficient, or an odds ratio above 1, "
                    "favours the higher classes ({order}), alike at every threshold.",
                    order=" < ".join(classes),
                )
            )
        if "multinomial" in families:
            notes.append(
                _(
                    "In a multinomial model, the odds are of each class against {reference}, so "
                    "they can rise while the class's own probability falls.",
                    reference=_.quote(classes[0]),
                )
            )
        return notes

    def unequal_slopes(self, models: Iterable[str], variable: str | None = None) -> list[str]:
        """A caveat to go beside the figures of ordinal models that fail proportional odds."""
        _, notes = self.language, []
        for model in (each for each in dict.fromkeys(models) if self.row("shapes", model=each)):
            failed = where(of_model.proportional_odds(self, model), status="concern")
            columns = dict.fromkeys(each for row in failed for each in row["subject"].split(":"))
            if names := [_.quote(self.label(each)) for each in columns if variable in (None, each)]:
                notes.append(
                    _(
                        "Do not rely on the figures of {model} for {names}: it assumes one slope "
                        "at every threshold, which the data contradict.",
                        model=_.quote(model),
                        names=_.join(names),
                    )
                )
        return notes

    def term(self, model: str, term: str) -> str:
        return " × ".join(map(self.expression, self.models[model]["terms"][term]))

    def expression(self, text: str) -> str:
        """A component or an offset, with labels for its columns."""
        expression = self.expressions[text]
        return expression["template"].format(*map(self.label, expression["columns"]))

    def _part(self, part: Row) -> str:
        name, expression = self.expression(part["component"]), self.expressions[part["component"]]
        if part["is_level"]:
            return f"{name}: {self.level(part['suffix'])}"
        if not part["suffix"]:
            return name
        number = expression["suffixes"].index(part["suffix"]) + 1
        if expression["is_polynomial"]:
            return self.language("{name}, degree {number}", name=name, number=number)
        return self.language("{name}, spline {number}", name=name, number=number)
