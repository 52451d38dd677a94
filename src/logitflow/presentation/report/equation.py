"""A model as an equation, whole enough to compute a prediction from."""

from collections.abc import Iterator
from math import isnan

from logitflow.presentation.report import grouped
from logitflow.presentation.results import Results
from logitflow.presentation.terms import MOST_COEFFICIENTS, Terms
from logitflow.results.tables import Row, Table, where


def equation(results: Results, model: str) -> str:
    """For several classes, in several lines."""
    rows = [row for row in results.coefficients(model) if row["status"] != "aliased"]
    rows = [row for row in rows if not results.is_dropped(model, row)]
    of_mean, classes = results.link_words(model).of_mean, results.account["classes"]
    if not results.several_classes:
        return _line(results, model, of_mean.format(results.outcome_words.symbol), rows)
    if not (thresholds := results.models[model]["thresholds"]):
        lines = [
            _line(results, model, f"η({name})", where(rows, **{"class": name}))
            for name in classes[1:]
        ]
        return "\n".join([f"η({classes[0]}) = 0", *lines, "P(k) = exp(η(k)) / Σ exp(η(j))"])
    lines = [_line(results, model, "η", rows[len(thresholds) :])]
    for name, row in zip(classes[:-1], rows, strict=False):
        left = of_mean.format(f"P(Y ≤ {name})")
        lines.append(f"{left} = {results.language.number(row['estimate'], 4)} − η")
    return "\n".join(lines)


def _line(results: Results, model: str, left: str, rows: Table) -> str:
    _, outline = results.language, results.models[model]
    terms = Terms(results, outline)
    if len(rows) > MOST_COEFFICIENTS:
        return _(
            "{left} is the sum of {count} terms, too many to print. coefficients.csv has them all.",
            left=left,
            count=_.count(len(rows)),
        )
    digits = 6 if any(map(terms.is_curve, terms.all)) else 4  # a curve's columns nearly cancel
    pieces = []
    for row in rows:
        names = (
            f"[{results.coefficient([part])}]"
            if part["is_level"] or part["suffix"]
            else _factor(results, part)
            for part in row["parts"]
        )
        size = "?" if isnan(row["estimate"]) else _.number(abs(row["estimate"]), digits)
        pieces.append(("− " if row["estimate"] < 0 else "+ ") + " × ".join([size, *names]))
    pieces += [f"+ {results.expression(offset)}" for offset in outline["offsets"]]
    pieces += grouped.equation_terms(results, model)
    right = " ".join(pieces).removeprefix("+ ") or "0"
    return f"{left} = {'−' + right[2:] if right.startswith('− ') else right}"


def _factor(results: Results, part: Row) -> str:
    name = results.coefficient([part])
    return f"({name})" if results.expressions[part["component"]]["is_sum"] else name


def definitions(results: Results, model: str) -> Iterator[str]:
    """What the equation's brackets, splines and summaries stand for."""
    _, outline = results.language, results.models[model]
    yield from grouped.definitions(results, model)
    if results.rows("imputation"):
        yield _(
            "These are the pooled coefficients. The saved model averages each imputed data set's "
            "prediction, which comes to nearly the same."
        )
    if any(outline["levels"].values()):
        yield _("A level in square brackets is 1 for those who have it, and otherwise 0.")
    found = (
        _learnt(results, text, each)
        for text, expression in outline["expressions"].items()
        for each in expression["learnt"]
    )
    yield from dict.fromkeys(found)


def _learnt(results: Results, component: str, learnt: Row) -> str:
    _, values, name = results.language, learnt["values"], results.expression(component)

    def listed(numbers: list) -> str:
        return _.join((n if isinstance(n, str) else _.exact(n) for n in numbers), len(numbers))

    match learnt["function"]:
        case "rcs":
            return _(
                "The columns of {name} are those of rms::rcs() in R, with knots at {knots}.",
                name=name,
                knots=listed(values),
            )
        case "ns" | "bs":
            return _(
                "The columns of {name} are those of splines::{function}() in R, with knots at "
                "{knots}; the outer two are its boundary knots.",
                name=name,
                function=learnt["function"],
                knots=listed(sorted([*values["knots"], *values["boundary"]])),
            )
        case "poly":
            alpha, norm2 = (", ".join(f"{n:.7g}" for n in values[k]) for k in ("centres", "norms"))
            coefs = f"coefs = list(alpha = c({alpha}), norm2 = c({norm2}))"
            return _(
                "The columns of {name} are the orthogonal polynomials of poly() in R, with "
                "{coefs}.",
                name=name,
                coefs=coefs,
            )
        case "scale":
            shift, spread = map(_.exact, values)
            return _(
                "{call} subtracts {shift} and divides by {spread}.",
                call=learnt["call"],
                shift=shift,
                spread=spread,
            )
    return f"{learnt['call']} = {listed(values)}."
