"""A script's inputs and outputs. Imports wait until needed, since every job pays for them."""

import gc
import json
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from logitflow.analysis.tables import COLUMNS, write_bundle, write_csv
from logitflow.errors import Refusal, UnknownColumn

if TYPE_CHECKING:
    from logitflow.analysis.refitting import Arrays
    from logitflow.data.sample import Sample
    from logitflow.model.fitting import Fitted
    from logitflow.model.model import Model

REFUSAL_SUFFIX = ".refusal"


class Job:
    """Outputs appear whole or not at all, and a refusal ends the job without a traceback."""

    def __init__(self, snakemake: Any) -> None:
        self.input, self._outputs = snakemake.input, snakemake.output
        self._settings, self._log = snakemake.params.settings, Path(snakemake.log[0])
        self._drafts: dict[Path, Path] = {}

    def __getitem__(self, key: str) -> Any:
        return self._settings[key]

    def __enter__(self) -> Self:
        self._log.write_text("")
        gc.freeze()  # the collector, also at exit, need not walk what the imports made
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        for draft, final in self._drafts.items():
            draft.unlink(missing_ok=True) if error else draft.replace(final)
        if isinstance(error, Refusal):
            # The workflow prints it last, where it is seen, even if the job ran elsewhere.
            column = error.name if isinstance(error, UnknownColumn) else None
            self._log.write_text(f"{error}\n", encoding="utf-8")
            self._log.with_suffix(REFUSAL_SUFFIX).write_text(json.dumps([str(error), column]))
            sys.exit(1)
        if error:
            self._log.write_text("".join(traceback.format_exception(error)), encoding="utf-8")

    def say(self, message: str) -> None:
        """On the terminal, and in the log."""
        print(message, file=sys.stderr)
        with self._log.open("a", encoding="utf-8") as log:
            print(message, file=log)

    def output(self, key: str | int) -> Path:
        """Where to write an output; it takes its real name when the job succeeds."""
        final = Path(self._outputs[key])
        draft = final.with_name(f".{final.name}.partial")
        self._drafts[draft] = final
        return draft

    def write(self, bundle: Mapping[str, Any]) -> None:
        """The tables that the rule declares, and its bundle for the figures and the report."""
        declared = list(self._outputs.keys())
        for name in filter(COLUMNS.__contains__, declared):
            write_csv(name, bundle.get(name, []), self.output(name))
        if "bundle" in declared:
            # The ROC table is long, and figures draw its thinned twin.
            write_bundle(
                {key: bundle[key] for key in bundle if key != "roc"}, self.output("bundle")
            )

    def write_arrays(self, arrays: "Arrays") -> None:
        import numpy as np

        with self.output("arrays").open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)

    def arrays(self, kind: str) -> Callable[[str], "Arrays"]:
        """Reads a model's shards, joined, when they are asked for."""
        import numpy as np

        from logitflow.analysis.refitting import join

        paths, names = self.input[kind], self["models"]
        each = len(paths) // len(names)
        return lambda name: join(
            [np.load(path) for path in paths[names.index(name) * each :][:each]]
        )

    def sample(self, predictors: Iterable[str] | None = None) -> "Sample":
        from logitflow.data.storage import read_sample

        return read_sample(self.input.sample, predictors)

    def model(self) -> "Fitted":
        from logitflow.model.fitting import Fitted
        from logitflow.model.storage import read_model

        model = read_model(self.input.model)
        return Fitted.on(model, self.sample(model.design.columns))

    def saved_models(self) -> dict[str, "Model"]:
        from logitflow.model.storage import read_model

        return dict(zip(self["models"], map(read_model, self.input.models), strict=True))

    def models(self) -> dict[str, "Fitted"]:
        from logitflow.model.fitting import Fitted

        sample = self.sample()
        return {name: Fitted.on(model, sample) for name, model in self.saved_models().items()}
