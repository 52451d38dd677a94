"""Write the flow of rows and the descriptive table."""

from typing import Any

from logitflow.data.descriptives import describe
from logitflow.pipeline.job import Job

snakemake: Any
with Job(snakemake) as job:
    job.write(describe(job.sample(), job["formulas"], job["publication"], job.test_sample()))
