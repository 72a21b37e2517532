"""The sums, multiples and unions that compose oracles exactly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from boundcalc.data.statistics import norm
from boundcalc.errors import BoundcalcError
from boundcalc.numeric.noise import Noise
from boundcalc.numeric.oracles.base import BoundedOracle, SupOracle, Suprema, post_order
from boundcalc.rounding import UNIT, times, up

_MOST_BITS = 1015  # in the exponent of a scale or shift


class SumOracle(SupOracle):
    """Σ weight·part + shift, each part chosen from independently."""

    method = "the sum of the parts' suprema"

    def __init__(
        self, terms: Sequence[tuple[Fraction, SupOracle]], shift: Fraction | int = 0
    ) -> None:
        self.terms, self.parts = terms, tuple(part for _, part in terms)
        self.n, self.cost = self.parts[0].n, 10.0 * len(terms)
        self.exact = all(part.exact for part in self.parts)
        self.weights = [_normal_float(weight) for weight, _ in terms]
        pairs = list(zip(map(abs, self.weights), self.parts, strict=True))
        count = len(pairs) + 2
        self.symmetric = not shift and all(part.symmetric for part in self.parts)
        self.radius = up(sum(times(w, part.radius) for w, part in pairs), count)
        self.envelope = sum(w * part.envelope for w, part in pairs if w) * (1 + count * UNIT)
        if self.radius < 1e-290:  # the products above may have underflowed
            self.envelope = math.inf
        self.error = sum(times(w, p.error + count * UNIT * p.radius) for w, p in pairs)
        self.shift = _normal_float(shift)
        self.centre = self.shift + sum(
            w * part.centre for w, part in zip(self.weights, self.parts, strict=True)
        )
        sizes = norm(self.shift, self.n) + sum(times(w, norm(p.centre, self.n)) for w, p in pairs)
        inherited = sum(times(w, part.centre_error) for w, part in pairs)
        self.centre_error = up(inherited, count) + times(count * UNIT, sizes)

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        plus, minus = np.zeros((2, noise.draws))
        for weight, (along, against) in zip(self.weights, parts, strict=True):
            plus += abs(weight) * (along if weight > 0 else against)
            minus += abs(weight) * (against if weight > 0 else along)
        return plus, minus


def _normal_float(value: Fraction | int) -> float:
    """The nearest float, which must be as precise as floats usually are."""
    if abs(value.numerator.bit_length() - value.denominator.bit_length()) > _MOST_BITS:
        raise BoundcalcError(
            "a scale or shift leaves the range of floats; rescale the class or the data"
        )
    return float(value)


class UnionOracle(SupOracle):
    """The union of classes, about the midpoint of their centres."""

    union, method = True, "the greatest of the parts' suprema"

    def __init__(self, parts: Sequence[SupOracle]) -> None:
        self.terms, self.parts = [(Fraction(1), part) for part in parts], tuple(parts)
        self.n, self.cost = parts[0].n, 10.0 * len(parts)
        self.exact, centres = all(part.exact for part in parts), [part.centre for part in parts]
        low, high = reduce(np.minimum, centres), reduce(np.maximum, centres)
        self.centre = low + (high / 2 - low / 2)
        self.offsets = [centre - self.centre for centre in centres]
        self.symmetric = all(part.symmetric for part in parts)
        self.radius = self.error = self.envelope = 0.0
        for part, offset in zip(parts, self.offsets, strict=True):
            distance = norm(offset, self.n)
            radius = up(part.radius + distance + part.centre_error)
            rounding = times(UNIT, self.n * distance + radius) + part.centre_error
            envelope = (part.envelope + np.abs(offset) + part.centre_error) * (1 + 4 * UNIT)
            self.radius = max(self.radius, radius)
            self.envelope = np.maximum(self.envelope, envelope)
            self.error = max(self.error, part.error + rounding)
        self.radius = min(self.radius, norm(self.envelope, self.n))

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        plus = minus = np.full(noise.draws, -np.inf)
        for offset, (along, against) in zip(self.offsets, parts, strict=True):
            moved = noise.dot(offset)
            plus, minus = np.maximum(plus, along + moved), np.maximum(minus, against - moved)
        return plus, minus


def with_negatives(oracle: SupOracle) -> SupOracle:
    """F ∪ −F."""
    if oracle.symmetric:
        return oracle
    both = UnionOracle([oracle, SumOracle([(Fraction(-1), oracle)])])
    both.symmetric = True
    return both


def in_range(oracle: BoundedOracle, low: Fraction, high: Fraction) -> SupOracle:
    """The class, moved to take its values in [low, high]."""
    if low == oracle.low and high == 1:
        return oracle
    weight = (high - low) / (1 - oracle.low)
    moved = SumOracle([(weight, oracle)], high - weight)
    moved.symmetric = oracle.closed_under_reflection and low == -high
    return moved


def summands(root: SupOracle) -> list[tuple[Fraction, SupOracle]]:
    """Positive weights and oracles whose complexities add up to that of `root`."""
    weights = {root: Fraction(1)}
    for oracle in reversed(post_order(root)):
        if oracle.terms and not oracle.union and oracle in weights:
            outer = weights.pop(oracle)
            for weight, part in oracle.terms:
                weights[part] = weights.get(part, 0) + outer * abs(weight)
    return [
        (weight, oracle)
        for oracle, weight in weights.items()
        if oracle.radius and _normal_float(weight)
    ]
