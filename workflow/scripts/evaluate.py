"""Write the tables of predictive performance."""

from typing import Any

from logitflow.analysis.classification import Rules
from logitflow.analysis.evaluation import Evaluation
from logitflow.data.storage import read_sample
from logitflow.pipeline.job import Job

snakemake: Any
with Job(snakemake) as job:
    test = read_sample(job.input.test) if job.input.test else None
    evaluation = Evaluation(Rules(**job["rules"]), job["level"])
    job.write(evaluation.run(job.models(), job.arrays("folds"), job.arrays("replicates"), test))
