"""Exact oracles for classes that are neither listed nor linear in their parts."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import singledispatch
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from boundcalc.classes.base import FunctionClass
from boundcalc.classes.combinators import Compose, On, Product, Scale
from boundcalc.classes.geometric import LipschitzFunctions, Stumps
from boundcalc.classes.leaves import RKHS, Linear
from boundcalc.classes.maps import Power
from boundcalc.classes.meaning import Pointwise
from boundcalc.classes.smooth import Holder
from boundcalc.classes.trees import BoostedTrees, Trees
from boundcalc.data.arrays import Array, Rationals, dense
from boundcalc.numeric.members.combinators import combined_values
from boundcalc.numeric.members.enclosures import Enclosures, Unlisted
from boundcalc.numeric.oracles.balls import InterceptOracle
from boundcalc.numeric.oracles.base import SupOracle, total_cost
from boundcalc.numeric.oracles.composite import SumOracle, in_range, with_negatives
from boundcalc.numeric.oracles.lipschitz import TransportOracle, distances
from boundcalc.numeric.oracles.ordered import StumpOracle, feature_chains
from boundcalc.numeric.oracles.products import QuadraticOracle, WeightedOracle
from boundcalc.numeric.oracles.shallow import DeepTreeOracle, GateOracle, TreeOracle
from boundcalc.numeric.restriction import Restriction, range_of, value_of
from boundcalc.rounding import UNIT, up
from boundcalc.symbolic.terms import ZERO, Term

if TYPE_CHECKING:
    from boundcalc.numeric.building import Builder

_MOST_COST = 1.2e8  # nanoseconds for a draw; past it, a search gives the narrower interval
_DENSE_ENTRIES, _SWEPT_ENTRIES = 2**23, 2**18
_FACTORED_POINTS, _TRANSPORTED_POINTS = 1500, 2500


def exact_oracle(at: Restriction, builder: Builder) -> SupOracle | None:
    """None if there is none, or if it would be too slow."""
    found = None if at.sample is None else _oracle(at.node, at, builder)
    return found if found and total_cost(found) <= _MOST_COST else None


@singledispatch
def _oracle(F: FunctionClass, at: Restriction, builder: Builder) -> SupOracle | None:
    return None


class _Ball(NamedTuple):
    """`radius` times the unit ball in features of norm ≤ 1, with values right to within `gap`."""

    radius: Fraction
    features: Array
    gap: float = 0.0


def _ball(at: Restriction) -> _Ball | None:
    factor = Fraction(1)
    while isinstance(F := at.node, Scale | On):
        factor, at = (
            factor * (abs(value_of(F.factor)) if isinstance(F, Scale) else 1),
            at.at(F.inner),
        )
    euclidean = isinstance(F, Linear) and F.p == 2 and F.intercept is ZERO and F.sparsity is None
    if euclidean and at.n * at.data.dim <= _DENSE_ENTRIES:
        found = at.data.cached(_Ball, lambda: _in_features(dense(at.points)))
    elif isinstance(F, RKHS) and at.n <= _FACTORED_POINTS and (gram := F.gram(at.sample)):
        at.check()
        found = at.data.cached(
            (_Ball, gram), lambda: _factored(gram.block(slice(None), slice(None)))
        )
    else:
        return None
    assert isinstance(F, Linear | RKHS)
    return found._replace(radius=found.radius * factor * value_of(F.radius))


def _in_features(points: Array) -> _Ball:
    """A power of two changes no digit."""
    largest = math.frexp(float(np.abs(points).max()))[1]
    exponent = largest + math.frexp(up(np.linalg.norm(np.ldexp(points, -largest), axis=1).max()))[1]
    features = np.ldexp(points, -exponent)
    if points.shape[1] > len(points):  # only the span of the points matters
        features = np.linalg.qr(features.T).R.T
        return _Ball(Fraction(2) ** exponent, features, 64 * points.size * UNIT)
    return _Ball(Fraction(2) ** exponent, features)


def _factored(gram: Array) -> _Ball:
    """The values are √K·w, and ‖√K − √K′‖ ≤ √‖K − K′‖."""
    exponent = math.frexp(up(math.sqrt(gram.diagonal().max())))[1]
    gram = np.ldexp(gram, -2 * exponent)
    spectrum, axes = np.linalg.eigh(gram)
    kept = spectrum >= 1e-12 * spectrum[-1]
    features = axes[:, kept] * np.sqrt(spectrum[kept])
    moved = np.linalg.norm(gram - features @ features.T) + 4 * gram.size * UNIT
    return _Ball(Fraction(2) ** exponent, features, up(math.sqrt(moved), gram.size))


def _quadratic(a: _Ball, b: _Ball, *, square: bool) -> SupOracle:
    oracle = QuadraticOracle(a.features, b.features, max(a.gap, b.gap), square=square)
    return SumOracle([(a.radius * b.radius, oracle)])


def is_square(F: Compose) -> bool:
    return isinstance(F.map, Power) and F.map.exponent == 2


@_oracle.register(Compose)
def _(F: Compose, at: Restriction, builder: Builder) -> SupOracle | None:
    ball = _ball(at.at(F.inner)) if is_square(F) else None
    return ball and _quadratic(ball, ball, square=True)


@_oracle.register(Product)
def _(F: Product, at: Restriction, builder: Builder) -> SupOracle | None:
    factors = at.at(F.left), at.at(F.right)
    if (left := _ball(factors[0])) and (right := _ball(factors[1])):
        return _quadratic(left, right, square=False)
    if found := _gate(F, at, builder):
        return found
    options = []
    for few, other in factors, factors[::-1]:
        corners = builder.lister(few)
        if corners and (inner := builder.for_any_vectors(other)) and inner.exact:
            rows = corners.centres.floats
            doubt = up(corners.error_bound + UNIT * float(np.abs(rows).max()))
            options.append(WeightedOracle(inner, rows, doubt))
    quick = [oracle for oracle in options if oracle.cost < _MOST_COST / 16]  # it needs more draws
    return min(quick, key=lambda oracle: oracle.cost, default=None)


def _columns(at: Restriction) -> Array | None:
    return dense(at.order) if at.n * at.data.dim <= _SWEPT_ENTRIES else None


@_oracle.register(Pointwise)
def _gate(F: Pointwise, at: Restriction, builder: Builder) -> SupOracle | None:
    """Any function of two stumps."""
    parts = [
        part
        for part, count in F.operands
        for _ in range(1 if count == 1 else 2 if count == 2 else 3)
    ]
    stumps = [part for part in parts if isinstance(part, Stumps)]
    if not len(parts) == len(stumps) == 2 or (columns := _columns(at)) is None:
        return None
    ends = [[int(value_of(end)) for end in part.values] for part in stumps]
    cases = np.array(np.meshgrid(*ends, indexing="ij"), object)
    try:
        values = combined_values(F, [Enclosures(Rationals(x)) for x in cases])
    except Unlisted:
        return None
    whole, denominator = values.centres
    low, high = whole.min(), whole.max()
    if not values.is_exact or low == high:
        return None
    oracle = GateOracle(columns, Rationals(whole - low, high - low).floats, builder.kind)
    return in_range(oracle, Fraction(low, denominator), Fraction(high, denominator))


@_oracle.register(Trees)
def _(F: Trees, at: Restriction, builder: Builder) -> SupOracle | None:
    if not isinstance(F.tests, Stumps):
        return None
    leaves, depth = (math.inf if k is None else value_of(k) for k in (F.leaves, F.depth))
    if min(leaves - 1, depth) == 1:
        return in_range(
            StumpOracle(feature_chains(at.order), at.n, builder.kind), *range_of(F.ends)
        )
    if leaves < 3 or (columns := _columns(at)) is None:
        return None
    if depth == 2 or leaves == 3:
        return in_range(TreeOracle(columns, int(min(leaves, 4)), builder.kind), *range_of(F.ends))
    if depth == 3 and leaves >= 8:
        return in_range(DeepTreeOracle(columns, builder.kind), *range_of(F.ends))
    return None


@_oracle.register(BoostedTrees)
def _(F: BoostedTrees, at: Restriction, builder: Builder) -> SupOracle | None:
    """The absolutely convex hull of single leaves."""
    leaf: SupOracle | None = None
    if isinstance(F.tests, Stumps) and F.depth == 1:
        leaf = builder(at.at(Stumps(values=(0, 1))))
    elif isinstance(F.tests, Stumps) and F.depth == 2 and (columns := _columns(at)) is not None:
        leaf = GateOracle(columns, np.array([[0.0, 0], [0, 1]]), builder.kind)
    return leaf and SumOracle([(value_of(F.weight), with_negatives(leaf))])


@_oracle.register(LipschitzFunctions)
def _(F: LipschitzFunctions, at: Restriction, builder: Builder) -> SupOracle | None:
    return _transport(at, builder, F.constant, F.range, 1, (-math.inf, math.inf))


@_oracle.register(Holder)
def _(F: Holder, at: Restriction, builder: Builder) -> SupOracle | None:
    """A power below 1 of a metric is a metric."""
    power = value_of(F.smoothness)
    return _transport(at, builder, F.constant, F.range, float(power), (0, 1)) if power < 1 else None


def _transport(
    at: Restriction,
    builder: Builder,
    constant: Term,
    ends: tuple[Term, Term],
    power: float,
    cube: tuple[float, float],
) -> SupOracle | None:
    """Where the points lie close, each member keeps to a short window, which slides in the range.

    The class is then a sum with some constants, whose part of the complexity needs no draws.
    """
    if (
        at.data.distinct > _TRANSPORTED_POINTS
        or at.n > 2**19
        or at.n * at.data.dim > _DENSE_ENTRIES
    ):
        return None
    at.data.check_floats()
    points, places = np.unique(dense(at.points).clip(*cube) + 0.0, return_inverse=True, axis=0)
    (low, high), slope, apart = range_of(ends), float(value_of(constant)), distances(points, points)
    # A float is within a last place of the number that it stands for; a root magnifies that.
    doubt = 2 * UNIT * float(np.abs(points).max())
    doubt = slope * doubt * max(apart[apart > 0].min(initial=1) - doubt, doubt**2) ** (power - 1)
    apart = slope * apart**power
    window = min(Fraction(up(apart.max() + doubt, 2**12)), high - low)
    terms: list[tuple[Fraction, SupOracle]] = [((high - low - window) / 2, InterceptOracle(at.n))]
    if window:
        oracle = TransportOracle(apart / float(window), places.reshape(-1), builder.kind)
        oracle.error += up(min(doubt / float(window), 1) * math.sqrt(at.n))
        terms.append((window, oracle))
    found = SumOracle(terms, (low + high - window) / 2)
    found.symmetric = low == -high
    return found
