"""Write the tables of predictive performance."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.validation.classification import Rules
from logitflow.validation.evaluation import Evaluation
from logitflow.validation.folds import Folds

snakemake: Any
with Job(snakemake) as job:
    models, test = job.models(), job.test_sample()
    folds = Folds(next(iter(models.values())).sample, **job["folds"])
    evaluation = Evaluation(
        Rules(**job["rules"]), job["level"], folds, job["by"], job["smallest_group"]
    )
    job.write(evaluation.run(models, job.arrays("folds"), job.arrays("replicates"), test))
