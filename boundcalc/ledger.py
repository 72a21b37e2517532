"""The union bound's bookkeeping: which event gets what share of the failure probability δ."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

from boundcalc.report import Section
from boundcalc.symbolic.terms import Term

D = TypeVar("D", float, Term)


class Share(NamedTuple, Generic[D]):
    """The probability with which one event may fail."""

    purpose: str
    delta: D


class Ledger(Generic[D]):
    """Hands out shares of δ, a number or a formula, and never more than all of it."""

    def __init__(self, delta: D) -> None:
        self.delta: D = delta
        self.shares: tuple[Share[D], ...] = ()
        self.left = Fraction(1)

    def spend(self, purpose: str, part: Fraction | None = None) -> D:
        """Record and return `part`·δ; by default, all that is left."""
        part = self.left if part is None else part
        if not 0 < part <= self.left:
            raise AssertionError(f"{purpose} takes {part} of δ, but {self.left} is left")
        self.left -= part
        self.shares += (Share(purpose, _part_of(self.delta, part)),)
        return self.shares[-1].delta


def _part_of(delta: D, part: Fraction) -> D:
    """Rounded down, so that the shares never add up to more than δ."""
    if isinstance(delta, Term):
        return delta * part
    exact = Fraction(delta) * part
    return math.nextafter(float(exact), 0) if float(exact) > exact else float(exact)


def where_delta_went(shares: tuple[Share[D], ...]) -> Section:
    rows = [(str(d) if isinstance(d, Term) else f"{d:.3g}", purpose) for purpose, d in shares]
    return Section("Where delta went:" if rows else "No delta was spent.", rows)
