"""How often 95% intervals hold the truth, by simulation; and what the jackknife costs."""

import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

import logitflow as lf
from benchmarks.timing import heading, line, seconds

STUDIES = 2_000
FORMULA = "y ~ x + treated + area"
BETA = np.array([-0.5, 0.5, 0.4, 0.3])
CORRELATION = 0.1  # of the latent errors within a cluster
SHIPS = Path(__file__).parents[1] / "examples/poisson/data/ships.csv"


def holds(table: pd.DataFrame, truth: object, prefix: str = "") -> np.ndarray:
    return ((table[f"{prefix}conf_low"] < truth) & (truth < table[f"{prefix}conf_high"])).to_numpy()


def clustered_study(random: np.random.Generator, sizes: np.ndarray) -> list[bool]:
    """A normal copula ties a cluster's outcomes together, and leaves the logit model exact."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)

    def correlated(share: float) -> np.ndarray:
        between, within = random.normal(size=len(sizes)), random.normal(size=len(cluster))
        return share**0.5 * between[cluster] + (1 - share) ** 0.5 * within

    data = pd.DataFrame(
        {
            "x": correlated(0.2),
            "treated": random.integers(2, size=len(cluster)),
            "area": cluster % 2,
        }
    )
    risk = expit(BETA[0] + data.to_numpy() @ BETA[1:])
    data = data.assign(y=ndtr(correlated(CORRELATION)) < risk, cluster=cluster)
    model = lf.fit(FORMULA, data, cluster="cluster")
    new = pd.DataFrame({"x": [1], "treated": [1], "area": [0]})
    return [
        *holds(model.coefficients, BETA)[1:],
        *holds(model.marginal_effects()[:1], BETA[1] * np.mean(risk * (1 - risk))),
        *holds(model.predict_interval(new), expit(BETA[:3].sum())),
    ]


def clusters() -> None:
    heading(
        "Clusters",
        "Rows in each",
        "A row's number",
        "A row's 0/1",
        "A cluster's 0/1",
        "Marginal effect",
        "Prediction",
    )
    for count in (6, 10, 40):
        for least, most in ((60, 60), (20, 180)):
            random = np.random.default_rng([count, least])
            covered = [
                clustered_study(random, random.integers(least, most + 1, count))
                for _ in range(STUDIES)
            ]
            rows = least if least == most else f"{least} to {most}"
            line(count, rows, *(f"{share:.1%}" for share in np.mean(covered, axis=0)))


def overdispersion() -> None:
    """The ships example's 34 rows and 9 coefficients, with counts drawn around its own fit."""
    data = pd.read_csv(SHIPS).query("service > 0")
    formula = "incidents ~ type + factor(year) + factor(period) + offset(log(service))"
    truth = lf.fit(formula, data, family="poisson")
    mean, beta = truth.predict(data).to_numpy(), truth.coefficients["estimate"]
    heading("Variance", "Overdispersion found", "Then, own errors", "Robust errors", "Worst term")
    shapes = {"2μ": mean, "4μ": mean / 3, "μ + μ²/10": 10, "μ + μ²/3": 3}
    for variance, shape in shapes.items():
        random, own, robust = np.random.default_rng(1), [], []
        for _ in range(STUDIES):
            counts = random.poisson(random.gamma(shape, mean / shape))
            table = lf.fit(formula, data.assign(incidents=counts), family="poisson").coefficients
            if "robust_std_error" in table and (table["status"] == "ok").all():
                own.append(holds(table, beta))
                robust.append(holds(table, beta, "robust_"))
        shares = len(own) / STUDIES, np.mean(own), np.mean(robust), np.mean(robust, axis=0).min()
        line(variance, *(f"{share:.1%}" for share in shares))


def time_jackknife(rows: int, count: int, levels: int) -> None:
    random = np.random.default_rng(1)
    data = pd.DataFrame(random.normal(size=(rows, 10))).add_prefix("x")
    formula = f"y ~ {' + '.join(data)}{' + factor(level)' if levels else ''}"
    data["y"] = random.random(rows) < expit(data["x0"])
    data["level"], data["cluster"] = (
        random.integers(levels or 1, size=rows),
        np.arange(rows) % count,
    )

    def cpu_time(cluster: str | None) -> str:
        work = partial(lf.fit, formula, data, cluster=cluster)
        return seconds(min(timeit.repeat(work, timer=time.process_time, repeat=2, number=1)))

    line(f"{rows:,}", f"{count:,}", f"{levels:,}", cpu_time(None), cpu_time("cluster"))


def jackknife() -> None:
    heading("Rows", "Clusters", "A factor's levels", "Without clusters", "With the jackknife")
    for levels in (0, 1_000):
        time_jackknife(100_000, 10_000, levels)
        for count in (10, 1_000, 10_000, 100_000):
            time_jackknife(1_000_000, count, levels)


def main() -> None:
    clusters()
    overdispersion()
    jackknife()
