"""Sharing work among the cores. Threads suit work that frees the GIL, as NumPy, Arrow and Numba's does."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_STREAMING_THREADS = min(os.cpu_count() or 1, 4)
"""More would wait for the one thread that feeds them, and each holds an item in memory."""


def in_parallel(
    function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]], jobs: int | None, prefer: str = "threads"
) -> list[Any]:
    """``function(*task)`` for each task, on ``jobs`` cores or all, or where `joblib.parallel_config` says."""
    tasks = list(tasks)
    if len(tasks) <= 1 or jobs == 1:
        return [function(*task) for task in tasks]
    from joblib import Parallel, delayed

    return list(Parallel(n_jobs=jobs or -1, prefer=prefer)(delayed(function)(*task) for task in tasks))


def in_threads(function: Callable[..., Any], tasks: Iterable[tuple[Any, ...]], jobs: int | None) -> list[Any]:
    """As `in_parallel`, but always in this process: for steps that share memory, or are too short to send."""
    tasks = list(tasks)
    if len(tasks) <= 1 or jobs == 1:
        return [function(*task) for task in tasks]
    from joblib import cpu_count

    with ThreadPoolExecutor(jobs or cpu_count()) as threads:
        return list(threads.map(lambda task: function(*task), tasks))


def streamed(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map` in threads, a few items ahead. Items are made in the caller's thread, and keep their order."""
    waiting: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(_STREAMING_THREADS) as threads:
        for item in items:
            waiting.append(threads.submit(function, item))
            if len(waiting) > _STREAMING_THREADS:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
