"""A kernel on a sample: its Gram matrix in blocks, checked to be positive semi-definite."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.data.arrays import Array, Indices, as_array
from boundcalc.data.sample import TOLERANCE, Sample, call
from boundcalc.data.spectra import gram_tails
from boundcalc.data.statistics import entry, outward, spans, squares_share, sums_exactly
from boundcalc.errors import BoundcalcError
from boundcalc.rounding import UNIT, unit_for
from boundcalc.symbolic.terms import Term, term
from boundcalc.workers import in_memory

_BLOCK = 256
_MOST_SQUARED = 4096  # points whose whole matrix a lower bound may read
NOT_A_KERNEL = (
    "the kernel's Gram matrix is not positive semi-definite, so it defines no RKHS; "
    "pass a positive semi-definite kernel"
)


class Gram:
    """A stored matrix, or a callable kernel together with a sample."""

    def __init__(
        self, kernel: Array | Callable[..., ArrayLike], sample: Sample | None = None
    ) -> None:
        self._kernel, self._sample = kernel, sample
        self.matrix: Array | None = None if callable(kernel) else kernel
        if self.matrix is not None and self.matrix.shape != (math.isqrt(self.matrix.size),) * 2:
            raise BoundcalcError(
                f"the kernel's Gram matrix has shape {self.matrix.shape}; it must be square"
            )
        self.n: int = sample.n if sample else len(np.asarray(kernel))

    def block(self, rows: slice | Indices, columns: slice) -> Array:
        """Part of the matrix, checked for shape and finiteness only."""
        if not callable(self._kernel):
            return self._kernel[rows, columns]
        assert self._sample is not None
        left, right = self._sample.points[rows], self._sample.points[columns]
        block = as_array(call(self._kernel, "kernel", left, right), "the result of kernel")
        wanted = (left.shape[0], right.shape[0])
        if block.shape != wanted:
            raise BoundcalcError(
                f"kernel returned shape {block.shape} where {wanted} was expected; "
                "it gets two matrices of points and must return their Gram matrix"
            )
        return block

    @cached_property
    def diagonal(self) -> Array:
        """k(x, x) at each point. A stored matrix is checked whole, a callable block by block."""
        step = _BLOCK if self.matrix is None and self.n > 4 * _BLOCK else self.n
        return np.concatenate([checked_diagonal(self.block(s, s)) for s in spans(self.n, step)])

    @cached_property
    def largest(self) -> Term:
        """The greatest k(x, x)."""
        return entry(float(self.diagonal.max()))

    def trace(self, *, up: bool = True) -> Term:
        largest = float(self.diagonal.max())
        if sums_exactly(self.diagonal) or not largest:
            return term(float(self.diagonal.sum()))
        return entry(largest, up=up) * outward((self.diagonal / largest).sum(), self.n, up=up)

    @cached_property
    def tails(self) -> dict[int, Term]:
        """By cut-off k, the sum of the eigenvalues of the matrix over n, after the first k."""
        return gram_tails(self.block(slice(None), slice(None)), Fraction(1, self.n))

    def share(self, with_diagonal: bool) -> Term | None:
        """`squares_share`; None where that costs too much."""
        if self.n > _MOST_SQUARED or not self.diagonal.any():
            return None
        unit = unit_for(float(self.diagonal.max()))
        blocks = (self.block(rows, slice(None)) for rows in spans(self.n, _BLOCK))
        squares = sum(((block / unit) ** 2).sum(axis=1).sum() for block in blocks)
        return squares_share(squares, self.diagonal / unit, with_diagonal, 2 * self.n)


class Factor(NamedTuple):
    """`lower` times its transpose is G/root² plus `jitter` on the diagonal, up to rounding."""

    lower: Array
    root: float
    jitter: float
    squares: float  # the sum of the squared entries of G/root²


def factor(gram: Array, slack: float = 0.0) -> Factor | None:
    """A Cholesky factor; None if an eigenvalue is below 0 by more than rounding and `slack`.

    `slack` is relative to the greatest diagonal entry.
    """
    n, top = len(gram), float(gram.diagonal().max())
    if top <= 0:
        return None
    root = 1.0 if 1e-12 < top < 1e12 else 2.0 ** (math.frexp(top)[1] // 2)
    lower, allowed = np.zeros((n, n)), single_precision(n) * top
    tasks = ((gram, rows, root, allowed, lower) for rows in reversed(spans(n, _BLOCK)))
    squares = sum(in_memory(_symmetrise, tasks, 3.0 * gram.size))
    found = cholesky(lower, slack) if math.isfinite(squares) else None
    return found and Factor(found[0], root, found[1], squares)


def cholesky(lower: Array, slack: float = 0.0) -> tuple[Array, float] | None:
    """Factor a lower triangle in place, after adding a jitter to its diagonal: L, and the jitter.

    LLᵀ is within (n + 1)·u·trace of the matrix factored (Higham, Accuracy and Stability of
    Numerical Algorithms, Theorem 10.3), and so within twice the jitter of the one given.
    """
    from scipy.linalg.lapack import dpotrf

    diagonal = np.einsum("ii->i", lower)
    jitter = (len(lower) + 8) * UNIT * diagonal.sum() + slack * diagonal.max()
    diagonal += jitter
    upper, failed = dpotrf(lower.T, overwrite_a=True, clean=False)
    return None if failed else (upper.T, jitter)


def _symmetrise(gram: Array, rows: slice, root: float, allowed: float, lower: Array) -> float:
    """Fill some rows of the lower triangle of (G + Gᵀ)/(2·root²). Their share of its squares."""
    squares = 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        for columns in spans(rows.stop, _BLOCK):
            block = np.subtract(gram[columns, rows].T, gram[rows, columns], order="C")
            if max(block.max(), -block.min()) > allowed:
                raise BoundcalcError(
                    "the kernel's Gram matrix is not symmetric, so it is no kernel"
                )
            block *= 0.5
            block += gram[rows, columns]
            block = block if root == 1 else block / root / root
            squares += (1 + (rows != columns)) * float(np.einsum("ij,ij->", block, block))
            lower[rows, columns] = np.tril(block) if rows == columns else block
    return squares


def single_precision(n: int) -> float:
    """More than rounding to float32 moves an eigenvalue, relative to the greatest entry."""
    return TOLERANCE * math.sqrt(n)


def checked_diagonal(gram: Array) -> Array:
    if factor(gram, single_precision(len(gram))) is None and gram.any():
        raise BoundcalcError(NOT_A_KERNEL)
    return np.maximum(gram.diagonal(), 0)
