"""Draw the figures."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.presentation.figures.drawing import draw_all
from logitflow.presentation.results import Results
from logitflow.results.tables import read_bundles

snakemake: Any
with Job(snakemake) as job:
    results = Results(read_bundles(job.input.bundles), job["study"])
    files = [
        (kind, model, suffix, job.output(index))
        for index, (kind, model, suffix) in enumerate(job["drawings"])
    ]
    draw_all(results, files, job["dpi"])
