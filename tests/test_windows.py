"""The README's commands in cmd.exe, on a real Windows Python under Wine."""

import codecs
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from support import DATA, ENVIRONMENT, ROOT, Study

pytestmark = pytest.mark.windows

CACHE = ROOT / ".windows"
PYTHON, VENV, PREFIX = CACHE / "python", CACHE / "my env", CACHE / "wine"
NEEDED = {
    "wine": "Debian's wine and wine64",
    "ld": "Debian's binutils, for x86-64",
    "micromamba": "to fetch conda-forge's Python for Windows",
    "uv": "pip install uv",
}
WINE = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "PIP_"))}
WINE |= {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",
    "LC_ALL": "C.UTF-8",  # for Linux's file names; the code page is still 1252
}
# Neither name fits in that code page, and Windows keeps `aux` for a device.
STATA_FILE = "clínica Việt.dta"
STATA_STUDY = f"""\
data: {{path: data/raw/{STATA_FILE}}}
outcome: {{column: y, event: Sí}}
models:
  aux: y ~ x
  Việt θ: y ~ x + región
predict: {{path: data/raw/{STATA_FILE}}}
"""


def run(*command, folder=CACHE, environment=ENVIRONMENT, succeeds=True):
    done = subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True)
    said = (done.stdout + done.stderr).decode(errors="replace")
    assert (done.returncode == 0) == succeeds, said
    assert "Traceback" not in said, said
    return said


def cmd(line, folder=CACHE, succeeds=True, **variables):
    """A line typed in cmd.exe, in the active environment."""
    (batch := CACHE / "typed.bat").write_text(
        f'@call "%ACTIVATE%"\n@{line}\n@exit %ERRORLEVEL%\n', "ascii", newline="\r\n"
    )
    variables["ACTIVATE"] = on_drive(VENV / "Scripts/activate.bat")
    command = ["wine", "cmd", "/c", on_drive(batch)]
    return run(*command, folder=folder, environment=WINE | variables, succeeds=succeeds)


def on_drive(path):
    return f"Z:{path}".replace("/", "\\")


def build_python():
    # Python 3.12 crashes Wine 8.
    create = ["micromamba", "create", "--yes", "--platform", "win-64", "--override-channels"]
    run(*create, "--channel", "conda-forge", "--prefix", PYTHON, "python=3.11")
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)  # in Linux's layout, and a twin of Lib
    run("wine", "winecfg", "-v", "win10", environment=WINE)
    # Wheels built with Rust call one function that Wine 8 lacks.
    (CACHE / "shim.def").write_text(
        "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
    )
    if not (shim := PREFIX / "drive_c/windows/system32/bcryptprimitives.dll").exists():
        run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", shim, "shim.def")
    run("wine", PYTHON / "python.exe", "-m", "venv", "--without-pip", VENV.name, environment=WINE)


@pytest.fixture(scope="module", autouse=True)
def installed(tmp_path_factory):
    if missing := [f"{name} ({hint})" for name, hint in NEEDED.items() if not shutil.which(name)]:
        pytest.fail(f"These tests need {'; '.join(missing)}.", pytrace=False)
    CACHE.mkdir(exist_ok=True)
    if not (VENV / "Scripts/activate.bat").exists():
        build_python()
    # Linux fetches the dependencies, so that Wine needs no network.
    pinned = ["--constraint", ROOT / "constraints.txt"]
    platform = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11"]
    target = ["--target", VENV / "Lib/site-packages", "--requirement", ROOT / "pyproject.toml"]
    run("uv", "pip", "install", *platform, *pinned, *target, "pip")
    # Windows' own pip checks them, and makes the .exe of each command.
    wheels, pip = tmp_path_factory.mktemp("wheels"), [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", ROOT, folder=wheels)
    if not (VENV / "Scripts/snakemake.exe").exists():
        run(*pip, "download", "--no-deps", *pinned, "snakemake", folder=wheels)
    names = " ".join(path.name for path in wheels.iterdir())
    cmd(f"python -m pip install --no-index --no-deps --force-reinstall {names}", wheels)
    cmd("python -m pip check")


@pytest.fixture
def folders(tmp_path):
    (windows := tmp_path / "José Núñez (R&D)").mkdir()
    (linux := tmp_path / "linux").mkdir()
    return windows, linux


def assert_same_results(windows, linux):
    run("snakemake", folder=linux.folder)
    assert windows.files("tables/*").keys() == linux.files("tables/*").keys()
    assert len(windows.files("figures/*")) == len(linux.files("figures/*")) > 0
    for name, content in windows.files("tables/*.csv").items():
        assert content.startswith(codecs.BOM_UTF8)
        tables = [study.table(name.removesuffix(".csv")) for study in (windows, linux)]
        pd.testing.assert_frame_equal(*tables, rtol=1e-6, atol=1e-9, obj=name)


def test_the_default_study(folders):
    cmd('logitflow init "my study"', folders[0])
    run("logitflow", "init", "my study", folder=folders[1])
    windows, linux = (Study(folder / "my study") for folder in folders)
    cmd("snakemake", windows.folder)
    assert_same_results(windows, linux)
    assert "642.28" in windows.report
    written = (windows.results / "report.html").stat().st_mtime_ns
    cmd("snakemake", windows.folder)
    assert (windows.results / "report.html").stat().st_mtime_ns == written


def test_a_study_from_a_stata_file(folders):
    regions = DATA["a"].map({"low": "Cañete", "Mid": "Huế", "top": "Łódź"}).astype("category")
    data = DATA[["y", "x"]].assign(región=regions)
    labels = {"value_labels": {"y": {0: "No", 1: "Sí"}}, "variable_labels": {"x": "Años ≥ 18"}}
    for folder in folders:
        data.to_stata(folder / STATA_FILE, write_index=False, version=118, **labels)
    line = 'logitflow init "my study" --data "%DATA%" --outcome y --event %EVENT%'
    cmd(line, folders[0], DATA=STATA_FILE, EVENT="Sí")
    own = ["--data", STATA_FILE, "--outcome", "y", "--event", "Sí"]
    run("logitflow", "init", "my study", *own, folder=folders[1])
    windows, linux = (Study(folder / "my study") for folder in folders)
    assert windows.config.read_text("utf-8") == linux.config.read_text("utf-8")
    for study in (windows, linux):
        study.config.write_text(STATA_STUDY, "utf-8-sig", newline="\r\n")  # as Notepad may
    cmd("snakemake", windows.folder)
    assert_same_results(windows, linux)
    assert "Łódź" in windows.report
    assert "Años ≥ 18" in windows.report

    # A table is open, as in Excel, when a change of the config outdates it.
    windows.edit("y ~ x + región", "y ~ región")
    (windows.folder / "hold.py").write_text(
        "import os, sys\nwith open('results/tables/coefficients.csv'):\n"
        "    sys.exit(os.system('snakemake'))\n"
    )
    assert "has it open" in cmd("python hold.py", windows.folder, succeeds=False)
    cmd("snakemake results/tables/coefficients.csv", windows.folder)
    assert "x" not in set(windows.table("coefficients", model="Việt θ")["term"])
