"""Inner loops, compiled by numba. They take arrays and know nothing of classes.

Importing numba is slow, so callers import a loop where they first need it.
"""

from __future__ import annotations

from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

LANES = 32  # draws or columns that a compiled loop handles at once
LANE_BITS = LANES.bit_length() - 1
PANEL = 512  # points that are summed in float32 before the sum moves to float64

Words: TypeAlias = NDArray[np.uint64]  # packed bits
Int8s: TypeAlias = NDArray[np.int8]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
Float32s: TypeAlias = NDArray[np.float32]
Floats: TypeAlias = NDArray[np.floating]  # of either precision
Steps: TypeAlias = NDArray[np.int8 | np.float64]  # noise: signs as bytes, or floats
Sums: TypeAlias = NDArray[np.int32 | np.float64]  # of such noise


class Wanted(IntEnum):
    """What a loop keeps of each row of a matrix product."""

    PRODUCT, EXTREMES, SQUARES = range(3)
