"""Write the effects, the diagnostics and each row's prediction."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.pipeline.stages import explain, with_test_rows
from logitflow.results.rows import write_rows
from logitflow.validation.folds import Folds

snakemake: Any
with Job(snakemake) as job:
    models = job.models()
    sample = job.sample() if job.input.imputed else next(iter(models.values())).sample
    folds = Folds(sample, **job["folds"])
    bundle, predictions = explain(
        models,
        job["level"],
        folds,
        job.arrays("folds"),
        job["explains"],
        job["smallest_group"],
        job["effects"],
        job.arrays("replicates"),
    )
    job.write(bundle)
    if test := job.test_sample():
        predictions = with_test_rows(predictions, models, test)
    write_rows(predictions, job.output("predictions"))
