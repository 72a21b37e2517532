"""Finite classes: a table with one row per function."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from boundcalc.data.arrays import Array, Matrix
from boundcalc.data.sample import OnArrays, Sample, Table, finite_summary
from boundcalc.data.statistics import norm, spans
from boundcalc.numeric.compiled import LANES, Wanted, Words
from boundcalc.numeric.noise import Kind, Noise, PackedSigns, unpacked, word_count
from boundcalc.numeric.oracles import base
from boundcalc.numeric.oracles.balls import one_hot
from boundcalc.numeric.oracles.base import Maximisers, Parameters, SupOracle, Suprema
from boundcalc.numeric.oracles.composite import in_range
from boundcalc.numeric.oracles.projection import TABLE_PRECISION, ProductOracle, projection
from boundcalc.rounding import UNIT, times, unit_for, up
from boundcalc.workers import in_memory, serial_blas

# Entries up to which packing bits does not pay. Stored counts depend on the figure for normals.
_SMALL = {"rademacher": 2**12, "gaussian": 2**15, "given": math.inf}
_ROWS = 512  # functions whose running sums stay in cache together


def finite(rows: Array, kind: Kind) -> tuple[SupOracle, list[Matrix]]:
    """The oracle for the rows of a matrix, and the least that must be hashed to tell them apart."""
    if rows.size > _SMALL[kind]:
        first = rows[0, 0]
        second = next((row[row != first][0] for row in rows if (row != first).any()), first)
        low, high = sorted((first, second))
        is_scalable = low < high and 1e-280 < max(high, -low) < 1e280
        if is_scalable and (packed := _packed(rows, low, high)) is not None:
            oracle = PatternOracle(packed, rows.shape[1], kind)
            contents = [np.array([low, high, oracle.n]), packed.astype("<u8").view("<u4")]
            return in_range(oracle, Fraction(low), Fraction(high)), contents
    return TableOracle(rows, kind), [rows]


def _packed(rows: Array, low: float, high: float) -> Words | None:
    """A set bit for each `high`; None if there is a third value."""
    from boundcalc.numeric.compiled.products import pack_two_values

    packed = np.empty((len(rows), word_count(rows.shape[1])), np.uint64)
    tasks = [(rows[at], low, high, packed[at]) for at in spans(len(rows), len(rows) // 4 + 1)]
    return packed if all(in_memory(pack_two_values, tasks, 0.5 * rows.size)) else None


def _massart(radius: float, size: int) -> float:
    return times(radius, math.sqrt(2 * math.log(size)))


class ListedOracle(SupOracle):
    """Functions within `error_bound` of `first` plus a row of `differences`, as rounded.

    Unless `exact`, they are only some members of the class, and `radius` is theirs alone.
    """

    def __init__(
        self, first: Array, differences: Array, error_bound: float, kind: Kind, exact: bool
    ) -> None:
        inner, _ = finite(differences, kind)
        self.parts, self.n, self.cost, self.exact = (inner,), inner.n, 0.0, exact
        self.method = "listing the members" if exact else f"listing {len(differences)} members"
        slack = (
            times(error_bound, math.sqrt(self.n))
            + times(4 * UNIT, inner.radius)
            + inner.centre_error
        )
        self.radius, self.error = up(inner.radius + slack), up(inner.error + slack)
        self.envelope = (inner.envelope + slack) * (1 + UNIT)
        self.centre = first + inner.centre
        self.centre_error = times(2 * UNIT, norm(first, self.n) + norm(inner.centre, self.n))

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        return parts[0]


def _mean(rows: Array) -> Array:
    """Stored counts can depend on its last digits, through the eigenvectors of a covariance."""
    with serial_blas():
        return np.full(len(rows), 1 / len(rows)) @ rows


class TableOracle(ProductOracle):
    """Real values, about their mean; θ weighs the rows. `functions` give them on new points."""

    method = "the best row of a matrix product"

    def __init__(self, rows: Array, kind: Kind, functions: Sequence[OnArrays | Table] = ()) -> None:
        self.size, self.matrix, self.functions = len(rows), rows.T, functions
        passes = (np.minimum.reduce, rows), (np.maximum.reduce, rows), (_mean, rows)
        low, high, mean = in_memory(operator.call, passes, 1.5 * rows.size)
        self.centre = np.minimum(np.maximum(mean, low), high)
        self.envelope = np.maximum(high - self.centre, self.centre - low) * (1 + 2 * UNIT)
        self.unit = unit_for(float(self.envelope.max()))
        self.use(projection(rows.T, kind, self.unit, self.centre))
        self.radius = times(up(self.product.norms.max(), self.n), self.unit)
        self.error = times(self.product.precision, self.radius)

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        (high, low), unit = self.product.extremes(noise), np.float64(self.unit)
        return high * unit, low * -unit

    def known(self, kind: Kind) -> tuple[float, float]:
        return 0.0, _massart(self.radius, self.size)

    def compressed_error(self, precision: float, gap: float) -> float:
        return up(times(precision, self.radius) + times(gap, self.unit))

    def argmax(self, c: Array) -> Maximisers:
        return one_hot(c.argmax(axis=1), self.size), one_hot(c.argmin(axis=1), self.size)

    def directions(self) -> Matrix:
        return self.matrix - self.matrix[:, :1]

    def at(self, theta: Array, sample: Sample) -> Array:
        if not self.functions:
            raise base.only_on_the_sample("part of the class is known only by its values")
        return theta @ finite_summary(self.functions, sample).table


class ConstantOracle(TableOracle):
    """The function 1."""

    def __init__(self, n: int) -> None:
        super().__init__(np.ones((1, n)), "given")

    def parameters(self, theta: Array) -> Parameters:
        return {"constant": float(theta[0])}

    def at(self, theta: Array, sample: Sample) -> Array:
        return np.full(sample.n, theta[0])


class PatternOracle(base.BoundedOracle):
    """±1 values, packed like signs: a set bit is +1.

    No product is formed. Against signs the Hamming distance decides, and otherwise the bits select
    precomputed sums of the noise.
    """

    method = "the best of the packed sign patterns"

    def __init__(self, packed: Words, n: int, kind: Kind) -> None:
        super().__init__(n, 0)
        self.size, self.kind, self.packed = len(packed), kind, packed
        farthest = np.bitwise_count(packed ^ packed[0]).sum(axis=1).max()
        if 8 * farthest < n:  # the functions are close to one another
            self.centre = unpacked(packed[:1], n)[0].astype(np.float64)
            self.radius, self.envelope = up(2 * math.sqrt(farthest)), 2.0
        rounding = {"rademacher": 0.0, "gaussian": TABLE_PRECISION, "given": n * UNIT}[kind]
        self.error = times(rounding + n * UNIT, norm(2.0, n))
        per_row = n / 800 + 0.2 if kind == "rademacher" else n / 100 + 0.5
        self.cost, self.width, self.batch = self.size * per_row + n / 4, n // 8 + _ROWS, LANES

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        high, low = np.full(noise.draws, -np.inf), np.full(noise.draws, np.inf)
        for sums in self._sums(noise):
            high, low = np.maximum(high, sums.max(axis=0)), np.minimum(low, sums.min(axis=0))
        moved = noise.dot(self.centre)
        return high - moved, moved - low

    @cached_property
    def _as_draws(self) -> list[Words]:
        """Blocks of functions, laid out as `signed_sums` takes signs."""
        return [self.packed[at].T.copy() for at in spans(self.size, _ROWS)]

    def _sums(self, noise: Noise) -> Iterator[Array]:
        """Rows of sums, one column per draw, that include the extremes over the functions."""
        from boundcalc.numeric.compiled.products import extreme_distances, signed_sums

        if isinstance(noise, PackedSigns):
            yield self.n - 2.0 * extreme_distances(noise.words, self.packed)
            return
        if self.kind == "given":
            blocks = (self.packed[at] for at in spans(self.size, _ROWS))
            yield from (unpacked(block, self.n) @ noise.values.T for block in blocks)
            return
        tiles = noise.tiles()
        starts = np.zeros(len(tiles), np.int64)
        for words in self._as_draws:
            sums = signed_sums(words, tiles, starts, (self.n, noise.draws), Wanted.PRODUCT.value)
            yield sums[:, : noise.draws]

    def known(self, kind: Kind) -> tuple[float, float]:
        return 0.0, _massart(self.radius, self.size)
