"""Write each model's predictions for new rows."""

from typing import Any

from logitflow.errors import within
from logitflow.pipeline.job import Job
from logitflow.results.rows import score_file, write_rows

snakemake: Any
with Job(snakemake) as job, within("predict.path"):
    write_rows(score_file(job.saved_models(), job.data, job["level"]), job.output("scored"))
