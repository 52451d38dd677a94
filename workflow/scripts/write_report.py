"""Write the report and the manuscript's tables."""

from typing import Any

from logitflow.pipeline.job import Job
from logitflow.presentation.manuscript.latex import write_latex
from logitflow.presentation.manuscript.word import write_word
from logitflow.presentation.report.page import write_page, write_summary
from logitflow.presentation.results import Results
from logitflow.results.bundles import read_bundles
from logitflow.results.registry import Drawing

snakemake: Any
with Job(snakemake) as job:
    results = Results(read_bundles(job.input.bundles), job["study"])
    pictures = dict(zip(map(Drawing._make, job["pictures"]), job.input.pictures, strict=True))
    write_page(results, pictures, job["provenance"], job.output("html"))
    write_summary(results, job.output("summary"))
    write_latex(results, job.output("tex"))
    write_word(results, job.output("docx"))
