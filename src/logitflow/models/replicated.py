"""Averaged predictions under each bootstrap replicate, for the fits that have no other errors."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from logitflow.columns.column import Frame, take
from logitflow.models.patterns import Patterns
from logitflow.models.protocol import Fit, Predictors
from logitflow.numerics.arrays import Array, evenly
from logitflow.numerics.matrix import Matrix

_MOST_VALUES = 5_000_000  # replicates × patterns


@dataclass(frozen=True)
class Replicated:
    """Of a fit with one linear predictor. In a large sample, some of the patterns show how far
    each replicate is from the fit."""

    data: Patterns
    fit: Fit
    beta: Array  # the fit's own, and then each replicate's
    direction: Array

    @classmethod
    def of(cls, data: Patterns, fit: Fit, results: Mapping[str, Array]) -> "Replicated | None":
        if "beta" not in results:
            return None
        converged = np.isfinite(results["beta"]).all(axis=1)
        stacks = ([getattr(fit, key), results[key][converged]] for key in ("beta", "direction"))
        return cls(data, fit, *map(np.vstack, stacks))

    def departures(
        self,
        names: Collection[str],
        columns: Array,
        frame: Frame,
        weights: Sequence[Array],
        holds_steps: bool = False,
    ) -> Array:
        """Each replicate's average prediction less the fit's, under each of `weights`. The data's
        `names` are as in `frame`, which changes these `columns` of the model matrix."""
        design, some = self.data.design, self._some
        used = dict.fromkeys(
            [
                *names,
                *(each for term in design.terms_with(names) for n in term for each in n.columns()),
            ]
        ) | dict.fromkeys(each for node in design.formula.offsets for each in node.columns())
        actual, changed = (
            take({name: each[name] for name in used}, some) for each in (self.data.frame, frame)
        )
        held = actual if holds_steps else None
        with np.errstate(all="ignore"):
            old, new = (
                self._predictors(*design.partial(each, len(some), names, held), columns)
                for each in (actual, changed)
            )
            moved = Predictors._make(
                None if whole is None else whole - before + after
                for whole, before, after in zip(self._whole, old, new, strict=True)
            )
            shares = np.array([each[some] / each[some].sum() for each in weights])
            averages = shares @ self.fit.means(moved, self.data.rows).T
        return averages[:, 1:] - averages[:, :1]

    @cached_property
    def _some(self) -> Array:
        return np.arange(len(self.data))[evenly(len(self.data), _MOST_VALUES // len(self.beta))]

    @cached_property
    def _whole(self) -> Predictors:
        _, x, offset = self.data.rows
        shift = 0 if offset is None else offset[self._some]
        return self._predictors(x.take(self._some), shift, np.ones(x.width, bool))

    @cached_property
    def _is_separated(self) -> bool:
        return bool(self.direction.any())

    def _predictors(self, x: Matrix, offset: Array | float, columns: Array) -> Predictors:
        margin = x.times(self.direction[:, columns]) if self._is_separated else None
        return Predictors(x.times(self.beta[:, columns]) + offset, margin)
