"""Lists of members, the budget for making them, and the tables that say how each class does."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import singledispatch

import numpy as np
from numpy.random import Generator

from boundcalc.classes.base import FunctionClass
from boundcalc.classes.meaning import Completeness
from boundcalc.data.arrays import Array, Entries, Indices, Numbers, Rationals, aligned
from boundcalc.data.sample import Sample
from boundcalc.graph import postorder
from boundcalc.numeric.members import parameters
from boundcalc.numeric.members.enclosures import MOST_BITS, Enclosures, Unlisted
from boundcalc.numeric.restriction import Restriction
from boundcalc.numeric.subclasses import subclasses
from boundcalc.rounding import TINY, UNIT

PRECISION = 40  # the bits of the largest value that members keep, if they were computed in floats


@dataclass(frozen=True)
class Members:
    """One function per row. Each of its values is within `error_bound` of that in `centres`."""

    centres: Rationals
    error_bound: float
    completeness: Completeness

    @classmethod
    def of(cls, numbers: Numbers, completeness: Completeness = Completeness.ALL) -> Members:
        """The rows of a table."""
        error_bound = UNIT * float(np.abs(numbers.floats).max()) if numbers.irrational else 0.0
        return cls(Rationals.of(numbers.given), error_bound, completeness)

    @classmethod
    def enclosed(cls, values: Enclosures, completeness: Completeness) -> Members:
        """Without the rows that have an unknown value."""
        (numerators, denominator), radii = values
        largest = 0.0 if values.is_exact else float(np.max(radii))
        if math.isfinite(largest):
            return cls(values.centres, largest, completeness)
        radii = np.broadcast_to(radii, numerators.shape)
        if not (known := np.isfinite(radii).all(axis=1)).any():
            raise Unlisted
        centres = Rationals(numerators[known], denominator)
        return cls(centres, float(radii[known].max()), Completeness.SOME)

    @classmethod
    def near(cls, values: Array, error: float) -> Members:
        """Some members, from floats that are each within `error` of their values."""
        largest = float(np.abs(values).max())
        if not math.isfinite(largest + error):
            raise Unlisted
        exponent = math.frexp(largest)[1] - PRECISION
        steps = np.rint(np.ldexp(values, -exponent)).astype(np.int64).astype(object)
        centres = Rationals(steps << max(exponent, 0), 1 << max(-exponent, 0))
        return cls(centres, error + math.ldexp(1, exponent) + TINY, Completeness.SOME)

    @classmethod
    def union(cls, parts: Sequence[Members]) -> Members:
        numerators, denominator = aligned([part.centres for part in parts])
        return cls(
            Rationals(np.vstack(numerators), denominator),
            max(part.error_bound for part in parts),
            min(part.completeness for part in parts),
        )

    def __len__(self) -> int:
        return len(self.centres.numerators)

    @property
    def exact(self) -> Rationals | None:
        return None if self.error_bound else self.centres

    def take(self, rows: Indices) -> Enclosures:
        numerators, denominator = self.centres
        return Enclosures(Rationals(numerators[rows], denominator), self.error_bound)

    def hull(self, *, symmetric: bool = False) -> Members:
        """The corners of the convex hull, or of the absolutely convex one."""
        numerators, denominator = self.centres
        corners = np.vstack([numerators, -numerators]) if symmetric else numerators
        most = Completeness.SAME_HULL if len(corners) > 1 else Completeness.ALL
        completeness = min(self.completeness, most)
        return Members(Rationals(corners, denominator), self.error_bound, completeness)

    def distinct(self) -> Members:
        """Without repeated rows, and in lowest terms."""
        numerators, denominator = self.centres
        places = dict(zip(map(tuple, numerators.tolist()), range(len(self)), strict=True))
        rows = numerators if len(places) == len(self) else numerators[list(places.values())]
        common = math.gcd(denominator, *rows.ravel().tolist()) if denominator > 1 else 1
        if (denominator // common).bit_length() > MOST_BITS:
            raise Unlisted
        lowest = Rationals(rows // common if common > 1 else rows, denominator // common)
        return Members(lowest, self.error_bound, self.completeness)


@singledispatch
def listed_members(F: FunctionClass, at: Restriction, lister: Lister) -> Members:
    """A class's members, from those of its parts or by an algorithm of its own."""
    raise Unlisted


@singledispatch
def random_members(F: FunctionClass, at: Restriction, count: int, random: Generator) -> Members:
    """About `count` members of a leaf; by default, those at random values of its parameters."""
    found = parameters.of(at)
    numbers = parameters.values(at, found, parameters.random_values(found, count, random))
    floats = numbers.floats
    largest = float(np.abs(floats).max())
    if found.size is not None or (largest < 2**PRECISION and (floats == np.rint(floats)).all()):
        return Members.of(numbers, Completeness.SOME)
    return Members.near(floats, math.ldexp(largest, 1 - PRECISION))


class Lister:
    """Lists classes whose tables, and those on the way to them, have at most `most` entries.

    A class has no list unless it is at least as complete as `wanted`.
    """

    def __init__(self, most: int, wanted: Completeness = Completeness.SAME_HULL) -> None:
        self.most, self.left, self.wanted = most, 8 * most, wanted
        self.found: dict[Restriction, Members | None] = {}

    def __call__(self, root: Restriction) -> Members | None:
        for at in postorder(root, self.below, self.found):
            if at not in self.found:  # a definition may have asked for it since
                self.found[at] = self._first(at) if at.node.width is None else None
        return self.found[root]

    def _first(self, at: Restriction) -> Members | None:
        for method in self.methods(at):
            with suppress(Unlisted, OverflowError):
                members = method(at)
                self.require(members.completeness)
                return self.finished(members)
        return None

    def below(self, at: Restriction) -> list[Restriction]:
        """The classes to list first, so that a deep tree needs no recursion."""
        return at.parts()

    def methods(self, at: Restriction) -> list[Callable[[Restriction], Members]]:
        return [self._registered, self._defined, self._parametrised]

    def finished(self, members: Members) -> Members:
        return members.distinct()

    def _registered(self, at: Restriction) -> Members:
        return listed_members(at.node, at, self)

    def _defined(self, at: Restriction) -> Members:
        definition = at.node.definition()
        if definition is None:
            raise Unlisted
        return self.part(at, definition)

    def _parametrised(self, at: Restriction) -> Members:
        found = parameters.of(at)
        counts = parameters.counts(found)
        self.allow(math.prod(counts), at.n)
        return Members.of(parameters.values(at, found, np.ndindex(*counts)))

    def part(self, at: Restriction, node: FunctionClass) -> Members:
        members = self(at.at(node))
        if members is None:
            raise Unlisted
        return members

    def require(self, completeness: Completeness) -> None:
        if completeness < self.wanted:
            raise Unlisted

    def allow(self, rows: int, n: int) -> None:
        if rows * n > min(self.most, self.left):
            raise Unlisted
        self.left -= rows * n

    def choose(self, total: int, n: int) -> Indices:
        """Which of so many candidates to list."""
        self.allow(total, n)
        return np.arange(total)

    def tuples(self, parts: Sequence[Members]) -> list[Enclosures]:
        """Each part's values in every choice of one member from each, one choice to a row."""
        n = parts[0].centres.numerators.shape[1]
        if len(parts) == 1:
            self.allow(len(parts[0]), n)  # so that a long chain of maps ends
            return [Enclosures(parts[0].centres, parts[0].error_bound)]
        choices: list[Indices] = [np.arange(len(parts[0]))]
        for part in parts[1:]:
            chosen = self.choose(len(choices[0]) * len(part), n * len(choices))
            earlier, own = np.divmod(chosen, len(part))
            choices = [*(rows[earlier] for rows in choices), own]
        return [part.take(rows) for part, rows in zip(parts, choices, strict=True)]


class SubsetLister(Lister):
    """Lists at most `count` members: the corners of hulls, and seeded random members of leaves.

    With `fill`, random members take the room that a leaf's corners leave. That helps to pack and to
    shatter, but in sums and unions they crowd out the corners, where suprema tend to lie.
    """

    def __init__(self, count: int, n: int, *, fill: bool = True) -> None:
        super().__init__(4 * count * n, Completeness.SOME)
        self.count, self.fill, self.random = count, fill, np.random.default_rng(0)

    def below(self, at: Restriction) -> list[Restriction]:
        return subclasses(at) or at.parts()

    def methods(self, at: Restriction) -> list[Callable[[Restriction], Members]]:
        if within := subclasses(at):
            return [lambda at: Members.union([self.part(at, each.node) for each in within])]
        listed = self._filled if self.fill else self._registered
        return [listed, self._parametrised, self._drawn, self._defined]

    def _filled(self, at: Restriction) -> Members:
        members = self._registered(at).distinct()
        if members.completeness is Completeness.SAME_HULL and len(members) < self.count:
            return Members.union([members, self._drawn(at, len(members))])
        return members

    def _drawn(self, at: Restriction, listed: int = 0) -> Members:
        with np.errstate(over="ignore", invalid="ignore"):  # `Members.near` lets no such value by
            return random_members(at.node, at, self.count - listed, self.random)

    def finished(self, members: Members) -> Members:
        members = members.distinct()
        kept = members.take(self._some_of(len(members)))
        return Members.enclosed(kept, Completeness.SOME)

    def choose(self, total: int, n: int) -> Indices:
        self.allow(min(total, self.count), n)
        return self._some_of(total)

    def _some_of(self, total: int) -> Indices:
        if total <= self.count:
            return np.arange(total)
        return self.random.choice(total, self.count, replace=False)


def members_on(F: FunctionClass, points: Entries, count: int) -> Members | None:
    """At most `count` members on a few points, as complete as can be; None if none are known.

    The class has numbers for all its parameters. The points, one to a row, may be `Fraction`s.
    """
    at = Restriction(F, Sample(points), len(points))
    listed = Lister(8 * count * at.n)(at)
    return listed if listed and len(listed) <= count else SubsetLister(count, at.n)(at)
