"""What an oracle is: the supremum of ⟨ξ, f⟩ over a class, and optionally a member that has it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from boundcalc.data.arrays import Array, Entries, Matrix
from boundcalc.data.sample import Sample
from boundcalc.data.statistics import norm
from boundcalc.errors import BoundcalcError
from boundcalc.graph import postorder
from boundcalc.numeric.noise import Kind, Noise
from boundcalc.rounding import UNIT, times, up

Suprema: TypeAlias = tuple[Array, Array]  # along ξ and along −ξ, for each draw
Maximisers: TypeAlias = tuple[Array, Array]  # of c·θ and of −c·θ, one row for each c
Parameters: TypeAlias = dict[str, Entries | float]


class NoOracle(BoundcalcError):
    """No oracle is known for the class that `subject` names."""

    def __init__(self, subject: str) -> None:
        super().__init__(f"there is no oracle for {subject}")
        self.subject = subject


class Moments(NamedTuple):
    """For a supremum Z: E Z² = rms² and Var(Z²/rms²) ≤ variance, to within a relative `slack`."""

    rms: float
    variance: float
    slack: float


class SupOracle:
    """A class F on a sample of n points, seen through its suprema along noise vectors ξ.

    Norms are Euclidean, and nothing is divided by n. Functions are measured from a fixed
    `centre` h, so that a large common offset costs no precision.
    """

    n: int
    radius: float  # ‖f − h‖ is at most this
    error: float  # rounding moves a supremum by at most error·‖ξ‖
    cost: float  # about how many nanoseconds a draw takes, which sets block sizes and the budget
    centre: Array | float = 0.0
    centre_error: float = 0.0  # the norm of `centre` − h is at most this
    envelope: Array | float = math.inf  # |f − h| is at most this at each point
    width: int = 0  # floats held per draw, beside the noise
    batch: int = 1  # fewer draws than this take no less time
    exact = True  # if not, the suprema are over some members of F
    symmetric = False  # known to equal −F, with h = 0
    threaded = True  # whether blocks of draws go to threads when the user has not chosen
    uses_workers = False  # whether the oracle spreads each block over the workers itself
    moments: Moments | None = None
    parts: tuple[SupOracle, ...] = ()
    terms: Sequence[tuple[Fraction, SupOracle]] = ()  # if F is Σ weight·part + `shift`
    shift = 0.0
    union = False  # whether F is the union of the `terms` instead
    method: str  # how the suprema are found, in words

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        """The greatest ⟨ξ, f − h⟩ and ⟨−ξ, f − h⟩ for each ξ, given those of the `parts`."""
        raise NotImplementedError

    def known(self, kind: Kind) -> tuple[float, float]:
        """Ends that hold the expected supremum for certain."""
        return 0.0, times(self.radius, math.sqrt(self.n))

    def alone(self, draws: float) -> SupOracle:
        """A cheaper oracle whose suprema have the same law, for noise that nothing shares.

        One that takes long to make is offered only if so many `draws` repay it.
        """
        return self

    def deviation(self, kind: Kind) -> float:
        """A σ for which a supremum is σ-sub-Gaussian about its mean."""
        if kind == "gaussian":
            return self.radius
        return min(up(math.sqrt(2) * self.radius), norm(self.envelope, self.n))


class ArgmaxOracle(SupOracle):
    """An oracle that also finds a best member: F's hull is {Aθ}, for θ in a convex set.

    `parameters` and `at` are linear in θ, so they serve for multiples of the class too.
    """

    matrix: Matrix  # A, with one row per point
    parameter_radius = 1.0  # ‖θ‖₂ is at most this
    argmax_cost = 10.0  # about how many nanoseconds `argmax` takes per entry of θ
    error_bound = 0.0  # every member's values are within this Euclidean distance of some Aθ
    full_rank = False  # whether A's columns are known to be independent
    is_ellipsoid = False  # whether θ ranges over the Euclidean unit ball
    columns: tuple[int, ...] = ()  # of the sample that `at` must get, if not all

    def argmax(self, c: Array) -> Maximisers:
        """For each row c, the θ with the greatest c·θ and the one with the least."""
        raise NotImplementedError

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        c, moved = noise.values @ self.matrix, noise.dot(self.centre)
        high, low = self.argmax(c)
        return np.vecdot(c, high) - moved, moved - np.vecdot(c, low)

    def parameters(self, theta: Array) -> Parameters:
        return {"weights": theta}

    def at(self, theta: Array, sample: Sample) -> Array:
        """The function on new points."""
        raise NotImplementedError

    def directions(self) -> Matrix:
        """A matrix whose image holds the differences of members: those of Aθ, for the same θ."""
        return self.matrix

    def retracts(self, equations: int) -> bool:
        """Whether least squares and `retract` solve so many equations faster than `argmax`."""
        return False

    def retract(self, theta: Array, coefficients: Matrix) -> Array:
        """A point of the convex set whose `coefficients` @ θ is near that of `theta`."""
        raise NotImplementedError

    def widened(self, distance: float) -> Self:
        """Stand from now on for a class within this Euclidean distance of {Aθ}."""
        self.error_bound, self.envelope = distance, (self.envelope + distance) * (1 + UNIT)
        self.radius, self.error = up(self.radius + distance), up(self.error + distance)
        return self


def only_on_the_sample(what: str) -> BoundcalcError:
    return BoundcalcError(f"{what}, so the member cannot be called on new points; use .values")


class BoundedOracle(SupOracle):
    """Functions into [`low`, 1], about the middle of that range."""

    low = -1  # or 0
    closed_under_reflection = False  # whether low + 1 − f is a member with f

    def __init__(self, n: int, roundings: int) -> None:
        self.n, self.centre, self.envelope = n, (1 + self.low) / 2, (1 - self.low) / 2
        self.radius = norm(self.envelope, n)
        self.error = times(roundings * UNIT, self.radius)
        self.symmetric = self.closed_under_reflection and self.low == -1


def post_order(root: SupOracle) -> list[SupOracle]:
    """Every oracle under `root` once, parts first."""
    return postorder(root, lambda oracle: oracle.parts)


def total_cost(root: SupOracle) -> float:
    """About how many nanoseconds a draw takes, with each part counted once."""
    return sum(part.cost for part in post_order(root))


def suprema(program: Sequence[SupOracle], noise: Noise) -> Suprema:
    """Those of the last oracle of a `post_order`."""
    results: dict[SupOracle, Suprema] = {}
    uses = Counter(part for oracle in program for part in oracle.parts)
    for oracle in program:
        results[oracle] = oracle.sup(noise, *(results[part] for part in oracle.parts))
        for part in oracle.parts:
            uses[part] -= 1
            if not uses[part]:
                del results[part]
    return results[program[-1]]


def mean_absolute_sums(kind: Kind, n: int) -> Array:
    """E|ξ₁ + … + ξₖ| for k = 1, …, n."""
    if kind == "gaussian":
        return np.sqrt(np.arange(1, n + 1) * (2 / math.pi))
    evens = np.arange(2, n + 1, 2)
    return np.repeat(np.cumprod(np.append(1.0, (evens + 1) / evens)), 2)[:n]
