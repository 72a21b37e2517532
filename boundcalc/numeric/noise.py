"""Blocks of noise vectors, each a fixed function of the seed and of its place in the stream."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from boundcalc.data.arrays import Array
from boundcalc.numeric.compiled import LANES, Float32s, Int8s, Steps, Words

# What an oracle is prepared for. "given" is any real vectors, worked in float64 throughout.
Kind: TypeAlias = Literal["rademacher", "gaussian", "given"]

NORMAL_COST = 6  # nanoseconds


class Noise:
    """Real noise vectors, one per row of `values`."""

    def __init__(self, values: Array) -> None:
        self.values = values
        self.draws, self.n = values.shape

    @property
    def norm(self) -> float:
        """The greatest Euclidean norm of a vector."""
        return math.sqrt(np.einsum("ji,ji->j", self.values, self.values).max())

    @cached_property
    def totals(self) -> Array:
        return self.values.sum(axis=1)

    def by_draw(self) -> Steps:
        """The noise with one row per draw: floats, or for signs bytes."""
        return self.values

    def by_point(self) -> Steps:
        """The same with one row per point."""
        return np.ascontiguousarray(self.values.T)

    def dot(self, vector: Array | float) -> Array:
        """Each draw's inner product with a function's values, or with a constant."""
        return self._times(vector) if isinstance(vector, np.ndarray) else self.totals * vector

    def _times(self, vector: Array) -> Array:
        return self.values @ vector

    def tiles(self) -> Float32s:
        """For each 32 draws, a row per point; the points are padded to a multiple of 32."""
        tiles = np.zeros((-(-self.draws // LANES), self.n + -self.n % 32, LANES), np.float32)
        for tile, batch in zip(tiles, self.batches(LANES), strict=True):
            tile[: self.n] = batch.values.T
        return tiles

    def batches(self, size: int) -> Iterator[Noise]:
        """The draws in groups of exactly `size`; the last is filled up with idle ones."""
        for at in range(0, self.draws, size):
            values = self.values[at : at + size]
            yield Noise(values if len(values) == size else np.resize(values, (size, self.n)))


class PackedSigns(Noise):
    """Bit i of `words[w, j]` is set where point 64·w + i has +1 in draw j."""

    def __init__(self, words: Words, n: int) -> None:
        self.words = words
        self.draws, self.n = words.shape[1], n

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        return self.by_draw().astype(np.float64)

    @property
    def norm(self) -> float:
        return math.sqrt(self.n)

    @cached_property
    def totals(self) -> Array:
        return 2.0 * np.bitwise_count(self.words).sum(axis=0) - self.n

    def by_draw(self) -> Steps:
        return unpacked(self.words.T, self.n)

    def by_point(self) -> Steps:
        from boundcalc.numeric.compiled.products import signs_by_point

        signs = np.empty((self.n, self.draws), np.int8)
        signs_by_point(self.words, signs)
        return signs

    def _times(self, vector: Array) -> Array:
        return np.einsum("ji,i->j", self.by_draw(), vector)

    def batches(self, size: int) -> Iterator[PackedSigns]:
        for at in range(0, self.draws, size):
            words = np.zeros((len(self.words), size), np.uint64)
            words[:, : self.draws - at] = self.words[:, at : at + size]
            yield PackedSigns(words, self.n)


def unpacked(rows: Words, n: int) -> Int8s:
    """Rows of packed bits as rows of n signs."""
    octets = np.ascontiguousarray(rows, dtype="<u8").view(np.uint8)
    signs = np.unpackbits(octets, axis=1, count=n, bitorder="little").view(np.int8)
    signs += signs
    signs -= 1
    return signs


def word_count(n: int) -> int:
    return -(-n // 64)


def _source(key: tuple[int, ...]) -> np.random.SFC64:
    return np.random.SFC64(np.random.SeedSequence(key[0], spawn_key=key[1:]))


def normals(rows: int, columns: int, *key: int) -> Array:
    """They are filled row by row, so asking for more rows leaves the first ones the same."""
    from boundcalc.numeric.compiled.normals import LAYERS, fill_normals

    out = np.empty(rows * columns)
    fill_normals(_source(key).state["state"]["state"], out, *LAYERS)
    return out.reshape(rows, columns)


def draw(kind: Kind, n: int, draws: int, key: tuple[int, ...]) -> Noise:
    """The block of noise that `key` names."""
    if kind == "gaussian":
        return Noise(normals(draws, n, *key))
    words = _source(key).random_raw((word_count(n), draws))
    words[-1] >>= np.uint64(-n % 64)
    return PackedSigns(words, n)


def draw_by_numpy(n: int, draws: int, key: tuple[int, ...]) -> Noise:
    """NumPy's normals. The counts of stored statistics were read from these, so they must stay."""
    return Noise(np.random.Generator(_source(key)).standard_normal((draws, n)))
