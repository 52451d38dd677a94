"""The rows lost to missing values beside those kept, summarised before cleaning lets them go."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from logitflow.columns.column import (
    Categories,
    Column,
    Frame,
    as_categories,
    conform,
    is_missing,
    take,
)
from logitflow.columns.labels import code_numbers
from logitflow.columns.text import settle
from logitflow.data.recipe import Loaded, Recipe
from logitflow.data.sample import Roles
from logitflow.errors import Refusal
from logitflow.numerics.arrays import Array
from logitflow.numerics.two_groups import (
    Summary,
    equal_means_p,
    equal_shares_p,
    standardised_difference,
)
from logitflow.results.tables import Row

_MOST_LEVELS = 50


@dataclass(frozen=True)
class LostRows:
    frame: Frame

    @classmethod
    def of(cls, loaded: Loaded, recipe: Recipe, names: Iterable[str], rows: Array) -> "LostRows":
        frame = take({name: loaded.frame[name] for name in names}, np.flatnonzero(rows))
        for name, column in frame.items():
            with suppress(Refusal):  # a stray value in a row that is left out is no error
                frame[name] = recipe.declare(name, column, loaded.labels.get(name))
        return cls(frame)

    def beside(self, kept: Frame, roles: Roles, predictors: Iterable[str]) -> Row:
        """The `count` and `share` of observations lost, the `column` with the most gaps, and the
        `table`, which starts with the outcome. Frequency weights count; sampling weights do not."""
        if not len(self.frame[roles.outcome]):
            return {"count": 0, "share": 0.0, "column": "", "table": []}
        groups = (kept, self.frame)
        counts = [_frequencies(frame, roles) for frame in groups]
        analysed, lost = (float(each.sum()) for each in counts)
        table = []
        for name in dict.fromkeys([roles.outcome, *predictors]):
            columns = _alike(kept[name], self.frame[name])
            if name == roles.outcome and roles.trials:
                with np.errstate(all="ignore"):
                    trials = (code_numbers(frame[roles.trials]) for frame in groups)
                    columns = [events / n for events, n in zip(columns, trials, strict=True)]
            table += [{"variable": name, **row} for row in _compare(columns, counts)]
        worst = max(self.frame, key=lambda name: is_missing(self.frame[name]).sum())
        return {"count": lost, "share": lost / (lost + analysed), "column": worst, "table": table}


def _frequencies(frame: Frame, roles: Roles) -> Array:
    if not roles.weights or roles.sampled:
        return np.broadcast_to(1.0, len(frame[roles.outcome]))
    counts = code_numbers(frame[roles.weights])
    return np.where(np.isfinite(counts) & (counts >= 0), counts, 1.0)


def _alike(kept: Column, lost: Column) -> list[Column]:
    """Typed as the kept rows are. A column of 0 and 1 is two categories."""
    if not isinstance(kept, Categories) and kept.max() == 1 and ((kept == 0) | (kept == 1)).all():
        kept = as_categories(kept)
    if not isinstance(kept, Categories):
        return [kept, code_numbers(lost)]
    with suppress(Refusal):
        lost = settle(lost) if kept.kind in ("logical", "date") else lost
    return [kept, conform(lost, kept)]


def _compare(columns: list, counts: list[Array]) -> Iterator[Row]:
    """A mean, or each level's share, among the rows that have a value. Of two levels, the last."""
    pairs = list(zip(columns, counts, strict=True))
    if not isinstance(columns[0], Categories):
        known = [(np.isfinite(values), values, n) for values, n in pairs]
        kept, lost = (Summary.of(values[rows].astype(float), n[rows]) for rows, values, n in known)
        yield _row("", kept, lost, equal_means_p(kept, lost))
    elif len(levels := columns[0].levels) <= _MOST_LEVELS:
        sizes = [np.bincount(each.codes + 1, n, len(levels) + 1)[1:] for each, n in pairs]
        for at in range(len(levels) == 2, len(levels)):
            kept, lost = (
                Summary.of_share(float(n.sum()), float(n[at] / n.sum()) if n.any() else np.nan)
                for n in sizes
            )
            yield _row(levels[at], kept, lost, equal_shares_p(kept, lost))


def _row(level: str, kept: Summary, lost: Summary, p_value: float) -> Row:
    return {
        "level": level,
        "n_kept": kept.n,
        "n_lost": lost.n,
        "mean_kept": kept.mean,
        "mean_lost": lost.mean,
        "standardised_difference": standardised_difference(lost, kept),
        "p_value": p_value,
    }
