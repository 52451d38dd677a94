"""How well a model tells each matched set's cases from its controls. It needs no absolute risk."""

from dataclasses import replace

import numpy as np

from logitflow.models.conditional import matched_sets
from logitflow.models.patterns import Patterns
from logitflow.numerics.arrays import Array


class WithinSets:
    """A forecast of every pattern, on the informative sets that have some of `weights`."""

    def __init__(self, data: Patterns, forecast: Array, weights: Array) -> None:
        sets = matched_sets(replace(data, weights=weights))
        self.weights, self.pairs = sets.weights, sets.cases * (sets.sizes - sets.cases)
        self.concordant = self.losses = np.full(len(self.weights), np.nan)
        with np.errstate(invalid="ignore"):
            eta = sets.within(forecast)
        if len(eta) and np.isfinite(eta).all():
            self.concordant, self.losses = sets.concordant(eta), sets.losses(eta)

    @property
    def metrics(self) -> dict[str, Array]:
        weights = self.weights
        with np.errstate(invalid="ignore"):
            return {
                "concordance": np.divide(weights @ self.concordant, weights @ self.pairs),
                "conditional_log_loss": np.divide(weights @ self.losses, weights.sum()),
            }

    @property
    def concordance_error(self) -> float:
        """Of a ratio of totals over independent sets, each counted once."""
        if (count := len(self.pairs)) < 2:
            return np.nan
        misses = (self.concordant - self.metrics["concordance"] * self.pairs) / self.pairs.sum()
        return float(np.sqrt(misses @ misses * count / (count - 1))) or np.nan
