"""Squares and products of Euclidean balls, and products of any class with a few functions."""

from __future__ import annotations

import numpy as np

from boundcalc.data.arrays import Array
from boundcalc.data.statistics import norm, spans
from boundcalc.numeric.noise import Noise
from boundcalc.numeric.oracles.base import SupOracle, Suprema, post_order, suprema, total_cost
from boundcalc.rounding import UNIT, times, up

_OUTER_ENTRIES = 2**20


class QuadraticOracle(SupOracle):
    """(w·a)(v·b) for w and v in unit balls, with v = w if it is a `square`.

    With M = Σ ξᵢaᵢbᵢᵀ the supremum is ‖M‖, or for a square max(0, λ_max(M)). The features of each
    point have norm at most 1, and the members that they give are within `gap` of the true ones.
    """

    method = "the extreme eigenvalues of the noise-weighted sum of outer products"
    batch = 128

    def __init__(self, a: Array, b: Array, gap: float, *, square: bool) -> None:
        self.a, self.b, self.n, self.square, self.symmetric = a, b, len(a), square, not square
        sides = a.shape[1], b.shape[1]
        sizes = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
        self.centre, moved = sizes / 2 if square else 0.0, up(gap * (2 + gap))
        self.envelope = (sizes - self.centre) * (1 + 4 * (sum(sides) + 4) * UNIT) + moved
        self.radius = norm(self.envelope, self.n)
        self.error = times(4 * (self.n + 64 * sum(sides)) * UNIT, self.radius) + moved
        self.entries = (
            np.tril_indices(sides[0]) if a is b else tuple(np.indices(sides).reshape(2, -1))
        )
        self.width = self.n + 3 * sides[0] * sides[1]
        self.cost = sides[0] * sides[1] * (self.n / 30 + 60 + min(sides) / 4) + 2 * self.n

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        (i, j), values = self.entries, noise.values
        blocks = spans(self.n, max(_OUTER_ENTRIES // len(i), 1))
        M = np.zeros((noise.draws, self.a.shape[1], self.b.shape[1]))
        M[:, i, j] = sum(values[:, at] @ (self.a[at].T[i] * self.b[at].T[j]).T for at in blocks)
        if self.a is not self.b:
            return (np.linalg.svd(M, compute_uv=False)[:, 0].astype(np.float64),) * 2
        spectra, moved = np.linalg.eigvalsh(M), noise.dot(self.centre)
        high, low = np.maximum(spectra[:, -1], 0), np.maximum(-spectra[:, 0], 0)
        return (high - moved, low + moved) if self.square else (np.maximum(high, low),) * 2


class WeightedOracle(SupOracle):
    """The products h·f, where ⟨ξ, h·f⟩ = ⟨hξ, f⟩ and each h is within `doubt` of one of the `rows`.

    The oracle for f takes any real vectors.
    """

    method = "one factor's oracle, on the noise times each corner of the other"

    def __init__(self, inner: SupOracle, rows: Array, doubt: float) -> None:
        self.program, self.rows, self.n = post_order(inner), rows, inner.n
        self.symmetric, largest = inner.symmetric, np.abs(rows).max(axis=0) + doubt
        size = up(inner.radius + norm(inner.centre, self.n) + inner.centre_error)
        self.radius = times(float(largest.max()), size)
        self.envelope = largest * np.minimum(
            inner.envelope + np.abs(inner.centre) + inner.centre_error, size
        )
        self.envelope *= 1 + 4 * UNIT
        rounding = inner.error + inner.centre_error + times((self.n + 4) * UNIT, size)
        self.error = times(float(largest.max()), rounding) + times(doubt, size)
        self.cost = len(rows) * (total_cost(inner) + self.n)
        self.width = self.n + max(part.width for part in self.program)
        self.batch = max(part.batch for part in self.program)
        self.threaded = all(part.threaded for part in self.program)

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        high = low = np.full(noise.draws, -np.inf)
        for row in self.rows:
            weighted = Noise(noise.values * row)
            (plus, minus), moved = (
                suprema(self.program, weighted),
                weighted.dot(self.program[-1].centre),
            )
            high, low = np.maximum(high, plus + moved), np.maximum(low, minus - moved)
        return high, low
