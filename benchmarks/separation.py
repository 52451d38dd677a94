"""`snakemake tables` on separated data, which must not look like a hang."""

import os
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.studies import SNAKEMAKE, study
from benchmarks.timing import heading, line, run, seconds

EXTRAS: dict[str, dict[str, Any]] = {
    "10 repeats": {"validation": {"repeats": 10}},
    "200 replicates": {"inference": {"bootstrap": 200}},
    "profile intervals": {"inference": {"intervals": "profile"}},
}


def wide(rows: int, columns: int, ones: float | None = None) -> pd.DataFrame:
    """Normal columns, or 0/1 columns with that share of `ones`."""
    random = np.random.default_rng(1)
    x = (
        random.normal(size=(rows, columns))
        if ones is None
        else random.binomial(1, ones, (rows, columns))
    )
    return pd.DataFrame(x).add_prefix("x").assign(y=_outcome(x[:, 0], random))


def sparse(rows: int, levels: int, other_levels: int = 0) -> pd.DataFrame:
    """A factor of which a third or more of the levels have no event; with `other_levels`, beside
    a second factor and two numbers."""
    random = np.random.default_rng(1)
    codes = random.integers(levels, size=rows)
    data, eta = pd.DataFrame({"g": codes}).map("g{}".format), random.normal(-3, 0.7, levels)[codes]
    if other_levels:
        data["h"] = [f"h{code}" for code in random.integers(other_levels, size=rows)]
        data["x"], data["z"] = random.normal(size=rows), random.normal(50, 10, rows)
        eta += data["x"].to_numpy() / 2
    return data.assign(y=_outcome(eta, random))


def _outcome(eta: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return random.binomial(1, 1 / (1 + np.exp(-eta)))


def cases() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any], str]]:
    """Each study's name, data, config and time limit."""
    targets = {
        "240 × 200": (wide(240, 200), "30 s"),
        "20,000 rows, 1,000 levels, 5 levels and numbers": (sparse(20_000, 1000, 5), "15 s"),
    }
    nearby = {
        "100 × 90": (wide(100, 90), "30 s"),
        "300 × 270": (wide(300, 270), "30 s"),
        "400 × 200": (wide(400, 200), "30 s"),
        "240 × 200, rare 0/1 columns": (wide(240, 200, 0.02), "30 s"),
        "20,000 rows, 1,000 levels": (sparse(20_000, 1000), "15 s"),
        "20,000 rows, 1,000 levels, 200 levels and numbers": (sparse(20_000, 1000, 200), "15 s"),
        "30,000 rows, 2,000 levels, 5 levels and numbers": (sparse(30_000, 2000, 5), ""),
    }
    for name, (data, limit) in (targets | nearby).items():
        yield name, data, {}, limit
    for name, (data, _) in targets.items():
        for extra, config in EXTRAS.items():
            yield f"{name}; {extra}", data, config, ""


def main() -> None:
    heading("Separated study", "`snakemake tables`", "CPU time", "At most")
    for name, data, config, limit in cases():
        with study(data, models={"all": "y ~ ."}, **config) as folder:
            start, used = time.perf_counter(), os.times()
            run([SNAKEMAKE[0], "tables", *SNAKEMAKE[1:]], folder)
            elapsed, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - sum(used[2:4])
            status = pd.read_csv(folder / "results/tables/coefficients.csv")["status"]
            assert (status == "separated").any()
        line(name, seconds(elapsed), seconds(cpu), limit)
