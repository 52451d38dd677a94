"""The phrases for an outcome with several classes, where an effect is one for each class."""

from collections.abc import Iterator
from math import inf, isnan

from logitflow.checks import answers
from logitflow.presentation.report.effect_phrases import Phrases
from logitflow.presentation.results import Results
from logitflow.results.tables import Row

_MOST_CLASSES = 5  # in one sentence


class ClassPhrases(Phrases):
    """What is said of one class alone is said of the highest or, without an order, the clearest."""

    def __init__(self, results: Results, question: Row) -> None:
        super().__init__(results, question)
        self._each = {name: Phrases(view, question) for name, view in results.by_class.items()}

    def difference(self, label: str, group: str = "all") -> Row:
        return self._leading(label).difference(label, group)

    def change_from(self, smaller: str, label: str) -> Row:
        return self._leading(label).change_from(smaller, label)

    def amount(self, row: Row, with_test: bool = False) -> str:
        amount, name = super().amount(row, with_test), self._class(row["class"])
        return self.language("{amount} for {name}", amount=amount, name=name)

    def in_brief(self, label: str, group: str = "all") -> str:
        _ = self.language
        told = (
            _(
                "{amount} for {name}",
                amount=self._each[name].goes_with(label, group),
                name=self._class(name),
            )
            for name in self._chosen(label, 2)
        )
        change, difference = self._rather(label), _.join(told)
        return _("{change} goes with {difference}", change=change, difference=difference)

    def in_full(self, lead: str, label: str, group: str = "all") -> str:
        _, told = self.language, []
        for name in self._chosen(label, _MOST_CLASSES):
            one = self._each[name]
            if not isnan((row := one.difference(label, group))["p_value"]):
                values = {"pair": one.pair(label, group), "amount": one.amount(row)}
                told.append(_("{name} {pair}, or {amount}", name=self._class(name), **values))
        if not told:
            return _("{lead}, the difference cannot be estimated from these data.", lead=lead)
        sentence = _(
            "{lead}, the probabilities are: {classes}.", lead=lead, classes="; ".join(told)
        )
        if len(told) < len(self._each):
            sentence += " " + _("The table of contrasts has the rest.")
        return sentence

    def coefficient_ratio(self, label: str) -> Iterator[str]:
        if self.results.models[self.model]["thresholds"]:
            name = self.language("Odds ratio of a higher class")
            for text in super().coefficient_ratio(label):
                yield f"{name}:{text.partition(':')[2]}"

    def _turning(self, group: Row) -> Iterator[tuple[str, list[Row]]]:
        for __, turns in super()._turning(group):
            for name in self._chosen(self.question["settings"][1], 2):
                if own := [turn for turn in turns if turn["class"] == name]:
                    yield self.language("the probability of {name}", name=self._class(name)), own

    def _leading(self, label: str) -> Phrases:
        return self._each[self._chosen(label, 1)[0]]

    def _chosen(self, label: str, most: int) -> list[str]:
        """In their own order. Of too many, the two ends of a scale, or else the clearest."""
        names = list(self._each)
        if len(names) <= most:
            return names
        if self.results.outcome_kind == "ordered":
            return [names[0], names[-1]][-most:]

        def clarity(name: str) -> float:
            rows = answers.contrasts(self._each[name].results, self.question, contrast=label)
            rows = [row for row in rows if row["measure"] == "difference" and row["std_error"] > 0]
            return max((abs(row["estimate"]) / row["std_error"] for row in rows), default=-inf)

        clearest = sorted(names, key=clarity)[-most:]
        return [name for name in names if name in clearest]

    def _class(self, name: str) -> str:
        return self.language.quote(self.results.level(name))
