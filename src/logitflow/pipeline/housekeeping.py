"""Keep the results folder truthful: what is out of date moves to results/outdated."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from logitflow.errors import Refusal
from logitflow.pipeline.job import REFUSAL_SUFFIX
from logitflow.pipeline.plan import Plan
from logitflow.pipeline.settings import keys_naming

NOTHING_RAN = "Nothing was run. Any results on disk come from an earlier config."


def begin(plan: Plan) -> None:
    """Take the folder's lock, and set aside what an earlier config made and this one does not."""
    results = Path(plan.study.results)
    (results / "work").mkdir(parents=True, exist_ok=True)
    _lock(results / "work/lock")
    for stale in results.glob(f"logs/*{REFUSAL_SUFFIX}"):
        stale.unlink()
    manifest = results / "work/products.json"
    current = [os.path.relpath(path, results) for path in _visible(plan)]
    earlier = json.loads(manifest.read_text()) if manifest.exists() else []
    _set_aside(results, [results / name for name in earlier if name not in current])
    draft = manifest.with_suffix(".partial")
    draft.write_text(json.dumps(current))
    draft.replace(manifest)


def after_failure(plan: Plan, unfinished: Iterable[str]) -> str:
    """Set aside the results that this run was to replace, and say why it stopped."""
    results, visible = Path(plan.study.results), _visible(plan)
    moved = _set_aside(results, [Path(path) for path in map(str, unfinished) if path in visible])
    messages = []
    for record in sorted(results.glob(f"logs/*{REFUSAL_SUFFIX}")):
        message, column = json.loads(record.read_text())
        askers = keys_naming(plan.study, column) if column else []
        messages.append(f"{', '.join(askers)}: {message}" if askers else message)
        record.unlink()
    lines = [f"logitflow cannot go on: {message}" for message in dict.fromkeys(messages)]
    lines = lines or [f"A job failed. Its log is in {results / 'logs'}."]
    lines += [f"Earlier results, now out of date, were moved to {results / 'outdated'}."] * moved
    return "\n" + "\n".join(lines) + "\n"


def _visible(plan: Plan) -> list[str]:
    return [*plan.products, *([str(plan.test_sample)] if plan.test_sample else [])]


def _set_aside(results: Path, paths: list[Path]) -> bool:
    present = [path for path in paths if path.exists()]
    for path in present:
        target = results / "outdated" / path.relative_to(results)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    return bool(present)


def _lock(path: Path) -> None:
    """Held until the process ends, however it ends."""
    import fcntl

    descriptor = os.open(path, os.O_CREAT | os.O_RDWR)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Refusal(f"another run is writing to {path.parents[1]}. Wait for it to end.") from None
    except OSError:  # some cluster file systems have no locks
        os.close(descriptor)
