"""Running tasks in parallel, with results that do not depend on the number of workers."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache
from itertools import starmap
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_WORTH_THREADS = 3e6  # nanoseconds
_THREAD_NAME = "boundcalc"


@cache
def _blas() -> ThreadpoolController:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _task(caller: int, function: Callable[..., T], *arguments: object) -> T:
    with nullcontext() if os.getpid() == caller else _blas().limit(limits=1):
        return function(*arguments)


def spread(
    function: Callable[..., T],
    tasks: Iterable[tuple[object, ...]],
    n_jobs: int | None,
    work: float,
    threaded: bool = True,
) -> Iterator[T]:
    """The results of `function(*task)`, in order, for about `work` nanoseconds in all.

    Given `n_jobs` or a `joblib.parallel_config`, joblib runs them: by default on threads, or on
    processes for work that is not `threaded`. Otherwise `threaded` work gets its own thread on
    every core, since joblib takes 10 ms to notice that a task is done.
    """
    # BLAS keeps to one thread meanwhile, since its rounding depends on its thread count.
    with _blas().limit(limits=1):
        if n_jobs != 1 and (n_jobs is not None or _joblib_configured()):
            yield from _on_joblib(function, tasks, n_jobs, threaded)
        else:
            yield from _runner(work if n_jobs is None and threaded else 0)(function, tasks)


def in_memory(
    function: Callable[..., T], tasks: Iterable[tuple[object, ...]], work: float
) -> list[T]:
    """As `spread`, for passes over arrays that would cost more to send than to make.

    The tasks stay in this process, so they may fill parts of one array. They must not call BLAS.
    """
    return list(_runner(work)(function, tasks))


def _runner(work: float) -> Callable[[Callable[..., T], Iterable[tuple[object, ...]]], Iterator[T]]:
    if work > _WORTH_THREADS and not threading.current_thread().name.startswith(_THREAD_NAME):
        return _on_threads
    return starmap


def _on_joblib(
    function: Callable[..., T],
    tasks: Iterable[tuple[object, ...]],
    n_jobs: int | None,
    threaded: bool,
) -> Iterable[T]:
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    streams = get_active_backend()[0].supports_return_generator
    run = Parallel(
        n_jobs, prefer="threads" if threaded else None, return_as="generator" if streams else "list"
    )
    return run(delayed(_task)(os.getpid(), function, *task) for task in tasks)


def _joblib_configured() -> bool:
    joblib = sys.modules.get("joblib.parallel")
    if joblib is None:
        return False
    backend, n_jobs = joblib.get_active_backend()
    return n_jobs is not None or not isinstance(backend, joblib.BACKENDS["loky"])


@cache
def _pool(process: int) -> tuple[ThreadPoolExecutor, int]:
    """Kept, so that its threads settle on separate cores; a forked process needs its own."""
    from joblib import cpu_count

    cores = cpu_count()
    return ThreadPoolExecutor(cores, thread_name_prefix=_THREAD_NAME), cores


def _on_threads(function: Callable[..., T], tasks: Iterable[tuple[object, ...]]) -> Iterator[T]:
    """Only a few tasks are queued at a time, so that an interruption leaves none behind."""
    pool, cores = _pool(os.getpid())
    queued: deque[Future[T]] = deque()
    try:
        for task in tasks:
            queued.append(pool.submit(function, *task))
            if len(queued) > 2 * cores:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        for future in queued:
            future.cancel()
