"""What reruns, what does not, and what a failure leaves behind."""

import os
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from support import DATA, ENVIRONMENT, ROOT, Study, close

import logitflow as lf

SMALL = """
        models:
          one: y ~ x + z
        validation: {folds: 0}
"""
COEFFICIENTS = "results/tables/coefficients.csv"


def test_only_what_a_change_touches_reruns(study):
    study.write(SMALL + "        figures: {formats: [png, pdf, svg], dpi: 60}").run()
    assert study.jobs() == []

    figures, report = study.files("figures/*"), study.report
    shutil.rmtree(study.results / "figures")
    assert study.jobs() == ["all", "draw", "write_report"]
    assert (study.files("figures/*"), study.report) == (figures, report)

    study.edit("{path: data.csv}", "{path: data.csv, labels: {x: Dose}}")
    assert study.jobs("--config", "language=es") == ["all", "draw", "review", "write_report"]
    assert ">Dose<" in (study.results / "figures/effects_one.svg").read_text()
    assert "Hallazgos" in study.report

    study.edit("  one:", "  two: y ~ x\n  one:")
    assert study.jobs(COEFFICIENTS) == ["fit", "infer"]


def test_an_older_file_of_the_same_size_reruns(study):
    study.write(SMALL).run(COEFFICIENTS)
    before, path = study.table("coefficients")["estimate"], study.folder / "data.csv"
    stat = path.stat()
    DATA.assign(y=1 - DATA["y"]).to_csv(path, index=False)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert study.jobs(COEFFICIENTS) == ["clean", "fit", "infer"]
    close(study.table("coefficients")["estimate"], -before)


def test_an_edit_to_the_package_reruns_what_uses_it(study):
    shutil.copytree(ROOT / "src", source := study.folder / "src")
    study.write(SMALL).run(COEFFICIENTS, PYTHONPATH=str(source))
    with (source / "logitflow/inference/fitting.py").open("a") as module:
        module.write("# edited\n")
    assert study.jobs(COEFFICIENTS, PYTHONPATH=str(source)) == ["fit", "infer"]


def test_results_do_not_depend_on_the_run_or_on_shards(tmp_path_factory):
    config = "models: {one: y ~ x + a}\ninference: {bootstrap: 600}\nvalidation: {repeats: 2}\n"
    first, again, sharded = (Study(tmp_path_factory.mktemp("run")) for _ in range(3))
    first.write(config).run("tables")
    again.write(config).run("tables", "--cores", "1")
    assert again.files("tables/*") == first.files("tables/*")
    assert sharded.write(config + "shards: 4").jobs("tables").count("bootstrap") == 4
    for path in first.results.glob("tables/*"):
        pd.testing.assert_frame_equal(
            sharded.table(path.stem), first.table(path.stem), rtol=1e-10, atol=1e-12
        )


def test_another_config_leaves_nothing_of_the_first(study):
    study.write(SMALL + "        title: The first\n        likelihood_grid: {model: line}")
    study.edit("  one:", "  line: y ~ x\n  one:")
    study.run("tables")
    (study.folder / "other.yaml").write_text(
        "data: {path: data.csv}\noutcome: {column: rare}\nmodels: {null: rare ~ 1}"
    )
    study.run("--configfile", "other.yaml")
    assert set(study.table("comparison")["model"]) == {"null"}
    assert set(study.files("models/*")) == {"null.npz"}
    assert "The first" not in study.report
    assert not (study.results / "tables/likelihood_grid.csv").exists()
    assert (study.results / "outdated/tables/likelihood_grid.csv").exists()


def test_a_config_named_by_file_is_read_by_logitflow_alone(study):
    study.write("data: {path: data.csv, missing: {x: [9999-99-99]}}" + SMALL)
    other = study.config.rename(study.folder / "other.yaml")
    study.run("--dry-run", "--config", "file=other.yaml")
    other.write_text("__use_yte__: true\ntitle: ?open('ran', 'w').name\n" + other.read_text())
    assert "__use_yte__ is not a known key" in study.run(
        "--config", "file=other.yaml", succeeds=False
    )
    assert not (study.folder / "ran").exists()


def test_a_refusal_is_clear_and_sets_old_results_aside(study):
    study.write(SMALL).run(COEFFICIENTS)
    study.edit("x + z", "x + yeer")
    said = study.run(COEFFICIENTS, succeeds=False)
    assert "model 'one': there is no column 'yeer'. Did you mean 'year'?" in said
    assert not study.files("tables/coefficients.csv")
    assert study.files("outdated/tables/coefficients.csv")
    study.edit("folds: 0", "fols: 0")
    assert "Did you mean 'folds'?" in study.run(succeeds=False)


def test_a_killed_run_resumes(study):
    study.write("models: {one: y ~ x}\ninference: {bootstrap: 8000}")
    run = subprocess.Popen(
        study.command(COEFFICIENTS),
        cwd=study.folder,
        env=ENVIRONMENT,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    )
    while not study.files("logs/bootstrap*"):
        assert run.poll() is None
        time.sleep(0.01)
    os.killpg(run.pid, signal.SIGSTOP)
    assert "another run is writing" in study.run(COEFFICIENTS, succeeds=False)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    (study.results / "work/replicates/one.0.npz").write_bytes(b"half a file")
    assert study.jobs(COEFFICIENTS) == ["bootstrap", "infer"]
    assert study.table("coefficients")["bootstrap_low"].notna().all()


def test_test_data_and_new_rows_take_the_training_steps(study):
    training, test = DATA[:160], DATA[160:]
    test.to_csv(study.folder / "test.csv", index=False, sep=";", decimal=",")
    (study.folder / "new.csv").write_text("id,x,k\n007,0.5,1\n=1+1,-99,2\n,,\nlast,1,0\n")
    study.write(
        """
        data:
          path: data.csv
          missing: {x: [-99]}
          derive: {scaled: scale(x)}
          filter: z > 2
          levels: {k: [3, 2, 1, 0]}
        models: {one: y ~ scaled + k}
        validation: {folds: 0, test_data: test.csv}
        predict: {path: new.csv}
    """,
        training,
    ).run("tables")
    model, kept = lf.fit("y ~ x + factor(k)", training.query("z > 2")), test.query("z > 2")
    brier = ((model.predict(kept) - kept["y"]) ** 2).mean()
    close(study.row("performance", sample="test", metric="brier")["estimate"], brier)
    thresholds = study.table("classification", rule="youden")["threshold"]
    assert len(thresholds) == 2 and thresholds.nunique() == 1
    new = pd.DataFrame({"x": [0.5, np.nan, np.nan, 1], "k": [1, 2, 2, 0]})
    close(study.table("scored")["predicted_one"], model.predict(new), equal_nan=True)
    close(
        lf.load(study.results / "models/one.npz").predict(new), model.predict(new), equal_nan=True
    )
    assert list(study.table("scored")["id"].fillna("")) == ["007", "'=1+1", "", "last"]


def test_a_subgroup_keeps_the_whole_design(study):
    """Zeroing the others' weights is another way to analyse a subgroup."""
    options = {"weights": "w", "weight_kind": "sampling", "cluster": "psu", "strata": "stratum"}
    study.write(
        f"data: {{path: data.csv, filter: psu > 2 & k > 0}}\ndesign: {options}\nmodels: "
        f"{{one: y ~ x}}"
    ).run(COEFFICIENTS)
    inside = (DATA["psu"] > 2) & (DATA["k"] > 0)
    whole = lf.fit("y ~ x", DATA.assign(w=DATA["w"].where(inside, 1e-12)), **options).coefficients
    naive = lf.fit("y ~ x", DATA[inside], **options).coefficients
    close(study.table("coefficients")["std_error"], whole["std_error"])
    assert not np.allclose(naive["std_error"], whole["std_error"], rtol=0.01)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (
            "outcome: {column: size, family: gamma}\nmodels: {a: size ~ x * a, b: {formula: "
            "size ~ g, link: log}, s: {method: saturated}}",
            "root mean squared error",
        ),
        (
            "outcome: {column: s, trials: m}\nmodels: {a: s ~ x, b: {formula: s ~ x + a, link: "
            "probit}, s: {method: saturated}}",
            "They stand for",
        ),
        (
            "outcome: {column: wild, family: poisson}\nmodels: {a: wild ~ x + "
            "offset(log(z))}\nlikelihood_grid: {model: a, points: 30}",
            "uses robust errors throughout",
        ),
        (
            "models: {a: y ~ x + rare + I(2 * x), b: {formula: y ~ x + rare, method: firth}}",
            "method: firth",
        ),
        (
            "data: {path: data.csv, derive: {all: y * 2}}\nmodels: {a: y ~ all + x}",
            "predicted perfectly",
        ),
        (
            "data: {path: data.csv, filter: z > 8.6}\nmodels: {a: y ~ x}",
            "too few events or clusters for 10 folds",
        ),
        ("design: {cluster: b}\nmodels: {n: y ~ 1, a: y ~ x + z}", "No test chooses between"),
    ],
    ids=["gamma", "trials", "overdispersed", "separated", "perfect", "tiny", "untestable"],
)
def test_every_kind_of_study_reaches_its_report(study, config, expected):
    study.write(f"{config}\ninference: {{bootstrap: 20}}\nfigures: {{dpi: 50}}").run()
    assert expected in study.report
    assert not re.search(r"[ >]nan\b", study.report)
    assert ('id="classification"' in study.report) == ("family" not in config)
