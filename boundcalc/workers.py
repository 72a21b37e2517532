"""Running tasks in parallel, with results that do not depend on the number of workers."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from functools import cache
from itertools import islice, starmap
from typing import TYPE_CHECKING, TypeAlias, TypeVar

if TYPE_CHECKING:
    from threadpoolctl import LibController

T = TypeVar("T")
Tasks: TypeAlias = Iterable[tuple[object, ...]]  # the arguments of each call

_WORTH_THREADS = 3e6  # nanoseconds


@cache
def _blas() -> list[LibController]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def serial_blas() -> Iterator[bool]:
    """Keep BLAS to one thread, and say whether it had more.

    Its rounding depends on their number, and after a call they spin on the other cores for a tenth
    of a second. threadpoolctl's own `limit` describes every library first, which short calls feel.
    """
    changed = [(library, count) for library in _blas() if (count := library.num_threads or 1) > 1]
    try:
        for library, _ in changed:
            library.set_num_threads(1)
        yield bool(changed)
    finally:
        for library, count in changed:
            library.set_num_threads(count)


def _task(caller: int, function: Callable[..., T], *arguments: object) -> T:
    with nullcontext() if os.getpid() == caller else serial_blas():
        return function(*arguments)


def spread(
    function: Callable[..., T],
    tasks: Tasks,
    n_jobs: int | None,
    work: float,
    threaded: bool = True,
) -> Iterator[T]:
    """The results of `function(*task)`, in order, for about `work` nanoseconds in all.

    Given `n_jobs` or a `joblib.parallel_config`, joblib runs them: by default on threads, or on
    processes for work that is not `threaded`. Otherwise `threaded` work gets its own thread on
    every core, since joblib takes 10 ms to notice that a task is done.
    """
    with serial_blas():
        if n_jobs != 1 and (n_jobs is not None or _joblib_configured()):
            yield from _on_joblib(function, tasks, n_jobs, threaded)
        elif n_jobs is None and threaded and work > _WORTH_THREADS:
            yield from _on_threads(function, tasks)
        else:
            yield from starmap(function, tasks)


def in_memory(function: Callable[..., T], tasks: Tasks, work: float) -> list[T]:
    """As `spread`, for passes over arrays that would cost more to send than to make.

    The tasks stay in this process, so they may fill parts of one array. They take threads only
    where BLAS may, which its environment variables, threadpoolctl and joblib's workers decide.
    """
    if work <= _WORTH_THREADS:
        return list(starmap(function, tasks))
    with serial_blas() as parallel:
        return list((_on_threads if parallel else starmap)(function, tasks))


def _on_joblib(
    function: Callable[..., T],
    tasks: Tasks,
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
    """A thread for each core but the caller's, and their number. A forked process needs its own."""
    from joblib import cpu_count

    others = cpu_count() - 1
    return ThreadPoolExecutor(max(others, 1), thread_name_prefix="boundcalc"), others


def _offered(
    pool: ThreadPoolExecutor, function: Callable[..., T], task: tuple[object, ...]
) -> Future[T]:
    """The task sees the caller's context, such as `np.errstate`."""
    try:
        return pool.submit(copy_context().run, function, *task)
    except RuntimeError:  # the main thread has ended, so the task is left to the caller
        return Future()


def _on_threads(function: Callable[..., T], tasks: Tasks) -> Iterator[T]:
    """The caller runs any task that no thread has begun, rather than wait, so calls may nest.

    Only a few tasks are queued at a time, so that an interruption leaves none behind.
    """
    (pool, others), pending = _pool(os.getpid()), iter(tasks)
    if not others:
        yield from starmap(function, pending)
        return
    queued: deque[tuple[Future[T], tuple[object, ...]]] = deque()
    try:
        while True:
            for task in islice(pending, 4 * (others + 1) - len(queued)):
                queued.append((_offered(pool, function, task), task))
            if not queued:
                return
            if not queued[0][0].done():
                place = next((k for k, (future, _) in enumerate(queued) if future.cancel()), None)
                if place is not None:
                    done, task = Future[T](), queued[place][1]
                    done.set_result(function(*task))
                    queued[place] = done, task
                    continue
            yield queued.popleft()[0].result()
    finally:
        for future, _ in queued:
            future.cancel()
