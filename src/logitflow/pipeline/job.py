"""A script's inputs and outputs. Imports wait until needed, since every job pays for them."""

import gc
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from logitflow.errors import Refusal, UnknownColumn
from logitflow.pipeline.files import draft_of, write_json
from logitflow.pipeline.fingerprints import of_file
from logitflow.pipeline.provenance import Origin, Provenance, kept_message
from logitflow.results.bundles import write_bundle
from logitflow.results.registry import TABLES, require_registered
from logitflow.results.tables import write_csv

if TYPE_CHECKING:
    from logitflow.data.sample import Sample
    from logitflow.imputation.imputed import Imputed
    from logitflow.imputation.imputer import Imputer
    from logitflow.models.model import Fitted, Model
    from logitflow.validation.refitting import Arrays

REFUSALS = "refusals"  # a folder beside the provenance


class Job:
    """Works only from the expected inputs, and its outputs appear whole or not at all.

    A refusal ends the job without a traceback.
    """

    def __init__(self, snakemake: Any) -> None:
        self.input, self._outputs = snakemake.input, snakemake.output
        self._settings, self._log = snakemake.params.settings, Path(snakemake.log[0])
        self._provenance = Provenance(self._log.parents[1])
        expected = self._provenance.expected()
        inputs = {path: expected[path] for path in map(Path, self.input) if path in expected}
        self._origin = Origin(self._settings, inputs)
        self._drafts: dict[Path, Path] = {}
        self._logged = ""

    def __getitem__(self, key: str) -> Any:
        return self._settings[key]

    def __enter__(self) -> Self:
        self._log.touch()
        if refusal := self._changed():
            self.__exit__(Refusal, refusal, None)
        gc.freeze()  # the collector, also at exit, need not walk what the imports made
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        error = self._changed() or error
        superseded = self._provenance.expected().get(self._log) != self._origin.key
        if error or superseded:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)
            self._drafts.clear()
        if superseded:  # the folder is another run's now, so not even a log is written
            sys.exit("The study has changed since this job's run began, so its work is dropped.")
        if isinstance(error, Refusal):
            # The workflow prints it last, where it is seen, even if the job ran elsewhere.
            column = error.name if isinstance(error, UnknownColumn) else None
            record = self._provenance.folder / f"{REFUSALS}/{self._log.stem}.json"
            write_json([str(error), column], record)
            self._logged += f"{error}\n"
        elif error:
            self._logged += "".join(traceback.format_exception(error))
        self._publish()
        if isinstance(error, Refusal):
            sys.exit(1)

    def _changed(self) -> Refusal | None:
        """Whether an input is other than the run expects."""
        results, files = self._origin.inputs, self._settings.get("files", {})
        changed = [
            *(path for path in results if self._provenance.key(path) != results[path]),
            *(path for path in files if not Path(path).exists() or of_file(path) != files[path]),
        ]
        if not changed:
            return None
        return Refusal(f"'{changed[0]}' changed while the study ran. Run snakemake again.")

    def _publish(self) -> None:
        self._draft(self._log).write_text(self._logged, encoding="utf-8")
        self._provenance.describe(self._origin)
        key = self._origin.key
        for path, draft in self._drafts.items():
            if place := self._provenance.publish(draft, path, key):
                print(kept_message(path, place), file=sys.stderr)

    def _draft(self, path: Path) -> Path:
        return self._drafts.setdefault(path, draft_of(path))

    def say(self, message: str) -> None:
        """On the terminal, and in the log."""
        print(message, file=sys.stderr)
        self._logged += f"{message}\n"

    @property
    def data(self) -> str:
        """The path of the user's file that the job reads."""
        (path,) = self["files"]
        return path

    def output(self, key: str | int) -> Path:
        """Where to write an output; it takes its real name when the job succeeds."""
        return self._draft(Path(self._outputs[key]))

    def write(self, bundle: Mapping[str, Any]) -> None:
        """The tables that the rule declares, and its bundle for the figures and the report."""
        declared = list(self._outputs.keys())
        for name in bundle:
            require_registered(name)
        for name in declared:
            if name in TABLES and TABLES[name].columns:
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

        from logitflow.validation.refitting import join

        paths, names = self.input[kind], self["models"]
        each = len(paths) // len(names)
        return lambda name: join(
            [np.load(path) for path in paths[names.index(name) * each :][:each]]
        )

    def sample(self, predictors: Iterable[str] | None = None) -> "Sample":
        from logitflow.data.sample_file import read_sample

        return read_sample(self.input.sample, predictors)

    def test_sample(self) -> "Sample | None":
        from logitflow.data.sample_file import read_sample

        return read_sample(self.input.test) if self.input.test else None

    def model(self) -> "Fitted":
        from logitflow.models.model import Fitted
        from logitflow.models.model_file import read_model

        model = read_model(self.input.model)
        if model.imputation:
            imputer = self.imputer()
            return replace(Fitted.on(model, imputer.sample), imputer=imputer)
        return Fitted.on(model, self.sample(model.design.columns))

    def imputer(self) -> "Imputer":
        from logitflow.imputation.imputer import Imputer

        sample = self.sample()
        return Imputer(sample, auxiliary=sample.account.auxiliary or (), **self["imputer"])

    def imputed(self) -> "Imputed | None":
        from logitflow.imputation.imputed import Imputed, read_imputed

        paths = self.input.get("imputed")
        return Imputed.join(list(map(read_imputed, paths))) if paths else None

    def saved_models(self) -> dict[str, "Model"]:
        from logitflow.models.model_file import read_model

        return dict(zip(self["models"], map(read_model, self.input.models), strict=True))

    def models(self) -> dict[str, "Fitted"]:
        """On the imputed data sets, if the rule has them among its inputs."""
        from logitflow.models.model import Fitted

        sample, models = self.sample(), self.saved_models()
        if imputed := self.imputed():
            samples = list(imputed.samples(sample))
            return {name: Fitted.on_imputed(model, samples) for name, model in models.items()}
        return {name: Fitted.on(model, sample) for name, model in models.items()}
