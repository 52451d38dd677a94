"""Keep the results folder truthful: what is out of date moves away, and nothing else is lost."""

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from logitflow.config.places import cite
from logitflow.errors import Refusal
from logitflow.pipeline.files import DRAFTS, read_json
from logitflow.pipeline.job import REFUSALS
from logitflow.pipeline.plan import Plan, Sources
from logitflow.pipeline.provenance import Keys, Origin, Provenance, kept_message
from logitflow.pipeline.settings import keys_naming
from logitflow.pipeline.terminal import first_few

NOTHING_RAN = "Nothing was run. Any results on disk come from another run."
_SCRATCH = ("work", "logs")  # of no use once out of date
_MOST_NAMED, _MOST_REFUSALS = 10, 3


class Step(NamedTuple):
    """A job of the workflow, whether or not this run's targets need it."""

    settings: dict[str, Any]
    inputs: list[Path]
    outputs: list[Path]


def expected_keys(steps: Iterable[Step]) -> Keys:
    """The key that each output would have after a run from nothing."""
    makers = {path: step for step in steps for path in step.outputs}
    keys: Keys = {}

    def key(path: Path) -> str:
        if path not in keys:
            step = makers[path]
            inputs = {each: key(each) for each in step.inputs if each in makers}
            keys.update(dict.fromkeys(step.outputs, Origin(step.settings, inputs).key))
        return keys[path]

    return {path: key(path) for path in makers}


def refused(message: str, sources: Sources) -> str:
    """A refusal, under the config's line if it has one."""
    return "\n".join(filter(None, [cite(message, *sources), f"logitflow cannot go on: {message}"]))


class Housekeeper:
    """Looks after the folder for one run."""

    def __init__(self, plan: Plan, say: Callable[[str], None]) -> None:
        self._plan, self._say = plan, say
        self._provenance = Provenance(plan.study.results)
        self._results, self._expected = self._provenance.results, Keys()
        self._lock = FileLock(self._provenance.folder / "lock", fallback_to_soft=False)
        self._kept: dict[Path, Path] = {}
        self._outdated: list[Path] = []

    def survey(self, steps: list[Step], tidy: bool) -> list[Path]:
        """The files that must be made again although they exist. Only `tidy` changes anything."""
        inputs = {Path(path).resolve(): key for key, path in self._plan.inputs.items()}
        for path in (path for step in steps for path in step.outputs):
            if key := inputs.get(path.resolve()):
                raise Refusal(
                    f"{key}: this study writes one of its results to '{path}'. "
                    "Move the file, or choose another folder for `results`."
                )
        self._expected = expected_keys(steps)
        if tidy:
            self._take_lock()
        wrong = [
            path
            for path, key in self._expected.items()
            if path.exists() and self._provenance.key(path) != key
        ]
        if tidy:
            self._tidy(wrong, inputs)
        return wrong

    def protect(self, path: Path) -> None:
        """To be called before anything deletes a file."""
        if place := self._provenance.keep(path):
            self._kept[path] = place
            self._say(kept_message(path, place))

    def finish(self) -> None:
        """Drop the old results that have been replaced."""
        provenance = self._provenance
        for path, key in self._expected.items():
            if provenance.key(path) == key and provenance.key(old := provenance.outdated(path)):
                old.unlink()
                provenance.forget(old)
                with suppress(OSError):  # unless it holds more
                    old.parent.rmdir()
                    (self._results / "outdated").rmdir()
        provenance.forget_unused_origins()
        self._outdated = [path for path in self._outdated if not path.exists()]

    def outcome(self) -> list[str]:
        """What the user reads last. The report is named only if it is up to date."""
        report, summary = Path(self._plan.report), Path(self._plan.summary)
        if not self._is_current(report):
            return [f"Results: {self._results.absolute()}"]
        findings = summary.read_text(encoding="utf-8") if self._is_current(summary) else ""
        return ["", findings, f"Report: {report.absolute()}"]

    def was_refused(self, log: str) -> bool:
        return (self._provenance.folder / f"{REFUSALS}/{Path(log).stem}.json").exists()

    def _is_current(self, path: Path) -> bool:
        return path in self._expected and self._provenance.key(path) == self._expected[path]

    def _take_lock(self) -> None:
        """Held until the process ends, however it ends."""
        self._provenance.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise Refusal(
                f"another run is writing to {self._results}. Wait for it to end."
            ) from None
        except OSError:  # some cluster file systems have no locks
            pass

    def _tidy(self, wrong: list[Path], inputs: Container[Path]) -> None:
        provenance = self._provenance
        earlier = {*provenance.expected(), *provenance.recorded(), *self._unrecorded()}
        provenance.expect(self._expected)  # which stops any job left over from another config
        drafts = [
            draft for folder in {path.parent for path in earlier} for draft in folder.glob(DRAFTS)
        ]
        for path in (*drafts, *provenance.folder.glob(f"{REFUSALS}/*")):
            path.unlink(missing_ok=True)
        unwanted = sorted(earlier - self._expected.keys())
        # An earlier result that the study now reads has become the user's.
        gone = {path for path in unwanted if not path.exists() or path.resolve() in inputs}
        for path in gone:
            provenance.forget(path)
        for path in wrong:
            # An edited result that is not out of date can stay until its job runs.
            if provenance.recorded_key(path) != self._expected[path]:
                self._clear(path)
        for path in unwanted:
            if path not in gone and not path.is_relative_to(self._results / "outdated"):
                self._clear(path)
        if news := self.news():
            self._say("\n".join(news))

    def _unrecorded(self) -> list[Path]:
        """Version 0.1 listed its results, without checksums."""
        manifest = self._results / "work/products.json"
        names = read_json(manifest, list)
        return (
            [manifest, *(self._results / name for name in names)] if "report.html" in names else []
        )

    def _clear(self, path: Path) -> None:
        provenance = self._provenance
        if place := provenance.keep(path):
            self._kept[path] = place
        elif provenance.key(path) and path.relative_to(self._results).parts[0] not in _SCRATCH:
            provenance.set_aside(path)
            self._outdated.append(path)
        else:
            path.unlink(missing_ok=True)  # where case is ignored, another name may have taken it
        provenance.forget(path)

    def news(self) -> list[str]:
        lines = [kept_message(*move) for move in self._kept.items()]
        if len(lines) > _MOST_NAMED:
            lines = [
                f"{len(lines)} files are not known to be as logitflow wrote them, so they were "
                f"kept in {self._results / 'kept'}."
            ]
        if self._outdated:
            folder = self._results / "outdated"
            lines.append(f"Earlier results, now out of date, were moved to {folder}.")
        return lines

    def refusals(self, sources: Sources) -> list[str]:
        messages = []
        for path in sorted(self._provenance.folder.glob(f"{REFUSALS}/*.json")):
            message, column = read_json(path, list)
            askers = keys_naming(self._plan.study, column) if column else []
            messages.append(f"{', '.join(askers)}: {message}" if askers else message)
        return first_few((refused(message, sources) for message in messages), _MOST_REFUSALS)
