"""Oracles for quantities that are at least a class's complexity, which give its upper end."""

from boundcalc.numeric.relaxations import counts, maxima, networks, products  # noqa: F401
from boundcalc.numeric.relaxations.base import RELAXATIONS, least_relaxation

__all__ = ["RELAXATIONS", "least_relaxation"]
