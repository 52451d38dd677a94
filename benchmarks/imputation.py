"""Multiple imputation beside complete cases and mice: how often 95% intervals hold the truth when
data are missing at random, and how long it takes."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import logitflow as lf
from benchmarks.timing import heading, line, run, seconds

STUDIES, ROWS, DATASETS = 1_000, 1_000, 10
LIMITS = ["estimate", "conf_low", "conf_high"]
SCENARIOS = {  # the formula, and its true coefficients
    "Linear": ("y ~ x + z + b", [-0.5, 0.6, 0.4, 0.5]),
    "A square": ("y ~ x + z + b + I(x^2)", [-1.0, 0.3, 0.4, 0.5, 0.5]),
    "An interaction": ("y ~ x + z + b + x:z", [-0.5, 0.5, 0.4, 0.5, 0.6]),
    "Skewed": ("y ~ log(dose) + z + b", [-0.5, 0.6, 0.4, 0.5]),
}


def simulate(random: np.random.Generator, formula: str, beta: list[float]) -> pd.DataFrame:
    """A third of x and a fifth of b go missing, by the outcome and z."""
    z = random.normal(size=ROWS)
    b = 1.0 * (random.random(ROWS) < expit(0.5 * z))
    x = 0.4 * z + 0.4 * b + 0.9 * random.normal(size=ROWS) - 0.2
    last = x * z if ":" in formula else x**2
    y = 1 * (random.random(ROWS) < expit(beta @ np.array([z**0, x, z, b, last])[: len(beta)]))
    x[random.random(ROWS) < expit(-1.3 + y + 0.8 * z * y)] = np.nan
    b[random.random(ROWS) < expit(-1.2 - 0.6 * y - 0.5 * z)] = np.nan
    return pd.DataFrame(
        {"y": y, "z": z, "b": b} | ({"dose": np.exp(x)} if "dose" in formula else {"x": x})
    )


def imputed(formula: str, data: pd.DataFrame, datasets: int, seed: int = 0) -> np.ndarray:
    """The pooled estimates and their limits."""
    table = lf.fit(formula, data, imputation={"datasets": datasets}, seed=seed).coefficients
    return table[LIMITS].to_numpy().T


def mice(formula: str, studies: list[pd.DataFrame], datasets: int) -> tuple[float, np.ndarray]:
    """Its CPU time, and each study's estimates and limits."""
    with tempfile.TemporaryDirectory() as folder:
        for at, data in enumerate(studies):
            data.to_csv(Path(folder) / f"{at:05}.csv", index=False)
        script = Path(__file__).with_suffix(".R")
        command = ["env", "OPENBLAS_NUM_THREADS=1", "Rscript", script, ".", formula, str(datasets)]
        found = np.loadtxt(run(command, Path(folder)).splitlines(), ndmin=2)
    return found[:, 0].sum(), found[:, 1:].reshape(len(studies), 3, -1)


def coverage(count: int = STUDIES, with_mice: int = STUDIES // 5) -> None:
    """A cell has the coverage and, in brackets, the bias. mice is slow, and gets fewer studies."""
    heading("Model", "Term", "Truth", "Imputed", "Complete cases", "mice")
    for name, (formula, beta) in SCENARIOS.items():
        random = np.random.default_rng(1)
        studies = [simulate(random, formula, beta) for _ in range(count)]
        complete = [lf.fit(formula, data).coefficients for data in studies]
        methods = [
            np.array([imputed(formula, data, DATASETS, at) for at, data in enumerate(studies)]),
            np.array([table[LIMITS].to_numpy().T for table in complete]),
            mice(formula, studies[:with_mice], DATASETS)[1],
        ]
        for at, (term, truth) in enumerate(zip(complete[0]["term"], beta, strict=True)):
            cells = (
                f"{np.mean((low < truth) & (truth < high)):.1%} ({np.mean(estimate) - truth:+.3f})"
                for estimate, low, high in (each[..., at].T for each in methods)
            )
            line(name, term, truth, *cells)


def mixed_columns(rows: int, width: int) -> tuple[str, pd.DataFrame]:
    """Eight columns lack 15% each: five numbers, two with two levels and one with three."""
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, width)) + 0.6 * random.normal(size=(rows, 1))
    data = pd.DataFrame(x).add_prefix("x")
    data["x4"] = np.exp(data["x4"])
    for name, cuts in {"x5": [0], "x6": [0.8], "x7": [-0.5, 0.5]}.items():
        data[name] = np.array(list("abc"))[np.searchsorted(cuts, data[name])]
    data.iloc[:, :8] = data.iloc[:, :8].mask(random.random((rows, 8)) < 0.15)
    formula = f"y ~ {' + '.join(data)}"
    data.insert(0, "y", 1 * (random.random(rows) < expit(0.3 * x[:, :10].sum(axis=1) - 1)))
    return formula, data


def speed() -> None:
    heading("20 data sets, fitted and pooled", "CPU time", "mice", "Faster by", "Target")
    for rows, width in ((2_000, 20), (5_000, 15), (10_000, 15)):
        formula, data = mixed_columns(rows, width)
        start = time.process_time()
        imputed(formula, data, 20)
        ours, theirs = time.process_time() - start, mice(formula, [data], 20)[0]
        line(f"{rows:,} × {width}", seconds(ours), seconds(theirs), f"{theirs / ours:.1f}×", "5×")


def main() -> None:
    with threadpool_limits(1):
        speed()
        coverage()
