"""Write the test sample."""

from typing import Any

from logitflow.data.cleaning import clean_like
from logitflow.data.sample_file import write_sample
from logitflow.errors import within
from logitflow.pipeline.job import Job

snakemake: Any
with Job(snakemake) as job, within(job["key"]):
    training = job.sample(predictors=[])
    test = clean_like(job.data, training, job["columns"], job["carried"])
    write_sample(test, job.output("cleaned"))
