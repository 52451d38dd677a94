"""Write the flow of rows and the descriptive table."""

from functools import partial
from itertools import repeat
from typing import Any

from logitflow.data.descriptives import describe
from logitflow.imputation.account import account
from logitflow.pipeline.job import Job

snakemake: Any
with Job(snakemake) as job:
    sample, test = job.sample(), job.test_sample()
    described = partial(describe, sample, job["formulas"], job["publication"], test)
    if imputed := job.imputed():
        tests = repeat(None) if test is None else imputed.model.samples(test)
        completed = zip(imputed.samples(sample), tests, strict=False)
        job.write(described(completed) | account(sample, imputed, job["smallest_group"]))
    else:
        job.write(described())
