"""From a tree of classes to its oracle, where it has one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, cached_property, partial, singledispatch
from typing import NamedTuple

import numpy as np

from boundcalc.classes import combinators, families, geometric
from boundcalc.classes.balls import Completion, NormBall
from boundcalc.classes.base import FunctionClass, Groups, Node, nodes
from boundcalc.classes.leaves import RKHS, Finite, Linear
from boundcalc.classes.mixtures import Mixture
from boundcalc.classes.norms import Lp, MixedNorm, dual_exponent
from boundcalc.classes.smooth import BoundedVariation
from boundcalc.data.arrays import Array, Matrix, Rationals, dense
from boundcalc.data.mixed_norms import MatrixEntries
from boundcalc.data.sample import fingerprint
from boundcalc.data.statistics import norm
from boundcalc.errors import BoundcalcError
from boundcalc.graph import postorder
from boundcalc.numeric.members import Lister, Members, SubsetLister, is_affine_sign
from boundcalc.numeric.noise import Kind, draw
from boundcalc.numeric.nonlinear import exact_oracle
from boundcalc.numeric.oracles import ordered
from boundcalc.numeric.oracles.balls import BallOracle, InterceptOracle
from boundcalc.numeric.oracles.base import NoOracle, SupOracle, post_order, suprema
from boundcalc.numeric.oracles.composite import SumOracle, UnionOracle, in_range, with_negatives
from boundcalc.numeric.oracles.finite import ConstantOracle, ListedOracle, TableOracle, finite
from boundcalc.numeric.oracles.geometric import boxes, halfspaces
from boundcalc.numeric.oracles.kernel import SpectralBall, kernel_ball
from boundcalc.numeric.oracles.lipschitz import LipschitzOracle, LipschitzProgramme
from boundcalc.numeric.oracles.mixed_norms import MixedBallOracle, trace_ball
from boundcalc.numeric.oracles.mixtures import MixtureOracle
from boundcalc.numeric.restriction import Restriction, ends_of, range_of, value_of
from boundcalc.rounding import UNIT, up
from boundcalc.symbolic.evaluation import number
from boundcalc.symbolic.terms import ONE, ZERO, Term, sqrt

_LISTED_ENTRIES = 2**18
_SOME_MEMBERS = 256
_SPECTRAL_POINTS, _PROGRAMME_POINTS = 5000, 1000  # the most on which these find an argmax


class LinearForm(NamedTuple):
    """A class with the hull of Σ weight·F + shift, or of the `union` of the F in `terms`.

    If `symmetric`, the negatives belong to it too.
    """

    terms: Groups
    shift: Term = ZERO
    union: bool = False
    symmetric: bool = False


@singledispatch
def linear_form(node: FunctionClass) -> LinearForm:
    """How a class is made of others, if linearly. A direct sum's complexity is that of a sum."""
    return LinearForm(())


linear_form.register(
    families.Sum | families.DirectSum | families.Copies, lambda F: LinearForm(F.groups)
)
linear_form.register(
    families.Union, lambda F: LinearForm(tuple((H, ONE) for H in F.flat()), union=True)
)
linear_form.register(combinators.Scale, lambda F: LinearForm(((F.inner, F.factor),)))
linear_form.register(combinators.Shift, lambda F: LinearForm(((F.inner, ONE),), F.offset))
linear_form.register(combinators.On, lambda F: LinearForm(((F.inner, ONE),)))
linear_form.register(
    combinators.Hull, lambda F: LinearForm(((F.inner, ONE),), symmetric=F.symmetric)
)


def linear_parts(restriction: Restriction) -> list[Restriction]:
    """The real-valued classes from whose oracles this one's follows exactly."""
    node = restriction.node
    return [restriction.at(part) for part, _ in linear_form(node).terms if node.width is None]


# The numbers in a field of a class.
_constants = singledispatch(lambda value: list[Fraction]())
_constants.register(tuple | list, lambda values: [x for v in values for x in _constants(v)])
_constants.register(Term, lambda value: [ends_of(value)[0]] if value.is_constant else [])
_constants.register(bool, lambda flag: [Fraction(flag)])


def signature(node: Node) -> bytes:
    """A node's type and numbers, which are the same in any process."""
    numbers = [f"{x.numerator:x}/{x.denominator:x}" for x in _constants(node.fields())]
    return " ".join([type(node).__name__, *numbers]).encode()


def coarse(values: Array) -> Array:
    """Six digits of the largest, on which machines agree though their arithmetic differs."""
    return np.rint(values / (np.abs(values).max() or 1) * 999_983)


def _probed(oracle: SupOracle, kind: Kind, most: int = 32) -> list[Array]:
    """An oracle is known only by its answers: these, to noise that no interval uses."""
    noise = draw(kind, oracle.n, int(min(max(5e7 / oracle.cost, 1), most)), (0,))
    plus, minus = suprema(post_order(oracle), noise)
    return [coarse(np.array([plus, -minus]))]


class Builder:
    """Builds each oracle once, or finds that there is none.

    `supplied` gives the user's own oracle at a restriction, if any. With `argmax` the leaves must
    find a best member too, and a class without such an oracle raises `NoOracle`. Users store
    statistics whose number follows from a width, so with `frozen` no sharper method may be added.
    """

    def __init__(
        self,
        kind: Kind,
        n_jobs: int | None = None,
        supplied: Callable[[Restriction], SupOracle | None] = lambda _: None,
        *,
        argmax: bool = False,
        frozen: bool = False,
    ) -> None:
        self.kind, self.n_jobs, self.supplied, self.argmax = kind, n_jobs, supplied, argmax
        self.lister = Lister(4 * _LISTED_ENTRIES if argmax else _LISTED_ENTRIES)
        self.frozen = frozen
        self.subsets: SubsetLister | None = None
        self._parts: dict[Restriction, list[Restriction]] = {}
        self.built: dict[Restriction, SupOracle | None] = {}
        # What a class's own functions and tables gave, which its parameters and data do not show.
        self.seen: dict[Restriction, Callable[[], Sequence[Matrix | bytes]]] = {}

    def __call__(self, restriction: Restriction) -> SupOracle | None:
        for each in postorder(restriction, self._below, self.built):
            try:
                with np.errstate(over="ignore", invalid="ignore"):
                    oracle = self._oracle(each)
                if not oracle.radius * oracle.n < 1e306:
                    raise OverflowError
                self.built[each] = oracle
            except NoOracle:
                if self.argmax:
                    raise
                self.built[each] = None
            except OverflowError as error:
                raise BoundcalcError(
                    f"the values of {each.node.text(limit=60)} leave the range of floats; "
                    "rescale the class or the data"
                ) from error
        return self.built[restriction]

    @cached_property
    def one(self) -> Callable[[int], ConstantOracle]:
        """The one constant function for each n."""
        return cache(ConstantOracle)

    @cached_property
    def for_any_vectors(self) -> Builder:
        """The builder whose oracles take real vectors in place of noise."""
        return self if self.kind == "given" else Builder("given", 1)

    def parts(self, restriction: Restriction) -> list[Restriction]:
        """The linear parts, or the definition of a class that has no oracle of its own."""
        if restriction not in self._parts:
            node, parts = restriction.node, linear_parts(restriction)
            has_own = parts or _leaf.dispatch(type(node)) is not _by_members
            if not has_own and (definition := node.definition()) is not None:
                parts = [restriction.at(definition)]
                parts[0].check()
            self._parts[restriction] = parts
        return self._parts[restriction]

    def _below(self, restriction: Restriction) -> list[Restriction]:
        if isinstance(node := restriction.node, Mixture):
            return _mixed(node, restriction)
        return self.parts(restriction)

    def _oracle(self, restriction: Restriction) -> SupOracle:
        if oracle := self.supplied(restriction):
            self.seen[restriction] = partial(_probed, oracle, self.kind)
            return oracle
        node, parts = restriction.node, self.parts(restriction)
        found = [oracle for part in parts if (oracle := self.built[part])]
        if node.width is not None or len(found) < len(parts):
            raise NoOracle(node.text(limit=80))
        return _composed(linear_form(node), found) if parts else _leaf(node, restriction, self)

    def key(self, restriction: Restriction) -> int:
        """A hash of a built class and its data, so that no two problems get the same noise."""
        found: dict[Restriction, bytes] = {}
        for each in postorder(restriction, self._below):
            found[each] = fingerprint(
                signature(each.node),
                each.sample is not None and each.sample.fingerprint,
                *(self.seen[each]() if each in self.seen else ()),
                *(found[part] for part in self._below(each)),
            )
        return int.from_bytes(found[restriction])

    def some_members(self, restriction: Restriction) -> Members | None:
        if self.kind == "given" or restriction.n > _LISTED_ENTRIES // 4:
            return None
        if self.subsets is None:
            count = min(_SOME_MEMBERS, _LISTED_ENTRIES // restriction.n)
            self.subsets = SubsetLister(count, restriction.n, fill=False)
        return self.subsets(restriction)


def _composed(form: LinearForm, parts: list[SupOracle]) -> SupOracle:
    """A class with a definition has no terms, and that one part."""
    weights, oracle = [value_of(weight) for _, weight in form.terms], parts[0]
    if form.union:
        oracle = UnionOracle(parts)
    elif weights not in ([], [1]) or form.shift is not ZERO:
        oracle = SumOracle(list(zip(weights, parts, strict=True)), value_of(form.shift))
    return with_negatives(oracle) if form.symmetric else oracle


def _by_members(node: FunctionClass, restriction: Restriction, builder: Builder) -> SupOracle:
    """Any class has an oracle if its members can be listed, and a few others have one too."""
    if whole := builder.lister(restriction):
        return listed(restriction, whole, builder, exact=True)
    if not (builder.argmax or builder.frozen) and (found := exact_oracle(restriction, builder)):
        builder.seen[restriction] = lambda: [
            *map(signature, nodes(node)),
            *_probed(found, builder.kind, 2),
        ]
        return found
    if builder.argmax and (some := builder.some_members(restriction)):
        return listed(restriction, some, builder, exact=False)
    raise NoOracle(node.text(limit=80))


def listed(
    restriction: Restriction, members: Members, builder: Builder, *, exact: bool
) -> SupOracle:
    if builder.argmax:
        distance = norm(members.error_bound, restriction.n)
        return TableOracle(members.centres.floats, builder.kind).widened(distance)
    rows, denominator = members.centres
    first, differences = (Rationals(x, denominator).floats for x in (rows[0], rows - rows[0]))
    builder.seen[restriction] = lambda: [coarse(first), coarse(differences)]
    return ListedOracle(first, differences, members.error_bound, builder.kind, exact)


def _at_most(most: int, points: int, node: FunctionClass) -> None:
    if points > most:
        raise NoOracle(f"{node.text(limit=60)} on {points:,} points, as it takes at most {most:,}")


_leaf = singledispatch(_by_members)


def _mixed(node: Mixture, restriction: Restriction) -> list[Restriction]:
    return [restriction.at(member.as_copies()[0]) for member in node.members]


@_leaf.register
def _(node: Mixture, restriction: Restriction, builder: Builder) -> SupOracle:
    parts = [oracle for part in _mixed(node, restriction) if (oracle := builder.built[part])]
    if builder.argmax or len(parts) < len(node.members):
        raise NoOracle(node.text(limit=80))
    counts = [float(value_of(member.as_copies()[1])) for member in node.members]
    return MixtureOracle(parts, counts, float(value_of(node.inverse_dual)), signed=node.signed)


@_leaf.register
def _(node: Finite, restriction: Restriction, builder: Builder) -> SupOracle:
    table, exact = values = restriction.values(node)
    if builder.argmax:
        oracle = TableOracle(table, builder.kind, () if node.sample_size else node.items)
        return oracle if exact is None else oracle.widened(norm(UNIT * abs(table).max(), oracle.n))
    if exact is None:
        found, contents = finite(table, builder.kind)
        builder.seen[restriction] = lambda: contents
        return found
    return listed(restriction, Members.of(values), builder, exact=True)


@_leaf.register
def _(node: Linear, restriction: Restriction, builder: Builder) -> SupOracle:
    sparsity = None if node.sparsity is None else round(value_of(node.sparsity))
    return _affine(node, BallOracle(restriction.points, node.q, sparsity, builder.kind))


def _affine(node: Linear | NormBall, unit_ball: SupOracle) -> SupOracle:
    terms = [(value_of(node.radius), unit_ball)]
    if intercept := value_of(node.intercept):
        terms.append((intercept, InterceptOracle(unit_ball.n)))
    return SumOracle(terms)


@_leaf.register
def _(node: NormBall, restriction: Restriction, builder: Builder) -> SupOracle:
    measured, points = node.norm, restriction.points
    if isinstance(measured, Lp):
        return _leaf(node.without_rms(), restriction, builder)
    if builder.argmax or not isinstance(measured, MixedNorm):
        raise NoOracle(node.text(limit=80))
    parts, q = measured.split(points.shape[1]), dual_exponent(measured.p)
    euclidean = BallOracle(points, 2, None, builder.kind).radius
    norms = measured.on(restriction.data)
    by_norms = norms.deviation() if measured.p == 1 else norms.rms * sqrt(restriction.data.n)
    radius = min(up(euclidean * parts.count ** max(1 / q - 0.5, 0)), number(by_norms, up=True))
    probe = np.cos(np.arange(parts.dim))[None]  # tells one norm from another
    builder.seen[restriction] = lambda: [coarse(parts.sizes(probe)), np.array([1 / q])]
    return _affine(node, MixedBallOracle(points, parts, q, radius, builder.kind))


@_leaf.register
def _(node: Completion, restriction: Restriction, builder: Builder) -> SupOracle:
    """A range that constrains the entries leaves a semidefinite programme, which is not solved."""
    seen, trace = MatrixEntries(restriction.points), value_of(node.trace)
    low, high = (-trace, trace) if node.range is None else map(value_of, node.range)
    if builder.argmax or not seen.can_be_dense or min(-low, high) < trace:
        return _by_members(node, restriction, builder)
    return SumOracle([(trace, trace_ball(seen, builder.kind))])


@_leaf.register
def _(node: RKHS, restriction: Restriction, builder: Builder) -> SupOracle:
    if node.kernel is None:
        raise NoOracle("an RKHS without its kernel, which kernel= gives")
    if builder.argmax:
        _at_most(_SPECTRAL_POINTS, restriction.n, node)
    gram = node.gram(restriction.sample) or node.gram(restriction.data)
    assert gram is not None
    if builder.argmax:
        spectral = SpectralBall(node, gram.block(slice(None), slice(None)), restriction.sample)
        return SumOracle([(value_of(node.radius), spectral)])
    ball = kernel_ball(gram, builder.kind, builder.n_jobs)
    if callable(node.kernel):
        some = slice(None, None, gram.n // 16 + 1)
        builder.seen[restriction] = lambda: [coarse(gram.block(some, slice(None)))]
    elif node.table is not None:  # otherwise the matrix is the sample
        builder.seen[restriction] = lambda: [gram.matrix]
    if node.kernel_bound is not None:
        restriction.check()  # cheap now that the kernel has been factored
    return SumOracle([(value_of(node.radius), ball)])


@_leaf.register
def _(node: geometric.Thresholds, restriction: Restriction, builder: Builder) -> SupOracle:
    return in_range(ordered.ThresholdOracle(restriction, builder.kind), *range_of(node.values))


@_leaf.register
def _(node: geometric.Monotone, restriction: Restriction, builder: Builder) -> SupOracle:
    """Through the definition, monotone classes with different ranges would share their levels."""
    return in_range(ordered.ThresholdOracle(restriction, builder.kind), *range_of(node.range))


@_leaf.register
def _(
    node: geometric.Intervals | geometric.Boxes, restriction: Restriction, builder: Builder
) -> SupOracle:
    if restriction.data.dim == 1:
        return in_range(ordered.IntervalOracle(restriction, builder.kind), *range_of(node.values))
    if builder.argmax:
        return _by_members(node, restriction, builder)
    return in_range(boxes(restriction.order, builder.kind), *range_of(node.values))


@_leaf.register(geometric.Stumps)
def _stumps(node: geometric.Regions, restriction: Restriction, builder: Builder) -> SupOracle:
    """A stump is a threshold on one column, or 1 less that; so is a half-space on the line."""
    low, high = range_of(node.values)
    if not builder.argmax:
        chains = ordered.feature_chains(restriction.order)
        return in_range(ordered.StumpOracle(chains, restriction.n, builder.kind), low, high)
    options: list[SupOracle] = []
    for column in range(restriction.data.dim):
        feature = restriction._replace(sample=restriction.data.through((column,)))
        rising = ordered.ThresholdOracle(feature, builder.kind)
        rising.columns = (column,)
        options += [rising, SumOracle([(Fraction(-1), rising)], 1)]
    return SumOracle([(high - low, UnionOracle(options))], low)


@_leaf.register
def _(node: geometric.Halfspaces, restriction: Restriction, builder: Builder) -> SupOracle:
    if builder.argmax:
        return (_stumps if restriction.data.dim == 1 else _by_members)(node, restriction, builder)
    return in_range(halfspaces(restriction.numbers, builder.kind), *range_of(node.values))


@_leaf.register
def _(node: combinators.Sign, restriction: Restriction, builder: Builder) -> SupOracle:
    if is_affine_sign(node) and not builder.argmax:
        return halfspaces(restriction.numbers, builder.kind)
    return _by_members(node, restriction, builder)


@_leaf.register
def _(node: geometric.LipschitzFunctions, restriction: Restriction, builder: Builder) -> SupOracle:
    low, high = range_of(node.range)
    constant = float(value_of(node.constant) / (high - low or 1))
    if builder.argmax:
        if not constant:
            one = builder.one(restriction.n)
            return UnionOracle([SumOracle([(end, one)]) for end in (low, high)])
        restriction.data.check_floats()
    if restriction.data.dim == 1:
        return in_range(LipschitzOracle(restriction, constant, builder.kind), low, high)
    if not builder.argmax:
        return _by_members(node, restriction, builder)
    _at_most(_PROGRAMME_POINTS, restriction.data.distinct, node)
    return in_range(LipschitzProgramme(dense(restriction.points), constant), low, high)


@_leaf.register
def _(node: BoundedVariation, restriction: Restriction, builder: Builder) -> SupOracle:
    if builder.argmax:
        return _by_members(node, restriction, builder)
    low, high = range_of(node.range)
    changes = value_of(node.variation) / (high - low or 1)
    return in_range(ordered.VariationOracle(restriction, changes), low, high)
