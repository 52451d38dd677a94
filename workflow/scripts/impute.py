"""Fill in the gaps, for one shard of the data sets."""

from typing import Any

from tqdm import tqdm

from logitflow.errors import within
from logitflow.imputation.imputed import write_imputed
from logitflow.pipeline.job import Job
from logitflow.validation.refitting import Shard

snakemake: Any
with Job(snakemake) as job, within("imputation"):
    datasets = Shard(*job["shard"]).of(range(job["datasets"]))
    with tqdm(desc="imputed data sets", total=len(datasets), delay=3, mininterval=1) as bar:
        write_imputed(job.imputer().impute(datasets, progress=bar.update), job.output("imputed"))
