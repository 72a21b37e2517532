"""Timing and tables, shared by the benchmarks."""

import gc
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import _lru_cache_wrapper

from sympy.core.cache import clear_cache

Call = Callable[[], object]
_RESOURCES = "boundcalc.workers"  # it keeps threads, and no results


def forget() -> None:
    """Empty sympy's caches and the package's, and free the classes and terms that they held."""
    clear_cache()
    for name, module in list(sys.modules.items()):
        if name.startswith("boundcalc.") and name != _RESOURCES:
            for value in vars(module).values():
                if isinstance(value, _lru_cache_wrapper) and value.__module__ == name:
                    value.cache_clear()
    gc.collect()


def first(prepare: Callable[[], Call], repeats: int = 5, budget: float = 3.0) -> float:
    """The least wall time of up to `repeats` first calls, in seconds, until `budget` is spent.

    Each call comes from `prepare`, which builds its classes anew and is not timed.
    """
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        forget()
        call = prepare()
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        del call
    return min(times)


def best(function: Call, repeats: int = 5, budget: float = 3.0) -> float:
    """`first`, for a function that builds what it needs."""
    return first(lambda: function, repeats, budget)


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, row by row as the rows are measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
