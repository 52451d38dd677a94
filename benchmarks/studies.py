"""Whole studies through `snakemake`."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import yaml

from benchmarks.datasets import Shape, predictors, simulate
from benchmarks.timing import best_of, heading, line, run, run_watched, seconds, versus

HERE = Path(__file__).parent
SNAKEMAKE = ["snakemake", "--cores", "all"]


@contextmanager
def study(data: pd.DataFrame | None = None, **config: Any) -> Iterator[Path]:
    """A folder made by `logitflow init`: the default study, or this data and config."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(["logitflow", "init", "."], folder)
        if data is not None:
            pyarrow.csv.write_csv(pa.Table.from_pandas(data.round(4)), folder / "data.csv")
            config = {"data": {"path": "data.csv"}, "outcome": {"column": "y"}, **config}
            (folder / "config/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        yield folder


def three_models(data: pd.DataFrame) -> dict[str, str]:
    names = predictors(data)
    numeric = [name for name in names if name.startswith("x")]
    chosen = {"small": numeric[:3], "medium": numeric[:10], "full": names}
    return {name: f"y ~ {' + '.join(terms)}" for name, terms in chosen.items()}


def cold(folder: Path) -> None:
    for name in ("results", ".snakemake"):
        shutil.rmtree(folder / name, ignore_errors=True)
    run(SNAKEMAKE, folder)


def beside_empty(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """The best times of `work` and of an empty Snakefile, in turns, since machines drift."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "Snakefile").touch()
        entrants = (work, partial(run, SNAKEMAKE, Path(scratch)))
        rounds = [[best_of(each, 1)[0] for each in entrants] for _ in range(repeats)]
    ours, empty = np.min(rounds, axis=0)
    return ours, empty


def overheads() -> None:
    heading("Work", "logitflow", "Beside", "Ratio", "At most")

    def over(
        work: str, time: float, base: float, limit: str, name: str = "empty Snakefile"
    ) -> None:
        line(work, seconds(time), f"{name} {seconds(base)}", f"{time / base:.2f}×", limit)

    with study() as folder:
        whole, empty = beside_empty(partial(cold, folder), 3)
        over("The default study, cold", whole, empty, "7×")
        if shutil.which("Rscript"):
            command = ["Rscript", str(HERE / "lectures.R"), "data/raw/affairs.csv"]
            r, printed = best_of(partial(run, command, folder), 1)
            # R's AUC depends on how its BLAS happens to break ties.
            assert np.allclose(
                np.array(printed.split(), float), [642.281, -319.141, 0.674], atol=1e-3
            )
            over("The same", whole, r, "", "R, for the lectures' part")
        over("Nothing to do", *beside_empty(partial(run, SNAKEMAKE, folder), 5), "1.3×")
    large = {"models": {"one": "y ~ x0"}, "validation": {"folds": 0}}
    with study(simulate(Shape(3_000_000), numeric=45), **large) as folder:
        cold(folder)
        work = f"Nothing to do, on a {(folder / 'data.csv').stat().st_size / 1e9:.1f} GB file"
        over(work, *beside_empty(partial(run, SNAKEMAKE, folder), 5), "1.3×")


def million_rows() -> None:
    heading("Work", "logitflow", "Peer", "Ratio", "Target", "")
    shapes = {
        "1M rows": Shape(1_000_000),
        "0.8M rows, correlated, rare events": Shape(800_000, 0.7, -4, seed=2),
    }
    for name, shape in shapes.items():
        data = simulate(shape, numeric=16, factors=(3, 5), ordinal=1)
        with study(data, models=(models := three_models(data))) as folder:
            ours, _ = best_of(lambda: cold(folder), 1)
            command = [sys.executable, str(HERE / "study_peer.py"), "data.csv", *models.values()]
            theirs, printed = best_of(lambda: run(command, folder), 1)  # noqa: B023
            deviance, auc = np.loadtxt(printed.splitlines()).T
            assert np.allclose(
                pd.read_csv(folder / "results/tables/comparison.csv")["deviance"], deviance
            )
            found = pd.read_csv(folder / "results/tables/performance.csv").query(
                "sample == 'cv' and metric == 'auc'"
            )
            assert np.allclose(found["estimate"], auc, atol=1e-3)
        versus(f"A whole study, {name}", ours, {"pandas + statsmodels": theirs}, 2)


def scale() -> None:
    heading(
        "Rows × columns",
        "Time",
        "Over 1M rows",
        "Largest job",
        "Over the data",
        "Report",
        "Largest figure",
    )
    first = None
    for rows in (1_000_000, 10_000_000):
        data = simulate(Shape(rows), numeric=19)
        with study(data, models=three_models(data)) as folder:
            del data
            watched = run_watched(SNAKEMAKE, folder)
            time = watched.total
            first = first or time
            job, peak = max(watched.peak.items(), key=lambda each: each[1])
            report = (folder / "results/report.html").stat().st_size
            figure = max(path.stat().st_size for path in folder.glob("results/figures/*"))
            memory = [f"`{job}` {peak / 1e9:.2f} GB", f"{peak / (rows * 20 * 8):.1f}×"]
            line(
                f"{rows:,} × 20",
                seconds(time),
                f"{time / first:.1f}×",
                *memory,
                f"{report / 1e6:.1f} MB",
                f"{figure / 1e3:.0f} kB",
            )


def main() -> None:
    overheads()
    million_rows()
