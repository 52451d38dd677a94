"""Write each model's predictions for new rows."""

from typing import Any

from logitflow.analysis.rows import scored, write_rows
from logitflow.errors import within
from logitflow.pipeline.job import Job

snakemake: Any
with Job(snakemake) as job, within("predict.path"):
    write_rows(scored(job.saved_models(), job.data, job["level"]), job.output("scored"))
