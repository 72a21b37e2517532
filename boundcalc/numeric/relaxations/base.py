"""The registry of relaxations, and the choice among them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

import numpy as np

from boundcalc.calculus.registry import Theorem
from boundcalc.classes.notes import Inapplicable
from boundcalc.data.arrays import Array
from boundcalc.errors import BoundcalcError
from boundcalc.numeric.building import Builder
from boundcalc.numeric.noise import NORMAL_COST, Kind, Noise
from boundcalc.numeric.oracles.base import NoOracle, SupOracle, Suprema, total_cost
from boundcalc.numeric.oracles.composite import SumOracle
from boundcalc.numeric.restriction import Restriction
from boundcalc.numeric.sampling import pilot
from boundcalc.symbolic.evaluation import number
from boundcalc.symbolic.terms import Like, term

Function = TypeVar("Function", bound=Callable[..., SupOracle | None])

FROM_CONTRACTION = "proved in the catalogue, from Ledoux & Talagrand 1991, (4.20)†"
MUST_GAIN = 0.8  # the share of another bound that slow draws must get under
_PILOT_WORK, _SLOW = 1e8, 1e6  # nanoseconds for all pilot draws, and for one draw


class Certain(SupOracle):
    """A number that needs no draw."""

    symmetric, error, cost = True, 0.0, 1.0

    def __init__(self, n: int, value: float, method: str) -> None:
        self.n, self.value, self.method, self.radius = n, value, method, value / math.sqrt(n)

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        return (np.full(noise.draws, self.value),) * 2

    def known(self, kind: Kind) -> tuple[float, float]:
        return self.value, self.value


def total(terms: Sequence[tuple[Fraction, SupOracle]]) -> SupOracle:
    """A weighted sum, under the name of its first part's method."""
    found = SumOracle(terms)
    found.method = terms[0][1].method
    return found


def above(value: Like | None) -> float:
    if value is None or not term(value).is_constant:
        raise NoOracle("a class with symbols")
    return number(term(value), up=True)


@dataclass(frozen=True, eq=False)
class Relaxation(Theorem):
    """A theorem that gives an interval's upper end. `relaxation` describes the fields."""

    name: str
    nodes: tuple[type, ...]
    function: Callable[..., SupOracle | None]
    written: str
    source: str

    bounds = "Rademacher and Gaussian complexity on a sample, in an estimate"

    @property
    def applies_to(self) -> str:
        return ", ".join(kind.__name__ for kind in self.nodes)

    def oracle(self, at: Restriction, builder: Builder) -> SupOracle | None:
        """None where the theorem does not apply; the rules name any fault in the class."""
        if at.sample is not None and isinstance(at.node, self.nodes) and at.node.width is None:
            with suppress(BoundcalcError, Inapplicable, OverflowError):
                found = self.function(at.node, at, builder)
                if found and 1e-250 < found.radius < 1e250:
                    found.method += f" ({self.name} in the rule catalogue)"
                    return found
        return None


RELAXATIONS: dict[str, Relaxation] = {}


def relaxation(
    name: str, *nodes: type, statement: str, source: str = ""
) -> Callable[[Function], Function]:
    """Register `function(F, at, builder)` for these types of class. Its docstring is its proof.

    It returns a new oracle whose mean is at least the complexity in the standard convention, or
    None. That serves in the absolute convention only if the class is symmetric.
    """

    def register(function: Function) -> Function:
        RELAXATIONS[name] = Relaxation(name, nodes, function, statement, source)
        return function

    return register


def _cost(oracle: SupOracle) -> float:
    return total_cost(oracle) + NORMAL_COST * oracle.n


def affordable_pilot(oracle: SupOracle, kind: Kind, fewest: int) -> Array:
    return pilot(oracle, kind, int(min(max(_PILOT_WORK / _cost(oracle), fewest), 8192)))


def least_relaxation(at: Restriction, builder: Builder) -> SupOracle | None:
    """The least on pilot draws, so that only one takes a share of δ."""

    def size(oracle: SupOracle) -> float:
        if isinstance(oracle, Certain):
            return oracle.value
        mean = float(affordable_pilot(oracle, builder.kind, 2).mean())
        return mean / MUST_GAIN if _cost(oracle) > _SLOW else mean

    theorems = () if builder.frozen else RELAXATIONS.values()
    found = [oracle for theorem in theorems if (oracle := theorem.oracle(at, builder))]
    return min(found, key=size) if len(found) > 1 else next(iter(found), None)
