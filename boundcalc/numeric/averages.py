"""Exact Rademacher averages: the mean of the supremum over all 2ⁿ sign vectors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from boundcalc.data.arrays import Integers
from boundcalc.numeric.compiled import LANE_BITS
from boundcalc.numeric.noise import Noise, unpacked
from boundcalc.numeric.oracles.base import SupOracle, post_order, suprema, total_cost
from boundcalc.numeric.progress import summed
from boundcalc.rounding import UNIT
from boundcalc.symbolic.counts import mean_absolute_sum
from boundcalc.workers import spread

_TASK_WORK = 2**24  # rows × sign vectors
_TASK_PATTERNS = 32  # of the left half, which repay a task for building the tables of the right
_TABLE_ENTRIES = 2**22
_LABEL = "enumerating signs"


def sign_vectors(start: int, stop: int, n: int) -> NDArray[np.int8]:
    """The sign vectors with these numbers: bit i gives point i's sign."""
    return unpacked(np.arange(start, stop, dtype=np.uint64)[:, None], n)


def _digits(rows: Integers, largest: int, leading: int) -> tuple[NDArray[np.int64], int]:
    """Each entry times 2ᵏ in base 2²⁴, and k.

    A row's absolute sum is at most `largest`, and that of its first digits is below 2^leading.
    """
    from boundcalc.numeric.compiled.meet_in_the_middle import LIMB

    n, excess = rows.shape[1], largest.bit_length() - leading
    if excess <= 0:
        return rows.astype(np.int64)[:, None], 0
    excess += 1 + (n >> (leading - 1))  # rounding down adds up to one to each first digit
    limbs = -(-excess // LIMB)
    spare, size = limbs * LIMB - excess, limbs * LIMB // 8 + 4
    octets = b"".join([(x << spare).to_bytes(size, signed=True) for x in rows.ravel().tolist()])
    layout = np.dtype([("first", ">i4"), ("later", "u1", (limbs, LIMB // 8))])
    parts = np.frombuffer(octets, layout).reshape(rows.shape)
    later = parts["later"] @ (1 << np.arange(LIMB - 8, -1, -8))
    return np.dstack([parts["first"], later]).transpose(0, 2, 1).copy(), spare


def table_mean(rows: Integers, n_jobs: int | None) -> Fraction:
    """E max over rows of ⟨signs, row⟩, by meeting in the middle."""
    from boundcalc.numeric.compiled.meet_in_the_middle import LIMB, winning_signs

    rows = rows - rows.sum(axis=0) // len(rows)
    absolute = np.abs(rows)
    sizes, largest = absolute.sum(axis=0), int(absolute.sum(axis=1).max())
    varying = np.argsort(sizes)[np.count_nonzero(sizes == 0) :]  # the least go in the lanes
    idle = np.zeros((len(rows), max(LANE_BITS - len(varying), 0)), rows.dtype)
    rows = np.hstack([idle, rows[:, varying]])
    size, n = rows.shape
    digits, spare = _digits(rows, largest, 30 - (size - 1).bit_length())
    split = LANE_BITS + min((n - LANE_BITS) // 2, max((_TABLE_ENTRIES // size).bit_length() - 1, 0))
    patterns = 2 ** (n - split)
    step = min(max(_TASK_WORK // (size << split), _TASK_PATTERNS), _TABLE_ENTRIES // size)
    step = 1 << step.bit_length() - 1  # so that the tasks are equal, and even in number
    tasks = [(digits, split, at, min(at + step, patterns)) for at in range(0, patterns, step)]
    won = summed(spread(winning_signs, tasks, n_jobs, 0.05 * size * 2**n), len(tasks), _LABEL)
    by_digit = np.einsum("fi,fki->k", won, digits).tolist()  # 2³⁰ wins in all, of sums below 2³⁰
    return Fraction(sum(x << LIMB * k for k, x in enumerate(by_digit[::-1])), 2 ** (n + spare))


def _binomials(k: int) -> Iterator[int]:
    return accumulate(range(k), lambda ways, i: ways * (k - i) // (i + 1), initial=1)


def grouped_mean(columns: Integers, repeats: Sequence[int]) -> Fraction:
    """The same where column j stands for `repeats[j]` points, whose signs only matter in sum."""
    sums, ways = np.zeros((1, len(columns)), object), np.ones(1, object)
    for column, k in zip(columns.T, repeats, strict=True):
        steps = np.outer(np.arange(-k, k + 1, 2).astype(object), column)
        sums = (sums[:, None] + steps).reshape(-1, len(columns))
        ways = np.outer(ways, np.array(list(_binomials(k)), object)).reshape(-1)
    return Fraction(ways @ sums.max(axis=1), 2 ** sum(repeats))


def _widths(program: Sequence[SupOracle], start: int, stop: int, grid: int | None) -> Fraction:
    """The sum of the suprema at ±ξ for some ξ; each pair's is a multiple of 1/grid, if given."""
    signs = sign_vectors(start, stop, program[-1].n).astype(np.float64)
    plus, minus = suprema(program, Noise(signs))
    if grid is None:
        return Fraction(math.fsum((plus + minus) / len(plus))) * len(plus)
    return Fraction(int(np.rint((plus + minus) * grid).astype(np.int64).sum()), grid)


def oracle_mean(oracle: SupOracle, grid: int | None, n_jobs: int | None) -> Fraction | float:
    """E sup ⟨signs, f⟩. It is a Fraction if the suprema lie on a grid coarser than rounding."""
    if grid is not None and 8 * oracle.n * Fraction(oracle.error + UNIT * oracle.radius) * grid > 1:
        grid = None
    program, half = post_order(oracle), 2 ** (oracle.n - 1)
    width = oracle.n + max(part.width for part in program)
    step = min(max(2**20 // width, 1), 4096)
    tasks = [(program, at, min(at + step, half), grid) for at in range(0, half, step)]
    work, threaded = half * total_cost(oracle), all(p.threaded for p in program)
    mean = summed(spread(_widths, tasks, n_jobs, work, threaded), len(tasks), _LABEL) / (2 * half)
    return float(mean) if grid is None else mean


def walk_maximum(groups: Sequence[int]) -> Fraction:
    """E max(0, S₁, S₂, …) for a walk whose j-th step is the sum of `groups[j]` signs."""
    n = sum(groups)
    if len(groups) == n:  # Spitzer's formula Σ E|Sₖ|/(2k), summed
        return (mean_absolute_sum(n) + mean_absolute_sum(n + 1) - 1) / 2
    counts = np.ones(1, object)  # of paths, by the value of Lindley's W ← max(W + step, 0)
    for size in groups:
        for _ in range(size):
            counts = np.append(counts, [0, 0]) + np.append([0, 0], counts)
        counts = np.append(np.array([counts[: size + 1].sum()], object), counts[size + 1 :])
    return Fraction(int((counts * np.arange(len(counts), dtype=object)).sum()), 2**n)
