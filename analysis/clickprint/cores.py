"""Sharing work among the cores. `joblib.parallel_config` can send it elsewhere, such as to a cluster."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from joblib import Parallel, cpu_count, delayed


def in_parallel(
    function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]], jobs: int | None, prefer: str = "threads"
) -> list[Any]:
    """``function(*task)`` for each task, on ``jobs`` cores or all. Threads suit work that frees the GIL."""
    tasks = list(tasks)
    if len(tasks) == 1 or jobs == 1:
        return [function(*task) for task in tasks]
    return list(Parallel(n_jobs=jobs or -1, prefer=prefer)(delayed(function)(*task) for task in tasks))


def in_threads(function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]], jobs: int | None) -> list[Any]:
    """As `in_parallel`, but always in this process: for steps that share memory, or are too short to send."""
    tasks = list(tasks)
    if len(tasks) <= 1 or jobs == 1:
        return [function(*task) for task in tasks]
    with ThreadPoolExecutor(jobs or cpu_count()) as threads:
        return list(threads.map(lambda task: function(*task), tasks))
