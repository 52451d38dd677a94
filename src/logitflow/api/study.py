"""The study behind a notebook's model: its keywords as a config, beside the user's table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from logitflow.api.keywords import MODEL
from logitflow.columns.column import Column
from logitflow.columns.text import settle
from logitflow.config.loader import validate
from logitflow.config.schema import Section, Study
from logitflow.data.readers.frames import open_frame
from logitflow.data.readers.source import Source
from logitflow.data.sample import Sample
from logitflow.pipeline.in_process import Run
from logitflow.threads import quiet_blas

# Given as they are, since pydantic would copy them for every fit.
_DEFAULTS = {
    name: field.default
    for name, field in Study.model_fields.items()
    if isinstance(field.default, Section)
}


class OneModelStudy:
    def __init__(self, config: dict[str, Any], data: Any) -> None:
        study, data = validate(Study, _DEFAULTS | config), as_it_is(data)
        self._config, self._source, self._index = config, open_frame(data), index_of(data)
        self._last_run: Run | None = None
        with quiet_blas(len(data)):
            self.sample = Run.on(study, self._source).sample
            self.fitted = Run(study, _known_by_label(self.sample, self._index)).models[MODEL]

    def run(self, bootstrap: int = 0, **sections: Any) -> Run:
        """The workflow's stages, with more sections in the config. The last run is kept."""
        inference = self._config["inference"] | {"bootstrap": bootstrap}
        study = validate(Study, self._config | sections | {"inference": inference})
        if self._last_run is None or self._last_run.study.model_dump() != study.model_dump():
            self._last_run = Run.on(study, self._source)
        return self._last_run

    def column(self, name: str) -> Column:
        """Any of the table's, in the rows analysed."""
        recipe = self.sample.recipe
        loaded = recipe.load(self._source, [name])
        column = loaded.frame[name][self.sample.places - 1]
        return settle(recipe.declare(name, column, loaded.labels.get(name)))

    def rows_analysed(self) -> tuple[Source, pd.Index]:
        rows, source = np.unique(self.sample.places) - 1, self._source
        some = replace(source, read=lambda wanted: [each[rows] for each in source.read(wanted)])
        return some, self._index[rows]


def as_it_is(data: Any) -> Any:
    """Rows that are later dropped or sorted in place stay where they were."""
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=False)
    return pa.table(data) if hasattr(data, "__arrow_c_stream__") else data


def index_of(data: Any) -> pd.Index:
    return data.index if isinstance(data, pd.DataFrame) else pd.RangeIndex(len(data))


def _known_by_label(sample: Sample, index: pd.Index) -> Sample:
    """`compare` tells rows by the index, so that those dropped by hand match those dropped here."""
    if isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index))):
        return sample
    labels = index[sample.places - 1]
    whole = labels.dtype.kind in "iu" and not labels.hasnans
    places = labels.to_numpy(np.int64) + 1 if whole else pd.util.hash_pandas_object(labels) % 2**31
    return replace(sample, places=np.asarray(places, np.int64))
