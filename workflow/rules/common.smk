# What the rules share.

import re

from logitflow.pipeline.captions import caption
from logitflow.pipeline.fingerprints import of_code
from logitflow.results.registry import TABLES

# A job spreads blocks of rows over its threads itself; BLAS's own threads would compete with them.
start_scripts_with(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", PYTHONIOENCODING="utf-8")
log_in_utf8()


wildcard_constraints:
    model="|".join(map(re.escape, plan.stems)),
    shard=r"\d+",


def settings(stage):
    """A rule's part of the config, and fingerprints of its data, code and libraries."""
    script = of_code(RULES.parent / f"scripts/{stage}.py")
    return lambda wildcards: plan.settings(stage, **wildcards) | {"script": script}


def data_file(path):
    """Snakemake has no way to quote a brace. The job finds its file in its settings in any case."""
    return [] if "{" in path else path


def memory(wildcards, attempt):
    return plan.memory_mb * attempt


def minutes(passes):
    """Run time for a job that goes over the data about `passes` times."""
    return lambda wildcards, attempt: plan.minutes(passes) * attempt


def tables(job):
    """The job's tables. `snakemake --report` embeds all but those as long as the data."""
    about = caption("A result table, at full precision. An empty cell is undefined.")
    paths = plan.table_paths(job)
    return paths | {
        name: report(path, about, "Tables", labels={"table": name})
        for name, path in paths.items()
        if TABLES[name].columns
    }
