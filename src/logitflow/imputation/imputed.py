"""Imputed data sets: the values of the gaps, the chains' traces, and the model for other rows."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from logitflow.columns.column import is_missing
from logitflow.data.sample import Sample
from logitflow.imputation.model import ImputationModel, stacked
from logitflow.imputation.terms import filled
from logitflow.numerics.arrays import Array


@dataclass(frozen=True)
class Imputed:
    values: dict[str, Array]  # by column, (data sets, gaps): numbers, or a factor's codes
    # By imputed column, (data sets, cycles, 2): the mean and the standard deviation of its imputed
    # values. A factor's are those of being at its commonest level.
    traces: dict[str, Array]
    model: ImputationModel

    @classmethod
    def join(cls, shards: Sequence["Imputed"]) -> "Imputed":
        return cls(
            stacked([each.values for each in shards]),
            stacked([each.traces for each in shards]),
            ImputationModel.join([each.model for each in shards]),
        )

    def samples(self, sample: Sample) -> Iterator[Sample]:
        """The sample that was imputed, completed by each data set in turn."""
        gaps = {name: np.flatnonzero(is_missing(sample.frame[name])) for name in self.values}
        for at in range(len(self.model.datasets)):
            columns = {
                name: filled(sample.frame[name], gaps[name], values[at])
                for name, values in self.values.items()
            }
            yield replace(sample, frame=sample.frame | columns)

    def pairs(self, sample: Sample, test: Sample | None) -> Iterator[tuple[Sample, Sample | None]]:
        """Each of the `samples` beside the test rows, which are filled in without their outcome."""
        tests = repeat(None) if test is None else self.model.samples(test)
        return zip(self.samples(sample), tests, strict=False)

    def r_hat(self) -> dict[str, float]:
        """Gelman and Rubin's, for each column's mean, without the first third of the cycles. NaN
        for a single data set, or a column that can take one value only."""
        found = dict.fromkeys(self.traces, np.nan)
        for name, trace in self.traces.items():
            means = trace[:, trace.shape[1] // 3 :, 0]
            if min(means.shape) > 1 and np.ptp(means):
                within, between = means.var(axis=1, ddof=1).mean(), means.mean(axis=1).var(ddof=1)
                with np.errstate(divide="ignore"):
                    found[name] = float(np.sqrt(1 - 1 / means.shape[1] + between / within))
        return found

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """As JSON and named arrays, for a file between jobs."""
        parts = {"values": self.values, "traces": self.traces, "model": self.model.arrays}
        arrays = {
            f"{part}.{at}": array
            for part, named in parts.items()
            for at, array in enumerate(named.values())
        }
        names = {part: list(named) for part, named in parts.items()}
        return {"model": self.model.header(), "names": names}, arrays

    @classmethod
    def restore(cls, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Imputed":
        values, traces, model = (
            {name: arrays[f"{part}.{at}"] for at, name in enumerate(header["names"][part])}
            for part in ("values", "traces", "model")
        )
        return cls(values, traces, ImputationModel.restore(header["model"], model))


def write_imputed(imputed: Imputed, path: str | Path) -> None:
    header, arrays = imputed.stored()
    stored: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    stored |= arrays
    with Path(path).open("wb") as file:
        np.savez(file, **stored)


def read_imputed(path: str | Path) -> Imputed:
    with np.load(path) as file:
        return Imputed.restore(json.loads(file["header"].tobytes()), file)
