"""A study on DataFrames, run in this process: simulations cannot wait for files."""

from typing import Any

import pandas as pd

from logitflow.config.loader import load_study
from logitflow.data.readers.frames import open_frame
from logitflow.pipeline.in_process import Run
from logitflow.presentation.results import Results


def analyse(
    config: dict[str, Any],
    data: pd.DataFrame,
    test: pd.DataFrame | None = None,
    explains: bool = False,
) -> Results:
    """What the checks read. Only if it `explains` are effects estimated unasked."""
    study = load_study([], config | {"data": {"path": "data.csv", **config.get("data", {})}})
    run = Run.on(study, open_frame(data), None if test is None else open_frame(test))
    return run.results_of(run.describe(), run.infer(), run.explain(explains), run.evaluation)
