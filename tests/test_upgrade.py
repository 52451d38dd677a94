"""A folder made by the first release's `init` points to the installed workflow, and still runs."""

import shutil

from support import DATA, ROOT, close

import logitflow as lf


def test_a_folder_from_the_first_release_runs(study):
    shutil.copytree(ROOT / "tests/reference/first_release", study.folder, dirs_exist_ok=True)
    study.command = lambda: ["snakemake"]  # with the folder's own Snakefile and profile
    study.write("models: {a: y ~ x}").run()
    expected = lf.fit("y ~ x", DATA).coefficients["estimate"]
    close(study.table("coefficients")["estimate"], expected)
    assert "findings" in study.report
