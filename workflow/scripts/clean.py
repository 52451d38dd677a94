"""Write the sample that all models share."""

from typing import Any

from logitflow.data.cleaning import clean_file
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.data.sample_file import write_sample
from logitflow.pipeline.job import Job
from logitflow.syntax.terms import Usage

snakemake: Any
with Job(snakemake) as job:
    recipe, roles = Recipe(**job["recipe"]), Roles(**job["roles"])
    usage = Usage(**job["usage"])
    sample = clean_file(job.data, recipe, roles, usage, job["carried"], job["auxiliary"])
    write_sample(sample, job.output("cleaned"))
