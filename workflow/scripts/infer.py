"""Write the coefficients, the comparison and the tests."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.pipeline.stages import infer, univariable

snakemake: Any
with Job(snakemake) as job:
    models, replicates = job.models(), job.arrays("replicates")
    with_gaps = job.sample() if job.input.imputed else None
    bundle = infer(models, job["order"], replicates, job["grid"], with_gaps)
    if job["univariable"]:
        bundle |= univariable(models, **job["univariable"])
    job.write(bundle)
