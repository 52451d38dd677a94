"""Names for what effects compare, shared by the sentences, the tables and the figures."""

from math import isfinite

from logitflow.presentation.results import Results
from logitflow.results.tables import Row

Parts = list[list[str]]  # of a group: columns, each with its level or value


def value(results: Results, label: str | float) -> str:
    """A level, or a number in the reader's marks. Years keep their four digits together."""
    try:
        number = float(label)
    except ValueError:
        return results.level(str(label))
    if not isfinite(number) or (isinstance(label, str) and f"{number:.15g}" != label):
        return str(label)  # a code, such as 007
    return results.language.localise(f"{number:{',' if abs(number) >= 1e4 else ''}.10g}")


def group(results: Results, parts: Parts) -> str:
    named = (f"{results.label(column)}: {value(results, label)}" for column, label in parts)
    return "; ".join(named) or results.language("All")


def contrast(results: Results, question: Row, label: str) -> str:
    _ = results.language
    if question["kind"] != "change":
        level, reference = (value(results, each) for each in (label, question["settings"][0]))
        return _("{level} against {reference}", level=level, reference=reference)
    if label == "+sd":
        return _("+1 SD ({step})", step=_.number(question["shift"]))
    return _.localise(label)


def with_class(results: Results, name: str, row: Row) -> str:
    """A name, with the row's class where there are several."""
    return f"{name}: {results.level(row['class'])}" if row.get("class") else name


def difference_name(results: Results) -> str:
    _ = results.language
    if results.several_classes:
        return _("Difference, in points")
    return _("Risk difference, in points") if results.two_classes else _("Difference of means")


def ratio_name(results: Results) -> str:
    """Of two averaged predictions, whatever the link."""
    _ = results.language
    if results.is_matched:
        return _("Odds ratio")
    if results.several_classes:
        return _("Ratio of probabilities")
    if results.two_classes:
        return _("Risk ratio")
    return _("Rate ratio") if results.outcome_kind == "count" else _("Ratio of means")


def differences(results: Results, row: Row) -> list[str]:
    """An estimate and its limits in the outcome's unit, to the digits that the widest needs."""
    unit = results.outcome_words.effect_unit
    values = [unit * row[key] for key in ("estimate", "conf_low", "conf_high")]
    if not isfinite(values[0]):
        return ["–"] * 3
    margin = (values[2] - values[1]) / 2
    scale = max(abs(values[0]), margin) if isfinite(margin) else values[0]
    nearest = min(map(abs, values[1:]))
    if values[1] * values[2] > 0 and nearest < min(scale, 1) / 20:  # or a limit would read as 0
        scale = min(scale, 1) / 10
    return results.language.alike(scale, *values)[1:]


def prediction(results: Results, estimate: float, beside: list[float]) -> str:
    """With the decimals that tell it from the others, and show a rare event."""
    _, unit = results.language, results.outcome_words.effect_unit
    if not all(map(isfinite, beside)):
        return "–"
    scale = min(filter(None, (max(beside) - min(beside), *map(abs, beside))), default=1)
    text = _.alike(unit * max(scale, max(map(abs, beside)) / 10), unit * estimate)[1]
    return _("{number}%", number=text) if results.has_classes else text
