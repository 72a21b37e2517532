"""Each LLVM intrinsic against NumPy."""

import numba
import numpy as np
import pytest

from boundcalc.numeric.compiled import LANES, lanes
from boundcalc.numeric.compiled.lanes import compiled, load, store


@compiled
def arithmetic(values, out, floats):
    a, b = load(values, 1), load(values, LANES + 2)  # neither is aligned
    results = a + b, a - b, a * b, lanes.larger(a, b), lanes.smaller(a, b), lanes.repeat(out[0, 0])
    for row in range(len(results)):
        store(out, row * LANES, results[row])
    store(floats, 0, lanes.doubles(a))


@compiled
def reductions(a, b, word):
    mask = lanes.below(load(a, 0), load(b, 0))
    return lanes.greatest(load(a, 0)), mask, lanes.lowest_bit(mask), lanes.bit_count(word)


@pytest.mark.parametrize(("given", "wide"), [(np.int8, np.int32), (np.float64, np.float64)])
def test_arithmetic(given, wide):
    values = np.random.default_rng(0).uniform(-128, 128, 3 * LANES).astype(given)
    out, floats = np.full((6, LANES), -7, wide), np.empty(LANES)
    arithmetic(values, out, floats)
    a, b = (values[at : at + LANES].astype(wide) for at in (1, LANES + 2))
    expected = a + b, a - b, a * b, np.maximum(a, b), np.minimum(a, b), np.full(LANES, -7)
    assert np.array_equal(out, expected) and np.array_equal(floats, a)


def test_bits():
    def bits(values, out):
        a, b = load(values, 0), load(values, LANES)
        for row, result in enumerate((a & b, a ^ b, lanes.bit_counts(a))):
            store(out, row * LANES, result)

    a, b = values = np.random.default_rng(0).integers(2**64, size=(2, LANES), dtype=np.uint64)
    numba.njit(bits)(values, out := np.empty((3, LANES), np.uint64))
    assert np.array_equal(out, (a & b, a ^ b, np.bitwise_count(a)))


def test_floats_are_rounded_and_reduced():
    def floats(values, out):
        a = load(values, 0)
        store(out, 0, lanes.doubles(lanes.singles(a)))
        return lanes.greatest(a), lanes.least(a), lanes.summed(a)

    run, out = numba.njit(floats), np.empty(LANES)
    for values in np.random.default_rng(0).standard_normal((200, LANES)):
        assert run(values, out) == (values.max(), values.min(), pytest.approx(values.sum()))
        assert np.array_equal(out, values.astype(np.float32))


def test_a_mask_of_equal_lanes_unpacks():
    def same(values, out):
        store(out, 0, lanes.ones_at(lanes.equal(load(values, 0), load(values, LANES))))

    values = np.random.default_rng(0).integers(-1, 2, (2, LANES), np.int32)
    numba.njit(same)(values, out := np.empty(LANES, np.int32))
    assert np.array_equal(out, values[0] == values[1])


@pytest.mark.parametrize("dtype", [np.float32, np.uint64])
def test_aligned_arrays(dtype):
    for size in range(1, 40):
        array = lanes.aligned(size, dtype)
        assert (array.ctypes.data % 64, array.shape, array.dtype) == (0, (size,), dtype)


def test_reductions():
    rng = np.random.default_rng(0)
    for _ in range(50):
        a, b = rng.integers(-4, 2, (2, LANES), np.int32) * 2**29
        word, less = rng.integers(2**64, dtype=np.uint64), np.flatnonzero(a < b)
        assert reductions(a, b, word) == (a.max(), (2**less).sum(), less[0], np.bitwise_count(word))
