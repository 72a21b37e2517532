"""Squares and products of sums, term by term: a ball with an intercept, or a squared error."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import singledispatch
from itertools import combinations, product

import numpy as np

from boundcalc.classes.base import FunctionClass
from boundcalc.classes.combinators import Compose, On, Product, Scale, Shift
from boundcalc.classes.families import Sum
from boundcalc.classes.leaves import Finite, Linear
from boundcalc.data.arrays import Array, Matrix
from boundcalc.graph import postorder
from boundcalc.numeric.building import Builder
from boundcalc.numeric.nonlinear import is_square
from boundcalc.numeric.oracles.base import NoOracle, SupOracle, total_cost
from boundcalc.numeric.relaxations.base import relaxation, total
from boundcalc.numeric.restriction import Restriction
from boundcalc.symbolic.terms import ZERO

_MOST_SUMMANDS = 6
_MOST_COST = 5e7  # nanoseconds for a draw
_METHOD = "multiplying out the sums, with an exact oracle for each product"


def _one(points: Matrix) -> Array:
    return np.ones(points.shape[0])


def _opened(F: FunctionClass) -> list[FunctionClass]:
    is_open = isinstance(F, Scale | Shift | On) or (isinstance(F, Sum) and not F.over_copies)
    return F.class_parts() if is_open else []


@singledispatch
def _split(F: FunctionClass, inner: list[FunctionClass]) -> list[FunctionClass]:
    """Classes that add up to F, given those of all its `_opened` parts."""
    return inner or [F]


@_split.register
def _(F: Scale | On, inner: list[FunctionClass]) -> list[FunctionClass]:
    return [replace(F, inner=part) for part in inner]


@_split.register
def _(F: Shift, inner: list[FunctionClass]) -> list[FunctionClass]:
    return [*inner, F.offset * Finite([_one])]


@_split.register
def _(F: Linear, inner: list[FunctionClass]) -> list[FunctionClass]:
    return [F] if F.intercept is ZERO else [replace(F, intercept=0), Linear(F.intercept).on(_one)]


def _summands(root: FunctionClass) -> list[FunctionClass]:
    found: dict[FunctionClass, list[FunctionClass]] = {}
    for F in postorder(root, _opened):
        found[F] = _split(F, [x for part in _opened(F) for x in found[part]])
        if len(found[F]) > _MOST_SUMMANDS:
            raise NoOracle("so long a sum")
    return found[root]


@relaxation(
    "products-multiplied-out",
    Compose,
    Product,
    statement=r"$c((\sum F_i)\,(\sum H_j)) \le \sum c(F_i\,H_j)$ and "
    r"$c((\sum F_i)^2) \le \sum c(F_i^2) + 2\,\sum_{i < j} c(F_i\,F_j)$, with $c(F^2) \le c(F\,F)$",
)
def multiplied_out(F: Compose | Product, at: Restriction, builder: Builder) -> SupOracle | None:
    r"""Multiply out each member. The supremum of a sum is at most the sum of the suprema, in which
    each term chooses its own factors. An intercept or a shift is a summand of its own.
    """

    def first_exact(*classes: FunctionClass) -> SupOracle:
        for H in classes:
            if (oracle := builder(at.at(H))) and oracle.exact:
                return oracle
        raise NoOracle("one of the products")

    if isinstance(F, Product):
        pairs = product(_summands(F.left), _summands(F.right))
        terms = [(Fraction(1), first_exact(left * right)) for left, right in pairs]
    elif is_square(F):
        parts = _summands(F.inner)
        terms = [(Fraction(1), first_exact(H**2, H * H)) for H in parts]
        terms += [(Fraction(2), first_exact(G * H)) for G, H in combinations(parts, 2)]
    else:
        return None
    found = total(terms)
    found.method = _METHOD
    return found if total_cost(found) <= _MOST_COST else None
