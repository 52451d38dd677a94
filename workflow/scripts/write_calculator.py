"""Write the page that gives one person's prediction."""

from typing import Any

from logitflow.models.description import describe
from logitflow.pipeline.job import Job
from logitflow.presentation.report.calculator import subject, write_calculator
from logitflow.presentation.results import Results
from logitflow.results.bundles import read_bundles

snakemake: Any
with Job(snakemake) as job:
    results = Results(read_bundles(job.input.bundles), job["study"])
    model = job.saved_models()[name := subject(results)]
    source = model.recipe.open(job.data, model.design.formula.columns, training=True)
    description = describe(model.datasets or [model], source, job.sample(()).places - 1)
    write_calculator(results, name, description, job.output("html"))
