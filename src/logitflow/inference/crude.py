"""The crude answer to a question that only adjusted models answer."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from logitflow.errors import Refusal
from logitflow.inference.answers import Answers, Asked
from logitflow.inference.univariable import univariable_fits
from logitflow.inference.variables import variables
from logitflow.models.model import Fitted
from logitflow.results.tables import CRUDE, Table, where


def crude_answers(
    models: Mapping[str, Fitted], asked: Asked, questions: Table, level: float
) -> dict[str, Table]:
    """From the variable alone, in the terms that the last model with errors gives it."""
    tables: dict[str, Table] = defaultdict(list)
    for number, entry in enumerate(asked, 1):
        answered = where(questions, question=number)
        usable = [row["model"] for row in answered if models[row["model"]].model.fit.has_errors]
        is_adjusted = usable and all(row["others"] for row in answered)
        if entry["by"] or entry["at"] or CRUDE in models or not is_adjusted:
            continue
        last = max(reversed(usable), key=lambda name: not models[name].model.training.is_quasi)
        with suppress(Refusal):  # a fit that nobody asked for must not stop the study
            for _, fitted in univariable_fits([models[last]], "wald", only=entry["of"]):
                answers = Answers(CRUDE, fitted, variables(fitted.data), level)
                answers.answer_one(entry, number)
                for table in ("questions", "adjusted_predictions", "contrasts"):
                    tables[table] += answers.tables[table]
    return tables
