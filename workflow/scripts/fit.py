"""Fit one model and save it."""

from typing import Any

from logitflow.errors import within
from logitflow.inference.fitting import fit_model
from logitflow.inference.imputed import fit_imputed
from logitflow.inference.summary import warnings
from logitflow.models.model_file import write_model
from logitflow.models.protocol import Spec
from logitflow.pipeline.job import Job
from logitflow.syntax.terms import Usage

snakemake: Any
with Job(snakemake) as job, within(f"model '{job['name']}'"):
    spec = Spec(**job["spec"])
    if imputed := job.imputed():
        model = fit_imputed(job.imputer(), imputed, spec, job["level"]).model
    else:
        usage = Usage.of([spec.formula])
        sample = job.sample(usage.columns if usage.all_but is None else None)
        model = fit_model(sample, spec, job["level"], job["intervals"]).model
    write_model(model, job.output("model"))
    for message in warnings(model):
        job.say(f"model '{job['name']}': {message}")
