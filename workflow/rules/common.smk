# What the rules share.

import re

# A job spreads blocks of rows over its threads itself; BLAS's own threads would compete with them.
shell.prefix("set -euo pipefail; export OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1; ")


wildcard_constraints:
    model="|".join(map(re.escape, plan.stems)),
    shard=r"\d+",


def settings(stage):
    """A rule's part of the config, and fingerprints of its data and code: a change reruns it."""
    return lambda wildcards: plan.settings(stage, **wildcards)


def memory(wildcards, attempt):
    return plan.memory_mb * attempt


def minutes(passes):
    """Run time for a job that goes over the data about `passes` times."""
    return lambda wildcards, attempt: plan.minutes(passes) * attempt


def tables(*names):
    """Those of the named tables that the study has, flagged for `snakemake --report`."""
    return {
        name: report(path, "../captions/table.rst", "Tables", labels={"table": name})
        for name, path in plan.table_paths(*names).items()
    }
