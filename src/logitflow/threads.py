"""Run array work on the cores that this process was given."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_PREFIX = "logitflow"


def available() -> int:
    """Snakemake and Slurm state a job's share in OMP_NUM_THREADS."""
    granted = os.environ.get("OMP_NUM_THREADS", "")
    if granted.isdigit():
        return max(int(granted), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`task` of each item, in order. Work that is already spread is not spread again."""
    if len(items) < 2 or available() < 2 or threading.current_thread().name.startswith(_PREFIX):
        return [task(item) for item in items]
    with (
        _libraries().limit(limits=1, user_api="blas"),
        ThreadPoolExecutor(available(), _PREFIX) as pool,
    ):
        return list(pool.map(task, items))


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
