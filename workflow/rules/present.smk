# From the tables to pictures and pages. Nothing here refits a model.

from logitflow.config.schema import file_stem


rule draw:
    """Draw every figure, in one job: starting matplotlib costs more than a figure does."""
    input:
        bundles=plan.bundles,
    output:
        [
            report(
                path,
                f"../captions/{figure.kind}.rst",
                "Figures",
                labels={
                    "figure": figure.kind,
                    "model": file_stem(figure.model or "all"),
                    "format": suffix,
                },
            )
            for figure, suffix, path in plan.drawings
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
            suffix: report(path, "../captions/manuscript.rst", "Report", labels={"format": suffix})
            for suffix, path in plan.manuscript.items()
        },
        html=report(plan.report, "../captions/report.rst", "Report", labels={"format": "html"}),
    log:
        plan.log("write_report"),
    localrule: True
    params:
        settings=settings("write_report"),
    script:
        "../scripts/write_report.py"
