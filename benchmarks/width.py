"""Every other feature at three sizes, to show that none grows faster than the rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

import logitflow as lf
from benchmarks.datasets import Shape, predictors, simulate
from benchmarks.studies import SNAKEMAKE, study
from benchmarks.timing import best_of, heading, line, run_watched, seconds
from logitflow.config.loader import load_study
from logitflow.presentation.figures.drawing import draw
from logitflow.presentation.results import Results
from logitflow.results.bundles import read_bundles
from logitflow.results.registry import Facts, drawings

SIZES = (1_000, 100_000, 1_000_000)
SURVEY = {"weights": "w", "weight_kind": "sampling", "cluster": "psu", "strata": "stratum"}
Timings = Iterator[tuple[str, float]]
# Each format's writer, and the most rows that it writes in reasonable time.
WRITERS: dict[str, tuple[Callable[[pd.DataFrame, Path], object], float]] = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), np.inf),
    "csv.gz": (
        partial(
            pd.DataFrame.to_csv, index=False, compression={"method": "gzip", "compresslevel": 1}
        ),
        np.inf,
    ),
    "txt": (
        partial(pd.DataFrame.to_csv, index=False, sep=";", decimal=",", encoding="utf-16"),
        np.inf,
    ),
    "parquet": (pd.DataFrame.to_parquet, np.inf),
    "dta": (partial(pd.DataFrame.to_stata, write_index=False), np.inf),
    "sav": (lambda data, path: pyreadstat.write_sav(data.astype({"f0": str}), path), np.inf),
    "xlsx": (partial(pd.DataFrame.to_excel, index=False), np.inf),
    "ods": (partial(pd.DataFrame.to_excel, index=False, engine="odf"), 1_000),
}


def from_python(data: pd.DataFrame, formula: str) -> Timings:
    model = lf.fit(formula, data)
    features: dict[str, Callable[[], object]] = {
        "fit": lambda: lf.fit(formula, data).coefficients,
        "probit": lambda: lf.fit(formula, data, link="probit"),
        "splines and polynomials": lambda: lf.fit("y ~ ns(x0, 4) + poly(x1, 3) * f0", data),
        "separated fit": lambda: lf.fit(f"{formula} + I(y0 & x0 > 2)", data.assign(y0=data["y"])),
        "profile intervals": lambda: lf.fit(formula, data, intervals="profile").coefficients,
        "Firth": lambda: lf.fit(formula, data, method="firth"),
        "survey errors": lambda: lf.fit(formula, data, **SURVEY),
        "term tests": model.term_tests,
        "marginal effects": model.marginal_effects,
        "predictions with intervals": lambda: model.predict_interval(data),
        "20 bootstrap replicates": lambda: model.bootstrap(20),
    }
    for name, work in features.items():
        yield f"Python: {name}", best_of(work, 3, budget=1)[0]


def from_snakemake(data: pd.DataFrame, formula: str) -> Timings:
    config = {
        "models": {"line": "y ~ x0", "full": formula},
        "inference": {"bootstrap": 20},
        "predict": {"path": "data.csv"},
        "validation": {"test_data": "data.csv"},
        "likelihood_grid": {"model": "line"},
    }
    with study(data, **config) as folder:
        for rule, spent in sorted(run_watched(SNAKEMAKE, folder).spent.items()):
            yield f"Rule `{rule}`", spent
        settings = load_study([folder / "config/config.yaml"]).model_dump()
        results = Results(read_bundles(folder.glob("results/work/[dei]*.json")), settings)
        facts = Facts("binary", ("full",), has_grid=True)
        times = [best_of(partial(draw, results, each), 1)[0] for each in drawings(facts)]
        yield "The slowest figure", max(times[1:])  # the first also loads the fonts


def readers(data: pd.DataFrame, formula: str) -> Timings:
    for suffix, (write, most) in WRITERS.items():
        if len(data) <= most:
            with study(data[:1], models={"full": formula}) as folder:
                write(data[["y", *formula[4:].split(" + ")]].round(4), folder / f"file.{suffix}")
                target = ["results/tables/sample.csv", "--config", f"data={{path: file.{suffix}}}"]
                yield (
                    f"Reading .{suffix}",
                    run_watched(["snakemake", *target], folder).spent["clean"],
                )


def main() -> None:
    table: dict[str, list[str]] = defaultdict(list)
    for rows in SIZES:
        data = simulate(Shape(rows, weighted=True), numeric=6, factors=(4,))
        formula = f"y ~ {' + '.join(predictors(data))}"
        data = data.assign(psu=data.index // 50, stratum=data.index // 500)
        for part in (from_python, from_snakemake, readers):
            for name, time in part(data, formula):
                table[name].append(seconds(time))
    heading("Feature", *(f"{rows:,} rows" for rows in SIZES))
    for name, times in table.items():
        line(name, *times, *["not timed"] * (len(SIZES) - len(times)))
