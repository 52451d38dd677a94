# From the models to the tables.


rule infer:
    """Coefficients, the comparison of models, and tests."""
    input:
        sample=plan.sample,
        imputed=plan.imputed,
        models=plan.models,
        replicates=plan.shards("replicates"),
    output:
        **tables("infer"),
        bundle=plan.bundle("infer"),
    log:
        plan.log("infer"),
    threads: plan.threads
    resources:
        mem_mb=memory,
        runtime=minutes(100 * len(plan.stems)),
    params:
        settings=settings("infer"),
    script:
        "../scripts/infer.py"


if plan.facts.runs("evaluate"):

    rule evaluate:
        """Classification, ROC curves and calibration, in and out of sample."""
        input:
            sample=plan.sample,
            models=plan.models,
            folds=plan.shards("folds"),
            replicates=plan.shards("replicates"),
            test=plan.test_sample,
        output:
            **tables("evaluate"),
            bundle=plan.bundle("evaluate"),
        log:
            plan.log("evaluate"),
        threads: plan.threads
        resources:
            mem_mb=memory,
            runtime=minutes(10 * len(plan.stems)),
        params:
            settings=settings("evaluate"),
        script:
            "../scripts/evaluate.py"


rule explain:
    """Marginal effects, diagnostics and each row's prediction."""
    input:
        sample=plan.sample,
        imputed=plan.imputed,
        models=plan.models,
        folds=plan.shards("folds"),
        replicates=plan.shards("replicates") if plan.facts.has_chosen else [],
        test=plan.test_sample,
    output:
        **tables("explain"),
        bundle=plan.bundle("explain"),
    log:
        plan.log("explain"),
    threads: plan.threads
    resources:
        mem_mb=memory,
        runtime=minutes(30 * len(plan.stems)),
    params:
        settings=settings("explain"),
    script:
        "../scripts/explain.py"


rule review:
    """Every check of the data and the models."""
    input:
        bundles=plan.bundles,
    output:
        **tables("review"),
    log:
        plan.log("review"),
    localrule: True
    params:
        settings=settings("review"),
    script:
        "../scripts/review.py"


if plan.study.predict:

    rule score:
        """Predict for new rows."""
        input:
            data_file(plan.study.predict.path),
            models=plan.models,
        output:
            **tables("score"),
        log:
            plan.log("score"),
        threads: plan.threads
        resources:
            mem_mb=memory,
            runtime=minutes(30),
        params:
            settings=settings("score"),
        script:
            "../scripts/score.py"
