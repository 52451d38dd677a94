"""Timing, and the lines of the results table."""

import subprocess
import time
from collections.abc import Callable, Sequence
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


def run_watched(command: Sequence[str], folder: Path) -> tuple[float, dict[str, float]]:
    """Seconds, and each script's peak resident memory in bytes (sampled every 50 ms)."""
    start, peaks = time.perf_counter(), dict[str, float]()
    with (folder / "run.log").open("w") as log:
        process = psutil.Popen(command, cwd=folder, stdout=log, stderr=log)
        while process.poll() is None:
            time.sleep(0.05)
            try:
                for child in process.children(recursive=True):
                    script = (child.cmdline() or [""])[-1]
                    if script.endswith(".py") and " " not in script:
                        name = script.split(".")[-2]
                        peaks[name] = max(peaks.get(name, 0), child.memory_info().rss)
            except psutil.Error:
                continue
    if process.returncode:
        raise RuntimeError((folder / "run.log").read_text()[-3000:])
    return time.perf_counter() - start, peaks


def seconds(value: float) -> str:
    return f"{1000 * value:.3g} ms" if value < 0.9995 else f"{value:.3g} s"


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    line(*cells)
    line(*["---"] * len(cells))


def versus(work: str, ours: float, peers: dict[str, float], target: float) -> None:
    (name, fastest), *others = sorted(peers.items(), key=lambda peer: peer[1])
    rest = ", ".join(f"{other} {seconds(time)}" for other, time in others)
    line(
        work,
        seconds(ours),
        f"{name} {seconds(fastest)}",
        f"{fastest / ours:.1f}×",
        f"{target:g}×",
        rest,
    )
