"""Each further kind of model beside its peers, from a DataFrame and with its errors."""

import shutil
import tempfile
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import logitflow as lf
from benchmarks.studies import cold, study
from benchmarks.timing import best_of, heading, line, run, seconds, versus

_NEARBY, _LARGE = 0.7, 10
_AGREEMENT = 0.01  # on a slope: the peers' approximations and tolerances differ
_GROUP, _SET, _CROSSING = 50, 5, 100  # rows in a group and in a set; the second grouping's levels
_ONCE = ("lme4::glmer", "glmmTMB::glmmTMB")


@dataclass(frozen=True)
class Work:
    name: str
    rows: int
    columns: int
    targets: dict[tuple[str, ...], float | None]  # times faster than the fastest of these peers
    family: str = "binomial"
    groups: str = ""

    @property
    def predictors(self) -> list[str]:
        return [f"x{at}" for at in range(self.columns)]

    @property
    def formula(self) -> str:
        return "y ~ " + " + ".join(filter(None, [*self.predictors, self.groups]))

    def simulate(self, scale: float) -> pd.DataFrame:
        rows = round(self.rows * scale / _GROUP) * _GROUP
        random = np.random.default_rng(rows)
        x = random.normal(size=(rows, self.columns))
        data, slopes = (
            pd.DataFrame(x, columns=self.predictors),
            np.linspace(0.5, -0.3, self.columns),
        )
        eta, count = x @ slopes, rows // _GROUP
        if self.family == "ordinal":
            return data.assign(y=np.digitize(eta + random.logistic(size=rows), [-2, -0.5, 0.5, 2]))
        if self.family == "multinomial":
            scores = x @ random.normal(0, 0.3, (self.columns, 5)) + random.gumbel(size=(rows, 5))
            return data.assign(y=scores.argmax(axis=1))
        if self.family == "negative_binomial":
            return data.assign(y=random.negative_binomial(2, 2 / (2 + np.exp(eta))))
        if "strata" in self.groups:
            scores = (eta + random.gumbel(size=rows)).reshape(-1, _SET)
            is_case = scores == scores.max(axis=1, keepdims=True)
            return data.assign(g=np.arange(rows) // _SET, y=is_case.ravel() * 1)
        g, h = random.integers(count, size=rows), random.integers(_CROSSING, size=rows)
        eta += random.normal(0, 0.8, count)[g]
        if "x0 |" in self.groups:
            eta += random.normal(0, 0.5, count)[g] * x[:, 0]
        if "| h" in self.groups:
            eta += random.normal(0, 0.5, _CROSSING)[h]
        return data.assign(g=g, h=h, y=(eta + random.logistic(size=rows) > 0) * 1)

    def fit(self, data: pd.DataFrame) -> float:
        table = lf.fit(self.formula, data, family=self.family).coefficients
        return table["estimate"][table["term"] == "x0"].iloc[0]


_LAPLACE: dict[tuple[str, ...], float | None] = {_ONCE: 5, ("gpboost",): None}
_INTERCEPT = Work(
    "Random intercept", 50_000, 8, {("gpboost",): 2, _ONCE[:1]: 100}, groups="(1 | g)"
)
WORKS = (
    Work("Ordinal", 100_000, 10, {("rms::lrm", "ordinal::clm"): 4}, "ordinal"),
    Work("Multinomial", 100_000, 10, {("sklearn", "nnet::multinom"): 4}, "multinomial"),
    Work(
        "Negative binomial", 100_000, 10, {("statsmodels", "MASS::glm.nb"): 4}, "negative_binomial"
    ),
    Work("Conditional", 100_000, 10, {("survival::clogit",): 4}, groups="strata(g)"),
    _INTERCEPT,
    Work("Random slope", 50_000, 8, _LAPLACE, groups="(1 + x0 | g)"),
    Work("Crossed intercepts", 50_000, 8, _LAPLACE, groups="(1 | g) + (1 | h)"),
)


def _scikit(work: Work, data: pd.DataFrame) -> float:
    """It gives no errors."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(C=np.inf, tol=1e-6, max_iter=1000)
    slopes = model.fit(data[work.predictors], data["y"]).coef_[:, 0]
    return slopes[1] - slopes[0]


def _statsmodels(work: Work, data: pd.DataFrame) -> float:
    import statsmodels.api as sm

    model = sm.NegativeBinomial(data["y"], sm.add_constant(data[work.predictors]))
    return model.fit(disp=False, maxiter=200).params["x0"]


def _gpboost(work: Work, data: pd.DataFrame) -> float:
    import gpboost

    slope = {"group_rand_coef_data": data[["x0"]].to_numpy(), "ind_effect_group_rand_coef": [1]}
    model = gpboost.GPModel(
        group_data=data[["g", "h"] if "| h" in work.groups else ["g"]].to_numpy(),
        likelihood="bernoulli_logit",
        **(slope if "x0 |" in work.groups else {}),  # which it takes for uncorrelated
    )
    model.fit(data["y"].to_numpy(), np.column_stack([np.ones(len(data)), data[work.predictors]]))
    return np.asarray(model.get_coef(std_err=True))[0, 1]


_IN_PYTHON: dict[str, Callable[[Work, pd.DataFrame], float]] = {
    "sklearn": _scikit,
    "statsmodels": _statsmodels,
    "gpboost": _gpboost,
}


def _time_peer(peer: str, work: Work, data: pd.DataFrame) -> tuple[float, float] | None:
    """The seconds and the slope; None if it is not installed."""
    if peer in _IN_PYTHON:
        return best_of(partial(_IN_PYTHON[peer], work, data), 3) if find_spec(peer) else None
    if not shutil.which("Rscript"):
        return None
    script, runs = Path(__file__).with_suffix(".R"), "1" if peer in _ONCE else "3"
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "data.csv"), index=False)
        printed = run(["Rscript", script, peer, work.formula, runs], Path(folder)).split()
    return (float(printed[0]), float(printed[1])) if printed else None


def beside_peers(work: Work, scale: float) -> None:
    data = work.simulate(scale)
    name, (ours, slope) = f"{work.name}, {len(data):,} rows", best_of(partial(work.fit, data))
    for peers, target in work.targets.items():
        times = {}
        for peer in peers:
            if (found := _time_peer(peer, work, data)) is None:
                line(name, seconds(ours), f"{peer} is not installed", "", "", "")
                continue
            agrees = abs(found[1] - slope) < _AGREEMENT
            times[peer if agrees else f"{peer} (slope {found[1]:.3f}, not {slope:.3f})"] = found[0]
        if times:
            versus(name, ours, times, target)


def _cost(work: Work, scale: float) -> tuple[float, float]:
    """Seconds, and the peak of the megabytes beyond the data's own."""
    data = work.simulate(scale)
    time, _ = best_of(partial(work.fit, data), 3)
    tracemalloc.start()
    work.fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return time, peak / 1e6


def whole_study() -> None:
    heading("Work", "logitflow", "The default study", "Ratio", "At most")
    data = _INTERCEPT.simulate(2_000 / _INTERCEPT.rows)
    with study() as default, study(data, models={"groups": _INTERCEPT.formula}) as mixed:
        rounds = [[best_of(partial(cold, each), 1)[0] for each in (mixed, default)] for _ in "123"]
    ours, base = np.min(rounds, axis=0)
    line(
        "2,000 rows, a random intercept", seconds(ours), seconds(base), f"{ours / base:.2f}×", "2×"
    )


def main(scale: float = 1) -> None:
    heading("Work", "logitflow", "Fastest peer", "Ratio", "Target", "Other peers")
    for work in WORKS:
        for size in (scale, scale * _NEARBY):
            beside_peers(work, size)
    heading("Work", "Time", "At ten times the rows and groups", "Memory", "At ten times")
    for work in WORKS:
        times, peaks = zip(_cost(work, scale), _cost(work, scale * _LARGE), strict=True)
        line(work.name, *map(seconds, times), *(f"{peak:.0f} MB" for peak in peaks))
    whole_study()
