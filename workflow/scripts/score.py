"""Write each model's predictions for new rows."""

from typing import Any

from logitflow.errors import within
from logitflow.inference.summary import ONLY_RELATIVE
from logitflow.pipeline.job import Job
from logitflow.results.rows import score_file, write_rows

snakemake: Any
with Job(snakemake) as job, within("predict.path"):
    models = job.saved_models()
    write_rows(score_file(models, job.data, job["level"]), job.output("scored"))
    for name, model in models.items():
        if not model.spec.kind.has_risks:
            job.say(f"model '{name}': {ONLY_RELATIVE}")
