"""Lipschitz maps, to compose with classes."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, TypeAlias

from boundcalc import arguments as read
from boundcalc.arguments import Limit
from boundcalc.classes import fields, notation
from boundcalc.classes.base import FunctionClass, Node, function_class, nodes, record
from boundcalc.classes.fields import Field, OptionalReal, Real
from boundcalc.classes.snapshots import Function, snapshot
from boundcalc.classes.unknowns import Unknown, named
from boundcalc.errors import BoundcalcError, choice, shown
from boundcalc.graph import postorder
from boundcalc.symbolic import terms
from boundcalc.symbolic.computed import Identity
from boundcalc.symbolic.evaluation import known
from boundcalc.symbolic.optional import best
from boundcalc.symbolic.parts import lower_candidates, special_function
from boundcalc.symbolic.terms import HALF, ONE, ZERO, Term, exp, least, maximum, minimum

if TYPE_CHECKING:
    from boundcalc.data.arrays import Array

End: TypeAlias = Term | None  # of an interval; None where it is unbounded or not known


class Map(Node):
    """A fixed map on the real line, as rules see it. The defaults claim nothing."""

    @property
    def at_zero(self) -> Term | None:
        """φ(0), if it is known."""
        return None

    @property
    def direction(self) -> int:
        """1 for a non-decreasing map, −1 for a non-increasing one, and else 0."""
        return 0

    @property
    def odd(self) -> bool:
        return False

    @property
    def odd_about_centre(self) -> bool:
        """Whether φ − φ(0) is odd."""
        return self.odd

    @property
    def odd_part_slope(self) -> Term | None:
        """c, if φ(t) − φ(−t) = 2ct."""
        return None

    @property
    def even(self) -> bool:
        return False

    @property
    def homogeneous(self) -> bool:
        """Whether φ(at) = aφ(t) for a ≥ 0."""
        return False

    @property
    def shrinks(self) -> bool:
        """Whether |φ(t)| ≤ |t|, for a map whose slope does not show it."""
        return False

    @property
    def breakpoints(self) -> int | None:
        """A bound on their number, for a piecewise linear map; else None."""
        return 1 if self.homogeneous else None

    def check_domain(self, low: End, high: End = None) -> None:
        """Refuse an interval of values unless the map is defined on them all."""

    def slope(self, low: End = None, high: End = None) -> Term | None:
        """A Lipschitz constant on this interval, widened to hold 0 if `at_zero` is known."""
        return None

    def least_slope(self, low: Term, high: Term) -> Term | None:
        """a with |φ(u) − φ(v)| ≥ a·|u − v| on the interval, under conditions on its ends."""
        return None

    def image(self, low: End, high: End) -> tuple[End, End]:
        """An interval that holds the image of the interval; with no ends, of the whole domain."""
        return None, None

    def formula(self, t: Term) -> Term | None:
        """φ(t); None if no formula gives it."""
        return None

    def apply(self, values: Array) -> Array | None:
        """The map on numbers; None if it is unspecified, or has only its `formula`."""
        return None

    def around(self, inner: FunctionClass) -> notation.Layout:
        return notation.Layout(notation.ATOM, [(self, notation.ATOM), "(", (inner, 0), ")"])

    def __call__(self, *inner: FunctionClass) -> FunctionClass:
        if len(inner) != 1:
            raise BoundcalcError(f"{self} takes one class; join several with direct_sum")
        return function_class(inner[0], str(self)).mapped(self)


def _at_ends(increasing: Callable[[Term], Term], low: End, high: End) -> tuple[End, End]:
    return None if low is None else increasing(low), None if high is None else increasing(high)


def clamped(low: End, high: End, limits: tuple[End, End]) -> tuple[End, End]:
    return best(limits[0], low, lower=True), best(limits[1], high)


def _linear_image(phi: Map, low: End, high: End) -> tuple[End, End]:
    """The image that follows from φ(0), the Lipschitz constant and the direction alone."""
    slope, start = phi.slope(), phi.at_zero
    if start is None or slope is None or low is None or high is None:
        return None, None
    down, up = maximum(-low, 0), maximum(high, 0)
    if phi.direction <= 0:
        down = up = maximum(down, up)
    return start - slope * down, start + slope * up


@dataclass(frozen=True)
class _InDecimals(Identity):
    """A value that a closed form shows only as a number, rounded up."""

    name = "about"


_about = _InDecimals()


def written_out(end: Term) -> Term:
    """An end of an image, with the formulas that a closed form would show only as numbers."""
    hidden = (t for t in terms.walk(end) if special_function(t) == _about)
    return terms.substitute(end, {t: t.args[0] for t in hidden})


def _sharpened(
    image: tuple[End, End], monotone: Callable[[Term], Term], lowest_at: End, highest_at: End
) -> tuple[End, End]:
    """An image, narrowed by the map's own values at the ends."""
    low = None if lowest_at is None else -_about(-monotone(lowest_at))
    return clamped(low, None if highest_at is None else _about(monotone(highest_at)), image)


def _constants(value: object, argument: str) -> Term | tuple[Term, ...]:
    if fields.is_sequence(value):
        return tuple(read.real(constant, argument) for constant in value)
    return read.real(value, argument)


def _norm(value: object, argument: str) -> float:
    for norm in (1, 2, math.inf):
        if terms.is_scalar(value) and value == norm:
            return norm
    raise BoundcalcError(f"{argument} must be 1, 2 or math.inf, not {shown(value)}")


def _function(value: object, argument: str) -> Function:
    if not callable(value):
        raise BoundcalcError(f"{argument} must be callable, not {shown(value)}")
    return snapshot(value)


@record
class LipschitzMap(Map):
    """Any fixed map with this Lipschitz constant, from the line or from a direct sum.

    Attributes:
        constant: L with |φ(u) − φ(v)| ≤ L‖u − v‖, or a tuple with |φ(u) − φ(v)| ≤ Σ Lⱼ|uⱼ − vⱼ|.
        norm: The norm on a direct sum: 1, 2 or `math.inf`.
        at_zero: φ(0).
        range: `(low, high)`, an interval that holds every value of φ.
        function: φ itself, on arrays; coordinates are along the last axis.
        name: Maps with one name are one map. Without `name` or `function`, each call makes another.

    >>> import boundcalc as bc
    >>> phi = bc.LipschitzMap(bc.symbols("L"))
    >>> bc.rademacher(phi(bc.Abstract("F"))).expr
    L*R(F)
    """

    constant: Field[object, Term | tuple[Term, ...]] = fields.field(_constants, fields.at_least(0))
    norm: float = fields.field(_norm, default=2)
    at_zero: OptionalReal = fields.real(default=None)
    range: Field[object, tuple[End, End] | None] = fields.field(
        read.open_interval, fields.ordered, default=None
    )
    function: Function | None = fields.field(_function, default=None)
    name: Field[str | None, str] = fields.field(named, default=None, called="phi")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is None:
            self.settle(name=Unknown("phi", key=self.function))

    def declared(self) -> list[tuple[str, Hashable]]:
        specified = self.function is not None and not isinstance(self.name, Unknown)
        return [] if specified else [(self.name, self)]

    def limits(self) -> Iterator[Limit]:
        yield from super().limits()
        if isinstance(self.name, Unknown) and isinstance(self.name.key, Node):  # it stands for that
            yield from (limit for node in nodes(self.name.key) for limit in node.limits())
        if self.at_zero is not None and self.range:
            low, high = (self.at_zero if end is None else end for end in self.range)
            within = (low <= self.at_zero) & (self.at_zero <= high)
            yield Limit(within, "at_zero", self.at_zero, "within range")

    @property
    def constants(self) -> tuple[Term, ...] | None:
        """The constant in each coordinate, if they were given one by one."""
        return self.constant if isinstance(self.constant, tuple) else None

    def slope(self, low: End = None, high: End = None) -> Term:
        return terms.term(self.constant) if self.constants is None else maximum(*self.constants)

    def image(self, low: End, high: End) -> tuple[End, End]:
        return clamped(*_linear_image(self, low, high), self.range or (None, None))

    def apply(self, values: Array) -> Array | None:
        return self.function and self.function(values)

    def around(self, inner: FunctionClass) -> notation.Layout:
        return notation.call(self.name, inner)

    def __call__(self, *inner: FunctionClass) -> FunctionClass:
        from boundcalc.classes.families import VectorCompose, direct_sum

        joined = function_class(inner[0], self.name) if len(inner) == 1 else direct_sum(*inner)
        width = ONE if joined.width is None else joined.width
        if (given := self.constants) is not None and width != len(given):
            raise BoundcalcError(
                f"constant has {len(given)} entries, but the class has {width} coordinates"
            )
        return joined.mapped(self) if joined.width is None else VectorCompose(self, joined)


class _Contraction(Map):
    def slope(self, low: End = None, high: End = None) -> Term:
        return ONE


class _Named(_Contraction):
    def layout(self) -> notation.Layout:
        return notation.atom(type(self).__name__.lower())


@record
class Relu(_Named):
    """max(t, 0).

    >>> import boundcalc as bc
    >>> bc.rademacher(bc.relu(bc.Abstract("F"))).expr
    R(F)
    """

    at_zero, homogeneous, direction = ZERO, True, 1

    def formula(self, t: Term) -> Term:
        return maximum(t, 0)

    def image(self, low: End, high: End) -> tuple[End, End]:
        return ZERO if low is None else maximum(low, 0), None if high is None else maximum(high, 0)

    def apply(self, values: Array) -> Array:
        return values.clip(0, None)


@record
class LeakyRelu(_Contraction):
    """t for t ≥ 0, and `negative_slope` times t below.

    >>> import boundcalc as bc
    >>> bc.rademacher(bc.leaky_relu(0.1)(bc.Abstract("F"))).expr
    R(F)
    """

    negative_slope: Real = fields.real(default=0.01)
    at_zero, homogeneous, direction = ZERO, True, 1

    def limits(self) -> Iterator[Limit]:
        a = self.negative_slope
        yield Limit((a >= 0) & (a <= 1), "negative_slope", a, "between 0 and 1")

    def formula(self, t: Term) -> Term:
        return maximum(t, self.negative_slope * t)

    def image(self, low: End, high: End) -> tuple[End, End]:
        return _at_ends(self.formula, low, high)

    def apply(self, values: Array) -> Array:
        return values.clip(float(self.negative_slope) * values, None)

    def layout(self) -> notation.Layout:
        return notation.call("leaky_relu", self.negative_slope)


def _logistic_slope(scale: int, low: Term, high: Term) -> Term:
    """The least slope of scale·sigmoid(scale·t), which falls with |t|."""
    decay = exp(-scale * maximum(-low, high))
    return scale**2 * decay / (1 + decay) ** 2


@record
class Tanh(_Named):
    """The hyperbolic tangent.

    >>> import boundcalc as bc
    >>> bc.rademacher(bc.tanh(bc.Abstract("F"))).expr
    R(F)
    """

    at_zero, odd, direction = ZERO, True, 1

    def image(self, low: End, high: End) -> tuple[End, End]:
        return -self._above(None if low is None else -low), self._above(high)

    def formula(self, t: Term) -> Term:
        return 1 - 2 / (1 + exp(2 * t))

    def least_slope(self, low: Term, high: Term) -> Term:
        return _logistic_slope(2, low, high)

    def _above(self, t: End) -> Term:
        return ONE if t is None else least(1, maximum(t, 0), _about(self.formula(t)))

    def apply(self, values: Array) -> Array:
        import numpy as np

        return np.tanh(values)


@record
class Sigmoid(_Named):
    """1/(1 + exp(−t)).

    >>> import boundcalc as bc
    >>> bc.rademacher(bc.sigmoid(bc.Abstract("F"))).expr
    R(F)/4
    """

    at_zero, odd_about_centre, direction = HALF, True, 1

    def slope(self, low: End = None, high: End = None) -> Term:
        return ONE / 4

    def least_slope(self, low: Term, high: Term) -> Term:
        return _logistic_slope(1, low, high)

    def image(self, low: End, high: End) -> tuple[End, End]:
        linear = clamped(*_linear_image(self, low, high), (ZERO, ONE))
        return _sharpened(linear, self.formula, low, high)

    def formula(self, t: Term) -> Term:
        return 1 / (1 + exp(-t))

    def apply(self, values: Array) -> Array:
        return (1 + tanh.apply(values / 2)) / 2


class _SelfGated(Map):
    """t·g(t), for an increasing g ≥ 0 with g(t) + g(−t) = 1. It is at least −0.28."""

    at_zero, shrinks, odd_part_slope = ZERO, True, HALF

    def image(self, low: End, high: End) -> tuple[End, End]:
        dip = terms.term(-0.28)
        lowest = dip if low is None else terms.greatest(dip, minimum(low, 0))
        return lowest, None if high is None else maximum(high, 0)


def _approximation(value: object, argument: str) -> str:
    return choice(value, ("none", "tanh"), argument)


@record
class GELU(_SelfGated):
    """t·Φ(t) for the normal distribution function Φ, or as in torch its approximation by "tanh".

    >>> import boundcalc as bc
    >>> float(bc.GELU("tanh").slope())
    1.129
    """

    approximate: str = fields.field(_approximation, default="none")

    def slope(self, low: End = None, high: End = None) -> Term:
        return terms.term(1.129)

    def apply(self, values: Array) -> Array:
        from scipy.special import ndtr

        if self.approximate == "none":
            exact: Array = values * ndtr(values)
            return exact
        cubic = values * (1 + 0.044715 * values * values)
        return values * (1 + tanh.apply(math.sqrt(2 / math.pi) * cubic)) / 2

    def layout(self) -> notation.Layout:
        return notation.atom("gelu" if self.approximate == "none" else 'GELU("tanh")')


@record
class Silu(_SelfGated):
    """t·sigmoid(t).

    >>> import boundcalc as bc
    >>> float(bc.silu.slope())
    1.1
    """

    def slope(self, low: End = None, high: End = None) -> Term:
        return terms.term(1.1)

    def formula(self, t: Term) -> Term:
        return t * sigmoid.formula(t)

    def apply(self, values: Array) -> Array:
        return values * sigmoid.apply(values)

    def layout(self) -> notation.Layout:
        return notation.atom("silu")


@record
class Ramp(Map):
    """The margin loss: 1 up to 0, falling linearly to 0 at `gamma`.

    >>> import boundcalc as bc
    >>> bc.rademacher(bc.ramp(bc.symbols("gamma"))(bc.Abstract("F"))).expr
    R(F)/gamma
    """

    gamma: Real = fields.positive()
    at_zero, direction, breakpoints = ONE, -1, 2

    def slope(self, low: End = None, high: End = None) -> Term:
        return 1 / self.gamma

    def least_slope(self, low: Term, high: Term) -> Term:
        return terms.given(1 / self.gamma, low >= 0, high <= self.gamma)

    def formula(self, t: Term) -> Term:
        return minimum(1, maximum(0, 1 - t / self.gamma))

    def image(self, low: End, high: End) -> tuple[End, End]:
        if low is not None and high is not None:
            ends = self.formula(high), self.formula(low)
            if all(end.is_constant for end in ends):
                return ends
        return _sharpened((ZERO, ONE), self.formula, high, low)

    def apply(self, values: Array) -> Array:
        return (1 - values / float(self.gamma)).clip(0, 1)

    def layout(self) -> notation.Layout:
        return notation.call("ramp", self.gamma)


@record
class Clip(_Contraction):
    """The nearest point of [lo, hi]. `clip(F, lo, hi)` is `clip(lo, hi)(F)`.

    >>> import boundcalc as bc
    >>> bc.rademacher(bc.clip(bc.Abstract("F"), 0, 1)).expr
    R(F)
    """

    lo: OptionalReal
    hi: OptionalReal
    direction, breakpoints = 1, 2

    def __new__(cls, *args: object, **ends: object) -> Node:  # type: ignore[misc]
        if args and isinstance(args[0], FunctionClass):
            return cls(*args[1:], **ends)(args[0])  # type: ignore[arg-type]
        return super().__new__(cls)

    def __post_init__(self) -> None:
        lo, hi = read.open_interval((self.lo, self.hi), "clip")
        self.settle(lo=lo, hi=hi)

    def limits(self) -> Iterator[Limit]:
        return read.ordered("the interval of clip", (self.lo, self.hi))

    def formula(self, t: Term) -> Term:
        t = t if self.lo is None else maximum(t, self.lo)
        return t if self.hi is None else minimum(t, self.hi)

    @property
    def at_zero(self) -> Term:
        return self.formula(ZERO)

    @property
    def odd(self) -> bool:
        return self.hi is not None and self.lo is -self.hi

    def least_slope(self, low: Term, high: Term) -> Term:
        pairs = ((self.lo, low), (high, self.hi))
        return terms.given(ONE, *(a <= b for a, b in pairs if a is not None and b is not None))

    def image(self, low: End, high: End) -> tuple[End, End]:
        return clamped(*_at_ends(self.formula, low, high), (self.lo, self.hi))

    def apply(self, values: Array) -> Array:
        lo = -math.inf if self.lo is None else float(self.lo)
        return values.clip(lo, math.inf if self.hi is None else float(self.hi))

    def layout(self) -> notation.Layout:
        return notation.call("clip", self.lo, self.hi)


def check_not_negative(name: str, low: End) -> None:
    ends = [] if low is None else postorder(low, lower_candidates)
    if not any(known(end >= 0) for end in ends):
        raise BoundcalcError(
            f"{name} needs values that are known not to be negative; "
            "take abs(...) or relu(...) first"
        )


@record
class Power(Map):
    """|t|^q if `absolute`; otherwise t^q, for a whole q or for t ≥ 0."""

    exponent: Real = fields.real(least=1, called="the exponent")
    absolute: bool = False
    at_zero = ZERO

    @property
    def _parity(self) -> Fraction | None:
        return None if self.exponent.number is None else self.exponent.number % 2

    @property
    def degree(self) -> int:
        """The m for which the map is t ↦ tᵐ; 0 if there is none."""
        return int(self.exponent.data) if self._parity == 0 or self.odd else 0

    @property
    def even(self) -> bool:
        return self.absolute or self._parity == 0

    @property
    def odd(self) -> bool:
        return not self.absolute and self._parity == 1

    @property
    def homogeneous(self) -> bool:
        return self.exponent is ONE

    @property
    def direction(self) -> int:
        return int(not self.even)

    def formula(self, t: Term) -> Term:
        return (abs(t) if self.absolute else t) ** self.exponent

    def check_domain(self, low: End, high: End = None) -> None:
        if not (self.even or self.odd):
            check_not_negative(self.raised("t"), low)

    def slope(self, low: End = None, high: End = None) -> Term | None:
        if self.exponent is ONE:
            return ONE
        if low is None or high is None:
            return None
        self.check_domain(low)
        return self.exponent * maximum(-low, high, 0) ** (self.exponent - 1)

    def least_slope(self, low: Term, high: Term) -> Term:
        gap = maximum(low, -high)
        return terms.given(self.exponent * abs(gap) ** (self.exponent - 1), gap >= 0)

    def image(self, low: End, high: End) -> tuple[End, End]:
        if low is None and high is None:
            return None if self.odd else ZERO, None
        self.check_domain(low)
        if low is not None and not (self.even or self.odd):
            low = maximum(low, 0)  # some of the competing lower ends may be negative
        q = self.exponent
        if not self.even:
            return _at_ends(self.formula, low, high)
        if low is None or high is None:
            return ZERO, None
        return maximum(low, -high, 0) ** q, maximum(-low, high, 0) ** q

    def apply(self, values: Array) -> Array:
        return (abs(values) if self.absolute else values) ** float(self.exponent)

    def around(self, inner: FunctionClass) -> notation.Layout:
        if not self.absolute:
            return self._raising(inner)
        base = notation.call("abs", inner)
        return base if self.exponent is ONE else self._raising(base)

    def _raising(self, base: object) -> notation.Layout:
        exponent = self.exponent, notation.ATOM
        return notation.Layout(notation.POWER, [(base, notation.ATOM), "**", exponent])

    def layout(self) -> notation.Layout:
        name = "abs" if self.absolute else "power"
        return notation.atom(name if self.exponent is ONE else self.raised(name))

    def raised(self, base: str) -> str:
        return notation.write(self._raising(notation.atom(base)), {}, 400)


relu, tanh, sigmoid, gelu, silu = Relu(), Tanh(), Sigmoid(), GELU(), Silu()
ramp, clip, leaky_relu = Ramp, Clip, LeakyRelu
