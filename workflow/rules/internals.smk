# Every use of Snakemake's internals: what to check when Snakemake is upgraded.
#
# Snakemake decides reruns from dates and from .snakemake/, has no hook that runs when there is
# nothing to do, and deletes whatever lies at an output's path. `attach` mends those three.

import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.io import _IOFile

from logitflow import Refusal
from logitflow.pipeline.housekeeping import NOTHING_RAN, Step

RULES = Path(str(workflow.current_basedir))


@contextmanager
def refusing():
    """End the run with the cause, and no traceback."""
    try:
        yield
    except (Refusal, OSError) as refusal:
        sys.exit(f"logitflow cannot go on: {refusal}\n{NOTHING_RAN}")


def config_arguments():
    """What --configfile and --config gave."""
    return workflow.overwrite_configfiles, workflow.config_settings.config


def lift_rate_limit():
    """The limit on jobs per second has a timer, which would delay a local run's exit by a second."""
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


def attach(housekeeper, products):
    build_dag, remove = workflow._build_dag, _IOFile.remove

    def survey_and_build_dag():
        if workflow.is_main_process:
            runs_jobs = workflow.executor_plugin and not (workflow.dryrun or workflow.touch)
            with refusing():
                wrong = housekeeper.survey(_steps(products), tidy=bool(runs_jobs))
            workflow.dag.forcefiles.update(map(str, wrong))
        build_dag()

    async def protect_and_remove(file, *args, **kwargs):
        if file.rule and file.rule.workflow is workflow and _is_ours(file.rule):
            housekeeper.protect(Path(file))
        await remove(file, *args, **kwargs)

    workflow._build_dag, _IOFile.remove = survey_and_build_dag, protect_and_remove


def _is_ours(rule):
    """A study's own Snakefile may add rules, which are left alone."""
    return Path(rule.snakefile).parent == RULES


def _steps(products):
    """Every job behind the products. Snakemake's own graph has only those behind the targets."""
    ours = list(filter(_is_ours, workflow.rules))
    patterns = [rule for rule in ours if rule.has_wildcards()]
    steps = [_step(rule, {}) for rule in ours if not rule.has_wildcards()]
    made = {path for step in steps for path in step.outputs}
    needed = [*map(Path, products), *(path for step in steps for path in step.inputs)]
    while needed:
        path = needed.pop()
        for rule in patterns:
            if path not in made and rule.is_producer(str(path)):
                steps.append(step := _step(rule, rule.get_wildcards(str(path))))
                made.update(step.outputs)
                needed += step.inputs
    return steps


def _step(rule, values):
    inputs = rule.expand_input(values)[0]
    outputs = [*rule.expand_output(values)[0], *rule.expand_log(values)]
    return Step(rule.params.settings(values), [*map(Path, inputs)], [*map(Path, outputs)])
