"""How often the checks raise a concern in sound studies, and catch a planted fault."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, ndtr

from benchmarks.in_process import analyse
from benchmarks.timing import heading, line
from logitflow.checks.review import review
from logitflow.results.tables import where

SMALL_STUDIES, LARGE_STUDIES, FAULTY_STUDIES = 100, 30, 20
ADJUSTED = "y ~ exposed + age + dose + region"
MODELS = {"crude": "y ~ exposed", "age": "y ~ exposed + age", "adjusted": ADJUSTED}
EXPLAIN = {"report": {"aim": "explain"}}
Change = Callable[[Generator, pd.DataFrame], pd.DataFrame]


def people(
    random: Generator, n: int, level: float = -1, bend: float = 0, clusters: int = 0
) -> pd.DataFrame:
    """Age confounds the exposure, the dose is skewed, and `ADJUSTED` is the true model of each
    outcome. A normal copula ties a cluster's outcomes together, and leaves that model exact."""
    age, region = random.normal(size=n), random.integers(3, size=n)
    exposed, dose = random.random(n) < expit(age / 2), random.lognormal(0, 0.5, n).round(2)
    eta = 0.5 * exposed + 0.7 * age + 0.4 * (dose - 1.1) + 0.3 * (region - 1) - 0.25
    eta += bend * (age**2 - 1)
    cluster, noise = np.arange(n) % (clusters or 1), random.normal(size=n)
    if clusters:
        noise = 0.1**0.5 * random.normal(size=clusters)[cluster] + 0.9**0.5 * noise
    years, trials = random.uniform(0.5, 2, n), random.integers(10, 40, n)
    return pd.DataFrame(
        {
            "y": 1 * (ndtr(noise) < expit(level + eta)),
            "count": random.poisson(years * np.exp(eta / 2)),
            "events": random.binomial(trials, expit(level + eta)),
            "score": (eta + noise).round(2),
            "exposed": 1 * exposed,
            "age": (55 + 12 * age).round(),
            "dose": dose,
            "region": np.array(["east", "north", "south"])[region],
            "cluster": cluster,
            "stratum": cluster // 2,
            "weight": random.lognormal(0, 0.5, n),
            "years": years,
            "trials": trials,
        }
    )


@dataclass(frozen=True)
class Design:
    rows: int
    config: dict[str, Any] = field(default_factory=dict)
    population: dict[str, float] = field(default_factory=dict)
    change: Change | None = None
    test_rows: int = 0
    test_change: Change | None = None

    def concerns(self, random: Generator) -> set[str]:
        def draw(rows: int, change: Change | None) -> pd.DataFrame:
            data = people(random, rows, **self.population)
            return change(random, data) if change else data

        data = draw(self.rows, self.change)
        test = draw(self.test_rows, self.test_change or self.change) if self.test_rows else None
        if test is not None and "repeats" in test:
            test = pd.concat([test, data[: test["repeats"].sum()]], ignore_index=True)
        config = {"outcome": {"column": "y"}, "models": MODELS} | self.config
        return {
            row["check"] for row in where(review(analyse(config, data, test)), status="concern")
        }


def of(outcome: str, offset: str = "", **keys: str) -> dict[str, Any]:
    models = {name: outcome + formula[1:] + offset for name, formula in MODELS.items()}
    return {"outcome": {"column": outcome, **keys}, "models": models}


def with_noise(columns: int, random: Generator, data: pd.DataFrame) -> pd.DataFrame:
    noise = pd.DataFrame(random.gamma(4, size=(len(data), columns))).add_prefix("x")
    return pd.concat([data, noise], axis=1)


def wide(rows: int, columns: int, **config: Any) -> Design:
    formula = " + ".join([ADJUSTED, *(f"x{at}" for at in range(columns))])
    models = {"crude": MODELS["crude"], "wide": formula}
    return Design(rows, {"models": models, **config}, change=partial(with_noise, columns))


def replacing(column: str, value: float, share: float, in_events: float | None = None) -> Change:
    def change(random: Generator, data: pd.DataFrame) -> pd.DataFrame:
        chance = np.where(data["y"], in_events or share, share)
        return data.assign(**{column: data[column].mask(random.random(len(data)) < chance, value)})

    return change


def by_centre(random: Generator, data: pd.DataFrame) -> pd.DataFrame:
    """Five centres that differ in their baseline risk: each keeps its own share of the events."""
    centre = np.arange(len(data)) % 5
    kept = (data["y"] == 0) | (random.random(len(data)) < 0.55**centre)
    return data.assign(centre=centre)[kept]


def graded(widening: float = 0) -> Change:
    """Four ordered classes. With `widening`, the exposure moves the thresholds apart."""

    def change(random: Generator, data: pd.DataFrame) -> pd.DataFrame:
        latent = 0.5 * data["exposed"] + (data["age"] - 55) / 17 + 0.4 * data["dose"]
        latent = (latent + random.logistic(size=len(data))) / (1 + widening * data["exposed"])
        return data.assign(grade=np.searchsorted([-0.5, 0.7, 3], latent))

    return change


ORDINAL, MULTINOMIAL = (of("grade", family=each) for each in ("ordinal", "multinomial"))
TESTED = Design(1_500, test_rows=900)
COUNTS = of("count", " + offset(log(years))", family="poisson")
CLUSTERED = {"design": {"cluster": "cluster"}}
SURVEY = {"cluster": "cluster", "strata": "stratum", "weights": "weight", "weight_kind": "sampling"}
LINKS = {
    "adjusted": ADJUSTED,
    "probit": {"formula": ADJUSTED, "link": "probit"},
    "spline": "y ~ exposed + rcs(age, 4) + dose + region",
    "interaction": "y ~ exposed * age + dose + region",
    "square": "y ~ exposed + age + poly(dose, 2) + region",
}
SOUND = {
    "200 rows, to explain": Design(200, EXPLAIN),
    "500 rows": Design(500),
    "500 rows, and 5,000 to test": Design(500, test_rows=5_000),
    "1,500 rows, and 900 to test": TESTED,
    "The same, with 3% missing at random": replace(TESTED, change=replacing("dose", np.nan, 0.03)),
    "The same, with categories alone": replace(
        TESTED, config={"models": {"crude": "y ~ exposed", "both": "y ~ exposed + region"}}
    ),
    "2,000 rows, 7 models": Design(2_000, {"models": MODELS | LINKS}),
    "5,000 rows, 3% with the event": Design(5_000, population={"level": -3.8}),
    "50,000 rows, and 20,000 to test": Design(50_000, test_rows=20_000),
    "5,000 rows, 45 parameters": wide(5_000, 40),
    "1,000 rows, 45 parameters, to explain": wide(1_000, 40, **EXPLAIN),
    "600 counts": Design(600, COUNTS),
    "5,000 counts, and 2,000 to test": Design(5_000, COUNTS, test_rows=2_000),
    "300 rows of trials": Design(300, of("events", trials="trials")),
    "300 measurements": Design(300, of("score", family="gaussian")),
    "400 rows in 4 ordered classes": Design(400, ORDINAL, change=graded()),
    "The same in a survey of 2,000": Design(
        2_000, ORDINAL | {"design": SURVEY}, {"clusters": 30}, graded()
    ),
    "1,000 rows, multinomial": Design(1_000, MULTINOMIAL, change=graded()),
    "1,200 rows in 12 clusters": Design(1_200, CLUSTERED, {"clusters": 12}),
    "3,000 rows in 100 clusters": Design(3_000, CLUSTERED, {"clusters": 100}),
    "A survey: 3,000 rows, 15 strata of 2": Design(3_000, {"design": SURVEY}, {"clusters": 30}),
    "5 unlike centres as folds": Design(
        4_000, {"validation": {"fold_column": "centre"}}, change=by_centre
    ),
}
# Each with the check that should catch it
FAULTS = {
    "A U in age, 1,500 rows": ("nonlinearity", Design(1_500, population={"bend": 0.3})),
    "The same in a survey of 3,000": (
        "nonlinearity",
        Design(3_000, {"design": SURVEY}, {"bend": 0.3, "clusters": 30}),
    ),
    "The same in 600 counts": ("nonlinearity", Design(600, COUNTS, {"bend": 0.3})),
    "Unequal slopes, 1,500 rows": ("proportional_odds", Design(1_500, ORDINAL, change=graded(0.7))),
    "25 parameters on 400 rows": ("sample_size", wide(400, 20)),
    "The same, by its slope": ("calibration", wide(400, 20)),
    "15% of events lost, and 2% of others": (
        "missing_rows",
        Design(1_500, change=replacing("dose", np.nan, 0.02, 0.15)),
    ),
    "2% of ages are 999": ("suspect_codes", Design(1_500, change=replacing("age", 999, 0.02))),
    "2% of ages are 99": ("suspect_codes", Design(1_500, change=replacing("age", 99, 0.02))),
    "6 clusters": ("few_clusters", Design(600, CLUSTERED, {"clusters": 6})),
    "Half the test's events are gone": (
        "calibration",
        replace(TESTED, test_change=replacing("y", 0, 0.5)),
    ),
    "A fifth of test rows are lost": (
        "test_rows_lost",
        replace(TESTED, test_change=replacing("dose", np.nan, 0.2)),
    ),
    "The test's dose is 2.2 times as large": (
        "test_shift",
        replace(TESTED, test_change=lambda _, data: data.assign(dose=2.2 * data["dose"])),
    ),
    "A tenth of test rows are training rows": (
        "test_overlap",
        replace(TESTED, test_change=lambda _, data: data.assign(repeats=data.index < 100)),
    ),
}


def simulate(design: Design, studies: int) -> list[set[str]]:
    """Each study's concerns."""
    return [design.concerns(np.random.default_rng([design.rows, at])) for at in range(studies)]


def sound(name: str) -> float:
    design = SOUND[name]
    found = simulate(design, SMALL_STUDIES if design.rows <= 2_000 else LARGE_STUDIES)
    checks = Counter(check for each in found for check in each).most_common()
    concerned = sum(map(bool, found))
    line(name, f"{concerned} of {len(found)}", ", ".join(f"`{check}` {n}" for check, n in checks))
    return concerned / len(found)


def faulty(name: str) -> None:
    check, design = FAULTS[name]
    caught = sum(check in each for each in simulate(design, FAULTY_STUDIES))
    line(name, f"`{check}`", f"{caught} of {FAULTY_STUDIES}")


def main() -> None:
    heading("Sound study", "Any concern", "From")
    line("The designs' mean", f"{np.mean([sound(name) for name in SOUND]):.1%}", "")
    heading("Planted fault", "Check", "Caught")
    for name in FAULTS:
        faulty(name)
