"""Products of noise with a matrix, at the shapes where tiles, panels and words end."""

import math
import warnings

import numpy as np
import pytest

import boundcalc as bc
from boundcalc.numeric.noise import Noise, draw
from boundcalc.numeric.oracles.finite import PatternOracle, TableOracle
from boundcalc.numeric.oracles.projection import projection


def matrices(n, columns):
    full = np.random.default_rng(n).standard_normal((n, 2 * columns))
    dense = full[:, :columns].copy()
    yield from (dense, np.asfortranarray(dense), full[::-1, ::2], np.tril(dense), -abs(dense))
    yield dense * (np.arange(n) == n - 1)[:, None]
    yield dense * (np.arange(columns) >= 32)


@pytest.mark.parametrize("kind", ["rademacher", "gaussian"])
@pytest.mark.parametrize(
    ("n", "columns", "draws"),
    [(65, 1, 513), (80, 33, 1), (81, 32, 40), (96, 70, 1025), (513, 31, 9), (1100, 600, 33)],
)
def test_a_product_and_its_summaries_are_within_their_precision(kind, n, columns, draws):
    noise = draw(kind, n, draws, (1,))
    lengths = np.linalg.norm(noise.values, axis=1)
    for matrix in matrices(n, columns):
        product, true = projection(matrix, kind, 4.0), noise.values @ matrix / 4
        assert product.norms == pytest.approx(np.linalg.norm(matrix, axis=0) / 4, rel=1e-12)
        allowed = product.precision * np.outer(lengths, product.norms)
        assert (abs(product(noise) - true) <= allowed).all()
        high, low = product.extremes(noise)
        assert (abs(high - true.max(axis=1)) <= allowed.max(axis=1)).all()
        assert (abs(low - true.min(axis=1)) <= allowed.max(axis=1)).all()
        apart = np.sqrt(product.squares(noise)) - np.linalg.norm(true, axis=1)
        assert (abs(apart) <= np.linalg.norm(allowed, axis=1)).all()


@pytest.mark.parametrize(("n", "size", "draws"), [(1, 2, 1), (64, 1, 32), (65, 33, 70)])
def test_hamming_distances_give_the_extreme_sums_exactly(n, size, draws):
    patterns, noise = draw("rademacher", n, size, (1,)), draw("rademacher", n, draws, (2,))
    oracle = PatternOracle(patterns.words.T.copy(), n, "rademacher")
    sums = noise.values @ (patterns.values - oracle.centre).T
    assert np.array_equal(oracle.sup(noise), (sums.max(axis=1), -sums.min(axis=1)))


@pytest.mark.parametrize("n", [1100, 2**15 + 1])
@pytest.mark.parametrize("form", ["full", "low rank", "triangular"])
def test_fewer_normals_have_the_same_covariance(n, form):
    columns = 520 if n == 1100 else 513
    matrix = np.random.default_rng(0).standard_normal((n, columns)) * np.linspace(1, 9, columns)
    if form == "low rank":
        matrix = matrix[:, :3] @ matrix[:3]
    matrix = np.tril(matrix) if form == "triangular" else matrix
    product = projection(matrix, "gaussian", 1.0)
    assert product.compressed(10) is None
    smaller, gap = product.compressed(10**6)
    root, covariance = smaller(Noise(np.eye(columns))).astype(float), matrix.T @ matrix
    sizes = np.outer(product.norms, product.norms)
    assert (abs(root.T @ root - covariance) <= 1e-6 * sizes).all()
    assert gap < 1e-3 * product.norms.max() and smaller.cost < product.cost / 2


def test_a_run_that_changes_to_fewer_normals_covers_the_truth(monkeypatch):
    """Orthonormal rows give the greatest of independent normals."""
    size, n, sizes = 520, 2100, []
    rows = np.linalg.qr(np.random.default_rng(0).standard_normal((n, size))).Q.T
    t = np.linspace(0, 9, 9001)
    tail = np.array([math.erfc(x / math.sqrt(2)) / 2 for x in t])
    truth = np.trapezoid(1 - (1 - tail) ** size - tail**size, t) / n

    def sup(self, noise, sup=TableOracle.sup):
        sizes.append(noise.n)
        return sup(self, noise)

    monkeypatch.setattr(TableOracle, "sup", sup)
    found = bc.estimate(bc.Finite(rows), noise="gaussian", rtol=0.005, n_jobs=1)
    assert found.converged and found.lower <= truth <= found.upper
    assert (sizes[0], sizes[-1]) == (n, size)


@pytest.mark.parametrize("stop", [{"rtol": 1e-4, "max_draws": 4000}, {"draws": 4000}])
def test_fewer_normals_are_declined_if_their_rounding_would_show(stop, monkeypatch):
    rows = np.random.default_rng(0).standard_normal((520, 1100))
    offered = []

    def error(self, precision, gap):
        offered.append(gap)
        return self.radius / 100

    monkeypatch.setattr(TableOracle, "compressed_error", error)
    with warnings.catch_warnings(action="ignore"):  # of the budget
        found = bc.estimate(bc.Finite(rows), noise="gaussian", **stop)
    assert len(offered) == 1 and found.upper < 1.05 * found.lower


@pytest.mark.parametrize("scale", [1.23e-306, 1e-270, 1e290])
def test_two_valued_tables_at_the_ends_of_the_floats(scale):
    rows = np.random.default_rng(0).integers(0, 2, (100, 100))
    plain, scaled = (bc.estimate(bc.Finite(x)) for x in (rows, rows * scale))
    assert scaled.lower / scale < plain.upper and plain.lower < scaled.upper / scale
