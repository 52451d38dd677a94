"""Write the table of checks."""

from typing import Any

from logitflow.checks.review import checks_table
from logitflow.pipeline.job import Job
from logitflow.results.analysis import Analysis
from logitflow.results.bundles import read_bundles

snakemake: Any
with Job(snakemake) as job:
    job.write({"checks": checks_table(Analysis(read_bundles(job.input.bundles), job["study"]))})
