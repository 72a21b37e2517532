"""The best row for every sign vector, from the signed sums over each half of the sample."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from boundcalc.numeric.compiled import LANE_BITS, LANES, Int32s, Int64s
from boundcalc.numeric.compiled.lanes import (
    aligned,
    below,
    bit_count,
    compiled,
    equal,
    greatest,
    larger,
    load,
    lowest_bit,
    ones_at,
    repeat,
    smaller,
    store,
)

RowNumbers: TypeAlias = NDArray[np.uint32]
Tables: TypeAlias = tuple[Int32s, Int32s, Int32s]  # one for each part of the sample

LIMB = 24  # bits in each further digit of a long integer


@compiled
def _beats(digits: Int64s, signs: int, f: int, g: int) -> bool:
    """Whether row f's signed sum exceeds row g's, exactly. `digits[f, 0]` are the leading ones."""
    n, difference = digits.shape[2], 0
    for limb in range(digits.shape[1]):
        difference <<= LIMB
        for i in range(n):
            difference += (2 * ((signs >> i) & 1) - 1) * (digits[f, limb, i] - digits[g, limb, i])
        if abs(difference) > n:
            break
    return difference > 0


@compiled
def _break_ties(
    tables: tuple[Int32s, Int32s, Int32s, RowNumbers],
    doubt: int,
    doubtful: int,
    digits: Int64s,
    outer: int,
    winners: Int32s,
) -> None:
    """Put the true winner in each doubtful lane, from the rows that come near the top."""
    lanes, sums, tops, kept = tables
    for b in range(LANES):
        if doubtful >> b & 1:
            for f in kept:
                near = f != winners[b] and sums[f] + lanes[f, b] >= tops[b] - doubt
                if near and _beats(digits, outer * LANES + b, f, winners[b]):
                    winners[b] = f


@compiled
def _table(rows: int, columns: int) -> Int32s:
    table = aligned(rows * columns, np.int32)
    table[:] = 0
    return table.reshape(rows, columns)


@compiled
def _sums_by_pattern(points: Int32s, start: int, stop: int) -> Int32s:
    """Every row's signed sum over some points, for the sign patterns with these numbers."""
    size = points.shape[1]
    sums = _table(stop - start, size)
    for k in range(len(sums)):
        for at in range(0, size, LANES):
            total = repeat(np.int32(0))
            for i in range(len(points)):
                values = load(points, i * size + at)
                total = total + values if (start + k) >> i & 1 else total - values
            store(sums, k * size + at, total)
    return sums


@compiled
def _add_signs(wins: Int32s, start: int, totals: Int64s) -> None:
    """Add each of those patterns to `totals[:, f]`, as often as row f won with it."""
    for k in range(len(wins)):
        for i in range(len(totals)):
            sign = 2 * ((start + k) >> i & 1) - 1
            for f in range(totals.shape[1]):
                totals[i, f] += sign * wins[k, f]


@compiled
def _find_contenders(points: Int32s, sums: Int32s, mask: int, doubt: int, found: Int64s) -> None:
    """For each row of `sums`, set a bit for each entry that the five points may bring near the top.

    They move an entry against the leader by at most the ℓ1 distance between the two's values there.
    """
    size, zero = sums.shape[1], repeat(np.int32(0))
    for k in range(len(sums)):
        leading = load(sums, k * size)
        for at in range(LANES, size, LANES):
            leading = larger(leading, load(sums, k * size + at))
        best = int(greatest(leading))
        leader, cutoff = np.uint32(best & mask), repeat(np.int32(best - doubt - 1))
        for group in range(size // LANES):
            reach = load(sums, k * size + group * LANES)
            for i in range(LANE_BITS):
                apart = load(points, i * size + group * LANES) - repeat(points[i, leader])
                reach = reach + larger(apart, zero - apart)
            found[k, group] = below(cutoff, reach)


@compiled
def _wins(points: Int32s, tables: Tables, first: int, shift: int, digits: Int64s) -> Tables:
    """Count, for each row and each sign pattern of each part of the sample, the vectors it wins.

    Row f's sum of leading digits is `lanes[f, b] + right[t, f] + left[a, f]`, shifted left to leave
    room for f itself. So one maximum finds the winner, and the runner-up says whether it is beyond
    doubt. Contenders are found for a batch of patterns at once, so that those steps overlap.
    """
    (lanes, right, left), (_, limbs, n) = tables, digits.shape
    size, mask, doubt = len(lanes), (1 << shift) - 1, (n + 1) << shift if limbs > 1 else 0
    lane_wins = _table(size, LANES)
    right_wins, left_wins = _table(len(right), size), _table(len(left), size)
    batch, kept = min(len(right), 16), np.empty(size, np.uint32)
    sums, found = _table(batch, size), np.empty((batch, size // LANES), np.int64)
    tops, winners = np.empty(LANES, np.int32), np.empty(LANES, np.int32)
    for pair in range(0, len(left) * len(right), batch):
        a, t = divmod(pair, len(right))
        for k in range(batch):
            for at in range(0, size, LANES):
                total = load(left, a * size + at) + load(right, (t + k) * size + at)
                store(sums, k * size + at, total)
        _find_contenders(points, sums, mask, doubt, found)
        for k in range(batch):
            top = second = repeat(np.int32(-(2**30)))
            count = np.uint64(0)
            for group in range(size // LANES):
                contenders = found[k, group]
                while contenders:
                    row = np.uint32(group * LANES + lowest_bit(contenders))
                    value = load(lanes, np.int64(row) * LANES) + repeat(sums[k, row])
                    second, top = larger(second, smaller(top, value)), larger(top, value)
                    kept[count] = row
                    count, contenders = count + np.uint64(1), contenders & (contenders - 1)
            chosen = top & repeat(np.int32(mask))
            doubtful = below(top - second, repeat(np.int32(doubt)))
            if doubtful:
                store(tops, 0, top)
                store(winners, 0, chosen)
                near, outer = (lanes, sums[k], tops, kept[:count]), first * len(right) + pair + k
                _break_ties(near, doubt, doubtful, digits, outer, winners)
                chosen = load(winners, 0)
            for place in range(count):
                row = kept[place]
                won, lane = equal(chosen, repeat(np.int32(row))), np.int64(row) * LANES
                store(lane_wins, lane, load(lane_wins, lane) + ones_at(won))
                left_wins[np.uint64(a), row] += bit_count(np.uint64(won))
                right_wins[np.uint64(t + k), row] += bit_count(np.uint64(won))
    return lane_wins.T.copy(), right_wins, left_wins


@compiled
def winning_signs(digits: Int64s, split: int, start: int, stop: int) -> Int64s:
    """For each row, the sum of the sign vectors that it wins, among some left-half patterns.

    The sample's parts are five points that fill the lanes, a right half up to `split`, and a left
    half. Rows are padded to a multiple of 32.
    """
    rows, _, n = digits.shape
    size, shift = rows + -rows % LANES, 0
    while 1 << shift < rows:
        shift += 1
    points, lanes = _table(n, size), _table(size, LANES)
    for f in range(rows):
        for i in range(n):
            points[i, f] = digits[f, 0, i] << shift
    # In tuples the constants are plain integers; numba compiles a call anew for each literal.
    ends, starts = (0, LANE_BITS, split, n), (0, 0, start)
    stops = (LANES, 1 << (split - LANE_BITS), stop)
    five = _sums_by_pattern(points[: ends[1]], starts[0], stops[0])
    right = _sums_by_pattern(points[ends[1] : ends[2]], starts[1], stops[1])
    left = _sums_by_pattern(points[ends[2] :], starts[2], stops[2])
    for b in range(LANES):
        for f in range(rows):
            lanes[f, b] = five[b, f]
    for a in range(len(left)):
        for f in range(size):
            left[a, f] += f if f < rows else -3 * 2**29  # the padding never wins
    wins = _wins(points, (lanes, right, left), start, shift, digits)
    totals = np.zeros((n, rows), np.int64)
    for part in range(3):
        _add_signs(wins[part], starts[part], totals[ends[part] : ends[part + 1]])
    return totals.T
