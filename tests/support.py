"""R's answers, and a study folder in which the real workflow runs."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from logitflow.config import schema
from logitflow.config.loader import load_study
from logitflow.data.cleaning import clean, clean_file
from logitflow.data.readers.frames import open_frame
from logitflow.data.recipe import Recipe
from logitflow.data.sample import Roles
from logitflow.inference.fitting import fit_model
from logitflow.models.protocol import Spec
from logitflow.pipeline.in_process import Run
from logitflow.presentation.results import Results
from logitflow.results.bundles import read_bundles
from logitflow.syntax.terms import Usage

ROOT = Path(__file__).parents[1]
R = json.loads((ROOT / "tests/reference/answers.json").read_text())
DATA = pd.read_csv(ROOT / "tests/reference/data.csv")
NEW = pd.DataFrame(R["new"])
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
}


def close(actual, expected, rtol=1e-6, atol=1e-9, equal_nan=False):
    """NaN is close to nothing, unless `equal_nan` says that it is expected."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.size
    np.testing.assert_allclose(actual, expected, rtol, atol, equal_nan)


def fitted(formula, data, method="ml", link=None, **roles):
    """A model with its data, as the workflow's jobs hold it."""
    roles = Roles(formula.split()[0], **roles)
    sample = clean(open_frame(data), Recipe(), roles, Usage.of([formula]))
    return fit_model(sample, Spec(formula, sample.roles.family, link, method))


def read(path, formula, event=None, **recipe):
    """A file's clean sample."""
    roles = Roles(formula.split()[0], event=event)
    return clean_file(str(path), Recipe(**recipe), roles, Usage.of([formula]))


def analysed(rows, **config):
    """What the findings read, without the workflow or any validation. The outcome is y."""
    defaults = {"data": {"path": ""}, "outcome": {"column": "y"}, "validation": {"folds": 0}}
    run = Run.on(schema.Study(**defaults | config), open_frame(rows))
    return run.results_of(run.describe(), run.infer(), run.explain())


class Study:
    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results"
        self.config = folder / "config/config.yaml"
        self.config.parent.mkdir(exist_ok=True)

    def copy_from(self, source):
        for name in ("config", "data"):
            shutil.copytree(source / name, self.folder / name, dirs_exist_ok=True)
        return self

    def write(self, config, data=DATA):
        """A config on data.csv, whose outcome is y, unless it says otherwise."""
        defaults = {"data": "{path: data.csv}", "outcome": "{column: y}"}
        config = "\n".join(line.removeprefix(" " * 8) for line in config.splitlines())
        for key, value in defaults.items():
            if not re.search(rf"^{key}:", config, re.M):
                config += f"\n{key}: {value}"
        self.config.write_text(config + "\n", encoding="utf-8")
        data.to_csv(self.folder / "data.csv", index=False)
        return self

    def edit(self, old, new):
        text = self.config.read_text(encoding="utf-8")
        assert old in text
        self.config.write_text(text.replace(old, new), encoding="utf-8")

    def command(self, *arguments):
        return ["snakemake", *arguments, "--snakefile", str(ROOT / "Snakefile")]

    def run(self, *arguments, succeeds=True, **environment):
        """What Snakemake printed."""
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            env=ENVIRONMENT | environment,
            capture_output=True,
            text=True,
        )
        said = done.stdout + done.stderr
        assert (done.returncode == 0) == succeeds, said
        assert "Traceback" not in said, said
        assert "Warning" not in said, said
        return said

    def jobs(self, *arguments, **environment):
        """The rules that a run executed."""
        self.run(*arguments, **environment)
        log = max(self.folder.glob(".snakemake/log/*.snakemake.log")).read_text(encoding="utf-8")
        return sorted(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", log))

    def table(self, name, **wanted):
        table = pd.read_csv(
            self.results / f"tables/{name}.csv", keep_default_na=False, na_values=[""]
        )
        for column, value in wanted.items():
            table = table[table[column] == value]
        return table

    def row(self, name, **wanted):
        (row,) = self.table(name, **wanted).to_dict("records")
        return row

    def presented(self, **overrides):
        """What the checks, the figures and the report read."""
        config = load_study([self.config], overrides)
        return Results(read_bundles(self.results.glob("work/[dei]*.json")), config.model_dump())

    def files(self, pattern):
        return {path.name: path.read_bytes() for path in self.results.glob(pattern)}

    @property
    def report(self):
        return (self.results / "report.html").read_text(encoding="utf-8")


def program(*names):
    """A program's path. Without it the test is skipped, except in CI, which installs it."""
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return path
