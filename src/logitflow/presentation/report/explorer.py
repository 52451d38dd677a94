"""What the page hands to the threshold explorer's script."""

from math import isfinite

from logitflow.presentation import vocabulary
from logitflow.presentation.results import Results
from logitflow.results.tables import Row

_FAIREST_FIRST = ("test", "cv", "apparent")
_MOST_FIXED = 9  # buttons for the config's thresholds


def explorer(results: Results, models: list[str]) -> Row | None:
    _ = results.language
    models = [model for model in models if results.row("explorer", model=model, sample="apparent")]
    if not models:
        return None
    samples = [sample for sample in _FAIREST_FIRST if results.row("explorer", sample=sample)]
    return {
        "samples": samples,
        "models": [
            {
                "name": model,
                "rules": _rules(results, model),
                "steps": {
                    row["sample"]: _steps(row) for row in results.rows("explorer", model=model)
                },
            }
            for model in models
        ],
        "marks": {mark: _.localise(mark) for mark in ",."},
    }


def _steps(row: Row) -> list[list[float]]:
    """Each threshold, with its tp, fp, fn and tn."""
    return [
        [threshold, *(int(count) if count % 1 == 0 else round(count, 4) for count in counts)]
        for threshold, counts in zip(row["thresholds"], row["counts"], strict=True)
    ]


def _rules(results: Results, model: str) -> list[tuple[str, float]]:
    _, rows = results.language, results.rows("classification", model=model, sample="apparent")
    fixed = [row for row in rows if row["rule"] == "fixed"]
    return [
        (f"{_(vocabulary.RULES[row['rule']])}: {_.short(row['threshold'])}", row["threshold"])
        for row in (*fixed[:_MOST_FIXED], *rows[len(fixed) :])
        if isfinite(row["threshold"])
    ]
