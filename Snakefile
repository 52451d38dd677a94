# A logistic-regression study, from config/config.yaml to results/report.html.

from snakemake.exceptions import WorkflowError

from logitflow import Refusal
from logitflow.pipeline import housekeeping
from logitflow.pipeline.plan import Plan

# Not `configfile:`, which would merge the default study into another and turn `null` into None.
try:
    plan = Plan.load(workflow.overwrite_configfiles, workflow.config_settings.config)
except Refusal as refusal:
    raise WorkflowError(f"{refusal}\n{housekeeping.NOTHING_RAN}") from None


report: "workflow/captions/workflow.rst"


rule all:
    """Everything that the config asks for."""
    input:
        plan.products,
    localrule: True


rule tables:
    """The CSV tables alone."""
    input:
        plan.tables,
    localrule: True


rule figures:
    """The figures alone."""
    input:
        plan.figures,
    localrule: True


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/analysis.smk"
include: "workflow/rules/present.smk"


onstart:
    if workflow.local_exec:
        # Its limit on jobs per second has a timer, which would delay the exit by a second.
        workflow.scheduler.job_rate_limiter = None
    try:
        housekeeping.begin(plan)
    except Refusal as refusal:
        raise WorkflowError(str(refusal)) from None


onerror:
    unfinished = [path for job in workflow.dag.needrun_jobs() for path in job.output]
    logger.error(housekeeping.after_failure(plan, unfinished))
