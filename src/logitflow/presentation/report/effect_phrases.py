"""The phrases in which one model answers one question."""

from collections.abc import Iterator
from math import copysign, exp, isfinite, isnan

from logitflow.checks import answers, choices
from logitflow.checks.answers import is_clear
from logitflow.presentation import effect_words
from logitflow.presentation.results import Results
from logitflow.results.tables import Row, Table

_LIMITS = ("conf_low", "conf_high")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _excludes(row: Row, value: float) -> bool:
    return row["conf_low"] > value or row["conf_high"] < value


class Phrases:
    def __init__(self, results: Results, question: Row) -> None:
        self.results, self.question, self.language = results, question, results.language
        self.model, self.groups = question["model"], question["groups"]
        self.variable = self.name(question["variable"])
        self.is_grouped = bool(self.groups[0]["parts"])
        self._words = results.outcome_words
        # A count depends on each row's exposure, where a rate does not.
        asking = results.rows("questions", variable=question["variable"])
        outline = results.models.get(self.model) or results.models[asking[-1]["model"]]
        is_rate = (
            results.outcome_kind == "count" and outline["offsets"] and outline["link"] == "log"
        )
        self._headline = "ratio" if is_rate else "difference"
        self._own = {key: question[key] for key in ("model", "variable")}

    @property
    def interacts(self) -> bool:
        return bool(self.results.row("variable_tests", **self._own, hypothesis="interaction"))

    def name(self, column: str) -> str:
        return self.language.quote(self.results.label(column))

    def headlines(self) -> Table:
        return answers.contrasts(self.results, self.question, measure=self._headline)

    def difference(self, label: str, group: str = "all") -> Row:
        return self._contrast(label, group, "difference")

    def change_from(self, smaller: str, label: str) -> Row:
        own = {key: self.question[key] for key in ("variable", "question")}
        own |= {"contrast": label, "reference": self.question["settings"][0]}
        return self.results.row("effect_changes", smaller=smaller, larger=self.model, **own)

    def heading(self, label: str) -> str:
        _, shift = self.language, self.question["shift"]
        if self.question["kind"] != "change":
            return f"{self.variable}: {self._rather(label)}."
        step = effect_words.value(self.results, abs(shift))
        if label == "+sd":
            step = _("one standard deviation ({step})", step=_.number(shift))
        if shift > 0:
            return _("{variable}: a rise of {step}.", step=step, variable=self.variable)
        return _("{variable}: a fall of {step}.", step=step, variable=self.variable)

    def adjustment(self) -> str:
        _, model = self.language, self.language.quote(self.model)
        if self.model not in self.results.models:
            return _("Without adjustment")
        if not (others := self.question["others"]):
            return _("In the crude model ({model})", model=model)
        names = _.join(map(self.name, others), most=10)
        return _("In {model}, adjusted for {names}", model=model, names=names)

    def where(self, group: Row, with_size: bool = False) -> str:
        """The rows of one level, if any, and then the values that are set for all of them."""
        _, clauses, held = self.language, [], group["parts"]
        if not group.get("is_set"):
            own, *held = held
            size = f" (n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{_.count(group['size'])})"
            clauses.append(_("where {facts}", facts=self._fact(own, "levels")) + size * with_size)
        if held:
            facts = _.join(self._fact(each, "values") for each in held)
            clauses.append(_("if {facts} for everyone", facts=facts))
        return ", ".join(clauses)

    def _fact(self, part: list[str], kind: str) -> str:
        _, (column, label) = self.language, part
        return _(
            "{variable} is {value}", variable=self.name(column), value=self._value(label, kind)
        )

    def in_brief(self, label: str, group: str = "all") -> str:
        """A clause."""
        change, difference = self._rather(label), self.goes_with(label, group)
        _ = self.language
        return _("{change} goes with {difference}", change=change, difference=difference)

    def in_full(self, lead: str, label: str, group: str = "all") -> str:
        """Both predictions, their difference and their ratio."""
        _, row = self.language, self.difference(label, group)
        if row["estimate"] == row["std_error"] == 0:
            return _("{lead}, the model's form allows no difference.", lead=lead)
        if self.model in self.results.chosen and isfinite(row["estimate"]):
            amount, ends = self._signed(row)[0], effect_words.differences(self.results, row)[1:]
            if not isnan(row["conf_low"]):
                amount += f" ({_('bootstrap interval')} {_.span(*ends)})"
            return _(
                "{lead}, the predictions are {pair}, {difference}, which has no test after "
                "shrinkage or selection.",
                lead=lead,
                pair=self.pair(label, group),
                difference=_(self._words.difference, amount=amount),
            )
        if isnan(row["p_value"]):
            return _("{lead}, the difference cannot be estimated from these data.", lead=lead)
        verdict = _("there is no clear difference")
        if is_clear(row):
            direction = _("higher") if row["estimate"] > 0 else _("lower")
            verdict = _("{mean} is {direction}", mean=_(self._words.subject), direction=direction)
        measures = [_(self._words.difference, amount=self.amount(row))]
        if isfinite((ratio := self._contrast(label, group, "ratio"))["conf_low"]):
            size, *ends = _.ratios(*(ratio[key] for key in ("estimate", *_LIMITS)))
            amount = f"{size} ({self.results.limits(*ends)})"
            measures.append(_(self._words.ratio, amount=amount))
            if _excludes(row, 0) != _excludes(ratio, 1):
                verdict = _("the evidence of a difference is borderline")
        return _(
            "{lead}, {verdict}: {pair}, {measures}.",
            lead=lead,
            verdict=verdict,
            pair=self.pair(label, group),
            measures=_.join(measures),
        )

    def amount(self, row: Row, with_test: bool = False) -> str:
        size, interval = self._signed(row)
        test = f"; {self.language.p_phrase(row['p_value'])}" if with_test else ""
        return f"{size} ({interval}{test})"

    def between_groups(self, row: Row) -> str:
        return self.language(
            "The second difference less the first is {amount}.", amount=self.amount(row, True)
        )

    def change_between_models(self, row: Row, label: str | None = None) -> str:
        """With a `label`, the smaller model's own difference has not been told yet."""
        _, smaller = self.language, self.language.quote(row["smaller"])
        values = {
            "smaller": smaller,
            "larger": _.quote(self.model),
            "amount": self.amount(row, True),
        }
        if label is None:
            return _("From {smaller} to {larger}, the difference changes by {amount}.", **values)
        return _(
            "The answer depends on the model: for {contrast}, it changes by {amount} from "
            "{smaller} to {larger}.",
            contrast=effect_words.contrast(self.results, self.question, label),
            **values,
        )

    def coefficient_ratio(self, label: str) -> Iterator[str]:
        """The model's own ratio for the same change, where one coefficient holds all of it."""
        _, name = self.language, self.results.ratio_name(self.model)
        row = choices.coefficient_behind(self.results, self.model, self.difference(label))
        if not (name and row) or self._headline == "ratio":
            return
        step = 1.0 if row["parts"][0]["is_level"] else float(label) - float(self._reference)
        size, *ends = (step * row[key] for key in ("estimate", *_LIMITS))
        if all(abs(each) < 700 for each in (size, *ends)):
            ratio, *limits = _.ratios(*map(exp, (size, *sorted(ends))))
            yield f"{name}: {ratio} ({self.results.limits(*limits)})."

    def interaction(self, test: Row) -> str:
        _, p = self.language, test["p_value"]
        names = {"variable": self.variable, "other": self.name(test["with"])}
        if isnan(p):
            return _("The interaction of {variable} and {other} cannot be tested.", **names)
        if is_clear(test):
            return _(
                "The association with {variable} depends on {other} (interaction {p}).",
                **names,
                p=_.p_phrase(p),
            )
        return _(
            "On the model's own scale ({scale}), there is no clear interaction between {variable} "
            "and {other} ({p}).",
            **names,
            scale=_(self.results.link_words(self.model).scale).lower(),
            p=_.p_phrase(p),
        )

    def shape(self) -> Iterator[str]:
        """Whether the variable is curved, and where it turns."""
        _ = self.language
        test = answers.variable_test(self.results, **self._own, of="nonlinear")
        if test and not isnan(test["p_value"]):
            values = {"variable": self.variable, "p": _.p_phrase(test["p_value"])}
            yield (
                _("The association with {variable} is curved (non-linearity {p}).", **values)
                if is_clear(test)
                else _("{variable} shows no clear curvature (non-linearity {p}).", **values)
            )
        for group in self.groups:
            for mean, turns in self._turning(group):
                told = _.join(self._turn(each, len(turns)) for each in turns)
                sentence = _("{mean} {turns}.", mean=mean, turns=told)
                sentence = f"{self.where(group)}, {sentence}" if self.is_grouped else sentence
                yield capitalised(sentence)

    def _turning(self, group: Row) -> Iterator[tuple[str, list[Row]]]:
        """What turns, with its turns."""
        if turns := [each for each in self.question["turns"] if each["group"] == group["name"]]:
            yield self.language(self._words.subject), turns

    def extrapolations(self) -> Iterator[str]:
        _ = self.language
        for row in self.question["outside"]:
            if group := row.get("within"):
                if any(each["parts"][0] == group["parts"][0] for each in self.groups):
                    yield self._unseen(row)
                continue
            low, high = (effect_words.value(self.results, row[key]) for key in ("low", "high"))
            values = {"variable": self.name(row["variable"]), "range": _.span(low, high)}
            if row["is_change"]:
                yield _(
                    "The change takes {share} of the rows outside the range of {variable} in the "
                    "data ({range}), so this is an extrapolation.",
                    share=_.percent(row["share"], 0),
                    **values,
                )
            else:
                yield _(
                    "{value} lies outside the range of {variable} in the data ({range}), so this "
                    "is an extrapolation.",
                    value=effect_words.value(self.results, row["value"]),
                    **values,
                )

    def _unseen(self, row: Row) -> str:
        _ = self.language
        sentence = _(
            "{where}, the data for {variable} do not cover {values}, so this is an extrapolation.",
            where=self.where(row["within"]),
            variable=self.variable,
            values=_.join(self._value(each, self.question["kind"]) for each in row["values"]),
        )
        return capitalised(sentence)

    @property
    def _reference(self) -> str:
        return self.question["settings"][0]

    def _rather(self, label: str) -> str:
        _, kind = self.language, self.question["kind"]
        level, reference = (self._value(each, kind) for each in (label, self._reference))
        return _("{level} rather than {reference}", level=level, reference=reference)

    def goes_with(self, label: str, group: str) -> str:
        _, row = self.language, self._contrast(label, group, self._headline)
        if isnan(row["p_value"]):
            return _("a difference that cannot be estimated")
        direction = _("higher") if row["estimate"] > (self._headline == "ratio") else _("lower")
        if self._headline == "ratio":
            size, *ends = _.ratios(*(row[key] for key in ("estimate", *_LIMITS)))
            size = _("rate ratio {ratio}", ratio=size)
            interval = self.results.limits(*ends)
            clear = _("a {direction} rate", direction=direction) + f" ({size}; {interval})"
        else:
            unit = copysign(1, row["estimate"])
            low, high = sorted(unit * row[key] for key in _LIMITS)
            unsigned = {"estimate": abs(row["estimate"]), "conf_low": low, "conf_high": high}
            size, *ends = effect_words.differences(self.results, unsigned)
            interval = f"{self.results.limits(*ends)}; {self.pair(label, group)}"
            clear = _(self._words.effect, size=size, direction=direction, interval=interval)
            size, interval = self._signed(row)
        unclear = _("no clear difference ({size}; {interval})", size=size, interval=interval)
        return clear if is_clear(row) else unclear

    def _turn(self, turn: Row, count: int) -> str:
        _ = self.language
        place, low, high = (effect_words.value(self.results, turn[k]) for k in ("value", *_LIMITS))
        place += "" if low == high else f" ({self.results.limits(low, high)})"
        if turn["kind"] == "lowest":
            return (
                _("falls until about {place}, and then rises", place=place)
                if count == 1
                else _("has a low near {place}", place=place)
            )
        return (
            _("rises until about {place}, and then falls", place=place)
            if count == 1
            else _("has a peak near {place}", place=place)
        )

    def _contrast(self, label: str, group: str, measure: str) -> Row:
        wanted = {"contrast": label, "reference": self._reference, "group": group}
        rows = answers.contrasts(self.results, self.question, **wanted, measure=measure)
        return next(iter(rows), {})

    def pair(self, label: str, group: str) -> str:
        _, own = self.language, self._own | {"question": self.question["question"], "group": group}
        values = [
            self.results.row("adjusted_predictions", **own, value=each)["estimate"]
            for each in (label, self._reference)
        ]
        level, reference = (effect_words.prediction(self.results, each, values) for each in values)
        return _("{level} against {reference}", level=level, reference=reference)

    def _signed(self, row: Row) -> tuple[str, str]:
        """A difference in its unit, and its interval."""
        size, *ends = effect_words.differences(self.results, row)
        sign = "+" if row["estimate"] > 0 and size.strip("0.,") else ""
        return self.language(self._words.amount, size=sign + size), self.results.limits(*ends)

    def _value(self, label: str, kind: str) -> str:
        text = effect_words.value(self.results, label)
        return text if kind == "values" and label[-1].isdigit() else self.language.quote(text)


class OddsPhrases(Phrases):
    """For a conditional model, whose every contrast is an odds ratio."""

    def headlines(self) -> Table:
        return answers.contrasts(self.results, self.question)

    def in_full(self, lead: str, label: str, group: str = "all") -> str:
        difference = self.goes_with(label, group)
        return self.language(
            "{lead}, that goes with {difference}.", lead=lead, difference=difference
        )

    def coefficient_ratio(self, label: str) -> Iterator[str]:
        return iter(())

    def between_groups(self, row: Row) -> str:
        return self.language(
            "The second odds ratio over the first is {amount}.", amount=self.amount(row, True)
        )

    def goes_with(self, label: str, group: str) -> str:
        _, row = self.language, self.difference(label, group)
        if isnan(row["p_value"]):
            return _("a difference that cannot be estimated")
        size, interval = self._signed(row)
        values = {"size": _("odds ratio {ratio}", ratio=size), "interval": interval}
        if not is_clear(row):
            return _("no clear difference ({size}; {interval})", **values)
        if row["estimate"] > 1:
            return _("higher odds ({size}; {interval})", **values)
        return _("lower odds ({size}; {interval})", **values)

    def _contrast(self, label: str, group: str, measure: str) -> Row:
        return super()._contrast(label, group, "odds_ratio")

    def _signed(self, row: Row) -> tuple[str, str]:
        size, *ends = self.language.ratios(*(row[key] for key in ("estimate", *_LIMITS)))
        return size, self.results.limits(*ends)
