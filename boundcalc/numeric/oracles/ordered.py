"""Classes that see a sample only through its order: thresholds, intervals and stumps."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from boundcalc.data.arrays import Array, Entries, Flags, Matrix, dense, is_sparse
from boundcalc.data.sample import Sample
from boundcalc.numeric.compiled import LANES, Int32s, Int64s, Sums
from boundcalc.numeric.noise import Kind, Noise
from boundcalc.numeric.oracles import base
from boundcalc.numeric.oracles.base import BoundedOracle, Maximisers, Parameters, Suprema
from boundcalc.numeric.restriction import Restriction
from boundcalc.rounding import down, up
from boundcalc.workers import spread

_CACHED_BYTES = 2**17  # of noise, summed in one call


class Chains(NamedTuple):
    """Lists of points, end to end. `cuts` marks the last of each run of equal values."""

    order: Int32s
    cuts: Flags
    starts: Int64s


def sorted_axis(values: Array) -> tuple[Int32s, Flags]:
    """The points from the greatest value down, and the cuts between them."""
    order = np.argsort(-values)
    ranked = values[order]
    return order.astype(np.int32), np.append(ranked[1:] != ranked[:-1], True)


def chains_of(axes: Iterable[tuple[Int32s, Flags]]) -> Chains:
    orders, cuts = zip(*axes, strict=True)
    return Chains(np.concatenate(orders), np.concatenate(cuts), np.cumsum([0, *map(len, orders)]))


def feature_chains(points: Matrix) -> Chains:
    """Chains whose prefixes give every split on one feature, up to complement.

    A sparse feature has two chains, which come in from either end and stop short of the zeros.
    """
    if not is_sparse(points):
        return chains_of(spread(sorted_axis, zip(points.T), None, 30.0 * points.size))
    entries = points.tocoo()
    kept = entries.data != 0
    rows, sizes = entries.row[kept], np.abs(entries.data[kept])
    chain = 2 * entries.col[kept].astype(np.int64) + (entries.data[kept] > 0)
    order = np.lexsort((-sizes, chain))
    ends = np.diff(chain[order], append=-1) != 0
    cuts = ends | (np.diff(sizes[order], append=0) != 0)
    return Chains(rows[order].astype(np.int32), cuts, np.append(0, np.flatnonzero(ends) + 1))


class ChainOracle(BoundedOracle):
    """The indicators of the prefixes of some chains, or of all their `intervals`."""

    low, batch, intervals = 0, LANES, False

    def __init__(self, chains: Chains, n: int, kind: Kind) -> None:
        super().__init__(n, 0 if kind == "rademacher" else 4 * n)
        self.chains, self.signs = chains, kind == "rademacher"
        self.cost = (len(chains.order) + n) * (0.15 if self.signs else 0.5) + 200

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        from boundcalc.numeric.compiled.running_sums import interval_range, prefix_range

        loop = interval_range if self.intervals else prefix_range
        in_cache = _CACHED_BYTES // (self.n * (1 if self.signs else 8))
        size = LANES * max(-(-min(in_cache, noise.draws) // LANES), 1)
        shape = -(-noise.draws // size), 2, size
        sums: Sums = np.zeros(shape, np.int32 if self.signs else np.float64)
        for batch, out in zip(noise.batches(size), sums, strict=True):
            loop(batch.by_point(), *self.chains, out)
        high, low = sums.transpose(1, 0, 2).reshape(2, -1)[:, : noise.draws] - noise.totals / 2
        return high, -low


class StumpOracle(ChainOracle):
    """±1 thresholds on any feature, facing either way."""

    low, closed_under_reflection, method = -1, True, "running sums along each sorted feature"

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        high = 2 * np.maximum(*super().sup(noise))
        return high, high


class SlabOracle(ChainOracle):
    """The indicators of boxes, with a chain for each slab."""

    intervals, method = True, "the best interval of the sorted sample"


class LevelOracle(BoundedOracle, base.ArgmaxOracle):
    """Functions into [0, 1]; θ holds their level at each distinct point, or knot."""

    low, full_rank = 0, True

    def sort(self, restriction: Restriction) -> Chains:
        """On the line, the one chain; the knots follow from it, in ascending order."""
        self.given = restriction.numbers.given
        self.chains = chains_of([sorted_axis(restriction.line)])
        self.parameter_radius = math.sqrt(np.count_nonzero(self.chains.cuts))
        return self.chains

    @cached_property
    def knots(self) -> Entries:
        return dense(self.given)[self.chains.order[self.chains.cuts][::-1], 0]

    @cached_property
    def places(self) -> Int64s:
        """Each point's knot."""
        places = np.empty(self.n, np.int64)
        places[self.chains.order[::-1]] = np.cumsum(self.chains.cuts[::-1]) - 1
        return places

    @cached_property
    def matrix(self) -> Matrix:
        from scipy.sparse import csr_array

        return csr_array((np.ones(self.n), self.places, np.arange(self.n + 1)))

    def parameters(self, theta: Array) -> Parameters:
        return {"knots": self.knots, "levels": theta}

    def retracts(self, equations: int) -> bool:
        return len(self.knots) <= equations


class StepOracle(ChainOracle, LevelOracle):
    """Mixtures of indicators on the line."""

    def __init__(self, restriction: Restriction, kind: Kind) -> None:
        super().__init__(self.sort(restriction), restriction.n, kind)

    def at(self, theta: Array, sample: Sample) -> Array:
        """Each level holds up to the next knot."""
        knots, points = self.knots[1:], dense(sample.numbers.given)[:, 0]
        if knots.dtype != points.dtype:  # NumPy would compare them as floats
            knots, points = knots.astype(object), points.astype(object)
        return theta[np.searchsorted(knots, points, side="right")]


def _running_sums(c: Array) -> Array:
    sums = np.zeros((len(c), c.shape[1] + 1))
    np.cumsum(c, axis=1, out=sums[:, 1:])
    return sums


class ThresholdOracle(StepOracle):
    """Thresholds, whose mixtures are the non-decreasing functions."""

    method = "running sums along the sorted sample"

    def known(self, kind: Kind) -> tuple[float, float]:
        """Without ties, Spitzer's formula: E max(0, S₁, …, Sₙ) = Σ E|Sₖ|/(2k)."""
        value = (base.mean_absolute_sums(kind, self.n) / np.arange(1, self.n + 1)).sum() / 2
        return down(value, 2 * self.n) * bool(self.chains.cuts.all()), up(value, 2 * self.n)

    def argmax(self, c: Array) -> Maximisers:
        sums, places = _running_sums(c), np.arange(c.shape[1])
        high, low = (places >= start[:, None] for start in (sums.argmin(1), sums.argmax(1)))
        return 1.0 * high, 1.0 * low

    def retract(self, theta: Array, coefficients: Matrix) -> Array:
        from scipy.optimize import isotonic_regression

        return np.maximum.accumulate(isotonic_regression(theta).x).clip(0, 1)


class IntervalOracle(StepOracle):
    """Intervals, whose mixtures are the functions ≥ 0 that rise from 0 by at most 1 in all."""

    intervals, argmax_cost, method = True, 25.0, SlabOracle.method

    def argmax(self, c: Array) -> Maximisers:
        sums = _running_sums(c)
        return _best_interval(sums), _best_interval(-sums)

    def retract(self, theta: Array, coefficients: Matrix) -> Array:
        levels = theta.clip(0)
        return levels / max(1.0, np.diff(levels, prepend=0).clip(0).sum())


def _best_interval(sums: Array) -> Array:
    places = np.arange(sums.shape[1])
    end = (sums - np.minimum.accumulate(sums, axis=1)).argmax(axis=1)[:, None]
    start = np.where(places <= end, sums, np.inf).argmin(axis=1)[:, None]
    return 1.0 * ((start <= places) & (places < end))[:, :-1]


class VariationOracle(BoundedOracle):
    """Functions into [0, 1] on the line, of total variation at most v.

    Each is a mixture of its level sets, whose mean number of changes is its variation. So the
    supremum is the concave envelope, at v, of the best sums over sets with k changes. Two sets that
    tie in the Lagrangian are joined by flips of one interval each, so k within 2 of v suffice.
    """

    low, closed_under_reflection = 0, True
    method = "dynamic programming along the sorted sample"

    def __init__(self, restriction: Restriction, variation: Fraction) -> None:
        super().__init__(restriction.n, 8 * restriction.n + 32)
        self.order, cuts = sorted_axis(restriction.line)
        self.starts = np.append(0, np.flatnonzero(cuts)[:-1] + 1)
        self.changes, share = divmod(min(variation, Fraction(len(self.starts) - 1)), 1)
        self.share = float(share)
        self.cost = 12.0 * self.n + len(self.starts) * (self.changes + 3)
        self.width = 3 * (self.n + self.changes + 3)

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        from boundcalc.numeric.compiled.variation import best_sets

        k, best = self.changes, np.empty((self.changes + 3, noise.draws))
        sums = noise.by_point()[self.order].astype(np.float64)
        best_sets(sums if len(self.starts) == self.n else np.add.reduceat(sums, self.starts), best)
        chords = [
            best[i] + (best[j] - best[i]) * ((k - i + self.share) / (j - i))
            for i, j in ((k, k + 1), (k, k + 2), (k - 1, k + 1))
            if i >= 0
        ]
        high = np.max(chords, axis=0) - noise.totals / 2
        return high, high
