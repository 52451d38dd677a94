# From the user's files to the shared sample.


rule clean:
    """Read, derive, filter and keep the complete rows."""
    input:
        data_file(plan.study.data.path),
    output:
        cleaned=plan.sample,
    log:
        plan.log("clean"),
    threads: plan.reading_threads
    resources:
        mem_mb=memory,
        runtime=minutes(20),
    params:
        settings=settings("clean"),
    script:
        "../scripts/clean.py"


if plan.facts.imputes:

    rule impute:
        """Fill in the predictors' gaps, once for each data set of a shard."""
        input:
            sample=plan.sample,
        output:
            imputed=plan.imputed_shard("{shard}"),
        log:
            plan.log("impute_{shard}"),
        threads: plan.threads
        resources:
            mem_mb=memory,
            runtime=minutes(plan.refits_per_shard("imputed")),
        params:
            settings=settings("impute"),
        script:
            "../scripts/impute.py"


rule describe:
    """Account for the rows, and summarise each variable."""
    input:
        sample=plan.sample,
        imputed=plan.imputed,
        test=plan.test_sample,
    output:
        **tables("describe"),
        bundle=plan.bundle("describe"),
    log:
        plan.log("describe"),
    resources:
        mem_mb=memory,
        runtime=minutes(10),
    params:
        settings=settings("describe"),
    script:
        "../scripts/describe.py"


if plan.facts.has_test_rows:

    rule clean_test:
        """Clean the test rows by the training sample's steps."""
        input:
            data_file(plan.study.validation.test_data or plan.study.data.path),
            sample=plan.sample,
        output:
            cleaned=plan.test_sample,
        log:
            plan.log("clean_test"),
        threads: plan.threads
        resources:
            mem_mb=memory,
            runtime=minutes(20),
        params:
            settings=settings("clean_test"),
        script:
            "../scripts/clean_test.py"
