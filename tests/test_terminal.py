"""What a run shows, however it ends."""

import io
import os
import signal
import subprocess
import time

import pytest
from support import ENVIRONMENT, ROOT

from logitflow.config.places import cite
from logitflow.pipeline.terminal import INTERRUPTED, Progress, show

SMALL = "models:\n  one: y ~ x + rare\nreport: {aim: explain}\nfigures: {dpi: 50}"
COEFFICIENTS = "results/tables/coefficients.csv"


def test_a_run_ends_with_its_findings_concerns_and_report(study):
    said = study.write(SMALL).run()
    assert len(said.splitlines()) <= 30 and "steps done" in said
    ending = said[said.index("Findings") :]
    assert "Needs attention" in ending and "method: firth" in ending
    assert ending.endswith(f"Report: {study.results / 'report.html'}\n")
    (log,) = study.folder.glob(".snakemake/log/*")
    assert "localrule fit:" in log.read_text()
    again = study.run()
    assert "Nothing to be done" in again and again.endswith(ending)


def test_a_refusal_is_short_comes_last_and_is_not_retried(study):
    study.write(SMALL.replace("rare", "yeer"))
    *before, place, message = study.run("--retries", "2", succeeds=False).splitlines()
    assert len(before) <= 18
    assert place == "config/config.yaml, line 2: one: y ~ x + yeer"
    assert message.endswith("there is no column 'yeer'. Did you mean 'year'?")
    (log,) = study.folder.glob(".snakemake/log/*")
    assert log.read_text().count("localrule clean:") == 1


def test_ctrl_c_says_how_to_resume(study):
    study.write("models: {one: y ~ x}\ninference: {bootstrap: 8000}")
    run = subprocess.Popen(
        study.command(COEFFICIENTS),
        cwd=study.folder,
        env=ENVIRONMENT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        stderr=subprocess.PIPE,
        text=True,
    )
    while not study.files("logs/bootstrap*"):
        assert run.poll() is None
        time.sleep(0.01)
    os.killpg(run.pid, signal.SIGINT)
    said = run.communicate()[1]
    assert run.returncode and said.splitlines()[-1] == INTERRUPTED
    assert "Traceback" not in said and "fail" not in said
    assert study.jobs(COEFFICIENTS) == ["bootstrap", "infer"]


def test_modules_follow_their_own_configs(study):
    study.write("models: {unused: y ~ z}")
    (study.folder / "other.yaml").write_text(study.config.read_text().replace("unused", "b"))
    whole = {"data": {"path": "data.csv"}, "outcome": {"column": "y"}, "models": {None: "y ~ 1"}}
    configs = {"a": whole | {"results": "a"}, "b": {"file": "other.yaml", "results": "b"}}
    (study.folder / "Snakefile").write_text(
        "".join(
            f"module {name}:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: {config}\n"
            f"use rule * from {name} as {name}_*\n"
            for name, config in configs.items()
        )
    )
    study.command = lambda *targets: ["snakemake", *targets, "--cores", "2"]
    study.run("a/models/null.npz", "b/models/b.npz")
    assert (study.folder / "a/models/null.npz").exists() and not study.results.exists()


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("model 'a': there is no column", 4),
        ("model 'b', model 'a': there is no column", 7),
        ("models.b.lnk is not a known key.", 6),
        ("outcome.column is required.", 2),
        ("y has 5 values. List the others under data.missing", None),
        ("data.path: there is no file", None),  # which the command line replaced
    ],
)
def test_a_refusal_cites_the_line_that_it_is_about(tmp_path, message, line):
    (path := tmp_path / "c.yaml").write_text(
        "data: {path: d.csv}\noutcome:\nmodels:\n  a: y ~ x\n  b:\n    lnk: log\n    formula: y ~ z"
    )
    cited = cite(message, [path], {"data": {"path": "other.csv"}})
    assert f"line {line}:" in cited if line else cited is None


def test_a_narrow_console_gets_plain_text_and_a_long_job_shows_its_progress():
    class Console(io.TextIOWrapper):
        def isatty(self):
            return True

    console = Console(io.BytesIO(), "cp1252", newline="")
    progress = Progress(console)
    assert progress.takes("bootstrap of a:  45%|####      | 9/20") and not progress.takes("a: 45%")
    progress.begin(3)
    progress.end()
    show(["año −1 Γ \x1b[31m"], console)
    said = console.buffer.getvalue().decode("cp1252")
    assert "0 of 3 steps done; running bootstrap of a 45%\r" in said
    assert said.endswith("\raño -1 ?  [31m\n")


def test_a_cluster_job_is_not_limited_to_the_login_cores_and_its_error_is_shown(study):
    (programs := study.folder / "bin").mkdir()
    for name in ("sbatch", "sacct", "sacctmgr", "scancel", "scontrol", "sinfo", "squeue"):
        script = 'echo "$@" > submitted; echo no such partition >&2; exit 1' * (name == "sbatch")
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    threads = os.cpu_count() + 1
    said = study.write(SMALL).run(
        *("--profile", str(ROOT / "profiles/slurm"), "--retries", "0"),
        *("--slurm-init-seconds-before-status-checks", "1", "--set-threads", f"clean={threads}"),
        succeeds=False,
        PATH=f"{programs}{os.pathsep}{ENVIRONMENT['PATH']}",
    )
    submitted = (study.folder / "submitted").read_text().replace("'", "")
    assert f"--cpus-per-task={threads}" in submitted and "--cores all" in submitted
    assert "no such partition" in said
