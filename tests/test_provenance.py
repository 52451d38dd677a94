"""Whatever a results folder has been through, no result is stale, mixed or lost."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from support import DATA, ENVIRONMENT, Study, close

from logitflow.pipeline import fingerprints
from logitflow.pipeline.housekeeping import Housekeeper, Step
from logitflow.pipeline.job import Job
from logitflow.pipeline.plan import Plan, Sources

SMALL = "models: {one: y ~ x + z}\nvalidation: {folds: 0}\nfigures: {dpi: 50}\n"
COEFFICIENTS = "results/tables/coefficients.csv"
# For a longer search: HISTORIES=10 STEPS=12 pytest tests/test_provenance.py -k history
HISTORIES, STEPS = int(os.environ.get("HISTORIES", 1)), int(os.environ.get("STEPS", 3))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("original")).write(SMALL)
    study.run()
    return study


@pytest.fixture
def copy(original, tmp_path):
    """A finished study, without Snakemake's memory of it."""
    ignore = shutil.ignore_patterns(".snakemake")
    shutil.copytree(original.folder, tmp_path, ignore=ignore, dirs_exist_ok=True)
    return Study(tmp_path)


def test_a_copy_knows_what_it_was_made_from(copy):
    assert copy.jobs() == []
    copy.edit("x + z", "x * z")
    before = contents(copy.results)
    assert "rule fit:" in copy.run("--dry-run")
    assert contents(copy.results) == before
    copy.run("--touch")
    assert copy.jobs(COEFFICIENTS) == ["fit", "infer"]
    assert "x:z" in set(copy.table("coefficients")["term"])
    assert not copy.files("tables/performance.csv")


def test_a_partial_run_sets_the_old_report_aside_and_keeps_edits(copy):
    report = copy.report
    (copy.results / "publication/models.docx").write_text("my edits")
    copy.edit("models:", "title: Another\nmodels:")
    said = copy.run("tables")
    assert "Nothing to be done" in said and "results/kept/publication/models.docx" in said
    assert not copy.files("report.html") and not copy.files("publication/*")
    assert (copy.results / "outdated/report.html").read_text(encoding="utf-8") == report

    (copy.results / "publication/models.docx").write_text("more edits")
    assert copy.jobs() == ["all", "write_report"]
    assert not (copy.results / "outdated").exists()
    (copy.results / "publication/models.docx").write_text("last edits")
    copy.run("--delete-all-output")
    assert copy.files("kept/publication/*") == {
        "models.docx": b"my edits",
        "models.2.docx": b"more edits",
        "models.3.docx": b"last edits",
    }


def test_damaged_files_are_rebuilt(copy, original):
    (copy.results / "models/one.npz").write_bytes(b"")
    (copy.results / "tables/descriptives.csv").write_text("my notes")
    (copy.results / ".provenance/expected.json").write_text("[")
    targets = COEFFICIENTS, "results/tables/descriptives.csv"
    assert copy.jobs(*targets) == ["describe", "fit", "infer"]
    assert copy.files("tables/*") == original.files("tables/*")
    assert list(contents(copy.results / "kept").values()) == [b"my notes"]


def test_an_upgrade_reruns_what_uses_the_library(copy):
    (record := copy.folder / "site/python_docx-99.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: python-docx\nVersion: 99\n")
    path = os.pathsep.join([str(record.parent), *filter(None, [os.environ.get("PYTHONPATH")])])
    assert copy.jobs(PYTHONPATH=path) == ["all", "write_report"]


def test_the_users_folder_loses_nothing(study):
    study.write(SMALL + "results: .")
    mine = ["report.html", "figures/roc.png", "logs/clean.log", "tables/sample.csv"]
    for name in (*mine, "figures/other.png", "data/test.parquet"):
        (study.folder / name).parent.mkdir(exist_ok=True)
        (study.folder / name).write_text(name)
    said = study.run("tables/sample.csv")
    for name in mine:
        assert (study.folder / "kept" / name).read_text() == name and f"kept/{name}" in said
    study.edit("folds: 0", "test_data: data/test.parquet")
    assert "validation.test_data: this study writes" in study.run(succeeds=False)
    for name in ("figures/other.png", "data/test.parquet"):
        assert (study.folder / name).read_text() == name


def test_an_orphaned_job_cannot_overwrite_newer_results(study):
    config = "models: {one: y ~ x + z}\ninference: {bootstrap: 3000}"
    run = subprocess.Popen(
        study.write(config).command(COEFFICIENTS),
        cwd=study.folder,
        env=ENVIRONMENT,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    )
    while not study.files("logs/bootstrap*"):
        assert run.poll() is None
        time.sleep(0.005)
    os.killpg(run.pid, signal.SIGSTOP)
    orphans = psutil.Process(run.pid).children(recursive=True)
    try:
        assert orphans and not study.files("work/replicates/*.npz")
        run.kill()
        study.edit("x + z", "z + x")
        study.run(COEFFICIENTS)
        before = contents(study.results)
    finally:
        os.killpg(run.pid, signal.SIGCONT)
        run.wait()
    while any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in orphans):
        time.sleep(0.05)
    assert contents(study.results) == before


@pytest.fixture
def folder(study, monkeypatch):
    """Two jobs in a row, and their housekeeping, without Snakemake."""
    monkeypatch.chdir(study.write(SMALL).folder)
    first, second = Path("results/first.txt"), Path("results/second.txt")
    Path("results/logs").mkdir(parents=True)

    def steps():
        files = {"data.csv": fingerprints.of_file("data.csv")}
        return [
            Step({"files": files}, [], [first, Path("results/logs/first.log")]),
            Step({}, [first], [second, Path("results/logs/second.log")]),
        ]

    def begin(steps, **overrides):
        Housekeeper(Plan.load(*Sources.of([], overrides)), print).survey(steps, tidy=True)

    def job(step):
        params = SimpleNamespace(settings=step.settings)
        output, log = step.outputs
        return Job(SimpleNamespace(input=step.inputs, output=[output], log=[log], params=params))

    return SimpleNamespace(steps=steps, begin=begin, job=job)


@pytest.mark.parametrize("name", ["data.csv", "results/first.txt"])
def test_a_job_refuses_an_input_that_changes_under_it(folder, name):
    folder.begin(steps := folder.steps())
    with pytest.raises(SystemExit):
        for step in steps:
            with folder.job(step) as job:
                job.output(0).write_text("result")
                if name == "data.csv" or step.inputs:
                    Path(name).write_text("changed")
    assert not step.outputs[0].exists()
    assert f"'{name}' changed while the study ran" in step.outputs[1].read_text()


def test_a_file_saved_during_a_job_is_kept(folder):
    folder.begin(steps := folder.steps())
    with folder.job(steps[0]) as job:
        job.output(0).write_text("result")
        Path("results/first.txt").write_text("mine")
    assert Path("results/kept/first.txt").read_text() == "mine"
    assert Path("results/first.txt").read_text() == "result"


def test_a_result_that_becomes_an_input_stays(folder):
    folder.begin(steps := folder.steps())
    with folder.job(steps[0]) as job:
        job.output(0).write_text("result")
    folder.begin([], data={"path": "results/first.txt"})
    assert Path("results/first.txt").read_text() == "result"


def test_a_folder_without_checksums_loses_nothing(folder):
    """As version 0.1 left it."""
    names = ["first.txt", "report.html", "outdated/first.txt", "work/products.json"]
    for name in names:
        Path("results", name).parent.mkdir(exist_ok=True)
        Path("results", name).write_text(json.dumps(names[:2]))
    folder.begin(steps := folder.steps())
    with folder.job(steps[0]) as job:
        job.output(0).write_text("result")
    Path("data.csv").write_text("other")
    folder.begin(folder.steps())
    for name in ("kept/first.txt", "kept/report.html", "outdated/first.txt"):
        assert Path("results", name).read_text() == json.dumps(names[:2])
    assert Path("results/outdated/first.2.txt").read_text() == "result"


@pytest.mark.parametrize("damage", [b"", b"[]", b"\xff\x00"])
def test_a_damaged_cache_of_checksums_is_ignored(tmp_path, monkeypatch, damage):
    monkeypatch.chdir(tmp_path)
    Path("large").write_bytes(bytes(10**6))
    while not contents(Path(".snakemake")):  # a file is cached once it has settled
        fingerprints.of_file("large")
    for entry in contents(Path(".snakemake")):
        entry.write_bytes(damage)
    assert fingerprints.of_file("large") == fingerprints.checksum("large")


def test_braces_in_names_are_not_wildcards(study):
    study.write('data: {path: "wave{1}.csv"}\n' + SMALL.replace("one", '"model{a}"'))
    (study.folder / "data.csv").rename(study.folder / "wave{1}.csv")
    study.run()
    assert "model{a}" in study.report
    before = study.table("coefficients", model="model{a}")["estimate"]
    DATA.assign(y=1 - DATA["y"]).to_csv(study.folder / "wave{1}.csv", index=False)
    study.run(COEFFICIENTS)
    close(study.table("coefficients")["estimate"], -before)


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_any_history_ends_in_the_tables_of_a_cold_run(copy, tmp_path_factory, seed):
    draw = random.Random(seed)
    config = {"data": {"path": "data.csv"}, "outcome": {"column": "y"}, "figures": {"dpi": 50}}
    config |= {"models": {"one": "y ~ x + z"}, "validation": {"folds": 0}}
    choices = {
        "models": [{"one": "y ~ x * z"}, {"one": "y ~ z + x", "two": "y ~ x"}, {"two": "y ~ a"}],
        "validation": [{"folds": 0}, {"folds": 3, "repeats": 1}],
        "inference": [{"bootstrap": 20}, {"level": 0.9}],
        "seed": [2, 3],
        "title": ["A", "B"],
    }
    edits = []

    def any_file():
        return draw.choice(sorted(contents(copy.results)) or [copy.folder / "nothing"])

    def edit_config():
        key = draw.choice(["models", *choices])
        config[key] = draw.choice(choices[key])
        copy.config.write_text(json.dumps(config))

    def edit_data():
        stat = (path := copy.folder / "data.csv").stat()
        DATA.sample(200, random_state=draw.randrange(100)).to_csv(path, index=False)
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    def edit_table():
        for path in sorted(copy.results.glob("tables/*"))[draw.randrange(15) :][:1]:
            if path.read_bytes() not in edits:
                edits.append(f"edit {len(edits)}".encode())
                path.write_bytes(edits[-1])

    def damage():
        if (path := any_file()).exists() and path.read_bytes() not in edits:
            path.write_bytes(path.read_bytes()[: draw.choice([0, 20])])

    def delete():
        if (path := any_file()).exists() and path.read_bytes() not in edits:
            path.unlink()

    def delete_folder():
        name = draw.choice(["work", "models", "data", ".provenance", "../.snakemake"])
        shutil.rmtree(copy.results / name, ignore_errors=True)

    events = [edit_config, edit_config, edit_data, edit_table, damage, delete, delete_folder]
    runs = [["tables"], [COEFFICIENTS], ["--until", "fit"], ["--touch"], ["--dry-run"], []]
    for _ in range(STEPS):
        for event in draw.choices(events, k=3):
            event()
        copy.run(*draw.choice(runs))
    copy.run("tables")

    cold = Study(tmp_path_factory.mktemp("cold"))
    for name in ("config/config.yaml", "data.csv"):
        shutil.copy(copy.folder / name, cold.folder / name)
    cold.run("tables")
    assert copy.files("tables/*") == cold.files("tables/*")
    assert set(edits) <= set(contents(copy.results / "kept").values())
