"""What coefficients, effects and contrasts all are: one way to intervals, and one to pooling."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from logitflow.models.model import Model
from logitflow.models.records import Covariance, moves
from logitflow.numerics.arrays import Array
from logitflow.numerics.distributions import critical_value, percentile_interval, two_sided_p
from logitflow.numerics.links import LOGIT
from logitflow.results.tables import ROBUST_COLUMNS, Row, Table, rows_of

# From the scale on which an interval is symmetric, back to the one that is reported.
_SCALES: dict[str, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "log": np.exp,
    "logit": LOGIT.mean,
    "atanh": np.tanh,
}


@dataclass(frozen=True)
class Estimates:
    keys: list[Row]  # what each one is
    values: Array  # on the `scale`, as are the errors
    root: Array  # R such that RR' is their covariance; NaN in the row of one without an error
    df: Array | float = np.inf
    scale: str = "identity"
    fraction_missing: Array | None = None  # of the information, once pooled
    draws: Array | None = None  # each one's bootstrap replicates, which then give its limits

    @classmethod
    def single(
        cls, value: float, std_error: float, df: float = np.inf, scale: str = "identity"
    ) -> "Estimates":
        return cls([{}], np.array([value], float), np.array([[std_error]], float), df, scale)

    @property
    def std_errors(self) -> Array:
        return np.linalg.norm(self.root, axis=1)

    def columns(self, level: float) -> dict[str, Array]:
        """The test and the interval use one distribution, so they cannot disagree."""
        errors, back = self.std_errors, _SCALES[self.scale]
        with np.errstate(all="ignore"):
            statistic, margin = self.values / errors, critical_value(level, self.df) * errors
            low, high = self.values - margin, self.values + margin
            if self.draws is not None:
                low, high = np.array([percentile_interval(each, level) for each in self.draws]).T
                low, high = np.where(low < high, [low, high], np.nan)
            return {
                "estimate": back(self.values),
                "std_error": errors,
                "statistic": statistic,
                "p_value": two_sided_p(statistic, self.df),
                "conf_low": back(low),
                "conf_high": back(high),
            }

    def table(self, level: float, *wanted: str) -> Table:
        columns = self.columns(level)
        rows = rows_of({key: columns[key] for key in wanted or columns})
        return [key | row for key, row in zip(self.keys, rows, strict=True)]


def delta_method(
    model: Model,
    covariance: Covariance,
    keys: list[Row],
    values: Array,
    jacobian: Array,
    own: Array,
) -> Estimates:
    """Functions of a model's parameters, of which the `own` alone decide if there is an error."""
    estimable = ~moves(model.fit.non_estimable, jacobian)
    root = jacobian @ covariance.root
    known = estimable & covariance.covers(jacobian * own) & root.any(axis=1)
    return Estimates(keys, np.where(estimable, values, np.nan), only(known, root), covariance.df)


def only(known: Array, root: Array) -> Array:
    """A root in which the other estimates have no error. A fit with nothing finite has none."""
    return np.where(known[:, None], root if root.size else np.full((len(root), 1), np.nan), np.nan)


def with_robust_columns(
    model: Model, under: Callable[[Covariance], Estimates], level: float, *wanted: str
) -> Table:
    """R's columns, from the model's own errors; and, if it is overdispersed, the robust ones."""
    table = under(model.covariance).table(level, *wanted)
    if model.overdispersed:
        for row, robust in zip(table, under(model.overdispersed).table(level), strict=True):
            row |= {f"robust_{key}": robust[key] for key in ROBUST_COLUMNS}
    return table


def pool(each: Sequence[Estimates]) -> Estimates:
    """Over imputed data sets: Rubin's rules, with Barnard and Rubin's degrees of freedom."""
    first, count = each[0], len(each)
    values = np.array([one.values for one in each])
    with np.errstate(all="ignore"):
        mean = values.mean(axis=0)
        within = np.hstack([one.root for one in each]) / np.sqrt(count)
        between = (values - mean).T * np.sqrt((1 + 1 / count) / (count - 1))
        root = np.hstack([within, between])
        missing = (between**2).sum(axis=1) / (root**2).sum(axis=1)
        observed = (1 - 2 / (first.df + 3)) * first.df * (1 - missing)
        df = 1 / (missing**2 / (count - 1) + 1 / observed)
    fraction = missing + (1 - missing) * 2 / (df + 3)
    # What no gap touches keeps the complete data's distribution.
    touched = missing > 1e-14
    df, fraction = np.where(touched, df, first.df), np.where(touched, fraction, 0 * missing)
    with np.errstate(invalid="ignore"):
        draws = None if first.draws is None else first.draws + (mean - first.values)[:, None]
    return replace(first, values=mean, root=root, df=df, fraction_missing=fraction, draws=draws)


def pool_tables(tables: Sequence[Table], dfs: Mapping[str, float], level: float) -> Table:
    """Each data set's table of estimates, pooled row by row. `dfs` are the complete data's, by the
    prefix of each set of errors."""
    alike: dict[tuple, Table] = {}
    for row in (row for table in tables for row in table):
        key = tuple(each for each in row.values() if not isinstance(each, float))
        alike.setdefault(key, []).append(row)
    return [_pool_rows(rows, dfs, level) for rows in alike.values() if len(rows) == len(tables)]


def _pool_rows(rows: Table, dfs: Mapping[str, float], level: float) -> Row:
    found = dict(first := rows[0])
    for prefix, df in dfs.items():
        if (error := f"{prefix}std_error") in found:
            each = [Estimates.single(row["estimate"], row[error], df) for row in rows]
            (pooled,) = pool(each).table(level)
            found |= {prefix + key: value for key, value in pooled.items() if prefix + key in found}
    if np.isnan(first["std_error"]):  # any limits are the bootstrap's, and move with the estimate
        shift = found["estimate"] - first["estimate"]
        found |= {key: first[key] + shift for key in ("conf_low", "conf_high")}
    return found
