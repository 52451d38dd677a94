"""Cross-validate one model, over one shard of the folds."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.validation.classification import Rules
from logitflow.validation.crossvalidation import cross_validate
from logitflow.validation.folds import Folds
from logitflow.validation.refitting import Shard

snakemake: Any
with Job(snakemake) as job:
    fitted = job.model()
    folds = Folds(fitted.sample, **job["folds"])
    rules, shard = Rules(**job["rules"]), Shard(*job["shard"])
    job.write_arrays(cross_validate(fitted, folds, rules, shard, f"folds of {job['name']}"))
