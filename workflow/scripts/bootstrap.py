"""Bootstrap one model, over one shard of the replicates."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.validation.bootstrap import bootstrap
from logitflow.validation.refitting import Shard

snakemake: Any
with Job(snakemake) as job:
    shard, label = Shard(*job["shard"]), f"bootstrap of {job['name']}"
    job.write_arrays(
        bootstrap(job.model(), job["replicates"], job["seed"], shard, label, job["optimism"])
    )
