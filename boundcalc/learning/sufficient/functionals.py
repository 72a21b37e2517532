"""The random functionals: a function of the seed, drawn block by block and never stored."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from boundcalc import arguments as read
from boundcalc.data.arrays import Array, Matrix, as_array, dense
from boundcalc.errors import BoundcalcError, shown
from boundcalc.numeric.compiled import Int64s
from boundcalc.numeric.noise import normals
from boundcalc.rounding import UNIT
from boundcalc.workers import spread

Rows: TypeAlias = slice | ArrayLike | None  # some of the points: a slice, indices or a mask

BLOCK = 1024  # points; changing it changes every functional
_MOST_ENTRIES = 2**27  # of one block
FUNCTIONALS, WIDTH, CHECK = (2**31 + purpose for purpose in range(3))  # independent streams


@dataclass(frozen=True)
class Functionals:
    """f ↦ Γ·(f(x₁), …, f(xₙ))/√n, where Γ has `count` rows of independent standard normals.

    These three numbers are all that another process needs. With `seed=None`, Γ is the identity.

    >>> import boundcalc as bc
    >>> bc.Functionals(n=100, count=5, seed=1).count
    5
    """

    n: int
    count: int
    seed: int | None = 0

    def __post_init__(self) -> None:
        for name, least in (("n", 1), ("count", 1), ("seed", 0)):
            if name != "seed" or self.seed is not None:
                object.__setattr__(self, name, read.whole_number(getattr(self, name), name, least))
        if self.seed is None and self.count != self.n:
            raise BoundcalcError("seed=None keeps one statistic per point, so count must equal n")

    def measure(self, values: ArrayLike, rows: Rows = None) -> Array:
        """The statistics of one target, or of several.

        Args:
            values: The target's value at each point, or a matrix with one row per target.
                A data frame may have one column per target.
            rows: The points that `values` is for, if not all: a slice, indices or a mask. The
                results for the parts of a sample add up to that for the whole.
        """
        points = None if rows is None else self.points(rows)
        size = self.n if points is None else len(points)
        if not size and not np.size(values):
            return np.zeros((*np.shape(values)[:-1], self.count))
        array = as_array(values, "values")
        if array.ndim == 0 or array.shape == (size, 1):
            array = array.reshape(-1)
        elif hasattr(values, "columns"):
            if array.shape == (size, size):
                raise BoundcalcError(
                    "values is a square data frame; pass an array with one row per target, such as "
                    "table.to_numpy().T if each column is a target"
                )
            array = array.T if len(array) == size else array
        if array.ndim > 2 or array.shape[-1] != size:
            raise BoundcalcError(
                f"values has shape {array.shape}; pass {size} values, one per point, or a "
                "matrix with one such row per target (for part of the sample, pass rows= too)"
            )
        statistics = self.apply([np.atleast_2d(array).T], points).T
        if not np.isfinite(statistics).all():
            raise BoundcalcError("the statistics of values leave the range of floats; rescale them")
        return statistics[0] if array.ndim == 1 else statistics

    def points(self, rows: Rows) -> Int64s:
        """The indices that `rows` names."""
        if rows is None:
            return np.arange(self.n)
        wrong = f"rows must be a slice, indices or a mask of {self.n} entries, not {shown(rows)}"
        try:
            if isinstance(rows, slice):
                return np.arange(*rows.indices(self.n))
            given = np.atleast_1d(rows)
        except (TypeError, ValueError) as error:
            raise BoundcalcError(wrong) from error
        if not given.size or (given.dtype == bool and given.shape == (self.n,)):
            return np.flatnonzero(given)
        if given.ndim > 1 or given.dtype.kind not in "iu":
            raise BoundcalcError(wrong)
        if not -self.n <= given.min() <= given.max() < self.n:
            raise BoundcalcError(f"rows has an index outside the sample of {self.n} points")
        points = given.astype(np.int64) % self.n
        if len(np.unique(points)) < len(points):
            raise BoundcalcError("rows names a point twice; each may be measured only once")
        return points

    def apply(self, matrices: Sequence[Matrix], points: Int64s | None = None) -> Array:
        """The statistics of each column of the matrices, whose rows are these points, or all."""
        if self.seed is not None and self.count > (most := _MOST_ENTRIES // min(self.n, BLOCK)):
            raise BoundcalcError(
                f"measuring takes at most {most:,} functionals, not {self.count:,}; "
                "raise eps or lower noise_level"
            )
        total = np.zeros((self.count, sum(matrix.shape[1] for matrix in matrices)))
        if self.seed is None:
            total[slice(None) if points is None else points] = np.hstack(
                [dense(matrix) for matrix in matrices]
            )
            return total / math.sqrt(self.n)
        tasks: list[tuple[int, slice | Int64s, slice | Int64s]]
        if points is None:
            starts = range(0, self.n, BLOCK)
            tasks = [(i // BLOCK, slice(None), slice(i, i + BLOCK)) for i in starts]
        else:
            order = np.argsort(points)
            blocks, firsts = np.unique(points[order] // BLOCK, return_index=True)
            groups = zip(blocks.tolist(), np.split(order, firsts[1:]), strict=True)
            tasks = [(block, points[group] % BLOCK, group) for block, group in groups]

        def part(block: int, within: slice | Int64s, given: slice | Int64s) -> Array:
            entries = self._block(block)[:, within]
            return np.hstack([entries @ matrix[given] for matrix in matrices])

        for share in spread(part, tasks, None, 3.0 * BLOCK * self.count * len(tasks)):
            total += share
        return total / math.sqrt(self.n)

    def _block(self, index: int) -> Array:
        assert self.seed is not None
        width = min(BLOCK, self.n - index * BLOCK)
        return normals(self.count, width, self.seed, FUNCTIONALS, index)

    def matrix(self) -> Array:
        """Γ/√n, written out."""
        if self.seed is None:
            return np.eye(self.n) / math.sqrt(self.n)
        whole = np.empty((self.count, self.n))
        for start in range(0, self.n, BLOCK):
            whole[:, start : start + BLOCK] = self._block(start // BLOCK) / math.sqrt(self.n)
        return whole

    @property
    def operator_norm(self) -> float:
        """A bound on ‖Γ‖₂ that fails with probability below 10⁻³⁰⁰."""
        return 1.0 if self.seed is None else math.sqrt(self.count) + math.sqrt(self.n) + 38

    @property
    def rounding(self) -> float:
        """How far rounding can move the statistics of a function of norm 1."""
        operations = min(self.n, BLOCK) + self.n // BLOCK + 8
        size = 1.0 if self.seed is None else math.sqrt(self.count * self.n) + 38  # ‖Γ‖_F
        return operations * UNIT * size
