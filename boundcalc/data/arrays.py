"""Reading users' arrays, without changing any number in them."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import singledispatch
from numbers import Integral, Rational, Real
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import sympy
from numpy.typing import ArrayLike, NDArray

from boundcalc.errors import BoundcalcError, shown

if TYPE_CHECKING:
    from scipy.sparse import sparray

Data: TypeAlias = "ArrayLike | sparray"  # as users give it: also a frame or a tensor
Array: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = Any  # an Array with two axes, or a scipy CSR array of float64
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Entries: TypeAlias = NDArray[Any]  # of any type that holds the numbers exactly
Integers: TypeAlias = NDArray[np.object_]  # Python ints, of any length

WHOLE_FLOATS = 2.0**53  # floats hold every whole number below this
_BUILT_IN = {int, float, bool}


class Irrational(Fraction):
    """Sixty digits of an entry such as √2."""


class Rationals(NamedTuple):
    """An array of exact numbers."""

    numerators: Integers
    denominator: int = 1

    @classmethod
    def of(cls, values: Entries) -> Rationals:
        """If every float has at most 12 significant digits, as typed numbers have, 0.1 means 1/10.

        Otherwise each means the binary fraction that it is.
        """
        are_floats = values.dtype == np.float64
        if are_floats and not _short(values.flat[:8].tolist()):  # most computed arrays show it here
            return cls.binary(values)
        distinct, places = np.unique(values, return_inverse=True)
        numbers = distinct.tolist()
        if _short(numbers):
            numbers = [Decimal(repr(x)) if type(x) is float else x for x in numbers]
        elif are_floats:
            return cls.binary(values)
        ratios = [x.as_integer_ratio() for x in numbers]
        denominator = math.lcm(*{below for _, below in ratios})
        numerators = np.array([above * (denominator // below) for above, below in ratios], object)
        return cls(numerators[places].reshape(values.shape), denominator)

    @classmethod
    def binary(cls, values: Array) -> Rationals:
        """Computed floats, each as the binary fraction that it is, in lowest terms."""
        mantissas, exponents = np.frexp(values)
        whole = (mantissas * WHOLE_FLOATS).astype(np.int64)
        zeros = np.bitwise_count((whole & -whole) - 1)
        exponents = np.where(whole, exponents + zeros - 53, 0)
        least = int(exponents.min(initial=0))
        return cls(
            (whole >> zeros).astype(object) << (exponents - least).astype(object), 1 << -least
        )

    @property
    def floats(self) -> Array:
        """The nearest floats."""
        return (self.numerators / self.denominator).astype(np.float64)

    def distinct(self) -> set[int]:
        """The different numerators."""
        return set(self.numerators.ravel().tolist())

    def over(self, denominator: int) -> Integers:
        """The numerators over a multiple of the denominator."""
        factor = denominator // self.denominator
        return self.numerators if factor == 1 else self.numerators * factor


def _short(numbers: list[object]) -> bool:
    return all(float(f"{x:.12g}") == x for x in numbers if type(x) is float)


def aligned(arrays: Sequence[Rationals]) -> tuple[list[Integers], int]:
    """The numerators over their least common denominator, and that."""
    denominator = math.lcm(*(array.denominator for array in arrays))
    return [array.over(denominator) for array in arrays], denominator


class Numbers(NamedTuple):
    """The nearest floats to a user's numbers, and the numbers themselves if any was rounded."""

    floats: Matrix
    exact: Matrix | None = None

    @property
    def given(self) -> Matrix:
        return self.floats if self.exact is None else self.exact

    @property
    def irrational(self) -> bool:
        return self.exact is not None and Irrational in map(type, dense(self.exact).flat)

    def rearranged(self, how: Callable[[Matrix], Matrix]) -> Numbers:
        return Numbers(how(self.floats), None if self.exact is None else how(self.exact))

    def order(self) -> Matrix:
        """Floats that compare within each column of a matrix as the numbers do."""
        if self.exact is None:
            return self.floats
        ranks = self.floats.copy()
        if is_sparse(ranks):
            places = np.unique(np.insert(self.exact.data, 0, 0), return_inverse=True)[1]
            ranks.data[:] = places[1:] - places[0]
            return ranks
        for column, given in zip(ranks.T, self.exact.T, strict=True):
            if _differ(column, given).any():
                column[:] = np.unique(given, return_inverse=True)[1]
        return ranks


def is_sparse(value: object) -> bool:
    """Whether `value` is a scipy sparse matrix; never imports scipy."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(value))


def dense(matrix: Matrix) -> Array:
    return matrix.toarray() if is_sparse(matrix) else matrix


def as_numbers(value: Data, argument: str, *, borrow: bool = False) -> Numbers:
    """Finite real numbers of any shape, in read-only C-ordered arrays.

    They are a copy, unless the caller keeps nothing of them and says `borrow`.
    """
    try:
        nested = opened(value, argument)
        raw = np.asarray(nested)
    except BoundcalcError:
        raise
    except ValueError as error:
        raise BoundcalcError(_ragged(argument)) from error
    except Exception as error:
        raise BoundcalcError(f"{argument} cannot be read as an array: {shown(error)}") from error
    _refuse_empty(raw.shape, argument)
    joined = isinstance(nested, list | tuple)
    if raw.dtype.kind not in "biuf":
        _refuse_non_numbers(nested, _columns(value), joined, argument)
    if joined and raw.dtype.kind == "f" and max(raw.max(), -raw.min()) >= np.float64(WHOLE_FLOATS):
        raw = np.asarray(nested, dtype=object)  # joining may have rounded whole numbers
    if joined and _columns(value):
        raw = raw.T
    try:
        with np.errstate(over="raise", under="ignore"):
            floats = np.array(raw, np.float64, order="C", copy=None if borrow or joined else True)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise BoundcalcError(f"{argument} must hold real numbers that fit a float") from error
    _refuse_non_finite(floats, argument)
    return Numbers(floats, _exact(raw, floats, argument)).rearranged(_read_only)


def as_array(value: Data, argument: str, *, borrow: bool = False) -> Array:
    """The nearest floats, for a use that rounding each number by itself cannot upset."""
    return as_numbers(value, argument, borrow=borrow).floats


def as_rows(numbers: Numbers, argument: str) -> Numbers:
    """One row per point. A vector is one feature, and images are flattened."""
    if numbers.floats.ndim == 0:
        raise BoundcalcError(f"{argument} is a single number; pass an array with one row per point")
    return numbers.rearranged(lambda array: array.reshape(array.shape[0], -1))


def as_points(value: Data, argument: str, *, borrow: bool = False) -> Numbers:
    """As `as_numbers`, but a sparse matrix stays sparse."""
    if not is_sparse(value) or np.ndim(value) != 2:
        return as_numbers(value, argument, borrow=borrow)
    from scipy.sparse import csr_array

    matrix = csr_array(value, copy=True)
    _refuse_empty(matrix.shape, argument)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not matrix.nnz:
        return Numbers(csr_array(matrix.shape))
    return as_numbers(matrix.data, f"{argument}.data", borrow=True).rearranged(
        lambda data: csr_array((data.copy(), matrix.indices, matrix.indptr), matrix.shape)
    )


def as_matrix(value: Data, argument: str) -> Matrix:
    """The nearest floats, one row per point."""
    return as_rows(as_points(value, argument), argument).floats


def as_line(numbers: Numbers, argument: str, length: int | None = None) -> Numbers:
    """One number per point; a single row or column counts as a vector."""
    array = numbers.floats
    if array.size != max(array.shape, default=1) or length not in (None, array.size):
        wanted = "a vector" if length is None else f"a vector of length {length}"
        raise BoundcalcError(f"{argument} has shape {array.shape}; it must be {wanted}")
    return numbers.rearranged(np.ravel)


def as_vector(value: Data, argument: str, length: int | None = None) -> Array:
    """The nearest floats, one per point."""
    return as_line(as_numbers(value, argument), argument, length).floats


def _read_only(array: Entries) -> Entries:
    view = array.view()
    view.flags.writeable = False
    return view


def is_a(value: object, library: str, name: str) -> bool:
    """Whether it has a library's type; never imports the library."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def _columns(value: Any) -> list[object] | None:
    """The names of a frame's columns."""
    is_frame = is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame")
    return list(value.columns) if is_frame else None


def opened(value: Any, argument: str) -> Any:
    """Nested lists of arrays and scalars, in which nothing has yet been cast or unmasked.

    A frame becomes the list of its columns, unless they have one type in NumPy.
    """
    if isinstance(value, list | tuple):
        flat = _BUILT_IN.issuperset(map(type, value))
        return value if flat else [opened(item, argument) for item in value]
    if type(value) is np.ndarray:
        return value
    if np.ma.isMaskedArray(value) and np.any(value.recordmask):
        raise BoundcalcError(f"{argument} has masked entries; drop or fill them")
    if is_a(value, "torch", "Tensor"):
        tensor = value.detach().cpu().to_dense()
        return (tensor.double() if tensor.is_floating_point() else tensor).numpy(force=True)
    if is_a(value, "pandas", "DataFrame") and len(set(value.dtypes)) > 1:
        return [np.asarray(column) for _, column in value.items()]
    if is_a(value, "polars", "DataFrame"):
        return [opened(column, argument) for column in value.iter_columns()]
    if is_a(value, "polars", "Series"):  # which casts to floats what NumPy has no type for
        short = value.dtype.is_integer() and "128" not in str(value.dtype)
        direct = value.dtype.is_float() or (short and not value.has_nulls())
        return value.to_numpy() if direct else value.to_list()
    return dense(value)


def _ragged(argument: str) -> str:
    return f"{argument} is ragged; every row needs the same length"


def _refuse_empty(shape: tuple[int, ...], argument: str) -> None:
    if 0 in shape:
        raise BoundcalcError(f"{argument} is empty; pass at least one row and one column")


def _is_real(item: object) -> bool:
    if isinstance(item, sympy.Expr):
        return bool(item.is_number and item.is_real)
    return isinstance(item, Real | Decimal | np.bool_) and not isinstance(item, np.timedelta64)


def _refuse_non_numbers(
    nested: object, columns: list[object] | None, joined: bool, argument: str
) -> None:
    """Name the first entry that is no real number. A frame has `columns`, `joined` or not."""
    for place, item in _others(nested, ()):
        if not place:
            raise BoundcalcError(f"{argument} must be an array of numbers, not {shown(item)}")
        if isinstance(item, list | tuple | np.ndarray):
            raise BoundcalcError(_ragged(argument))
        at = list(place[::-1] if columns and joined else place)
        column = f" (column {shown(columns[at[1]])})" if columns and len(at) == 2 else ""
        text = f"the text {shown(str(item))}" if isinstance(item, str) else shown(item)
        raise BoundcalcError(
            f"{argument} holds {text} at {at}{column}, "
            "which is not a real number; drop or encode it"
        )


def _others(nested: object, place: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], object]]:
    """The entries that are no real numbers, each in its own type, with their places."""
    if isinstance(nested, list | tuple):
        for i, item in enumerate(nested):
            if type(item) not in _BUILT_IN:
                yield from _others(item, (*place, i))
        return
    part = np.asarray(nested)
    if part.dtype.kind not in "biuf" and not _BUILT_IN.issuperset(map(type, part.flat)):
        for index, item in np.ndenumerate(part):
            if not _is_real(item):
                yield (*place, *index), item if place or index else nested


def _refuse_non_finite(array: Array, argument: str) -> None:
    flat = array.reshape(-1)
    # One pass with no temporary. Not by BLAS, whose threads would then spin on the other cores.
    if math.isfinite(np.einsum("i->", flat)):
        return
    bad = np.flatnonzero(~np.isfinite(flat))
    if len(bad):
        kind = "NaN" if np.isnan(flat[bad[0]]) else "infinity, or a number too large for a float,"
        place = [int(i) for i in np.unravel_index(bad[0], array.shape)]
        raise BoundcalcError(f"{argument} holds {kind} at {place}; drop or fill such entries")


def _exact(raw: Entries, floats: Array, argument: str) -> Entries | None:
    """A copy of the numbers as they were given, or None if the floats equal them."""
    if raw.dtype.kind in "biu" and max(floats.max(), -floats.min()) < WHOLE_FLOATS:
        return None
    if raw.dtype.kind == "f" and raw.itemsize <= 8:
        return None
    too_small = f"{argument} holds a number too near 0 for a float; rescale it"
    if raw[floats == 0].astype(bool).any():  # first, since 1e-999999999 is slow to write out
        raise BoundcalcError(too_small)
    if raw.dtype.kind == "O" and not _BUILT_IN.issuperset(map(type, raw.flat)):
        raw = np.array([_number(item) for item in raw.flat], object).reshape(raw.shape)
    rounded = _differ(floats, raw)
    if (np.abs(floats[rounded]) < sys.float_info.min).any():
        raise BoundcalcError(too_small)
    return raw.copy() if rounded.any() else None


def _differ(floats: Array, given: Entries) -> Flags:
    if given.dtype.kind in "iu":  # NumPy would compare them as floats
        with np.errstate(invalid="ignore"):
            return (floats.astype(given.dtype) != given) | (floats >= np.iinfo(given.dtype).max)
    return floats != given


@singledispatch
def _number(item: Any) -> int | float | Fraction:
    """One of Python's own numbers, which compare exactly with each other."""
    if hasattr(item, "as_integer_ratio"):
        return Fraction(*item.as_integer_ratio())
    return float(item) if item == float(item) else Irrational(str(sympy.N(item, 60)))


_number.register(Integral | np.bool_, int)
_number.register(Rational, lambda x: Fraction(int(x.numerator), int(x.denominator)))
_number.register(Irrational, lambda x: x)
_number.register(
    float | np.floating, lambda x: float(x) if x == float(x) else Fraction(*x.as_integer_ratio())
)
