"""Draw the figures."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.presentation.figures.drawing import Files, draw_all
from logitflow.presentation.results import Results
from logitflow.results.bundles import read_bundles
from logitflow.results.registry import Drawing

snakemake: Any
if __name__ == "__main__":  # where there is no fork, each worker imports this file
    with Job(snakemake) as job:
        files: Files = {}
        for index, (figure, model, suffix) in enumerate(job["drawings"]):
            files.setdefault(Drawing(figure, model), {})[suffix] = job.output(index)
        draw_all(Results(read_bundles(job.input.bundles), job["study"]), files, job["dpi"])
