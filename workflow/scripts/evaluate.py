"""Write the tables of predictive performance."""

from typing import Any

from logitflow.data.sample_file import read_sample
from logitflow.pipeline.job import Job
from logitflow.validation.classification import Rules
from logitflow.validation.evaluation import Evaluation

snakemake: Any
with Job(snakemake) as job:
    test = read_sample(job.input.test) if job.input.test else None
    evaluation = Evaluation(Rules(**job["rules"]), job["level"], job["smallest_group"])
    job.write(evaluation.run(job.models(), job.arrays("folds"), job.arrays("replicates"), test))
