"""A sharded study on a real, single-node Slurm. Run by `make test-cluster`."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from support import ENVIRONMENT, ROOT, Study

from logitflow.cli import main

pytestmark = pytest.mark.cluster
# Job steps lose SLURM_CONF, so the file must be in Slurm's default place.
CONFIGURATION = Path("/etc/slurm/slurm.conf")
SETTINGS = """\
ClusterName=logitflow
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={state}/munge.socket
StateSaveLocation={state}
SlurmdSpoolDir={state}/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=86400
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 State=UNKNOWN
PartitionName=main Nodes=ALL Default=YES State=UP
"""
ON_SLURM = [
    "--profile",
    "profiles/slurm",
    "--slurm-status-command",
    "squeue",
    "--slurm-init-seconds-before-status-checks",
    "2",
    "--seconds-between-status-checks",
    "2",
]
STUDY = "models: {one: y ~ x + a}\ninference: {bootstrap: 1000}\nfigures: {dpi: 50}\n"


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return answer


@pytest.fixture(scope="module")
def slurm():
    signs = [CONFIGURATION, Path("/etc/slurm-llnl/slurm.conf"), Path("/run/slurm/conf")]
    if any(path.exists() for path in signs) or {"SLURM_CONF", "SLURM_CONF_SERVER"} & set(
        os.environ
    ):
        pytest.fail("Slurm is already configured on this machine, so it is left alone.", False)
    if os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.fail(
            "This needs root, and Debian's slurmctld, slurmd, slurm-client and munge.", False
        )
    with ExitStack() as undo:
        state = Path(undo.enter_context(tempfile.TemporaryDirectory()))

        def start(*command):
            daemon = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            undo.callback(daemon.wait, 60)
            undo.callback(daemon.terminate)

        (state / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{name}-file={state}/munge.{name}" for name in ("key", "pid", "seed", "log")]
        start("munged", "--foreground", "--force", f"--socket={state}/munge.socket", *files)
        wait_for((state / "munge.socket").exists)
        with CONFIGURATION.open("x") as file:
            undo.callback(CONFIGURATION.unlink)
            file.write(SETTINGS.format(host=socket.gethostname().split(".")[0], state=state))
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%T") == ["idle"])
        yield
        ask("scancel", "--partition=main")
        wait_for(lambda: not ask("squeue", "--noheader"))


@pytest.mark.parametrize("origin", ["checkout", "init"])
def test_slurm_gives_the_local_tables(slurm, tmp_path_factory, origin):
    local, remote = (Study(tmp_path_factory.mktemp(name)) for name in ("local", origin))
    local.write(STUDY).run("tables")
    if origin == "init":
        main(["init", str(remote.folder)])
        command = ["snakemake", *ON_SLURM]
    else:
        shutil.copytree(ROOT / "profiles", remote.folder / "profiles")
        command = remote.command(*ON_SLURM)
    remote.write(STUDY + "shards: 2")

    def bootstrap_job():
        assert run.poll() is None, log.read_text()
        queue = ask("squeue", "--noheader", "--format=%i,%k")
        return next((line.split(",")[0] for line in queue if "rule_bootstrap" in line), None)

    with (log := remote.folder / "run.log").open("w") as output:
        run = subprocess.Popen(
            command, cwd=remote.folder, env=ENVIRONMENT, stdout=output, stderr=output
        )
        try:
            ask("scancel", cancelled := wait_for(bootstrap_job, 300))
            assert run.wait(900) == 0, log.read_text()
        finally:
            run.kill()
    assert ask("squeue", "--noheader", "--states=all", f"--jobs={cancelled}", "--format=%T") == [
        "CANCELLED"
    ]
    assert "Trying to restart job" in log.read_text()
    assert "Findings" in remote.report
    for path in local.results.glob("tables/*"):
        pd.testing.assert_frame_equal(
            remote.table(path.stem), local.table(path.stem), rtol=1e-10, atol=1e-12
        )
