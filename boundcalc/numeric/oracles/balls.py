"""Linear functions with weights in an ℓp ball, and so RKHS balls through a factor of the kernel."""

from __future__ import annotations

import math

import numpy as np

from boundcalc.data.arrays import Array, Matrix, is_sparse
from boundcalc.data.sample import Sample
from boundcalc.numeric.compiled import Floats, Int64s
from boundcalc.numeric.noise import Kind, Noise
from boundcalc.numeric.oracles import base
from boundcalc.numeric.oracles.base import Maximisers, Moments, Parameters, Suprema
from boundcalc.numeric.oracles.projection import ProductOracle, projection
from boundcalc.rounding import UNIT, down, times, unit_for, up

_GRAM_SIDE = 2048  # past this, forming a Gram matrix costs more than the draws that it saves
_SPARSE_GRAM_WORK = 5e8


def one_hot(places: Int64s, size: int) -> Array:
    return 1.0 * (np.arange(size) == places[:, None])


def _or_one(divisors: Array) -> Array:
    return np.where(divisors > 0, divisors, 1)


def dual_norms(rows: Floats, q: float, sparsity: int | None) -> Array:
    """The ℓq norm of each row, or of its `sparsity` largest entries."""
    if q == math.inf:
        return np.maximum(rows.max(axis=1), -rows.min(axis=1)).astype(np.float64)
    if sparsity is not None and sparsity < rows.shape[1]:
        rows = np.partition(np.abs(rows), -sparsity, axis=1)[:, -sparsity:]
    if q == 2:
        return np.sqrt(np.einsum("ji,ji->j", rows, rows, dtype=np.float64))
    rows = np.abs(rows, dtype=np.float64)
    if q == 1:
        return rows.sum(axis=1)
    largest = rows.max(axis=1)
    rows /= _or_one(largest)[:, None]
    return largest * np.power(rows, q, out=rows).sum(axis=1) ** (1 / q)


def quadratic_moments(diagonal: Array, squares: float, kind: Kind, terms: int) -> Moments:
    """The moments of √(ξᵀGξ), from G's diagonal and the sum of its squared entries."""
    trace = float(diagonal.sum())
    if kind != "gaussian":
        squares = max(squares - float(diagonal @ diagonal), 0.0)
    variance = 2 * squares / trace**2 if trace else 0.0
    return Moments(math.sqrt(trace), variance, (8 * terms + 256) * UNIT)


def moment_ends(moments: Moments) -> tuple[float, float]:
    """Hölder's inequality from below, and Jensen's from above."""
    rms, variance, slack = moments
    return down(rms * (1 / math.sqrt(1 + variance) - 4 * slack)), up(rms * (1 + slack))


def gram_squares(matrix: Matrix) -> float | None:
    """The sum of the squared entries of the Gram matrix, where that is cheap."""
    if not is_sparse(matrix):
        if min(matrix.shape) > _GRAM_SIDE:
            return None
        gram = matrix.T @ matrix if matrix.shape[1] < len(matrix) else matrix @ matrix.T
        return float(np.einsum("ij,ij->i", gram, gram).sum())
    work, side = min(
        (np.square(np.diff(side.indptr), dtype=float).sum(), index)
        for index, side in enumerate((matrix, matrix.tocsc()))
    )
    if work > _SPARSE_GRAM_WORK:
        return None
    right = matrix.T.tocsr() if side else matrix
    left = right.T.tocsr()
    step = max(2**23 // left.shape[0], int(left.shape[0] * 2**23 / (work + 1)), 1)
    blocks = (left[at : at + step] @ right for at in range(0, left.shape[0], step))
    return float(sum(np.square(block.data).sum() for block in blocks))


class BallOracle(ProductOracle):
    """x ↦ w·x with ‖w‖ₚ ≤ 1 and at most `sparsity` weights not zero; q is the dual exponent."""

    symmetric, method = True, "the dual norm of the noise-weighted sum of the points"

    def __init__(
        self, points: Matrix, q: float, sparsity: int | None, kind: Kind, known_size: float = 0.0
    ) -> None:
        """A caller that passes `known_size`, the largest entry, also sets the moments itself."""
        self.matrix, self.p = points, math.inf if q == 1 else 1 / (1 - 1 / q)
        size = points.shape[1]
        self.kept = min(sparsity or size, size)
        self.parameter_radius = size ** max(0.5 - 1 / self.p, 0)
        self.is_ellipsoid = q == 2 and self.kept == size
        if is_sparse(points) and points.nnz:
            used, places = np.unique(points.indices, return_inverse=True)
            shape = points.shape[0], len(used)
            points = type(points)((points.data, places, points.indptr), shape=shape)
        dim = points.shape[1]
        q = 2 if dim == 1 else math.inf if sparsity == 1 else q  # the same class, more simply
        self.q, self.sparsity = q, sparsity if sparsity and sparsity < dim else None
        largest = known_size or max(float(points.max()), -float(points.min()))
        self.unit = unit_for(largest)
        self.use(projection(points, kind, self.unit))
        self.cost, self.width = self.cost + 3 * dim, self.width + dim
        # The ℓq norm is at most `norm_ratio` times the Euclidean one.
        self.norm_ratio = up((self.sparsity or dim) ** max(1 / q - 0.5, 0))
        spread = dual_norms(self.product.norms[None], q, self.sparsity)[0]
        self.radius = times(up(spread, self.n + dim), self.unit)
        self.error = times(self.product.precision + (dim + 64) * UNIT, self.radius)
        if q == math.inf:
            self.envelope = largest
        elif not known_size and kind != "given":
            self._read_gram(points if self.unit == 1 else points / self.unit, kind)

    def _read_gram(self, points: Matrix, kind: Kind) -> None:
        """Tighten the radius by ‖X‖₂⁴ ≤ ‖XXᵀ‖², and for a Euclidean ball find the moments."""
        squares = gram_squares(points)
        if squares is None:
            return
        terms = sum(points.shape) * min(points.shape)
        spectral = times(up(squares**0.25, terms), self.unit)
        self.radius = min(self.radius, times(spectral, self.norm_ratio))
        if self.q == 2 and self.sparsity is None:
            sparse = is_sparse(points)
            diagonal = (
                points.power(2).sum(axis=1) if sparse else np.einsum("ij,ij->i", points, points)
            )
            moments = quadratic_moments(diagonal, squares, kind, sum(points.shape))
            self.moments = moments._replace(rms=moments.rms * self.unit)

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        if self.q == math.inf:
            high, low = self.product.extremes(noise)
            norms = np.maximum(high, -low, dtype=np.float64)
        elif self.q == 2 and self.sparsity is None:
            norms = np.sqrt(self.product.squares(noise))
        else:
            norms = dual_norms(self.product(noise), self.q, self.sparsity)
        return (norms * self.unit,) * 2

    def known(self, kind: Kind) -> tuple[float, float]:
        """For q ≤ 2, Jensen's inequality bounds the mean by the ℓq norm of the columns' norms."""
        if self.moments is not None:
            return moment_ends(self.moments)
        norms, terms = self.product.norms, self.n + len(self.product.norms)
        jensen = dual_norms(norms[None], min(self.q, 2), None)[0] * self.unit
        if self.q == 1 and self.sparsity is None and kind == "gaussian":
            mean = jensen * math.sqrt(2 / math.pi)
            return down(mean, terms), up(mean, terms)
        return 0.0, up(jensen, terms)

    def compressed_error(self, precision: float, gap: float) -> float:
        rounding = times(self.error, max(precision / self.product.precision, 1))
        return up(rounding + times(gap * self.norm_ratio, self.unit))

    def argmax(self, c: Array) -> Maximisers:
        """The case of equality in Hölder's inequality, on the `kept` largest entries."""
        sizes = np.abs(c)
        if self.p == 1:
            best = one_hot(sizes.argmax(axis=1), c.shape[1])
        else:
            best = (sizes / _or_one(sizes.max(axis=1, keepdims=True))) ** (1 / (self.p - 1))
            if self.kept < c.shape[1]:
                np.put_along_axis(best, np.argsort(-sizes, axis=1)[:, self.kept :], 0, axis=1)
            best /= _or_one(np.linalg.norm(best, self.p, axis=1, keepdims=True))
        best *= np.sign(c)
        return best, -best

    def retracts(self, equations: int) -> bool:
        return self.p > 1 or self.matrix.shape[1] <= equations

    def retract(self, theta: Array, coefficients: Matrix) -> Array:
        """The ℓ1 ball lies in the hull of the sparse vectors."""
        p = self.p if self.kept == len(theta) else 1
        return theta / max(1.0, float(np.linalg.norm(theta, p)))

    def at(self, theta: Array, sample: Sample) -> Array:
        return sample.matrix @ theta


class InterceptOracle(base.BoundedOracle, base.ArgmaxOracle):
    """The constants from −1 to 1."""

    closed_under_reflection, cost, method = True, 10.0, "the sum of the noise"

    def __init__(self, n: int) -> None:
        super().__init__(n, n)
        self.matrix = np.ones((n, 1))

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        high = np.abs(noise.totals)
        return high, high

    def known(self, kind: Kind) -> tuple[float, float]:
        value = base.mean_absolute_sums(kind, self.n)[-1]
        return down(value, self.n), up(value, self.n)

    def argmax(self, c: Array) -> Maximisers:
        return np.sign(c), -np.sign(c)

    def retracts(self, equations: int) -> bool:
        return True

    def retract(self, theta: Array, coefficients: Matrix) -> Array:
        return theta.clip(-1, 1)

    def parameters(self, theta: Array) -> Parameters:
        return {"intercept": float(theta[0])}

    def at(self, theta: Array, sample: Sample) -> Array:
        return np.full(sample.n, theta[0])
