"""What each file in a results folder was made from, stored in that folder.

A job's *origin* is its settings and the origins of its inputs; a *key* is an origin's hash. In
`.provenance/`:

    expected.json     the key that the latest run's config asks of each file
    files/NAME.json   a file's checksum as we wrote it, and the key that it was made with
    origins/KEY.json  the origin, in full
"""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from logitflow.pipeline.files import read_json, require_closed, write_json
from logitflow.pipeline.fingerprints import checksum, of_file

Keys = dict[Path, str]


@dataclass(frozen=True)
class Origin:
    settings: Mapping[str, Any]
    inputs: Mapping[Path, str | None]

    @property
    def key(self) -> str:
        # Without the inputs' paths, so that the folder can move.
        content = json.dumps([self.settings, list(self.inputs.values())])
        return hashlib.sha256(content.encode()).hexdigest()[:32]


class Provenance:
    def __init__(self, results: str | Path) -> None:
        self.results = Path(results)
        self.folder = self.results / ".provenance"

    def expected(self) -> Keys:
        keys = read_json(self.folder / "expected.json")
        return {self.results / name: key for name, key in keys.items()}

    def expect(self, keys: Keys) -> None:
        if keys != self.expected():
            named = {self._name(path): key for path, key in keys.items()}
            write_json(named, self.folder / "expected.json")

    def key(self, path: Path) -> str | None:
        """What the file was made with; None unless it is exactly as we wrote it."""
        record = read_json(self._record(path))
        intact = record and path.is_file() and record.get("sha256") == of_file(path)
        return record.get("key") if intact else None

    def recorded_key(self, path: Path) -> str | None:
        """What the file was made with, whatever has happened to it since."""
        return read_json(self._record(path)).get("key")

    def recorded(self) -> list[Path]:
        records = self.folder / "files"
        return [
            self.results / record.relative_to(records).with_suffix("")
            for record in records.rglob("*.json")
        ]

    def describe(self, origin: Origin) -> None:
        inputs = {self._name(path): key for path, key in origin.inputs.items()}
        write_json({**origin.settings, "inputs": inputs}, self._origin(origin.key))

    def publish(self, draft: Path, path: Path, key: str) -> Path | None:
        """Give a draft its real name. Returns where a file of the user's went to make room."""
        record = {"sha256": checksum(draft), "key": key}
        kept = self.keep(path)
        write_json(record, self._record(path))
        draft.replace(path)
        return kept

    def keep(self, path: Path) -> Path | None:
        """Move a file to kept/ if it has content that we did not write, and say where it is."""
        require_closed(path)
        if _is_free(path) or self.key(path):
            return None
        if path.is_file() and not path.stat().st_size:
            return None
        places = _numbered(self.results / "kept" / self._name(path))
        return _move(path, next(filter(_is_free, places)))

    def outdated(self, path: Path) -> Path:
        return self.results / "outdated" / self._name(path)

    def set_aside(self, path: Path) -> None:
        """Move a result of ours to outdated/, where it may replace only another of ours."""
        places = _numbered(self.outdated(path))
        target = next(place for place in places if _is_free(place) or self.key(place))
        write_json(read_json(self._record(path)), self._record(target))
        _move(path, target)

    def forget(self, path: Path) -> None:
        self._record(path).unlink(missing_ok=True)

    def forget_unused_origins(self) -> None:
        used = set(map(self.recorded_key, self.recorded()))
        for origin in self.folder.glob("origins/*.json"):
            if origin.stem not in used:
                origin.unlink()

    def _name(self, path: Path) -> str:
        return path.relative_to(self.results).as_posix()

    def _record(self, path: Path) -> Path:
        return self.folder / f"files/{self._name(path)}.json"

    def _origin(self, key: str) -> Path:
        return self.folder / f"origins/{key}.json"


def kept_message(path: Path, place: Path) -> str:
    return f"{path} is not known to be as logitflow wrote it, so it was kept as {place}."


def _numbered(path: Path) -> Iterator[Path]:
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem}.{number}")


def _is_free(path: Path) -> bool:
    return not (path.exists() or path.is_symlink())


def _move(path: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(path, target))
