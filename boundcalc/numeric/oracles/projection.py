"""The product of a block of noise with a fixed matrix, and how far rounding can move it."""

from __future__ import annotations

import copy
import math

import numpy as np

from boundcalc.data.arrays import Array, Matrix, is_sparse
from boundcalc.data.gram import cholesky
from boundcalc.data.statistics import spans
from boundcalc.numeric.compiled import LANES, PANEL, Floats, Wanted
from boundcalc.numeric.noise import NORMAL_COST, Kind, Noise, PackedSigns
from boundcalc.numeric.oracles.base import ArgmaxOracle, SupOracle
from boundcalc.rounding import UNIT, UNIT32, up
from boundcalc.workers import in_memory

TABLE_PRECISION = (8 + PANEL // 32) * UNIT32  # two casts, five additions in trees, one per word
_BLAS_PANEL = 256
_MOST_EIGENVECTORS, _MOST_FACTORED = 512, 6000  # the side of a covariance matrix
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

    def compressed(self, draws: float) -> tuple[Projection, float] | None:
        """A projection of fewer normals with the same law, if it pays within so many `draws`.

        The number is a Euclidean error per unit ‖ξ‖, beside that projection's own precision.
        """
        return None


class ProductOracle(ArgmaxOracle):
    """An oracle whose suprema are a function of one `product`."""

    def use(self, product: Projection) -> None:
        self.product, self.n, self.batch = product, product.n, product.batch
        self.cost, self.width = product.cost, product.width

    def compressed_error(self, precision: float, gap: float) -> float:
        """The `error` with a product of this precision, within gap·‖ξ‖ of the true one."""
        raise NotImplementedError

    def alone(self, draws: float) -> SupOracle:
        compressed = self.product.compressed(draws)
        if compressed is None:
            return self
        other, (product, gap) = copy.copy(self), compressed
        other.use(product)
        other.error = self.compressed_error(product.precision, gap)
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

        def panel(rows: slice) -> tuple[Floats, Array]:
            block = matrix[rows] if centre is None else matrix[rows] - centre[rows, None]
            block = block if unit == 1 else block / unit
            squares = np.einsum("ij,ij->j", block, block)
            if self.panel < self.n:  # trailing zeros are half of a triangular matrix
                block = block[:, : np.flatnonzero(squares).max(initial=0) + 1]
            return block.astype(np.float32) if single else block, squares

        made = in_memory(panel, zip(spans(self.n, self.panel)), 3.0 * matrix.size)
        self.panels = [block for block, _ in made]
        self.norms = np.sqrt(sum(squares for _, squares in made))
        roundings = min(self.n, self.panel) + self.n // self.panel + 4
        self.precision = roundings * (UNIT32 if single else UNIT)
        self.cost = sum(map(np.size, self.panels)) / (40 if single else 20) + self.n + columns
        self.width = self.n + 2 * columns

    def __call__(self, noise: Noise) -> Floats:
        values = noise.by_draw().astype(self.panels[0].dtype, copy=False)
        if len(self.panels) == 1:  # with the draws contiguous, NumPy reduces few columns quickly
            return (self.panels[0].T @ values.T).T
        product = np.zeros((noise.draws, len(self.norms)), values.dtype)
        for panel, rows in zip(self.panels, spans(self.n, self.panel), strict=True):
            product[:, : panel.shape[1]] += values[:, rows] @ panel
        return product

    def compressed(self, draws: float) -> tuple[Projection, float] | None:
        """The product is normal with covariance C = MᵀM, and ‖√C − √C′‖ ≤ √‖C − C′‖."""
        columns = len(self.norms)
        if self.kind != "gaussian":
            return None
        if columns <= min(self.n // 4, _MOST_EIGENVECTORS):
            return self._by_eigenvectors()
        saving = self.cost + NORMAL_COST * (self.n - columns) - columns**2 / 64
        pays = draws * saving > columns**2 * (self.n / 48 + columns / 100 + 10)
        return self._by_cholesky() if pays and columns <= min(self.n // 2, _MOST_FACTORED) else None

    def _by_eigenvectors(self) -> tuple[Projection, float]:
        """Stored counts were read from these draws, so no other root may take their place."""
        columns = len(self.norms)
        covariance = np.zeros((columns, columns))
        for panel in self.panels:
            block = panel.astype(np.float64, copy=False)
            covariance[: block.shape[1], : block.shape[1]] += block.T @ block
        spectrum, axes = np.linalg.eigh(covariance)
        root = np.sqrt(np.maximum(spectrum, 0))[:, None] * axes.T
        trace = covariance.trace()
        gap = np.linalg.norm(covariance - root.T @ root) + 2 * self.n * UNIT * trace
        return self._with_root(_Blas(root, "given"), gap, trace)

    def _by_cholesky(self) -> tuple[Projection, float] | None:
        """With C = LLᵀ the root is Lᵀ, whose leading zeros panels do not skip.

        So C is factored in reverse order, and both axes of the root are turned back.
        """
        from scipy.linalg.blas import dsyrk

        columns = len(self.norms)
        covariance = np.zeros((columns, columns), order="F")
        for block in (x[rows] for x in self.panels for rows in spans(len(x), 4 * _BLAS_PANEL)):
            missing = columns - block.shape[1]
            block = np.pad(block, ((0, 0), (0, missing))) if missing else block
            covariance = dsyrk(1.0, block, 1.0, covariance, trans=1, lower=1, overwrite_c=True)
        trace = covariance.trace()
        if (found := cholesky(covariance.T[::-1, ::-1].copy())) is None:
            return None
        lower, jitter = found
        gap = 2 * jitter + 0.51 * self.n * UNIT * trace  # a sum of n terms, in any order
        return self._with_root(_Blas(lower.T[::-1, ::-1], "gaussian"), gap, trace)

    def _with_root(self, root: _Blas, gap: float, trace: float) -> tuple[Projection, float]:
        """`gap` bounds the error in the covariance of the panels, which were rounded themselves."""
        columns = len(self.norms)
        rounding = 2 * UNIT32 * math.sqrt(trace + columns * gap)
        rounding += root.precision * math.sqrt(columns * gap)
        return root, up(math.sqrt(gap) + rounding, columns**2)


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

    def _sums(self, noise: Noise, wanted: Wanted) -> Array:
        from boundcalc.numeric.compiled.products import signed_sums

        assert isinstance(noise, PackedSigns)
        shape = self.n, len(self.norms)
        return signed_sums(noise.words, self.tiles, self.starts, shape, wanted.value)

    def __call__(self, noise: Noise) -> Array:
        return self._sums(noise, Wanted.PRODUCT)[:, : len(self.norms)]

    def extremes(self, noise: Noise) -> tuple[Array, Array]:
        high, low = self._sums(noise, Wanted.EXTREMES)
        return high, low

    def squares(self, noise: Noise) -> Array:
        return self._sums(noise, Wanted.SQUARES)[0]
