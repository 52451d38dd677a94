# A logistic-regression study, from config/config.yaml to results/report.html.


include: "workflow/rules/internals.smk"
include: "workflow/rules/terminal.smk"


from logitflow.pipeline.captions import caption
from logitflow.pipeline.housekeeping import Housekeeper
from logitflow.pipeline.plan import Plan

# Not `configfile:`, which would merge the default study into another and turn `null` into None.
SOURCES = config_sources()
with refusing():
    plan = Plan.load(*SOURCES)
housekeeper = Housekeeper(plan, logger.info)
attach(housekeeper, plan.products)
conduct(housekeeper)
ABOUT = caption(
    "A logitflow study: one sample, the models fitted to it, and how well they predict. "
    "The report under *Report* gives the findings in words."
)


report: ABOUT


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
    lift_rate_limit()
    never_retry_refusals(housekeeper)
