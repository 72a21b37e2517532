"""Each sharper upper end against brute force, on small samples with ties."""

import math

import numpy as np
import pytest
from scipy.special import logsumexp

import boundcalc as bc
from boundcalc.calculus.registry import RULES
from boundcalc.cli.catalogue import entries
from boundcalc.data.sample import Sample
from boundcalc.numeric.building import Builder
from boundcalc.numeric.estimates import _key
from boundcalc.numeric.noise import Noise
from boundcalc.numeric.oracles.base import post_order, suprema
from boundcalc.numeric.propagation import Subproblem
from boundcalc.numeric.relaxations import RELAXATIONS, counts, least_relaxation, networks
from boundcalc.numeric.relaxations.transport import TransportPlans
from boundcalc.numeric.restriction import Restriction
from boundcalc.numeric.search.oracle import Searcher
from tests.numeric import brute

N, L = 8, bc.Linear()
ANGLES = np.linspace(0, 2 * math.pi, 240, endpoint=False)
CIRCLE = np.c_[np.cos(ANGLES), np.sin(ANGLES)]
NOISE = {
    "rademacher": brute.all_signs(N),
    "gaussian": np.random.default_rng(0).standard_normal((2000, N)),
}
SAMPLES = [
    np.random.default_rng(1).standard_normal((N, 2)),
    np.random.default_rng(2).integers(-1, 2, (N, 2)) * 1.0,
]
pytestmark = pytest.mark.parametrize("X", SAMPLES, ids=["generic", "tied"])
any_noise = pytest.mark.parametrize("kind", NOISE)


def sups(rows, kind):
    return (NOISE[kind] @ np.transpose(rows)).max(axis=1)


def relaxed_mean(F, X, kind, name=None, draws=None):
    build = RELAXATIONS[name].oracle if name else least_relaxation
    oracle = build(Restriction(F, Sample(X), N), Builder(kind))
    return oracle and suprema(post_order(oracle), Noise(NOISE[kind][:draws]))[0].mean()


def pairs(combine, rows):
    return combine(rows[:, None], rows).reshape(-1, N)


def folds(X):
    """|a·x| ± |b·x| for orthonormal a and b, over √2, and ±|a·x|."""
    a, b = abs(CIRCLE @ X.T), abs(CIRCLE[:, ::-1] * [1, -1] @ X.T)
    return np.vstack([(a + b) / 2**0.5, (a - b) / 2**0.5, -(a + b) / 2**0.5, a, -a])


def network(phi, layers, **norm):
    hidden = [bc.Dense(4, **norm), phi] * layers
    return bc.Sequential(bc.Input(2), *hidden, bc.Dense(1, **norm))


# For each relaxation, a class and some of its members.
MEMBERS = {
    "count-of-patterns": (
        bc.boolean(min, bc.Stumps(), bc.Stumps()),
        lambda X: pairs(np.minimum, brute.stumps(X)),
    ),
    "count-of-halfspaces": (bc.Halfspaces(values=(0, 1)), lambda X: (brute.halfspaces(X) + 1) / 2),
    "count-of-boxes": (bc.Boxes(), brute.boxes),
    "count-of-trees": (
        bc.Trees(bc.Stumps(), leaves=3, range=(2, 8)),
        lambda X: 5 + 3 * brute.trees(X, 3, 2),
    ),
    "maxima-by-second-moments": (bc.maximum(L, L), lambda X: pairs(np.maximum, CIRCLE[::6] @ X.T)),
    "products-multiplied-out": (
        bc.Linear(intercept=1) ** 2,
        lambda X: np.vstack([r * CIRCLE @ X.T + b for r in (0, 0.5, 1) for b in (0, 0.5, 1)]) ** 2,
    ),
    "tail-means": (
        network(bc.relu, 1, frobenius=1),
        lambda X: np.vstack([sign * np.maximum(CIRCLE @ X.T, 0) for sign in (1, -1)]),
    ),
    "transport-plan": (network(abs, 1, spectral=1), folds),
}


@pytest.mark.parametrize("name", RELAXATIONS)
def test_each_relaxation_is_true_and_would_be_false_if_halved(X, name, monkeypatch):
    monkeypatch.setattr(networks, "MUST_GAIN", math.inf)
    F, members = MEMBERS[name]
    rows = members(X)
    for kind in ["rademacher"] if name == "count-of-patterns" else NOISE:
        truth = ((sups(rows, kind) + sups(-rows, kind)) / 2)[:256].mean()
        bound = relaxed_mean(F, X, kind, name, 256)
        assert truth <= bound < (2 if kind == "rademacher" else 2.5) * truth
    assert entries()[RELAXATIONS[name]]["proof"] and name not in RULES


def test_a_number_takes_no_draws_and_no_delta(X):
    points = np.resize(X, (200, 2)) + np.random.default_rng(0).standard_normal((200, 2))
    found = bc.estimate(bc.maximum(L, L), points, draws=64)
    assert found.upper == pytest.approx(math.sqrt(2 * (points**2).sum()) / 200)
    assert not [share for share in found.ledger if "upper end" in share.purpose]
    assert sum(share.delta for share in found.ledger) == pytest.approx(found.delta)
    assert "maxima-by-second-moments" in found.explain()


def test_the_noise_for_an_upper_end_depends_on_the_tables_in_the_class(X):
    def key(table):
        at = Restriction(bc.maximum(L, L, bc.Finite(table)), Sample(X), N)
        searcher = Searcher(Builder("rademacher"))
        oracle = least_relaxation(at, searcher.exact)
        return _key(Subproblem(at, oracle, "upper", False, False), searcher)

    assert key(X.T) == key(X.T.copy()) != key(X.T[:, ::-1])


@any_noise
def test_counts_bound_the_exponential_moment(X, kind, monkeypatch):
    """At each λ the proof bounds ln E exp(λZ)/λ, which is more than E Z."""
    planes = brute.halfspaces(X)
    through_zero = np.where(np.vstack([CIRCLE, X[:, ::-1] * [1, -1], [0, 0]]) @ X.T >= 0, 1, -1)
    for F, rows, shifted in [
        (bc.Halfspaces(), planes, False),
        (bc.sign(L), through_zero, False),
        (bc.Boxes(), brute.boxes(X), True),
        (bc.Trees(bc.Stumps(), leaves=4), brute.trees(X, 4, 3), False),
        (bc.Trees(bc.Stumps(), depth=2), brute.trees(X, 4, 2), False),
    ]:
        Z = sups(rows, kind)
        for rate in (0.5, 1, 3) if kind == "rademacher" else (0.5,):
            monkeypatch.setattr(counts, "_RATES", np.array([rate]))
            truth = Z.mean() if shifted else logsumexp(rate * Z, b=1 / len(Z)) / rate
            assert relaxed_mean(F, X, kind) >= truth


def test_counts_are_sharp_where_the_truth_is_known(X):
    """On many points of a line, each class has an exact oracle or the complexity of a walk."""
    x = np.resize(X[:, 0], 400) + np.arange(400) * 1e-3
    at = Restriction(bc.Boxes(), Sample(x), 400)
    for F in (bc.Boxes(), bc.Halfspaces(), bc.Trees(bc.Stumps(), leaves=3)):
        bound, truth = (
            least_relaxation(at._replace(node=F), Builder("rademacher")),
            bc.estimate(F, x, draws=320),
        )
        assert truth.upper < bound.value / 400 < 2.5 * truth.lower


@any_noise
def test_a_monotone_map_is_a_mixture_of_halfspaces(X, kind):
    rows = np.clip(1 - np.vstack([r * CIRCLE for r in (1, 0.1, 0.01)]) @ X.T / 0.05, 0, 1)
    half = relaxed_mean(bc.Halfspaces(), X, kind, "count-of-halfspaces") / 2
    assert sups(rows, kind).mean() < relaxed_mean(bc.ramp(0.05)(L), X, kind) == pytest.approx(half)
    nested = bc.clip(0, 1)(9 * bc.tanh(0.1 - L.on([0, 3])))
    assert relaxed_mean(nested, np.c_[X, X], kind) == pytest.approx(half)
    assert relaxed_mean(bc.sign(L + 0.1), X, kind, "count-of-halfspaces") == pytest.approx(2 * half)
    for F in (abs(L), bc.ramp(0.05)(abs(L) - 1)):
        assert relaxed_mean(F, X, kind) is None


@any_noise
def test_maxima_by_second_moments(X, kind):
    rows = np.vstack([CIRCLE[::10], CIRCLE[::40] / 2]) @ X.T
    two = np.maximum(rows[:, None], 2 * rows).reshape(-1, N)
    bound = relaxed_mean(bc.maximum(L, bc.Linear(2)), X, kind)
    assert bound == pytest.approx(math.sqrt(5 * (X**2).sum()))
    assert sups(two, kind).mean() < bound
    three = relaxed_mean(bc.minimum(bc.copies(L, 3)), X, kind)
    linear = np.linalg.norm(NOISE[kind] @ X, axis=1).mean()
    assert three == pytest.approx(math.sqrt(2 * (X**2).sum()) + linear, rel=1e-5)
    for other in (bc.Linear(p=3), bc.Linear(intercept=1), L.on(0)):
        at = Restriction(bc.maximum(L, other), Sample(X), N)
        assert least_relaxation(at, Builder(kind)) is None


@any_noise
@pytest.mark.parametrize(
    ("phi", "function", "bias"),
    [
        (bc.relu, lambda t: np.maximum(t, 0), 0),
        (bc.relu, lambda t: np.maximum(t, 0), 0.5),
        (bc.leaky_relu(0.5), lambda t: np.maximum(t, t / 2), 0),
        (abs, np.abs, 0),
        (bc.sigmoid, lambda t: 1 / (1 + np.exp(-t)), 0.5),
    ],
)
def test_tail_means_hold_the_best_unit(X, kind, phi, function, bias):
    units = function(np.vstack([3 * CIRCLE @ X.T + b for b in np.linspace(-bias, bias, 3)]))
    F = bc.Sequential(bc.Input(2), bc.Dense(4, frobenius=3, bias=bias), phi, bc.Dense(1, l1=2))
    at = Restriction(F, Sample(X), N)
    for _, oracle in networks._peelings(F, at, Builder(kind)):
        found = suprema(post_order(oracle), Noise(NOISE[kind]))[0].mean()
        assert found > 2 * sups([*units, *-units], kind).mean()


@any_noise
@pytest.mark.parametrize("phi", [bc.tanh, bc.gelu, bc.silu, bc.clip(-0.1, 0.3)], ids=str)
@pytest.mark.parametrize("radius", [0.1, 2, 100])
def test_tail_means_hold_any_number_of_equal_units(X, kind, phi, radius):
    """With k of them, each has the norm radius/√k and the weight 1/√k."""
    roots = np.sqrt(4.0 ** np.arange(11))
    rows = np.vstack([root * phi.apply(radius / root * CIRCLE @ X.T) for root in roots])
    F = bc.Sequential(bc.Input(2), bc.Dense(4**10, frobenius=radius), phi, bc.Dense(1, frobenius=1))
    truth = sups([*rows, *-rows], kind).mean()
    assert truth < relaxed_mean(F, X, kind, "tail-means") < 7 * truth


@pytest.mark.parametrize("units", [1, 32, 10**6])
def test_rounded_scales_keep_their_norm(X, units):
    rho = (15 * units) ** (1 / 32)
    for k in range(16):  # as many entries as can be just above one scale, and the rest just above 0
        many = min(math.floor(rho ** (2 * k + 2)), units)
        squares = many / rho ** (2 * k) + (units - many) / rho**30
        assert math.sqrt(squares) <= networks._rounded_scales(units) < 1.8


@pytest.mark.parametrize("phi", [bc.gelu, bc.GELU("tanh"), bc.silu, bc.tanh, bc.relu], ids=str)
def test_the_slope_beside_the_linear_part(X, phi):
    (a, b), t = networks._slopes(phi, linear=True), np.linspace(-9, 9, 20_001)
    rest = abs(np.diff(phi.apply(t) - a * t) / np.diff(t)).max()
    assert rest <= b * (1 + 1e-9) < 1.01 * rest


@any_noise
def test_products_of_sums_are_multiplied_out(X, kind):
    y, radii = np.arange(N) % 3 - 1.0, np.linspace(0, 1, 5)
    disc = np.vstack([r * CIRCLE[::5] for r in radii])
    ball, diamond = disc @ X.T, disc / np.maximum(abs(disc).sum(axis=1), 1)[:, None] @ X.T
    affine = np.vstack([ball + b for b in np.linspace(-0.5, 0.5, 5)])
    second = np.outer(np.linspace(-1, 1, 9), X[:, 1])
    A, Y = bc.Linear(intercept=0.5), bc.Finite([y])
    for F, rows in [
        ((L - Y) ** 2, (ball - y) ** 2),
        ((2 * (A - Y) + 0.25) ** 2, (2 * (affine - y) + 0.25) ** 2),
        ((bc.Linear(p=1) - Y) ** 2, (diamond - y) ** 2),
        ((L + 1).on([1]) ** 2, (second + 1) ** 2),
        ((L.on([1]) + L.on([1])) ** 2, (2 * second) ** 2),
        (A * (L - 1), (affine[-240::3, None] * (ball[-48:] - 1)).reshape(-1, N)),
    ]:
        oracle = RELAXATIONS["products-multiplied-out"].oracle(
            Restriction(F, Sample(X), N), Builder(kind)
        )
        plus, minus = suprema(post_order(oracle), Noise(NOISE[kind]))
        width = sups(rows, kind) + sups(-rows, kind)
        assert (width <= plus + minus + 1e-5).all()
        assert (plus + minus).mean() < 2 * width.mean()
    for F in (bc.Linear(intercept=1) ** 3, (bc.tanh(L) + 1) ** 2, sum([L] * 7) ** 2):
        assert relaxed_mean(F, X, kind, "products-multiplied-out") is None


def test_any_number_of_units_costs_no_less_than_many(X):
    def bound(width):
        layers = bc.Dense(width, frobenius=1), bc.tanh, bc.Dense(1, frobenius=1)
        return relaxed_mean(bc.Sequential(bc.Input(2), *layers), X, "rademacher", "tail-means")

    assert bound(1) < bound(1000) < bound(10**12) <= (bound(None) or math.inf)


def test_sixteen_scales_take_a_rarer_tail(X):
    layers = [bc.Dense(4, frobenius=3), bc.tanh, bc.Dense(1, frobenius=1)]
    F = bc.Sequential(bc.Input(2), *layers)
    ball, constants = networks._tail_weights(networks.plain_layers(F), 2, 2, 3, 1.0)
    half = 3 * math.sqrt(60 ** (1 / 16) * 16 / 15) / 2  # ρ³² = 60
    assert ball == pytest.approx([half, 0, 0, 0, 0, half]) and not constants.any()


def test_tail_means_have_the_binomial_weights(X):
    G = np.sort(np.linalg.norm(NOISE["rademacher"] @ X, axis=1))
    wanted = sum(math.comb(3, j) / 8 * G[-(len(G) >> j) :].mean() for j in range(4))
    hidden = bc.Repeat(3, bc.Dense(4, frobenius=1), bc.relu)
    F = bc.Sequential(bc.Input(2), hidden, bc.Dense(1, frobenius=1))
    found = networks._peelings(F, Restriction(F, Sample(X), N), Builder("rademacher"))
    oracle = next(found)[1]
    mean = suprema(post_order(oracle), Noise(NOISE["rademacher"]))[0].mean()
    assert wanted <= mean < 1.01 * wanted


@any_noise
def test_transport_is_above_every_lipschitz_function(X, kind, monkeypatch):
    noise, lengths = NOISE[kind][5:256:40], np.linalg.norm(X, axis=1)
    apart, bounds = np.linalg.norm(X[:, None] - X, axis=2), np.c_[-lengths, lengths]
    truth = np.array([brute.metric_supremum(apart, row, bounds) for row in noise])
    found = TransportPlans(X, homogeneous=False).sup(Noise(noise))[0]
    assert (truth - 1e-7 <= found).all()
    assert found.mean() < 1.03 * truth.mean()
    scores = CIRCLE[::4] @ X.T
    members = np.maximum(scores[:, None], scores).reshape(-1, N)
    members = abs(noise @ members.T).max(axis=1)
    cones = TransportPlans(X, homogeneous=True)
    assert (members <= cones.sup(Noise(noise))[0]).all()
    monkeypatch.setattr(
        "boundcalc.numeric.compiled.transport.approximate_plan", lambda x, *_: np.cos(x) * 0.3
    )
    assert (members <= cones.sup(Noise(noise))[0]).all()
