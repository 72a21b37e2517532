"""The fields of nodes. Each says once how its argument is read and what it must satisfy.

In `radius: Real = real(default=1, least=0)` the argument is any number or formula, and the
attribute is a `Term`. A field whose default is None is optional: None is neither read nor limited.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from dataclasses import MISSING
from functools import cache, lru_cache
from typing import Any, NamedTuple, Protocol, SupportsFloat, TypeAlias, TypeGuard, TypeVar

from boundcalc import arguments
from boundcalc.arguments import Limit, Range
from boundcalc.symbolic.terms import Term

Given = TypeVar("Given", contravariant=True)
Stored = TypeVar("Stored", covariant=True)


class Field(Protocol[Given, Stored]):
    """For type checkers: the argument is a `Given`, and the attribute is a `Stored`."""

    def __get__(self, node: object, owner: type | None = None) -> Stored: ...

    def __set__(self, node: object, value: Given) -> None: ...


Real: TypeAlias = Field[SupportsFloat, Term]
OptionalReal: TypeAlias = Field[SupportsFloat | None, Term | None]
Interval: TypeAlias = Field[Iterable[SupportsFloat], Range]
OptionalInterval: TypeAlias = Field[Iterable[SupportsFloat] | None, Range | None]
Flag: TypeAlias = Field[bool | None, bool | None]

Limits: TypeAlias = Callable[[Any, str], Iterable[Limit]]  # of a stored value, under its name


class Parameter(NamedTuple):
    """A declared field: its attribute, its name in messages, and its reader and limits."""

    attribute: str
    called: str
    optional: bool
    read: Callable[[object, str], object]
    limits: Limits | None


@cache
def all_of(cls: type) -> tuple[dataclasses.Field[object], ...]:
    """All fields of a type; it has none unless it is a dataclass."""
    return dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()


@cache
def parameters(cls: type) -> tuple[Parameter, ...]:
    """The fields of a type that were declared with this module."""
    return tuple(
        Parameter(f.name, f.metadata["called"] or f.name, f.default is None, *f.metadata["reader"])
        for f in all_of(cls)
        if "reader" in f.metadata
    )


def field(
    read: Callable[[object, str], object],
    limits: Limits | None = None,
    *,
    default: object = MISSING,
    called: str = "",
) -> Any:
    """A field that stores `read(argument, name)`, which must meet `limits(stored, name)`.

    `called` is its name in messages, if not the attribute's.
    """
    return dataclasses.field(default=default, metadata={"reader": (read, limits), "called": called})


def _each(check: Callable[..., Iterable[Limit]], bound: int) -> Limits:
    """The limits that `check(bound, name=value)` sets on a value, or on each entry of a tuple."""

    @lru_cache(maxsize=64)  # the same few numbers recur, defaults above all
    def of_number(value: Term, name: str) -> tuple[Limit, ...]:
        return tuple(check(bound, **{name: value}))

    def limits(value: object, name: str) -> Iterable[Limit]:
        if isinstance(value, Term) and value.number is not None:
            return of_number(value, name)
        if isinstance(value, tuple):
            return [limit for entry in value for limit in check(bound, **{name: entry})]
        return check(bound, **{name: value})

    return limits


def is_sequence(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def two_values(value: object, name: str) -> Range:
    """The reader of the values of a two-valued class."""
    return arguments.two_values(value)


def at_least(bound: int) -> Limits:
    """The limits of a term, or of each term in a tuple."""
    return _each(arguments.at_least, bound)


def whole(least: int = 1) -> Limits:
    """The limits of a count, or of each count in a tuple."""
    return _each(arguments.whole, least)


def bounding_count(least: int) -> Limits:
    """The limits of an upper bound on a count."""
    return _each(arguments.bounding_count, least)


def ordered(ends: tuple[Term | None, Term | None], name: str) -> Iterator[Limit]:
    """The limits of an interval."""
    return arguments.ordered(name, ends)


def above_zero(value: Term, name: str) -> Iterator[Limit]:
    """The limits of a positive number. Symbols are positive, so results do not repeat it."""
    yield Limit(value > 0, name, value, "positive", routine=True)


def real(
    *, default: object = MISSING, least: int | None = None, called: str = ""
) -> Field[Given, Stored]:
    """A real number or a formula, at least `least` if that is given."""
    limits = None if least is None else at_least(least)
    return field(arguments.real, limits, default=default, called=called)


def positive(*, default: object = MISSING, called: str = "") -> Field[Given, Stored]:
    """A positive number or a formula."""
    return field(arguments.real, above_zero, default=default, called=called)


def count(*, default: object = MISSING, least: int = 1, called: str = "") -> Field[Given, Stored]:
    """A whole number, or a formula, which is rounded down."""
    return field(arguments.count, whole(least), default=default, called=called)


def interval(*, default: object = MISSING) -> Field[Given, Stored]:
    """A pair `(low, high)`."""
    return field(arguments.interval, ordered, default=default)
