# One job per model, and per shard of its resampling.


rule fit:
    """Fit one model to the shared sample."""
    input:
        sample=plan.sample,
        imputed=plan.imputed,
    output:
        model=plan.model("{model}"),
    log:
        plan.log("fit_{model}"),
    threads: plan.threads
    resources:
        mem_mb=memory,
        runtime=minutes(10),
    params:
        settings=settings("fit"),
    script:
        "../scripts/fit.py"


rule cross_validate:
    """Refit one model without each fold, and score it on that fold."""
    input:
        sample=plan.sample,
        model=plan.model("{model}"),
    output:
        arrays=plan.shard("folds", "{model}", "{shard}"),
    log:
        plan.log("cross_validate_{model}_{shard}"),
    threads: plan.threads
    resources:
        mem_mb=memory,
        runtime=minutes(plan.refits_per_shard("folds")),
    params:
        settings=settings("cross_validate"),
    script:
        "../scripts/cross_validate.py"


rule bootstrap:
    """Refit one model to bootstrap replicates."""
    input:
        sample=plan.sample,
        model=plan.model("{model}"),
    output:
        arrays=plan.shard("replicates", "{model}", "{shard}"),
    log:
        plan.log("bootstrap_{model}_{shard}"),
    threads: plan.threads
    resources:
        mem_mb=memory,
        runtime=minutes(plan.refits_per_shard("replicates")),
    params:
        settings=settings("bootstrap"),
    script:
        "../scripts/bootstrap.py"
