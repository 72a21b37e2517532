"""Statistics that users have stored stay usable, so the functionals of a seed may never change.

The files in `stored/` were written by boundcalc 0.1.0. Never write them again with later code.
"""

import pickle
from pathlib import Path

import numpy as np
import pytest

import boundcalc as bc

STORED = Path(__file__).parent / "stored"
ARRAYS = dict(np.load(STORED / "arrays.npz"))
COLUMNS = (0, 1, 2, 511, 1022, 1023, 1024, 1025, 2047, 2048)  # blocks end at 1,024 and 2,048
SIZES = [  # n, count and seed
    (1, 1, 0),
    (7, 3, 0),
    (7, 3, 1),
    (1023, 2, 2),
    (1024, 2, 2),
    (1025, 2, 2),
    (2049, 3, 2**31),
    (3000, 40, 12345),  # enough draws to reach the generator's tail
    (50, 4, 2**64 + 5),
]


def stored_functionals():
    return pickle.loads((STORED / "functionals.pickle").read_bytes())


@pytest.mark.parametrize(("n", "count", "seed"), SIZES)
def test_a_seed_gives_the_functionals_that_it_always_gave(n, count, seed):
    functionals, key = bc.Functionals(n, count, seed), f"{n} {count} {seed}"
    columns = sorted({j for j in (*COLUMNS, n - 1) if j < n})
    # Platforms differ in the last digits of exp and log, and in the order of a sum.
    entries, sums = functionals.matrix()[:, columns], functionals.measure(1 + np.arange(n) % 7)
    np.testing.assert_allclose(entries, ARRAYS[f"entries {key}"], rtol=1e-12)
    np.testing.assert_allclose(sums, ARRAYS[f"sums {key}"], rtol=0, atol=1e-10)


def test_an_old_pickle_opens():
    linear, lipschitz, identity = stored_functionals()
    assert (linear, lipschitz) == (bc.Functionals(2500, 4, 7), bc.Functionals(1500, 48, 3))
    np.testing.assert_allclose(identity.measure(np.arange(5)), np.arange(5) / np.sqrt(5))


def test_stored_statistics_give_back_the_weights():
    X = np.arange(2500)[:, None] * [1, 7, 31, 57] % 101 / 101 - 0.5
    weights, statistics = [0.5, -0.25, 0.125, 0.5], ARRAYS["linear statistics"]
    np.testing.assert_allclose(stored_functionals()[0].measure(X @ weights), statistics, atol=1e-12)
    member = bc.sufficient_statistics(bc.Linear(), X, eps=1e-4, seed=7).recover(statistics)
    np.testing.assert_allclose(member.parameters["weights"], weights, atol=1e-9)


def test_stored_statistics_give_back_a_lipschitz_target():
    """The count comes from draws, so this also holds those in place."""
    x = np.arange(1500) * 7 % 1500 / 1500
    scheme = bc.sufficient_statistics(bc.LipschitzFunctions(), x, eps=0.01, seed=3)
    assert scheme.functionals == stored_functionals()[1]
    member = scheme.recover(ARRAYS["lipschitz statistics"])
    assert np.mean((member.values - abs(x - 0.3)) ** 2) < 0.01


def test_a_count_from_a_sampled_width_stays():
    """Another count would not fit the stored statistics. These numbers are those of 0.1.0."""
    X = np.random.default_rng(0).random((60, 2))
    scheme = bc.sufficient_statistics(bc.Boxes(), X, eps=2, seed=5)
    assert (scheme.count, round(scheme.width, 4)) == (44, 5.7231)


@pytest.mark.parametrize(
    ("F", "count", "width"),
    [
        (bc.Thresholds() + 1, 45, 1.923692),
        (bc.Thresholds() + bc.Linear(), 47, 2.00335),
        (bc.Intervals() | bc.LipschitzFunctions(), 55, 2.363782),
    ],
)
def test_a_count_on_tied_points_stays(F, count, width):
    """With few distinct points the draws are per parameter, so their order must stay too."""
    x = np.random.default_rng(0).random(300).round(1)
    scheme = bc.sufficient_statistics(F, x, eps=0.4, noise_level=0.35, seed=2)
    assert (scheme.count, scheme.width) == (count, pytest.approx(width))


@pytest.mark.parametrize(
    ("name", "count", "width"),
    [("real", 93, 10.0519088), ("signs", 93, 10.0444588), ("l1", 79, 8.94103406)],
)
def test_a_count_from_a_matrix_product_stays(name, count, width):
    """The sizes of the blocks of noise, and the bound on their rounding, enter these."""
    random = np.random.default_rng(0)
    for n in (100, 700):
        x, X, rows = random.random(n), *map(random.standard_normal, [(n, 80), (400, n)])
    F = {
        "real": bc.Finite(rows),
        "signs": bc.Finite(np.sign(rows)),
        "l1": bc.Linear(p=1).on(lambda _: X),
    }[name] + bc.Boxes().on(lambda _: X[:, :2].round())
    scheme = bc.sufficient_statistics(F, x, eps=2, seed=5)
    assert (scheme.count, scheme.width) == (count, pytest.approx(width))
