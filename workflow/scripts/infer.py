"""Write the coefficients, the comparison and the tests."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.pipeline.stages import infer

snakemake: Any
with Job(snakemake) as job:
    models, replicates = job.models(), job.arrays("replicates")
    job.write(infer(models, job["order"], replicates, job["grid"]))
