"""Tuned penalties, imputation, and a whole prediction study, beside their fastest peers."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import logitflow as lf
from benchmarks.datasets import Shape, simulate
from benchmarks.imputation import imputed, mixed_columns
from benchmarks.studies import HERE, cold, study
from benchmarks.timing import best_of, heading, line, run, seconds, versus

Sizes = Sequence[tuple[int, int]]  # rows and columns
Timed = tuple[float, float]  # the seconds, and a figure that shows the work to be the same
_SIGNALS = 10  # columns that matter, of more than there are rows


def timed_by(program: str, script: str, data: pd.DataFrame, *arguments: str) -> Timed | None:
    """None if the program, or a package that its script needs, is absent."""
    if not (path := shutil.which(program)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        printed = run([Path(path).absolute(), HERE / script, *arguments], Path(folder)).split()
    return (float(printed[0]), float(printed[1])) if printed else None


def in_r(work: str, data: pd.DataFrame, datasets: int = 0) -> Timed | None:
    return timed_by("Rscript", "prediction.R", data, work, str(datasets))


def with_adelie(data: pd.DataFrame) -> Timed | None:
    python = os.environ.get("ADELIE_PYTHON", ".venv/adelie/bin/python")
    return timed_by(python, "adelie_peer.py", data)


def compared(
    work: str, ours: Timed, peers: dict[str, Timed | None], target: float, figure: str
) -> None:
    present = {name: each for name, each in peers.items() if each}
    figures = ", ".join(
        f"{name} {each[1]:.3g}" for name, each in ({"ours": ours} | present).items()
    )
    absent = "".join(f"; {name} is not installed" for name in peers if name not in present)
    work = f"{work} ({figure}: {figures}{absent})"
    if present:
        versus(work, ours[0], {name: each[0] for name, each in present.items()}, target)
    else:
        line(work, seconds(ours[0]), "", "", f"{target:g}×", "")


def lasso(sizes: Sizes, target: float) -> None:
    for rows, width in sizes:
        signals = width if rows > width else _SIGNALS
        noise = np.random.default_rng(2).normal(size=(rows, width - signals))
        data = simulate(Shape(rows, 0.3), numeric=signals).join(pd.DataFrame(noise).add_prefix("z"))
        time, model = best_of(partial(lf.fit, "y ~ .", data, method="lasso"), 3)
        peers = {"adelie": with_adelie(data), "cv.glmnet": in_r("lasso", data)}
        compared(f"Tuned lasso, {rows:,} × {width:,}", (time, model.penalty), peers, target, "λ")


def imputations(sizes: Sizes, datasets: int = 20) -> None:
    for rows, width in sizes:
        formula, data = mixed_columns(rows, width)
        time, pooled = best_of(partial(imputed, formula, data, datasets), 3)
        work = f"{datasets} imputations, fitted and pooled, {rows:,} × {width}"
        compared(work, (time, pooled[0, 1]), {"mice": in_r("mice", data, datasets)}, 5, "a slope")


def whole_study(sizes: Sizes, datasets: int = 20) -> None:
    """Ours also writes its tables, figures, report and calculator."""
    for rows, width in sizes:
        formula, data = mixed_columns(rows, width)
        config = {
            "models": {"lasso": {"formula": formula, "method": "lasso"}},
            "imputation": {"datasets": datasets},
            "validation": {"folds": 10, "repeats": 1},
            "report": {"aim": "predict"},
        }
        with study(data, **config) as folder:
            time = best_of(partial(cold, folder), 1)[0]
            table = pd.read_csv(folder / "results/tables/performance.csv")
        auc = table.query("sample == 'cv' and metric == 'auc'")["estimate"].item()
        work = f"A whole study, {rows:,} × {width}: imputed, tuned lasso, 10 folds"
        compared(work, (time, auc), {"R": in_r("study", data, datasets)}, 10, "AUC")


def main() -> None:
    heading("Work", "logitflow", "Peer", "Ratio", "Target", "")
    lasso([(20_000, 100), (30_000, 70)], 3)
    lasso([(300, 3_000), (400, 2_000)], 1)
    imputations([(5_000, 15), (3_500, 20)])
    whole_study([(2_000, 20), (3_000, 15)])
