"""Constraints on the weights of a linear class, for `Linear(B, norm=...)`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, SupportsFloat, TypeAlias

from boundcalc import arguments as read
from boundcalc.arguments import Limit
from boundcalc.classes import fields, notation
from boundcalc.classes.base import Node, record
from boundcalc.classes.fields import Field, OptionalReal, Real
from boundcalc.classes.unknowns import named
from boundcalc.errors import BoundcalcError, shown
from boundcalc.symbolic.terms import ZERO, Term, is_scalar, minimum, term

if TYPE_CHECKING:
    from boundcalc.data.mixed_norms import MixedNorms, Parts
    from boundcalc.data.sample import Sample

__all__ = ["Group", "Schatten", "StronglyConvex"]

Exponent: TypeAlias = Field[SupportsFloat, Term | float]
Shape: TypeAlias = Field[Iterable[SupportsFloat], tuple[Term, Term]]
Partition: TypeAlias = tuple[tuple[int, ...], ...]


def read_exponent(value: object, argument: str) -> Term | float:
    """The p of a norm: a number, a symbol or `math.inf`."""
    return math.inf if read.is_infinite(value) else read.real(value, argument)


def inverse(p: Term | float) -> Term:
    """1/p, which is 0 for p = ∞. The dual exponent q has 1/q = 1 − 1/p."""
    return 1 / p if isinstance(p, Term) else ZERO


def dual_exponent(p: Term | float) -> float:
    """As a number, for use with data."""
    if not isinstance(p, Term):
        return 1.0
    if not p.is_constant:
        raise BoundcalcError(f"with data, p must be a number, not {p}")
    value = p.number or p
    return math.inf if value == 1 else float(value / (value - 1))


def read_shape(value: object, argument: str) -> tuple[Term, Term]:
    sides = list(value) if fields.is_sequence(value) else []
    if len(sides) != 2:
        raise BoundcalcError(f"{argument} must be a pair (rows, columns), not {shown(value)}")
    return read.count(sides[0], argument), read.count(sides[1], argument)


def _for_data(count: Term, argument: str) -> int:
    if count.number is None:
        raise BoundcalcError(f"with data, {argument} must be given in numbers, not as {count}")
    return int(count.number)


class Norm(Node):
    """What the radius of a linear class bounds. Inputs are measured in the dual norm."""

    @property
    def input_dim(self) -> Term | None:
        """The number of features, if this fixes it."""
        return None

    def on(self, sample: Sample) -> MixedNorms | None:
        """The data's dual norms; None if the norm is left unspecified."""
        raise NotImplementedError

    def layout(self) -> notation.Layout:
        return notation.Layout(notation.ATOM, ["norms.", *super().layout().pieces])


class MixedNorm(Norm):
    """The ℓp norm of the Euclidean lengths of a vector's orthogonal parts.

    At p = 2 it is the Euclidean norm, and its dual is the same with the dual exponent.
    """

    p: Exponent

    def count(self, dim: Term | None) -> Term | None:
        """The number of parts of a vector of this dimension, if that is known."""
        raise NotImplementedError

    def directions(self, dim: Term | None) -> Term | None:
        """The N for which the ball at p = 1 behaves like the hull of N points."""
        count = self.count(dim)
        return None if count is None else 2 * count

    def split(self, dim: int) -> Parts:
        """The parts, for data with so many columns."""
        raise NotImplementedError

    def on(self, sample: Sample) -> MixedNorms:
        from boundcalc.data.mixed_norms import MixedNorms

        q = dual_exponent(self.p)
        return sample.cached(self, lambda: MixedNorms(sample, self.split(sample.dim), q))


@record
class Lp(MixedNorm):
    """The ℓp norm, which `Linear` takes as `p=`."""

    p: Exponent = fields.field(read_exponent, fields.at_least(1))

    def count(self, dim: Term | None) -> Term | None:
        return dim

    def split(self, dim: int) -> Parts:
        from boundcalc.data.mixed_norms import Coordinates

        return Coordinates(dim)


def _columns_by_label(labels: list[object], argument: str) -> list[list[int]]:
    numbers = [read.whole_number(x, f"a label in {argument}", 0) for x in labels if is_scalar(x)]
    if numbers and min(numbers) > 0:
        raise BoundcalcError(
            f"{argument}={shown(labels)} may be sizes or labels; list each group's columns, as in "
            "[[0, 1], [2]], or label the columns from 0, as in [0, 0, 1]"
        )
    found: dict[object, list[int]] = {}
    for column, label in enumerate(labels):
        found.setdefault(label, []).append(column)
    return list(found.values())


def _groups(value: object, argument: str) -> Term | Partition:
    if is_scalar(value) or getattr(value, "ndim", None) == 0:
        return read.count(value, argument)
    value = value.values() if isinstance(value, Mapping) else value
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else []
    lists = [x for x in items if isinstance(x, Iterable) and not isinstance(x, str)]
    if not items or 0 < len(lists) < len(items):
        raise BoundcalcError(
            f"{argument} must be a number of groups, a list of each group's columns, or a label "
            f"for each column, not {shown(value)}"
        )
    groups = [
        tuple(sorted(read.whole_number(j, f"a column in {argument}", 0) for j in group))
        for group in lists or _columns_by_label(items, argument)
    ]
    columns = sorted(j for group in groups for j in group)
    if not all(groups) or columns != list(range(len(columns))):
        raise BoundcalcError(
            f"{argument} must hold each of the columns 0, 1, … once, and no group may be empty; "
            "for overlapping groups, repeat the shared columns with .on(columns)"
        )
    return tuple(sorted(groups))


def _number_of_groups(groups: Term | Partition, name: str) -> Iterable[Limit]:
    return fields.whole()(groups, name) if isinstance(groups, Term) else ()


@record
class Group(MixedNorm):
    """The ℓp norm of the groups' Euclidean norms; p = 1 is the group lasso.

    Every column is in exactly one group. For overlapping groups, repeat the shared columns with
    `.on(columns)`, which gives the latent group lasso. The lists may come in a dict. Labels that
    are numbers must include 0, since `[2, 2]` might be sizes.

    Attributes:
        groups: A list of each group's columns, or a label for each column, counted from 0. A
            number or symbol means so many consecutive groups of one size.

    >>> import boundcalc as bc
    >>> F = bc.Linear(1, norm=bc.norms.Group([[0, 1], [2]]), input_radius=1)
    >>> bc.rademacher(F).rate("n")
    1/sqrt(n)
    """

    groups: Field[object, Term | Partition] = fields.field(_groups, _number_of_groups)
    p: Exponent = fields.field(read_exponent, fields.at_least(1), default=1)

    @property
    def input_dim(self) -> Term | None:
        return None if isinstance(self.groups, Term) else term(sum(map(len, self.groups)))

    def count(self, dim: Term | None) -> Term:
        return self.groups if isinstance(self.groups, Term) else term(len(self.groups))

    def split(self, dim: int) -> Parts:
        from boundcalc.data.mixed_norms import Groups

        if not isinstance(self.groups, Term):
            return Groups(self.groups)
        size, rest = divmod(dim, _for_data(self.groups, "groups"))
        if rest:
            raise BoundcalcError(
                f"the {dim} columns of data make no {self.groups} groups of one size; "
                "list each group's columns"
            )
        return Groups([range(start, start + size) for start in range(0, dim, size)])


@record
class Schatten(MixedNorm):
    """The ℓp norm of a matrix's singular values; p = 1 is the trace norm.

    With data, each side may be up to 4,096.

    Attributes:
        shape: `(rows, columns)`. The inputs are such matrices, or those flattened row by row.

    >>> import boundcalc as bc
    >>> F = bc.Linear(1, norm=bc.norms.Schatten(p=1, shape=(20, 30)), input_radius=1)
    >>> bc.rademacher(F).rate("n")
    1/sqrt(n)
    """

    p: Exponent = fields.field(read_exponent, fields.at_least(1))
    shape: Shape = fields.field(read_shape, fields.whole())

    @property
    def input_dim(self) -> Term:
        return self.shape[0] * self.shape[1]

    def count(self, dim: Term | None) -> Term:
        return minimum(*self.shape)

    def directions(self, dim: Term | None) -> Term:
        return self.shape[0] + self.shape[1]

    def check_columns(self, sample: Sample) -> None:
        sides = [side for side in sample.shape if side > 1]
        if len(sides) > 1 and sides != [_for_data(side, "shape") for side in self.shape]:
            raise BoundcalcError(
                f"Schatten has shape={self.shape}, but the points of data have shape {sample.shape}"
            )

    def split(self, dim: int) -> Parts:
        from boundcalc.data.mixed_norms import SingularValues

        rows, columns = (_for_data(side, "shape") for side in self.shape)
        return SingularValues((rows, columns))


@record
class StronglyConvex(Norm):
    """Any regulariser that is strongly convex in some norm, on a closed convex set of weights.

    The radius bounds by how much it exceeds its minimum.

    Attributes:
        modulus: The σ for which it lies above each tangent by σ‖w − w′‖²/2.
        p: The norm is ℓp. Without this it is unspecified, and data cannot be measured in it.
        centre: A bound on the norm of its minimiser. Ranges and absolute complexities need it.
        name: Regularisers with one name are the same, and otherwise each call has its own.

    >>> import boundcalc as bc
    >>> F = bc.Linear(1, norm=bc.norms.StronglyConvex(modulus=2), input_radius=1)
    >>> bc.rademacher(F).expr
    1/sqrt(n)
    """

    modulus: Real = fields.positive()
    _: KW_ONLY
    p: Field[SupportsFloat | None, Term | float | None] = fields.field(
        read_exponent, fields.at_least(1), default=None
    )
    centre: OptionalReal = fields.real(default=None, least=0)
    name: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle(name=named(self.name, "Phi"))

    def declared(self) -> Iterator[tuple[str, Hashable]]:
        assert self.name is not None
        yield self.name, self

    def on(self, sample: Sample) -> MixedNorms | None:
        return None if self.p is None else Lp(self.p).on(sample)
