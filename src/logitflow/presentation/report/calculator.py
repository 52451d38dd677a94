"""The calculator: one offline page that gives a person's prediction, from a model's description."""

from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from typing import Any

from logitflow.checks.favoured import favoured
from logitflow.checks.review import review
from logitflow.presentation.language import N_
from logitflow.presentation.report import prediction
from logitflow.presentation.report.page import templates
from logitflow.presentation.results import Results
from logitflow.results.tables import Row

_WORDS = {  # which the page's script fills in
    "percent": N_("{number}%"),
    "unreadable": N_("Give a number, with no mark between thousands."),
    "outside": N_("This is outside that range."),
    "correct": N_("Correct: {names}."),
    "needed": N_("Still needed: {names}."),
    "missing": N_("Taken as missing: {names}."),
    "undefined": N_("There is no prediction: the model cannot take these values in {names}."),
    "unseen": N_("There is no prediction: the training data has no such combination of values."),
    "extrapolation": N_(
        "{name} is {value}, outside the training range ({low} to {high}), so this may be far off."
    ),
    "overshoot": N_("That is no probability: the model does not hold for these values."),
}


def subject(results: Results) -> str:
    """The model of the findings or, if that predicts the same for everyone, the first other."""
    model = favoured(results).model
    return model if model in results.predicting else next(iter(results.predicting), model)


def write_calculator(results: Results, model: str, description: Row, path: Path) -> None:
    _ = results.language
    page = (
        templates()
        .get_template("calculator.html")
        .render(
            _=_,
            title=results.study["title"] or _("Models of {outcome}", outcome=results.outcome_label),
            problem=_problem(results, model, description),
            model=None if "problem" in description else _as_json(_worded(results, description)),
            outputs=[f"{results.outcome_label}: {each}" for each in description.get("classes", [])]
            or [results.response],
            about=list(_about(results, model, description)),
        )
    )
    path.write_text(page, encoding="utf-8")


def _problem(results: Results, model: str, description: Row) -> str:
    _ = results.language
    if description.get("problem") == "no_risks":
        return _(
            "There is no calculator: {model} compares people within matched sets, and gives no "
            "absolute risks.",
            model=_.quote(model),
        )
    if "problem" not in description:
        return ""
    return _(
        "There is no calculator: this page cannot compute {term}. Give the term a name under "
        "data.derive, and the page will ask for its value.",
        term=description["term"],
    )


def _worded(results: Results, description: Row) -> Row:
    _, ranges = results.language, {each["input"]: each for each in description["ranges"]}

    def field(at: int, entry: Row) -> Row:
        hints = [f"{entry['name']} = {entry['formula']}."] if entry["formula"] else []
        if limits := ranges.get(at):
            span = _.span(*(_.localise(f"{limits[key]:.7g}") for key in ("low", "high")))
            hints.append(_("In the training data: {range}.", range=span))
        return {
            "label": results.label(entry["name"]),
            "levels": entry["levels"] and list(map(results.level, entry["levels"])),
            "hint": " ".join(hints),
            "has_negatives": bool(limits and limits["low"] < 0),
        }

    return description | {
        "inputs": [field(*each) for each in enumerate(description["inputs"])],
        "ranges": [each | {"label": results.label(each["name"])} for each in description["ranges"]],
        "terms": [
            each | {"label": results.expression(each["term"])} for each in description["terms"]
        ],
        "is_risk": results.two_classes or bool(description["classes"]),
        "words": {key: _.template(text) for key, text in _WORDS.items()},
        "marks": {mark: _.localise(mark) for mark in ",.-"},
    }


def _about(results: Results, model: str, description: Row) -> Iterator[str]:
    _ = results.language
    yield " ".join(
        [
            _(
                "The model is {model}, from a study of {rows} rows. It holds only for people like "
                "those, and its prediction is an estimate, which does not replace judgement.",
                model=_.quote(model),
                rows=_.count(results.account["steps"][-1]["rows"]),
            ),
            *(
                [_("We kept the rows that meet the condition {filter}.", filter=condition)]
                if (condition := results.study["data"]["filter"])
                else []
            ),
        ]
    )
    if description.get("drops_columns"):
        yield _("It asks only for the variables that selection kept.")
    if results.datasets:
        yield _("The study imputed missing values, but this page does not: it needs every one.")
    yield from prediction.prediction(results, model)[:2]
    yield prediction.enough_rows(results, model)
    own = (row for row in review(results) if row["model"] in ("", model))
    if any(row["status"] == "concern" for row in own):
        yield _("The study's checks raised concerns. Read them in its report before any use.")


def _as_json(value: Any) -> Any:
    """JSON has no word for NaN or infinity."""
    if isinstance(value, dict):
        return {key: _as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_json, value))
    if isinstance(value, float) and not isfinite(value):
        return {"number": {"inf": "Infinity", "-inf": "-Infinity"}.get(str(value), "NaN")}
    return value
