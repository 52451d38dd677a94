"""Cross-validate one model, over one shard of the folds."""

from typing import Any

from logitflow.analysis.classification import Rules
from logitflow.analysis.crossvalidation import cross_validate
from logitflow.analysis.folds import Folds
from logitflow.analysis.refitting import Shard
from logitflow.pipeline.job import Job

snakemake: Any
with Job(snakemake) as job:
    fitted = job.model()
    folds = Folds(fitted.cells.sample, **job["folds"])
    rules, shard = Rules(**job["rules"]), Shard(*job["shard"])
    job.write_arrays(cross_validate(fitted, folds, rules, shard, f"folds of {job['name']}"))
