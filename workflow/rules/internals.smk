# Every use of Snakemake's internals: what to check when Snakemake is upgraded.
#
# Snakemake decides reruns from dates and from .snakemake/, has no hook that runs when there is
# nothing to do, and deletes whatever lies at an output's path. `attach` and `conduct` mend
# those three.

import gc
import signal
import sys
import threading
from contextlib import contextmanager, nullcontext
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.io import _IOFile
from snakemake.settings.enums import Quietness
from snakemake.utils import available_cpu_count

from logitflow import Refusal
from logitflow.pipeline.terminal import INTERRUPTED, show


def _excepthook(kind, *details, otherwise=sys.excepthook):
    if kind is KeyboardInterrupt:
        show(["", INTERRUPTED], sys.stderr)
    else:
        otherwise(kind, *details)


sys.excepthook = _excepthook  # before the slow imports
gc.freeze()  # the collector, also at exit, need not walk what Snakemake's imports made

from logitflow.pipeline.housekeeping import NOTHING_RAN, Step, refused
from logitflow.pipeline.plan import Sources

RULES = Path(str(workflow.current_basedir))
IS_MODULE = not workflow.modifier.is_main_snakefile()


@contextmanager
def refusing():
    """End the run with the cause, and no traceback."""
    try:
        yield
    except (Refusal, OSError) as refusal:
        show([NOTHING_RAN, refused(str(refusal), SOURCES)], sys.stderr)
        sys.exit(1)


def config_sources():
    """What a `module` was given, or else --configfile and --config."""
    if IS_MODULE and config:
        return Sources.of_module(config)
    return Sources.of(workflow.overwrite_configfiles, workflow.config_settings.config)


def lift_rate_limit():
    """The limit on jobs per second has a timer, which would delay a local run's exit by a second."""
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


def never_retry_refusals(housekeeper):
    """More memory or time would not help."""
    handle_error = workflow.scheduler._handle_error

    def give_up_if_refused(job, *args, **kwargs):
        if any(map(housekeeper.was_refused, job.log)):
            job.attempt = job.restart_times + 1
        handle_error(job, *args, **kwargs)

    workflow.scheduler._handle_error = give_up_if_refused


@contextmanager
def jobs_writing_to(pipe):
    shell._process_args["stderr"] = pipe
    try:
        yield
    finally:
        del shell._process_args["stderr"]


def conduct(housekeeper):
    """Show a run's progress, and have the last word however it ends."""
    execute = workflow.execute

    def execute_and_tell(executor_plugin, **settings):
        executor = executor_plugin.common_settings
        if not workflow.is_main_process or executor.dryrun_exec or executor.touch_exec:
            return execute(executor_plugin, **settings)
        if executor.non_local_exec:
            _lift_core_limit()
        listener, screen = Listener(), _screen()
        try:
            with listener.listening(screen) if screen else nullcontext(), _interruptible():
                execute(executor_plugin, **settings)
        except BaseException as error:
            if not isinstance(error, WorkflowError) or not _jobs_ran():
                show(housekeeper.news(), sys.stderr)
                raise
            housekeeper.finish()
            if refusals := housekeeper.refusals(SOURCES):
                ending = [*listener.notes(), *housekeeper.news(), "", *refusals]
            else:
                logs = ", ".join([plan.path("logs"), *workflow.logger_manager.get_logfile()])
                ending = [*listener.everything(), *housekeeper.news(), f"{error} See {logs}."]
            show(ending, sys.stderr)
            sys.exit(1)
        if _jobs_ran():
            housekeeper.finish()
        if Quietness.ALL not in (workflow.output_settings.quiet or ()):
            idle = ["Nothing to be done: the results are up to date."]
            ending = [*listener.notes(), *housekeeper.news(), *housekeeper.outcome()]
            show((idle if screen and not _jobs_ran() else []) + ending, sys.stderr)

    workflow.execute = execute_and_tell


def _jobs_ran():
    return bool(
        workflow.scheduler and (workflow.scheduler.finished_jobs or workflow.scheduler.failed)
    )


def _screen():
    """Snakemake's handler for it, unless the user chose what to see, or runs jobs of their own."""
    asked = workflow.output_settings
    if asked.verbose or asked.quiet or asked.printshellcmds or asked.debug_dag:
        return None
    if asked.show_failed_logs or workflow.execution_settings.debug or IS_MODULE:
        return None
    if not all(rule.norun or _is_ours(rule) for rule in workflow.rules):
        return None
    return next((each for each in logger.handlers if each.name == "DefaultStreamHandler"), None)


@contextmanager
def _interruptible():
    """Snakemake's scheduler takes Ctrl-C, and a request to terminate, for a failed job."""
    pressed, usual = [], signal.getsignal(signal.SIGINT)

    def note(*arguments):
        pressed.append(True)
        usual(*arguments)

    listens = callable(usual) and threading.current_thread() is threading.main_thread()
    if listens:
        signal.signal(signal.SIGINT, note)
    try:
        yield
    except Exception:
        if pressed or (workflow.scheduler and workflow.scheduler._user_kill):
            raise KeyboardInterrupt from None
        raise
    finally:
        if listens:
            signal.signal(signal.SIGINT, usual)


def _lift_core_limit():
    """The default profile's `cores: all` counts the login node's, where no job runs."""
    if workflow.resource_settings.cores == available_cpu_count():
        workflow.resource_settings.cores = workflow.global_resources["_cores"] = None


def attach(housekeeper, products):
    build_dag, remove = workflow._build_dag, _IOFile.remove

    def survey_and_build_dag():
        if workflow.is_main_process:
            runs_jobs = workflow.executor_plugin and not (workflow.dryrun or workflow.touch)
            with refusing():
                wrong = housekeeper.survey(_steps(products), tidy=bool(runs_jobs))
            workflow.dag.forcefiles.update(map(Path.as_posix, wrong))
        build_dag()

    async def protect_and_remove(file, *args, **kwargs):
        if file.rule and file.rule.workflow is workflow and _is_ours(file.rule):
            housekeeper.protect(Path(file))
        await remove(file, *args, **kwargs)

    workflow._build_dag, _IOFile.remove = survey_and_build_dag, protect_and_remove


def _is_ours(rule):
    """A study's own Snakefile may add rules, or other studies, which are left alone."""
    return Path(rule.snakefile).parent == RULES and rule.module_globals.get("plan") is plan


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
            if path not in made and rule.is_producer(path.as_posix()):
                steps.append(step := _step(rule, rule.get_wildcards(path.as_posix())))
                made.update(step.outputs)
                needed += step.inputs
    return steps


def _step(rule, values):
    inputs = rule.expand_input(values)[0]
    outputs = [*rule.expand_output(values)[0], *rule.expand_log(values)]
    return Step(rule.params.settings(values), [*map(Path, inputs)], [*map(Path, outputs)])


def start_scripts_with(**variables):
    """In any shell. Snakemake also leaves Python's path unquoted, so that a space would split it."""
    from snakemake.script import PythonScript, ScriptBase

    quoted = '"{py_exec}" "{fname}"' if sys.platform == "win32" else "{py_exec:q} {fname:q}"

    def execute(script, command, **options):
        command = command.replace("{py_exec} {fname:q}", quoted)
        return ScriptBase._execute_cmd(script, command, additional_envvars=variables, **options)

    PythonScript._execute_cmd = execute


def log_in_utf8():
    """Snakemake's log file takes Windows' code page, which may lack a letter of a model's name."""
    for handler in logger.handlers:
        if handler.name == "DefaultLogFileHandler":
            handler.stream.reconfigure(encoding="utf-8")
