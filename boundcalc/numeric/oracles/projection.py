"""The product of a block of noise with a fixed matrix, and how far rounding can move it."""

from __future__ import annotations

import copy
import math

import numpy as np

from boundcalc.data.arrays import Array, Matrix, is_sparse
from boundcalc.data.statistics import spans
from boundcalc.numeric.compiled import LANES, PANEL, Floats
from boundcalc.numeric.noise import Kind, Noise, PackedSigns
from boundcalc.numeric.oracles.base import ArgmaxOracle, SupOracle
from boundcalc.rounding import UNIT, UNIT32, up
from boundcalc.workers import in_memory

TABLE_PRECISION = (8 + PANEL // 32) * UNIT32  # a cast, five additions in trees, one per word
_BLAS_PANEL = 256
_FEW_POINTS = 64  # up to which tables are not worth loading numba for


class Projection:
    """noise × (matrix − centre)/unit, for a matrix with one row per point.

    Entry j of a product is off by at most precision·norms[j]·‖ξ‖, in whatever order it is summed.
    """

    n: int
    norms: Array  # of the columns
    precision: float
    cost: float
    width: int
    batch = 1

    def __call__(self, noise: Noise) -> Floats:
        raise NotImplementedError

    def extremes(self, noise: Noise) -> tuple[Floats, Floats]:
        """The greatest and the least entry of each draw's product."""
        product = self(noise)
        return product.max(axis=1), product.min(axis=1)

    def squares(self, noise: Noise) -> Array:
        """The sum of the squared entries of each draw's product."""
        product = self(noise)
        return np.einsum("ji,ji->j", product, product, dtype=np.float64)

    def compressed(self) -> tuple[Projection, float] | None:
        """A projection of fewer normals with the same law, up to a Euclidean error per unit ‖ξ‖."""
        return None


class ProductOracle(ArgmaxOracle):
    """An oracle whose suprema are a function of one `product`."""

    def use(self, product: Projection) -> None:
        self.product, self.n, self.batch = product, product.n, product.batch
        self.cost, self.width = product.cost, product.width

    def compressed_error(self, gap: float) -> float:
        """The `error` with a product that is within gap·‖ξ‖ of the true one."""
        raise NotImplementedError

    def alone(self) -> SupOracle:
        compressed = self.product.compressed()
        if compressed is None:
            return self
        other = copy.copy(self)
        other.use(compressed[0])
        other.error = self.compressed_error(compressed[1])
        return other


def projection(matrix: Matrix, kind: Kind, unit: float, centre: Array | None = None) -> Projection:
    """The fastest way to multiply by this matrix."""
    if is_sparse(matrix):
        return _Sparse(matrix / unit)
    if kind == "rademacher" and len(matrix) > _FEW_POINTS:
        return _Tables(matrix, unit, np.zeros(len(matrix)) if centre is None else centre)
    return _Blas(matrix, kind, unit, centre)


class _Sparse(Projection):
    batch = LANES

    def __init__(self, matrix: Matrix) -> None:
        self.n = matrix.shape[0]
        self.columns = matrix.T.tocsr()
        self.norms = np.sqrt(self.columns.power(2).sum(axis=1))
        self.precision = (self.n + 8) * UNIT
        self.cost, self.width = 0.2 * matrix.nnz + sum(matrix.shape), 2 * sum(matrix.shape)

    def __call__(self, noise: Noise) -> Array:
        from boundcalc.numeric.compiled.products import sparse_sums

        columns, out = self.columns, np.empty((noise.draws + -noise.draws % LANES, len(self.norms)))
        for at, batch in zip(range(0, len(out), LANES), noise.batches(LANES), strict=True):
            steps = batch.by_point()
            sparse_sums(columns.indptr, columns.indices, columns.data, steps, out[at : at + LANES])
        return out[: noise.draws]


class _Blas(Projection):
    """float32 where its rounding, which grows like √n, is small beside a complexity."""

    def __init__(
        self, matrix: Array, kind: Kind, unit: float = 1.0, centre: Array | None = None
    ) -> None:
        self.n, columns = matrix.shape
        self.kind = kind
        single = kind != "given" and self.n <= 2**15 and (columns >= 64 or kind == "rademacher")
        self.panel = _BLAS_PANEL if single else self.n
        self.panels: list[Floats] = []
        squares = np.zeros(columns)
        for rows in spans(self.n, self.panel):
            block = matrix[rows] if centre is None else matrix[rows] - centre[rows, None]
            block = block if unit == 1 else block / unit
            sums = np.einsum("ij,ij->j", block, block)
            squares += sums
            if self.panel < self.n:  # trailing zeros are half of a triangular matrix
                block = block[:, : np.flatnonzero(block.any(axis=0)).max(initial=0) + 1]
            self.panels.append(block.astype(np.float32) if single else block)
        self.norms = np.sqrt(squares)
        roundings = min(self.n, self.panel) + self.n // self.panel + 4
        self.precision = roundings * (UNIT32 if single else UNIT)
        self.cost = sum(map(np.size, self.panels)) / (40 if single else 20) + self.n + columns
        self.width = self.n + 2 * columns

    def __call__(self, noise: Noise) -> Floats:
        """With the draws contiguous in the product, NumPy reduces few columns quickly."""
        steps, dtype = noise.by_draw(), self.panels[0].dtype
        if len(self.panels) == 1:  # a few signs at a time stay in the cache as floats
            product = np.empty((len(self.norms), noise.draws), dtype)
            for some in spans(noise.draws, 512 if steps.dtype == np.int8 else noise.draws):
                values = steps[some].astype(dtype, copy=False).T
                np.matmul(self.panels[0].T, values, out=product[:, some])
            return product.T
        values = steps.astype(dtype, copy=False).T
        product = np.zeros((len(self.norms), noise.draws), dtype)
        for panel, rows in zip(self.panels, spans(self.n, self.panel), strict=True):
            product[: panel.shape[1]] += panel.T @ values[rows]
        return product.T

    def compressed(self) -> tuple[Projection, float] | None:
        """The product is normal with covariance C = MᵀM, and ‖√C − √C′‖ ≤ √‖C − C′‖."""
        columns = len(self.norms)
        if self.kind != "gaussian" or columns > min(self.n // 4, 512):
            return None
        covariance = np.zeros((columns, columns))
        for panel in self.panels:
            block = panel.astype(np.float64, copy=False)
            covariance[: block.shape[1], : block.shape[1]] += block.T @ block
        spectrum, axes = np.linalg.eigh(covariance)
        root = np.sqrt(np.maximum(spectrum, 0))[:, None] * axes.T
        trace = covariance.trace()
        gap = np.linalg.norm(covariance - root.T @ root) + 2 * self.n * UNIT * trace
        smaller = _Blas(root, "given")
        rounding = (2 * UNIT32 + smaller.precision) * math.sqrt(trace + columns * gap)
        return smaller, up(math.sqrt(gap) + rounding, columns**2)


class _Tables(Projection):
    """PackedSigns stay packed, and select precomputed sums of four rows."""

    precision, batch = TABLE_PRECISION, 64

    def __init__(self, matrix: Array, unit: float, centre: Array) -> None:
        from boundcalc.numeric.compiled.products import tiled

        self.n, columns = matrix.shape
        count = -(-columns // LANES)
        self.tiles = np.empty((count, self.n + -self.n % 32, LANES), np.float32)
        self.starts, source = np.zeros(count, np.int64), matrix.view()
        source.flags.writeable = False  # one compiled version serves both kinds of array
        step = 16 if matrix.flags.c_contiguous else 1  # so that a task reads along memory
        tasks = (
            (source, centre, 1 / unit, at.start * LANES, self.tiles[at], self.starts[at])
            for at in spans(count, step)
        )
        self.norms = np.sqrt(np.concatenate(in_memory(tiled, tasks, 1.5 * matrix.size)))
        self.cost = float((self.n + 32 - self.starts).sum()) * LANES / 100
        self.width = count * LANES

    def _sums(self, noise: Noise, kept: int) -> tuple[Array, Array]:
        from boundcalc.numeric.compiled.products import signed_sums

        assert isinstance(noise, PackedSigns)
        out, columns = np.empty((kept, self.width)), len(self.norms)
        return signed_sums(noise.words, self.tiles, self.starts, columns, out), out[:, :columns]

    def __call__(self, noise: Noise) -> Array:
        return self._sums(noise, noise.draws)[1]

    def extremes(self, noise: Noise) -> tuple[Array, Array]:
        high, low, _ = self._sums(noise, 0)[0]
        return high, low

    def squares(self, noise: Noise) -> Array:
        return self._sums(noise, 0)[0][2]
