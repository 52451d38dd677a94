"""One estimate to a cell, as `publication:` asks."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, inf, isfinite, isnan, nan

from logitflow.presentation.results import Results
from logitflow.results.tables import Row

_STARS = (0.05, 0.01, 0.001)
_MOST_DECIMALS = 8


def exponential(logarithm: float) -> float:
    return inf if logarithm > 700 else exp(logarithm)


@dataclass(frozen=True)
class Cells:
    results: Results

    @property
    def has_errors(self) -> bool:
        return self.results.study["publication"]["spread"] == "std_error"

    @property
    def spread(self) -> str:
        return self.results.language("SE") if self.has_errors else self.results.interval

    def heading(self, measure: str, model: str | None = None) -> str:
        if model not in self.results.chosen:
            return f"{measure} ({self.spread})"
        has_limits = self.results.has_bootstrap and not self.has_errors
        limits = self.results.language("bootstrap interval")
        return f"{measure} ({limits})" if has_limits else measure

    def of(self, row: Row, times: float = 1, as_ratio: bool = False) -> str:
        """Of `times` the row's estimate; `as_ratio`, that is the logarithm of what is shown."""
        back: Callable[[float], float] = exponential if as_ratio else float
        value, low, high = (back(times * row[key]) for key in ("estimate", "conf_low", "conf_high"))
        if not self.has_errors or isnan(row["std_error"]):
            low, high = (nan, nan) if self.has_errors else (low, high)
            return self.with_interval(value, low, high, is_ratio=as_ratio)
        error = times * row["std_error"] * (value if as_ratio else 1)
        write = self._writer(0, error)
        stars = "*" * sum(row["p_value"] < limit for limit in _STARS)
        return f"{write(value)}{stars} ({write(error)})"

    def with_interval(
        self, value: float, low: float = nan, high: float = nan, is_ratio: bool = False
    ) -> str:
        write = self._writer(low, high, nonzero=value if is_ratio else nan)
        if isnan(low) and isnan(high):
            return write(value)
        return f"{write(value)} ({self.results.language.span(write(low), write(high))})"

    def notes(self, has_ratios: bool) -> list[str]:
        _ = self.results.language
        if not self.has_errors:
            return [_("CI: confidence interval.")]
        notes = [_("SE: standard error.")]
        if has_ratios:
            notes.append(_("A ratio's error is the ratio times the error of its logarithm."))
        stars = (f"{'*' * count} p < {_.short(limit)}" for count, limit in enumerate(_STARS, 1))
        return [*notes, "; ".join(stars) + "."]

    def _writer(self, low: float, high: float, nonzero: float = nan) -> Callable[[float], str]:
        """To `digits` decimals; or more, if the limits would print alike or a ratio as 0."""
        _, decimals = self.results.language, self.results.study["publication"]["digits"]
        while decimals < _MOST_DECIMALS and any(
            a != b and round(a, decimals) == round(b, decimals)
            for a, b in ((low, high), (0, nonzero))
        ):
            decimals += 1
        return lambda value: (
            _.number(value) if isfinite(value) and abs(value) >= 1e3 else _.fixed(value, decimals)
        )
