"""Run array work on the cores that this process was given."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from math import inf
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_PREFIX = "logitflow"
_WORTH_A_THREAD = 60_000  # rows


def available() -> int:
    """Snakemake and Slurm state a job's share in OMP_NUM_THREADS."""
    granted = os.environ.get("OMP_NUM_THREADS", "")
    if granted.isdigit():
        return max(int(granted), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    task: Callable[[Item], Result], items: Sequence[Item], rows: float = inf
) -> list[Result]:
    """`task` of each item, in order: on threads, unless the items have few `rows` each."""
    nested = threading.current_thread().name.startswith(_PREFIX)
    if len(items) < 2 or rows < _WORTH_A_THREAD or nested or available() < 2:
        return [task(item) for item in items]
    with quiet_blas():
        return list(_pool(available(), os.getpid()).map(task, items))


def quiet_blas(rows: float = inf) -> AbstractContextManager:
    """Keep BLAS to one thread. Its own spin long after each call, on the cores that ours need."""
    if rows < _WORTH_A_THREAD or available() < 2:
        return nullcontext()
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _pool(size: int, _process: int) -> ThreadPoolExecutor:
    """One per process, since a fork inherits no threads."""
    return ThreadPoolExecutor(size, _PREFIX)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
