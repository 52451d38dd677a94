"""Which models' answers to quote, and which of a model's variables have something to say."""

from math import isnan, nan

from logitflow.results.analysis import Analysis
from logitflow.results.tables import SIGNIFICANT, Row, Table, where

_MOST_MODELS = 4

FEWEST_OF_A_CLASS = 10


def asked(analysis: Analysis) -> list[Table]:
    """For each of the config's questions, its rows of `questions` in the models to quote."""
    numbers = sorted({row["question"] for row in analysis.rows("questions")} - {None})
    return [_answering(analysis, analysis.rows("questions", question=each)) for each in numbers]


def _answering(analysis: Analysis, rows: Table) -> Table:
    """No statistic can tell a confounder from a mediator, so none chooses the adjustment."""
    if rows[0]["model"] not in analysis.models:  # the crude answer that was added
        return [rows[0], *_answering(analysis, rows[1:])]
    rows = [row for row in rows if variable_test(analysis, row["model"], row["variable"])] or rows
    named = where(rows, model=analysis.study["report"]["model"])
    if rows[0]["groups"][0]["parts"]:  # the groups can differ freely only in an interaction
        free = [row for row in rows if interactions(analysis, row)]
        return named or (free or rows)[-1:]
    if named:
        crude = [row for row in rows if not row["others"] and named[0]["others"]]
        return crude[:1] + named
    return rows[: _MOST_MODELS - 1] + rows[_MOST_MODELS - 1 :][-1:]


def variable_test(analysis: Analysis, model: str, variable: str, of: str = "overall") -> Row:
    return analysis.row("variable_tests", model=model, variable=variable, hypothesis=of)


def interactions(analysis: Analysis, question: Row) -> Table:
    """The tests of a question's variable with the columns of its groups."""
    columns = [column for column, _ in question["groups"][0]["parts"]]
    tests = analysis.rows("variable_tests", model=question["model"], variable=question["variable"])
    return [row for row in tests if row["with"] in columns]


def partners(analysis: Analysis, question: Row) -> list[str]:
    """The columns of a question's groups that the formula crosses with its variable, even where
    the data leave that interaction no test."""
    model, variable = question["model"], question["variable"]
    terms = analysis.models[model]["terms"]
    products = [analysis.columns_of(model, term) for term in terms if len(terms[term]) > 1]
    columns = [column for column, _ in question["groups"][0]["parts"] if column != variable]
    return [column for column in columns if any({variable, column} <= each for each in products)]


def contrasts(analysis: Analysis, question: Row, **wanted: str) -> Table:
    own = {key: question[key] for key in ("model", "variable", "question")}
    return analysis.rows("contrasts", **own, **wanted)


def is_clear(row: Row) -> bool:
    return row.get("p_value", nan) < SIGNIFICANT


def has_clear_part(test: Row, parts: Table) -> bool:
    """Where the whole has no test, as when one level is separated."""
    return isnan(test["p_value"]) and any(
        row["p_value"] < SIGNIFICANT / len(parts) for row in parts
    )


def halves_or_doubles(change: Row, effect: float) -> bool:
    """Whether an effect's `change` from another model is clear, and large."""
    return is_clear(change) and abs(size := change["estimate"]) > min(
        abs(effect), abs(effect - size)
    )


def is_large_enough(people: float, events: float | None) -> bool:
    """Whether a subgroup's performance is worth quoting."""
    return events is not None and min(events, people - events) >= FEWEST_OF_A_CLASS


def standing_out(tests: Table) -> Table:
    """The tests that are clear once their number is allowed for (Benjamini and Hochberg)."""
    p_values = sorted(row["p_value"] for row in tests if not isnan(row["p_value"]))
    passing = (p for rank, p in enumerate(p_values, 1) if p < SIGNIFICANT * rank / len(p_values))
    limit = max(passing, default=-1)
    return [row for row in tests if row["p_value"] <= limit]
