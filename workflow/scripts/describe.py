"""Write the flow of rows and the descriptive table."""

from typing import Any

from logitflow.data.descriptives import describe
from logitflow.imputation.account import account
from logitflow.pipeline.job import Job

snakemake: Any
with Job(snakemake) as job:
    sample, test, imputed = job.sample(), job.test_sample(), job.imputed()
    completed = imputed.pairs(sample, test) if imputed else ()
    bundle = describe(sample, job["formulas"], job["publication"], test, completed)
    job.write(bundle | account(sample, imputed, job["smallest_group"]) if imputed else bundle)
