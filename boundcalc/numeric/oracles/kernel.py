"""The unit ball of an RKHS, whose supremum is √(ξᵀGξ) for the Gram matrix G."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from boundcalc.classes.leaves import RKHS
from boundcalc.data.arrays import Array, as_array
from boundcalc.data.gram import NOT_A_KERNEL, Gram, checked_diagonal, factor, single_precision
from boundcalc.data.sample import Sample, call
from boundcalc.data.statistics import spans
from boundcalc.errors import BoundcalcError
from boundcalc.numeric.compiled import Steps
from boundcalc.numeric.noise import Kind, Noise
from boundcalc.numeric.oracles.balls import BallOracle, moment_ends, quadratic_moments
from boundcalc.numeric.oracles.base import Parameters, SupOracle, Suprema, only_on_the_sample
from boundcalc.numeric.progress import summed
from boundcalc.rounding import UNIT, times, unit_for, up
from boundcalc.workers import spread

T = TypeVar("T", float, Array)

_HELD_POINTS = 6000  # a callable kernel on more points is never held whole
_TILE = 512
_TILES_PER_TASK = 8


def kernel_ball(gram: Gram, kind: Kind, n_jobs: int | None) -> SupOracle:
    if gram.matrix is None and gram.n > _HELD_POINTS:
        checked_diagonal(gram.block(*[slice(None, None, gram.n // 1024)] * 2))
        return QuadraticForm(gram, kind, n_jobs)
    matrix = _whole(gram, n_jobs) if gram.matrix is None else gram.matrix
    ball = None if kind == "given" else _factored(matrix, kind)
    if ball is None:  # the quadratic form is more precise, and bears a matrix rounded to float32
        gram.diagonal = checked_diagonal(matrix)
        stored = Gram(matrix)
        stored.diagonal = gram.diagonal
        return QuadraticForm(stored, kind, 1 if kind == "given" else n_jobs)
    gram.diagonal = np.maximum(matrix.diagonal(), 0)
    return ball


def _whole(gram: Gram, n_jobs: int | None) -> Array:
    tiles = [(rows, columns) for rows in spans(gram.n, _TILE) for columns in spans(gram.n, _TILE)]
    matrix = np.empty((gram.n, gram.n))
    for tile, block in zip(tiles, spread(gram.block, tiles, n_jobs, 10 * matrix.size), strict=True):
        matrix[tile] = block
    return matrix


def _factored(matrix: Array, kind: Kind) -> BallOracle | None:
    """With G = LLᵀ the class is the linear one on the rows of L; None if there is no such L."""
    found = factor(matrix)
    if found is None:
        return None
    lower, root, jitter, squares = found
    top = math.sqrt(matrix.diagonal().max())
    ball = BallOracle(lower if root == 1 else lower * root, 2, None, kind, top)
    ball.method = "the norm of the noise through a Cholesky factor of the kernel"
    ball.error = up(ball.error + times(math.sqrt(2 * jitter), root))
    _set_moments(ball, matrix.diagonal() / root / root, squares, root, kind)
    return ball


def _set_moments(
    oracle: SupOracle, diagonal: Array, squares: float, root: float, kind: Kind
) -> None:
    """From the diagonal and the sum of squares of G/root²."""
    terms = len(diagonal) * (1 + len(diagonal) // 128) + _TILE**2
    moments = quadratic_moments(diagonal, up(squares, terms), kind, len(diagonal))
    oracle.moments = moments._replace(rms=moments.rms * root)
    oracle.radius = times(up(squares**0.25, terms), root)


class SpectralBall(BallOracle):
    """The ball along the eigenvectors of the Gram matrix, where θ gives a member's coefficients."""

    full_rank = True

    def __init__(self, node: RKHS, gram: Array, sample: Sample | None) -> None:
        spectrum, axes = np.linalg.eigh((gram + gram.T) / 2)
        rounding = len(gram) * UNIT * max(spectrum[-1], 0.0)  # the error of an eigenvalue
        kept = spectrum > rounding
        self.spectrum = spectrum[kept] if kept.any() else np.ones(1)
        features = axes[:, kept] * np.sqrt(spectrum[kept]) if kept.any() else 0 * axes[:, :1]
        super().__init__(features, 2, None, "given")
        self.widened(math.sqrt(2 * rounding))
        self.kernel, self.sample = node.kernel, sample

    def _coefficients(self, theta: Array) -> Array:
        return self.matrix @ (theta / self.spectrum)

    def parameters(self, theta: Array) -> Parameters:
        return {"coefficients": self._coefficients(theta)}

    def at(self, theta: Array, sample: Sample) -> Array:
        if not callable(self.kernel) or self.sample is None:
            raise only_on_the_sample("the kernel is known only by its Gram matrix")
        block = call(self.kernel, "kernel", sample.points, self.sample.points)
        return as_array(block, "the result of kernel") @ self._coefficients(theta)


class QuadraticForm(SupOracle):
    """ξᵀGξ summed over tiles of G's upper triangle, each computed when it is needed."""

    symmetric, uses_workers = True, True
    method = "the kernel's quadratic form, tile by tile"

    def __init__(self, gram: Gram, kind: Kind, n_jobs: int | None) -> None:
        self.gram, self.n, self.n_jobs = gram, gram.n, n_jobs
        self.root = unit_for(math.sqrt(gram.diagonal.max()))
        self.diagonal = gram.diagonal / self.root / self.root
        self.cost, self.width = 0.08 * self.n**2, self.n
        squares = self._over_tiles(_squares, np.sqrt(self.diagonal), 10.0 * self.n**2)
        _set_moments(self, self.diagonal, float(squares), self.root, kind)
        self.error = times(
            math.sqrt((2 * _TILE + self.n + (self.n / _TILE) ** 2) * UNIT), self.radius
        )

    def _over_tiles(self, function: Callable[..., T], by_point: Steps, work: float) -> T:
        tasks = [
            (self.gram, self.root, rows, strip, by_point[rows], by_point[strip])
            for rows in spans(self.n, _TILE)
            for start in range(rows.start, self.n, _TILE * _TILES_PER_TASK)
            for strip in [slice(start, min(start + _TILE * _TILES_PER_TASK, self.n))]
        ]
        return summed(spread(function, tasks, self.n_jobs, work), len(tasks), "kernel tiles")

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        forms = self._over_tiles(_forms, noise.by_point(), self.cost * noise.draws)
        if forms.min() < -single_precision(self.n) * self.diagonal.max() * noise.norm**2:
            raise BoundcalcError(NOT_A_KERNEL)
        high = np.sqrt(np.maximum(forms, 0)) * self.root
        return high, high

    def known(self, kind: Kind) -> tuple[float, float]:
        assert self.moments is not None
        return moment_ends(self.moments)


def _tiles(
    gram: Gram, root: float, rows: slice, strip: slice
) -> Iterator[tuple[int, slice, Array]]:
    """Each tile of a strip, with how often it occurs in G and its columns within the strip."""
    for span in spans(strip.stop - strip.start, _TILE):
        columns = slice(strip.start + span.start, strip.start + span.stop)
        block = gram.block(rows, columns)
        yield 1 + (columns != rows), span, block if root == 1 else block / root / root


def _squares(
    gram: Gram, root: float, rows: slice, strip: slice, left: Array, right: Array
) -> float:
    """The sum of squared entries. `left` and `right` are √k(x, x), which bound a kernel's."""
    total, slack = 0.0, single_precision(gram.n) * gram.diagonal.max() / root / root
    for count, span, block in _tiles(gram, root, rows, strip):
        clear = max(block.max(), -block.min()) <= left.min() * right[span].min() + slack
        if not clear and (np.abs(block) > np.outer(left, right[span]) + slack).any():
            raise BoundcalcError(NOT_A_KERNEL)
        total += count * float(np.einsum("ij,ij->", block, block))
    return total


def _forms(gram: Gram, root: float, rows: slice, strip: slice, left: Array, right: Array) -> Array:
    total = np.zeros(left.shape[1])
    for count, span, block in _tiles(gram, root, rows, strip):
        total += count * np.einsum("ij,ij->j", left, block @ right[span].astype(np.float64))
    return total
