"""Confidence intervals for the mean of a supremum, valid at every look.

Each bound comes from a non-negative supermartingale, so by Ville's inequality it may be consulted
after any number of draws, and the decision to stop may depend on it. Each end gets half of δ.

A draw Z is the mean of the suprema at ξ and at −ξ, so its mean is the complexity c. If all members
lie within Euclidean distance ρ of one vector, Z − c is σ-sub-Gaussian with σ = ρ/n for normals and
√2·ρ/n for signs, by the concentration lemma under the rule `union-by-concentration`. For signs,
bounded differences also give σ² = Σ bᵢ²/n² if the values at point i lie within bᵢ of that vector.

Every inequality is monotone in the draws, so a value that errs low (a heuristic's, or one less its
rounding error) may stand in for the true one at the lower end, and likewise at the upper. Each
oracle bounds its own rounding error for any order of summation. Functions are measured from a
centre and scaled by a power of two, so offsets and scales such as 10¹⁵⁰ cost no precision.
"""

from __future__ import annotations

import math

import numpy as np

from boundcalc.data.arrays import Array
from boundcalc.numeric.oracles.base import Moments
from boundcalc.rounding import UNIT, down, times, up

_LINES = np.arange(14)
_CLIPS = 2.6 + 0.3 * _LINES  # t: where the tail is cut, in units of σ
_STAKES = 0.75 / 2.0**_LINES  # λ·t
_RATES = _STAKES / _CLIPS  # λ
_CURVATURES = np.array([up(-math.log1p(-stake)) - stake for stake in _STAKES]) / _CLIPS**2
_TAILS = np.exp(-(_CLIPS**2) / 2 - 1) / _CLIPS  # above E(Y − t)₊ for a 1-sub-Gaussian Y
_SHARES = 1 / ((_LINES + 1) * (_LINES + 2))
_FEW = 64  # up to this many draws the variance cannot help, and gets no share of the level
_MIXING = 16


class SubGaussian:
    """For draws that are σ-sub-Gaussian: each end fails with probability at most exp(−x).

    `planned` is the number of draws if that is fixed in advance; only the last look then counts.

    Let σ = 1, and let D and V be the mean and the variance of m draws of Y = Z − c. Two bounds
    share the level.

    Concentration. exp(λmD − mλ²/2) is a supermartingale. For a planned m, λ = √(2x/m) gives
    D ≤ √(2x/m). Otherwise the average over λ ~ N(0, 1/16) gives
    D ≤ √((m + 16)(2x + ln(1 + m/16)))/m.

    Variance. Fix t > 0 and 0 < u < 1, and put λ = u/t and q = (−ln(1 − u) − u)/t². Since
    (ln(1 + s) − s)/s² increases in s, exp(λy − qy²) ≤ 1 + λy for y ≥ −t. The left side increases
    for y < 0, so it is at most 1 + λ·max(y, −t) for all y. Under Y that has mean at most 1 + λb,
    where b = E(−Y − t)₊ ≤ exp(−t²/2 − 1)/t by s₊ ≤ exp(ts − 1)/t. Hence
    D ≤ (x/m + q(V + D²))/λ + b. The first bound goes in for D on the right, and the result is fed
    back a few times. Fourteen fixed pairs (t, u) share this part of the level.
    """

    method = "sub-Gaussian concentration in the noise, sharpened by the observed variance"

    def __init__(self, deviation: float, x: float, planned: int | None) -> None:
        self.deviation, self.x, self.planned = deviation, x, planned
        self.count, self.total, self.squares, self.error = 0, 0.0, 0.0, 0.0

    def add(self, values: Array, error: float) -> None:
        """Count further draws, each within `error` of its true value."""
        scaled = values / self.deviation
        self.count += len(scaled)
        self.total += float(scaled.sum())
        self.squares += float(np.square(scaled).sum())
        self.error = max(self.error, error)

    def interval(self) -> tuple[float, float, float]:
        """The lower end, a point estimate and the upper end."""
        m = self.count
        mean, second = self.total / m, self.squares / m
        slack = 4 * (m + 8) * UNIT
        variance = max(second - mean * mean, 0.0) + slack * second
        half = up(self._half_width(variance) + slack * math.sqrt(second))
        margin = up(times(half, self.deviation) + self.error)
        value = mean * self.deviation
        return down(value - margin), value, up(value + margin)

    def _half_width(self, variance: float) -> float:
        m, few = self.count, self.planned is not None and self.planned < _FEW
        x = self.x if few else self.x + math.log(2)
        if self.planned is None:
            half = math.sqrt((m + _MIXING) * (2 * x + math.log1p(m / _MIXING))) / m
        else:  # the tangent at the planned count, where it is √(2x/m)
            half = math.sqrt(x / 2 / self.planned) * (1 + self.planned / m)
        if few:
            return half
        base = ((x - np.log(_SHARES)) / m + _CURVATURES * variance) / _RATES + _TAILS
        growth = _CURVATURES / _RATES
        for _ in range(5):
            half = min(half, float((base + growth * half**2).min()))
        return half


class Betting:
    """For draws that may fall short of non-negative true ones; it gives only a lower end.

    If their mean is μ, the product of 1 − λ + λZ/μ is a martingale, and so is its mean over some λ.
    """

    method = "betting against each smaller mean, as the draws are not negative"
    stakes = np.array([0.99, 0.8, 0.45, 0.2, 0.08, 0.02])[:, None]

    def __init__(self, x: float) -> None:
        self.x, self.blocks = x + math.log(len(self.stakes)), list[Array]()

    def add(self, values: Array, error: float) -> None:
        self.blocks.append(np.maximum(values - error, 0))

    def interval(self) -> tuple[float, float, float]:
        values = np.concatenate(self.blocks)
        mean, low, high = float((values / len(values)).sum()), 0.0, 1.0
        for _ in range(16 if mean else 0):
            share = (low + high) / 2
            logs = np.log1p(self.stakes * (values / mean / share - 1)).sum(axis=1)
            refuted = np.logaddexp.reduce(logs) > self.x + 2**-30 * len(values)
            low, high = (share, high) if refuted else (low, share)
        return down(low * mean), mean, math.inf


class Residuals:
    """For a norm of the noise with known second and fourth moments.

    With z = Z/rms and a² = E z⁴, both of these hold identically, with non-negative last terms:
        z = (1 + z²)/2 − (z − 1)²/2,    z = 3z²/(2a) − z⁴/(2a³) + z(z − a)²(z + 2a)/(2a³).
    So each end needs only a lower bound on the mean of a small non-negative residual X. The product
    of (1 + λX)/(1 + λ·E X) over the draws is a martingale, which gives one; nine fixed λ share the
    level. For Z = √(ξᵀGξ), a² = 1 + 2ΣGᵢⱼ²/(tr G)², without the diagonal for signs.
    """

    method = "the exact second and fourth moments, with the residuals as control variates"
    lines = 9

    def __init__(self, moments: Moments, x: float) -> None:
        self.moments, self.x = moments, x + math.log(self.lines)
        self.rates = 2 / max(moments.variance, 1e-6) / 3.0 ** np.arange(self.lines)
        self.count, self.gap, self.logs = 0, 0.0, np.zeros((2, self.lines))

    def add(self, values: Array, error: float) -> None:
        rms, variance, _ = self.moments
        z, a = values / rms, math.sqrt(1 + variance)
        error_bound = error / rms + 4 * UNIT * (z + a)
        least = np.maximum(z - error_bound, 0)
        below = (
            least * np.maximum(np.abs(z - a) - error_bound, 0) ** 2 * (least + 2 * a) / (2 * a**3)
        )
        above = np.maximum(np.abs(z - 1) - error_bound, 0) ** 2 / 2
        residuals = np.zeros((2, 1, len(z) + -len(z) % 16))
        residuals[:, 0, : len(z)] = below, above
        factors = np.minimum(residuals, 1e9) * self.rates[:, None]
        factors += 1  # sixteen of them stay below 10²⁴⁵
        self.logs += np.log(factors.reshape(2, self.lines, 16, -1).prod(axis=2)).sum(axis=2)
        self.count += len(z)
        self.gap += float(np.square(z - 1).sum()) / 2

    def interval(self) -> tuple[float, float, float]:
        rms, variance, slack = self.moments
        logs = self.logs * (1 - (self.count + 64) * UNIT) - 16 * self.count * UNIT
        means = (np.expm1((logs - self.x) / self.count) / self.rates).max(axis=1)
        below, above = np.maximum(means, 0)
        lower = 1 / math.sqrt(1 + variance) + below - 4 * slack
        return down(rms * lower), rms * (1 - self.gap / self.count), up(rms * (1 - above + slack))
