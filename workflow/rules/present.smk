# From the tables to pictures and pages. Nothing here refits a model.

from logitflow.config.schema import file_stem
from logitflow.results.registry import FIGURES

MANUSCRIPT = caption(
    "The sample, the models, their effects and their performance, for a manuscript."
)
PAGE = caption("The whole study on one page: findings, tables, figures, methods and provenance.")


rule draw:
    """Draw every figure, in one job: starting matplotlib costs more than a figure does."""
    input:
        bundles=plan.bundles,
    output:
        [
            report(
                path,
                caption(FIGURES[drawing.figure].caption),
                "Figures",
                labels={
                    "figure": drawing.figure,
                    "model": file_stem(drawing.model or "all"),
                    "format": suffix,
                },
            )
            for drawing, suffix, path in plan.drawings
        ],
    log:
        plan.log("draw"),
    threads: 4
    resources:
        mem_mb=lambda wildcards, attempt: 2000 * attempt,
        runtime=lambda wildcards, attempt: 15 * attempt,
    params:
        settings=settings("draw"),
    script:
        "../scripts/draw.py"


rule write_report:
    """Write the report, and the manuscript's tables."""
    input:
        bundles=plan.bundles,
        pictures=plan.pictures,
    output:
        **{
            suffix: report(path, MANUSCRIPT, "Report", labels={"format": suffix})
            for suffix, path in plan.manuscript.items()
        },
        html=report(plan.report, PAGE, "Report", labels={"format": "html"}),
        summary=plan.summary,
    log:
        plan.log("write_report"),
    localrule: True
    params:
        settings=settings("write_report"),
    script:
        "../scripts/write_report.py"


if plan.calculator:

    rule write_calculator:
        """Write the page that gives one person's prediction."""
        input:
            data_file(plan.study.data.path),
            sample=plan.sample,
            models=plan.models,
            bundles=plan.bundles,
        output:
            html=plan.calculator[0],
        log:
            plan.log("write_calculator"),
        resources:
            mem_mb=memory,
            runtime=minutes(30),
        params:
            settings=settings("write_calculator"),
        script:
            "../scripts/write_calculator.py"
