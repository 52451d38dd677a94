"""Timing, and the lines of the results table."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil


def best_of(work: Callable[[], Any], repeats: int = 5, budget: float = 6) -> tuple[float, Any]:
    """The shortest of up to `repeats` runs, stopping early once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    time.sleep(0.3)  # BLAS and OpenMP threads spin for a while, which would slow the next entrant
    return min(times), answer


def run(command: Sequence[str | Path], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-3000:])
    return done.stdout


@dataclass
class Watched:
    """A run of Snakemake, sampled every 20 ms."""

    total: float = 0
    peak: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # bytes, by rule
    spent: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # seconds, by rule


def run_watched(command: Sequence[str], folder: Path) -> Watched:
    watched, last = Watched(), time.perf_counter()
    with (folder / "run.log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            time.sleep(0.02)
            step, last = time.perf_counter() - last, time.perf_counter()
            watched.total += step
            with suppress(psutil.Error):
                jobs = {
                    child.cmdline()[-1]: child
                    for child in process.children(recursive=True)
                    if child.cmdline()
                }
                for script, job in jobs.items():
                    if script.endswith(".py") and " " not in script:
                        rule = script.split(".")[-2]
                        watched.spent[rule] += step
                        watched.peak[rule] = max(watched.peak[rule], job.memory_info().rss)
    if process.returncode:
        raise RuntimeError((folder / "run.log").read_text()[-3000:])
    return watched


def seconds(value: float) -> str:
    return f"{1000 * value:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    line(*cells)
    line(*["---"] * len(cells))


def versus(work: str, ours: float, peers: dict[str, float], target: float | None) -> None:
    (name, fastest), *others = sorted(peers.items(), key=lambda peer: peer[1])
    rest = ", ".join(f"{other} {seconds(time)}" for other, time in others)
    line(
        work,
        seconds(ours),
        f"{name} {seconds(fastest)}",
        f"{fastest / ours:.1f}×",
        f"{target:g}×" if target else "",
        rest,
    )
