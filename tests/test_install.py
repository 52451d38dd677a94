"""`logitflow init`, and the package installed outside the checkout."""

import shutil
import site
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from support import DATA, ROOT, Study, program

from logitflow.cli import main
from logitflow.config.loader import load_study

SHIPPED = [
    "src",
    "workflow",
    "profiles",
    "config",
    "data",
    "Snakefile",
    "pyproject.toml",
    "README.md",
    "LICENSE",
]


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dependencies(requirements, extras=()):
    """The installed distributions that pip would bring in for these requirements."""
    for needed in map(Requirement, requirements):
        marker = needed.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            yield (found := distribution(needed.name))
            yield from dependencies(found.requires or [], needed.extras)


def link_dependencies(packages):
    """The declared dependencies and nothing else: the tests' own packages could hide a gap."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for found in {each.name: each for each in dependencies(declared["dependencies"])}.values():
        for name in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(found.locate_file(name))


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_package_runs_a_study(tmp_path, origin, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    (source := tmp_path / "source").mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    run(sys.executable, "-m", "venv", "--without-pip", "my env", folder=tmp_path)
    python = tmp_path / "my env/bin/python"
    # It borrows the dependencies, so nothing is downloaded.
    packages = next(tmp_path.glob("my env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    pip = [python, "-m", "pip"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if origin == "wheel":
        run(*pip, "wheel", *offline, source, folder=tmp_path)
        target = next(tmp_path.glob("*.whl"))
    else:
        git = [program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "--message", "Test"]):
            run(*git, *step, folder=source)
        target = f"git+{source.as_uri()}"
    run(*pip, "install", "--ignore-installed", *offline, target, folder=tmp_path)
    shutil.rmtree(source)
    (packages / "borrowed.pth").unlink()
    link_dependencies(packages)
    assert Path(
        run(python, "-c", "import logitflow; print(logitflow.__file__)", folder=tmp_path)
    ).is_relative_to(packages)

    DATA.assign(y=DATA["y"].map({0: "No", 1: "Yes"}))[["y", "x", "a"]].to_excel(
        tmp_path / "my data.xlsx", index=False
    )
    own = ["--data", "my data.xlsx", "--outcome", "y", "--event", "yes"] if origin == "git" else []
    run(tmp_path / "my env/bin/logitflow", "init", "my study", *own, folder=tmp_path)
    run(python, "-m", "snakemake", folder=tmp_path / "my study")
    run(python, "-m", "snakemake", "--report", "all.html", folder=tmp_path / "my study")
    assert ("The event is “Yes”" if own else "642.28") in Study(tmp_path / "my study").report


def test_a_starter_config_lists_columns_and_picks_safe_ones(tmp_path):
    data = DATA[["y", "g", "x", "a"]].rename(columns={"y": "bajo peso", "x": "edad (años)"})
    data.assign(id=range(len(data)), same=1).to_csv(tmp_path / "d.csv", index=False)
    main(["init", str(tmp_path), "--data", str(tmp_path / "d.csv"), "--outcome", "bajo peso"])
    study = load_study([config := tmp_path / "config/config.yaml"])
    assert study.data.path == "d.csv"
    assert study.formulas["first"] == "`bajo peso` ~ `edad (años)` + a"
    assert "#   a: categories 'low', 'Mid', 'top'" in config.read_text()


def test_init_never_overwrites(tmp_path):
    (tmp_path / "Snakefile").write_text("mine")
    with pytest.raises(SystemExit, match="nothing is overwritten"):
        main(["init", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
