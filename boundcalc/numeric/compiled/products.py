"""Products of bit-packed signs with matrices.

Bit i of `words[w, j]` is the sign of point 64·w + i in draw j: 1 for +1, 0 for −1.
"""

from __future__ import annotations

import numpy as np

from boundcalc.data.arrays import Array
from boundcalc.numeric.compiled import (
    LANES,
    PANEL,
    Float32s,
    Int8s,
    Int32s,
    Int64s,
    Steps,
    Wanted,
    Words,
)
from boundcalc.numeric.compiled.lanes import (
    Lanes,
    aligned,
    bit_counts,
    compiled,
    doubles,
    greatest,
    larger,
    least,
    load,
    repeat,
    singles,
    smaller,
    store,
    summed,
)

_STAGED = 2**15  # entries that pass through the cache together
_DRAWS = 512  # that share one filling of the tables; their running sums stay in the cache


@compiled
def tiled(
    matrix: Array, centre: Array, scale: float, first: int, tiles: Float32s, starts: Int64s
) -> Array:
    """Put (matrix − centre)·scale in `tiles[t, i]`, 32 columns each from the `first` on.

    It returns the sums of the columns' squares. `starts[t]` skips the tile's leading zeros, which
    are half of a triangular matrix.
    """
    (n, width), count = matrix.shape, len(tiles) * LANES
    used, rows = min(count, width - first), min(_STAGED // count, n)
    squares, staged = np.zeros(count), aligned(rows * count, np.float64).reshape(rows, count)
    # So many columns are copied together that memory is read in a few long runs.
    together = used if matrix.flags.c_contiguous else 8
    for start in range(0, n, rows):
        points = range(start, min(start + rows, n))
        for left in range(0, used, together):
            for i in points:
                for k in range(left, min(left + together, used)):
                    entry = matrix[np.uint64(i), np.uint64(first + k)]
                    staged[np.uint64(i - start), np.uint64(k)] = entry
        for t in range(len(tiles)):
            total = load(squares, t * LANES)
            for i in points:
                for k in range(used, (t + 1) * LANES):
                    staged[i - start, k] = centre[i]
                value = load(staged, (i - start) * count + t * LANES) - repeat(centre[i])
                value = value * repeat(scale)
                store(tiles, (t * tiles.shape[1] + i) * LANES, singles(value))
                total = total + value * value
                if i % 32 == 31 and not greatest(total):
                    starts[t] = i + 1
            store(squares, t * LANES, total)
    tiles[:, n:] = 0
    return squares[:used]


@compiled
def _pair(tile: Float32s, at: int, bits: int) -> Lanes:
    a, b, zero = load(tile, at), load(tile, at + LANES), repeat(np.float32(0))
    return (a if bits & 1 else zero - a) + (b if bits & 2 else zero - b)


@compiled
def _fill_tables(tile: Float32s, point: int, tables: Float32s) -> None:
    """For 8 groups of 4 points, the 16 signed sums of the group's rows."""
    for group in range(8):
        at = (point + 4 * group) * LANES
        firsts = _pair(tile, at, 0), _pair(tile, at, 1), _pair(tile, at, 2), _pair(tile, at, 3)
        for high in range(4):
            second = _pair(tile, at + 2 * LANES, high)
            for low in range(4):
                store(tables, (16 * group + 4 * high + low) * LANES, firsts[low] + second)


@compiled
def _two_groups(tables: Float32s, word: np.int64, group: int) -> Lanes:
    bits = word >> (4 * group)
    first = load(tables, (16 * group + (bits & 15)) * LANES)
    return first + load(tables, (16 * group + 16 + ((bits >> 4) & 15)) * LANES)


@compiled
def _panel_sums(
    words: Words, draws: slice, tile: Float32s, first: int, n: int, tables: Float32s, sums: Float32s
) -> None:
    """The signed sums of one panel of a tile's rows, for some of the draws."""
    for point in range(first, min(first + PANEL, n), 32):
        _fill_tables(tile, point, tables)
        row, shift, left = words[point // 64][draws], point % 64, n - point
        for j in range(len(row)):
            word = np.int64(row[j]) >> shift
            total = _two_groups(tables, word, 0)
            if left > 8:
                total = total + _two_groups(tables, word, 2)
            if left > 16:
                total = total + (_two_groups(tables, word, 4) + _two_groups(tables, word, 6))
            store(sums, j * LANES, total if point == first else total + load(sums, j * LANES))


@compiled
def signed_sums(
    words: Words, tiles: Float32s, starts: Int64s, shape: tuple[int, int], wanted: int
) -> Array:
    """Signs × a matrix of this shape by table look-up, so that one addition serves four points.

    The result is the product with the tiles' padding; or a row of each draw's greatest entry and
    one of its least; or a row of its sum of squares. Sums move to float64 after each panel. Tile t
    is 0 before point `starts[t]`, a multiple of 32, and is filled up to such a multiple with zeros.
    """
    draws, (n, columns) = words.shape[1], shape
    tables, sums = aligned(128 * LANES, np.float32), aligned(_DRAWS * LANES, np.float32)
    totals, padding = aligned(_DRAWS * LANES * (n > PANEL), np.float64), np.empty(LANES, np.float32)
    out = np.empty((draws, len(tiles) * LANES) if wanted == Wanted.PRODUCT else (2, draws))
    if wanted != Wanted.PRODUCT:
        out[0], out[1] = -np.inf if wanted == Wanted.EXTREMES else 0, np.inf
    for t in range(len(tiles)):
        for lane in range(LANES):
            padding[lane] = 0 if t * LANES + lane < columns else np.inf
        start, idle = min(starts[t], (n - 1) // 32 * 32), load(padding, 0)
        for at in range(0, draws, _DRAWS):
            for first in range(start, n, PANEL):
                _panel_sums(words, slice(at, at + _DRAWS), tiles[t], first, n, tables, sums)
                for k in range(min(_DRAWS, draws - at)):
                    total, j = doubles(load(sums, k * LANES)), np.uint64(at + k)
                    if first > start:
                        total = total + load(totals, k * LANES)
                    if first + PANEL < n:
                        store(totals, k * LANES, total)
                    elif wanted == Wanted.EXTREMES:  # rounding keeps the order, and halves the work
                        rounded = singles(total) if first > start else load(sums, k * LANES)
                        out[0, j] = max(out[0, j], greatest(rounded - idle))
                        out[1, j] = min(out[1, j], least(rounded + idle))
                    elif wanted == Wanted.SQUARES:
                        out[0, j] += summed(total * total)
                    else:
                        store(out, ((at + k) * len(tiles) + t) * LANES, total)
    return out


@compiled
def extreme_distances(words: Words, patterns: Words) -> Words:
    """Each draw's least and greatest Hamming distance to a row of `patterns`."""
    count, draws = words.shape
    found = np.empty((2, draws + -draws % LANES), np.uint64)
    some, zero = aligned(count * LANES, np.uint64).reshape(count, LANES), repeat(np.uint64(0))
    for at in range(0, draws, LANES):
        for w in range(count):
            for j in range(min(LANES, draws - at)):
                some[w, j] = words[w, at + j]
        low, high = repeat(np.uint64(64 * count)), zero
        for f in range(len(patterns)):
            distance = zero
            for w in range(count):
                distance = distance + bit_counts(load(some, w * LANES) ^ repeat(patterns[f, w]))
            low, high = smaller(low, distance), larger(high, distance)
        store(found[0], at, low)
        store(found[1], at, high)
    return found[:, :draws]


@compiled
def signs_by_point(words: Words, out: Int8s) -> None:
    """Unpack to one row per point and one byte per draw."""
    octets = np.empty(words.shape[1], np.uint8)
    for byte in range((len(out) + 7) // 8):
        source = words[byte // 8]
        for j in range(len(octets)):
            octets[j] = source[j] >> np.uint64(8 * (byte % 8))
        for i in range(8 * byte, min(8 * byte + 8, len(out))):
            mask, row = np.uint8(1 << (i % 8)), out[i]
            for j in range(len(octets)):
                row[j] = np.int8(1) if np.uint8(octets[j] & mask) else np.int8(-1)


@compiled
def sparse_sums(
    starts: Int32s | Int64s, points: Int32s | Int64s, entries: Array, steps: Steps, out: Array
) -> None:
    """A CSR matrix × 32 draws of `steps`, transposed, without widening the steps first."""
    sums = np.empty(LANES)
    for row in range(out.shape[1]):
        total = repeat(0.0)
        for k in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total = total + repeat(entries[k]) * doubles(load(steps, np.int64(points[k]) * LANES))
        store(sums, 0, total)
        for j in range(LANES):
            out[j, row] = sums[j]


@compiled
def pack_two_values(rows: Array, low: float, high: float, packed: Words) -> bool:
    """Set a bit for each `high` in `rows`; false at the first row that holds a third value."""
    for f in range(len(rows)):
        known = 0
        for w in range(packed.shape[1]):
            chunk, word = rows[f, 64 * w : 64 * w + 64], np.uint64(0)
            for i in range(len(chunk)):
                word |= np.uint64(chunk[i] == high) << np.uint64(i)
                known += (chunk[i] == high) | (chunk[i] == low)
            packed[f, w] = word
        if known != rows.shape[1]:
            return False
    return True
