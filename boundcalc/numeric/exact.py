"""`exact`: the Rademacher complexity itself, by a closed form or by enumeration."""

from __future__ import annotations

import math
import sys
from collections import Counter
from fractions import Fraction
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from boundcalc import arguments as read
from boundcalc.calculus.engine import Engine
from boundcalc.classes.base import FunctionClass
from boundcalc.classes.combinators import Sign, absconv
from boundcalc.classes.families import Boolean
from boundcalc.classes.geometric import Halfspaces, LipschitzFunctions, Ordered, Regions, Thresholds
from boundcalc.classes.leaves import Finite, Linear
from boundcalc.classes.smooth import BoundedVariation
from boundcalc.classes.trees import Trees
from boundcalc.conventions import convention_named
from boundcalc.data.arrays import Data, Flags, Integers, Numbers, Rationals, dense
from boundcalc.errors import BoundcalcError
from boundcalc.graph import postorder
from boundcalc.numeric import averages, inputs
from boundcalc.numeric.building import Builder, LinearForm, linear_form
from boundcalc.numeric.members import Lister, Members, is_affine_sign
from boundcalc.numeric.oracles.base import total_cost
from boundcalc.numeric.oracles.geometric import Shattered
from boundcalc.numeric.restriction import Restriction, value_of
from boundcalc.symbolic.counts import mean_absolute_sum
from boundcalc.symbolic.terms import ONE, Term

MOST_POINTS = 30
_MOST_WORK = 6e10  # nanoseconds, by the oracles' own figures
_ROW_WORK = 0.05  # per row of a table and sign vector
_LISTED_ENTRIES = 2**22
_LONG_ENTRIES = 2**17  # of a table with too many points to enumerate, but perhaps few columns
_GROUPED_ENTRIES, _GROUPED_POINTS = 2**21, 20_000
_THRESHOLD_POINTS, _TIED_THRESHOLD_POINTS = 100_000, 3000

Number = Fraction | float


def exact(
    F: FunctionClass,
    data: Data | None = None,
    *,
    convention: str = "standard",
    oracle: inputs.Oracles | None = None,
    n_jobs: int | None = None,
) -> Number:
    """The Rademacher complexity on this sample: a `Fraction` where it is rational, else a float.

    Enumeration takes at most 30 points, and fewer for a class that would need over a minute.
    Closed forms go further: thresholds, monotone functions, and tables with few distinct columns.

    Thresholds and monotone functions take 100,000 points in the standard convention, or 3,000 with
    ties. Euclidean and kernel balls, `tanh`, irrational entries and supplied oracles give a float.
    So do Lipschitz functions and sparse balls, if the data has too many digits to recover the
    fraction. A float is precise relative to the size of the class's values, not to their
    differences.

    Members are listed from what each class says it is, here as for `estimate`, the `empirical_`
    calls and `verify`:

    - Tables, geometric classes and trees have an algorithm of their own, while members are few.
    - ℓ1 balls, hulls, and regression and boosted trees give the corners of their hull, which serve
      for complexities but not for covers.
    - A `Pointwise` class gives its formula at every choice of members; corners will do if it is
      `multiaffine`. `G.on(H)` gives those of G on the outputs of each member of H.
    - A `parametrisation` gives all if every set is `Choices`. Otherwise it gives seeded random
      ones, as other infinite leaves do. Those serve only for lower ends, so `exact` refuses them.

    Formulas are evaluated in fractions where they use only arithmetic, whole powers, `abs`,
    extremes, rounding and comparisons. Anything else carries an error bound, by which every end
    moves out. A member whose value depends on a comparison within that bound is left out, and the
    list then gives only lower ends.

    Args:
        F: A class with numbers for all its parameters.
        data: The sample, one row per point; not needed by a class that holds its own values.
        convention: "standard", "absolute" or "bartlett-mendelson".
        oracle: An exact `Oracle` for F, or a mapping from classes within F to such.
        n_jobs: The number of joblib workers; by default, a thread on every core.

    >>> import boundcalc as bc
    >>> bc.exact(bc.Thresholds(), [0, 1])
    Fraction(3, 4)
    """
    chosen, n_jobs = convention_named(convention), read.jobs(n_jobs)
    at = inputs.restriction(F, data, "exact", borrow=True)
    averager = _Averager(at, inputs.Supplied(at, oracle), n_jobs)
    # For a symmetric class the absolute value changes nothing, and sums and closed forms apply.
    if chosen.absolute and not Engine(F, at.sample).facts_of(F).symmetric:
        at = at._replace(node=absconv(F))
    terms = [(weight, averager.mean(part)) for part, weight in averager.summands(at) if weight]
    total = chosen.factor * sum(Fraction(w) * Fraction(mean) for w, mean in terms) / Fraction(at.n)
    return _float(total) if any(isinstance(x, float) for pair in terms for x in pair) else total


def _float(value: Fraction) -> float:
    if value and not sys.float_info.min <= abs(value) <= sys.float_info.max:
        raise BoundcalcError(
            "the complexity leaves the range of floats; rescale the class or the data"
        )
    return float(value)


def _number(parameter: Term) -> Number:
    return _float(value_of(parameter)) if parameter.number is None else parameter.number


def _form(F: FunctionClass) -> LinearForm:
    form = linear_form(F)
    definition = None if form.terms else F.definition()
    return form if definition is None else LinearForm(((definition, ONE),))


class _Averager:
    """E sup ⟨signs, f⟩ for one class, by the first method that applies."""

    def __init__(self, root: Restriction, supplied: inputs.Supplied, n_jobs: int | None) -> None:
        affordable = root.n * int(_MOST_WORK / _ROW_WORK) >> root.n
        self.lister = Lister(min(max(affordable, _LONG_ENTRIES), _LISTED_ENTRIES))
        self.builder = Builder("given", n_jobs, supplied)
        self.supplied, self.n_jobs = supplied, n_jobs

    def summands(self, root: Restriction) -> list[tuple[Restriction, Number]]:
        """Classes, with weights, whose complexities add up to this one's."""

        def terms(at: Restriction) -> list[tuple[Restriction, Term]]:
            form = _form(at.node)
            if at.node in self.supplied.oracles or form.union or form.symmetric:
                return []
            return [(at.at(part), weight) for part, weight in form.terms]

        weights: dict[Restriction, Number] = {root: Fraction(1)}
        for at in reversed(postorder(root, lambda at: [part for part, _ in terms(at)])):
            if parts := terms(at):
                outer = weights.pop(at)
                for part, weight in parts:
                    weights[part] = weights.get(part, 0) + outer * _number(abs(weight))
        return list(weights.items())

    def mean(self, at: Restriction) -> Number:
        if self.supplied.within(at):
            return self._by_oracle(at)
        if (found := _closed_form(at.node, at, self)) is not None:
            return found
        if (members := self.lister(at)) and (found := self.of_table(members.centres)) is not None:
            return found if members.exact else _float(found)
        return self._by_oracle(at)

    def of_table(self, table: Rationals, copies: int = 1) -> Fraction | None:
        """None if so many copies of the work would take too long."""
        rows = table.numerators - table.numerators[0]
        varying = (rows != 0).any(axis=0)
        n, size = int(varying.sum()), len(rows)
        if not n or 16 < n <= _GROUPED_POINTS:
            most = min(_GROUPED_ENTRIES, 2**n // 1000 + size) // (copies * size)
            if (found := _by_groups(rows, varying, most)) is not None:
                return found / table.denominator
        if n > MOST_POINTS or copies * 2**n * (4 + size * _ROW_WORK) > _MOST_WORK or size > 2**20:
            return None
        return averages.table_mean(rows, self.n_jobs) / table.denominator

    def _by_oracle(self, at: Restriction) -> Number:
        name = at.node.text(limit=60)
        too_large = BoundcalcError(
            f"{name} on {at.n} points is too large for exact, which enumerates the signs of at "
            f"most {MOST_POINTS} points, and fewer for a costly class; use estimate for an interval"
        )
        if at.n > MOST_POINTS:
            raise too_large
        oracle = self.builder(at)
        if oracle is None or not oracle.exact:
            raise BoundcalcError(
                f"exact cannot maximise over {name} on these {at.n} points: its members are not "
                "known, or too many; use estimate for an interval, or pass an exact oracle="
            )
        cost = total_cost(oracle) + 4 * at.n
        if 2 ** (at.n - 1) * cost > _MOST_WORK:
            raise too_large
        grid = None if self.supplied.within(at) else _denominator(at, self.builder.lister)
        return averages.oracle_mean(oracle, grid, self.n_jobs)


def _by_groups(rows: Integers, varying: Flags, most: int) -> Fraction | None:
    """The mean, if the columns that agree up to sign leave at most so many cases."""
    if 2 ** len({abs(x) for x in rows[-1, varying]}) > most:  # one row shows that for most tables
        return None
    columns = Counter(max(tuple(c), tuple(-c)) for c in rows.T[varying])
    if math.prod(k + 1 for k in columns.values()) > most:
        return None
    distinct = np.array(list(columns), object).reshape(-1, len(rows)).T
    return averages.grouped_mean(distinct, [*columns.values()])


@singledispatch
def _closed_form(F: FunctionClass, at: Restriction, averager: _Averager) -> Number | None:
    return None


@_closed_form.register
def _(F: Thresholds, at: Restriction, averager: _Averager) -> Number | None:
    """The supremum is the maximum of a random walk, with one step per distinct point."""
    groups = np.unique(at.line, return_counts=True)[1].tolist()
    if at.n > (_THRESHOLD_POINTS if len(groups) == at.n else _TIED_THRESHOLD_POINTS):
        return None
    return _number(F.values[1] - F.values[0]) * averages.walk_maximum(groups)


@_closed_form.register
def _(F: Halfspaces, at: Restriction, averager: _Averager) -> Number | None:
    """On affinely independent points, each group of equal ones takes its own best sign."""
    few = at.data.distinct <= at.data.dim + 1
    oracle = averager.builder(at.at(Halfspaces())) if few else None
    if not isinstance(oracle, Shattered):
        return None
    means = map(mean_absolute_sum, oracle.sizes.tolist())
    return _number(F.values[1] - F.values[0]) / 2 * sum(means, Fraction(0))


@_closed_form.register
def _(F: Sign, at: Restriction, averager: _Averager) -> Number | None:
    return averager.mean(at.at(Halfspaces())) if is_affine_sign(F) else None


@_closed_form.register
def _(F: Linear, at: Restriction, averager: _Averager) -> Number | None:
    """The ℓ∞ ball is a sum over the features, each weight chosen by itself."""
    if F.q != 1 or F.sparsity is not None or at.n * at.data.dim > averager.lister.most:
        return None
    features, total = Members.of(at.features), Fraction(0)
    for row in features.centres.numerators:
        both = Rationals(np.stack([row, -row]), features.centres.denominator)
        if (found := averager.of_table(both, at.data.dim)) is None:
            return None
        total += found
    weights = _number(F.radius) * (total if features.exact else _float(total))
    return weights + _number(F.intercept) * mean_absolute_sum(at.n)


class _Grid(NamedTuple):
    """Suprema are multiples of 1/`denominator`, computed from data of at most this `size`."""

    denominator: int
    size: Fraction = Fraction(0)


def _denominator(root: Restriction, lister: Lister) -> int | None:
    """One that every supremum has, if the class is rational and of modest height."""
    grids: dict[Restriction, _Grid] = {}
    for at in postorder(root, lambda at: [at.at(part) for part, _ in _form(at.node).terms]):
        form = _form(at.node)
        grid = _combined(form, at, grids) if form.terms else _grid(at.node, at, lister)
        if grid is None:
            return None
        grids[at] = grid
    # Floats stand in for the data's decimals, so they must be far finer than the grid.
    return grids[root].denominator if grids[root].size * grids[root].denominator < 2**42 else None


def _combined(form: LinearForm, at: Restriction, grids: dict[Restriction, _Grid]) -> _Grid | None:
    if form.shift.number is None:
        return None
    denominator, size = form.shift.number.denominator, Fraction(0)
    for part, weight in form.terms:
        if weight.number is None:
            return None
        grid = grids[at.at(part)]
        denominator = math.lcm(denominator, weight.number.denominator * grid.denominator)
        size += abs(weight.number) * grid.size
    return _Grid(denominator, size)


@singledispatch
def _grid(F: FunctionClass, at: Restriction, lister: Lister) -> _Grid | None:
    members = lister(at)
    return _Grid(members.exact.denominator) if members and members.exact else None


@_grid.register
def _(F: Ordered | Regions | Sign | Boolean, at: Restriction, lister: Lister) -> _Grid:
    return _Grid(1)


@_grid.register
def _(F: Trees, at: Restriction, lister: Lister) -> _Grid | None:
    numbers = [end.number for end in F.ends if end.number is not None]
    return _Grid(math.lcm(*(x.denominator for x in numbers))) if len(numbers) == 2 else None


@_grid.register
def _(F: Finite, at: Restriction, lister: Lister) -> _Grid | None:
    return _of_products(at.values(F))


@_grid.register
def _(F: Linear, at: Restriction, lister: Lister) -> _Grid | None:
    polytope = F.q in (1, math.inf) or at.data.dim == 1 or F.sparsity == 1
    return _of_products(at.numbers, F.radius, F.intercept) if polytope else None


@_grid.register
def _(F: LipschitzFunctions, at: Restriction, lister: Lister) -> _Grid | None:
    return _of_products(at.numbers, F.constant, *F.range)


@_grid.register
def _(F: BoundedVariation, at: Restriction, lister: Lister) -> _Grid | None:
    """A best member mixes two sets whose numbers of changes differ by at most 2."""
    numbers = [x.number for x in (F.variation, *F.range) if x.number is not None]
    return _Grid(2 * math.lcm(*(x.denominator for x in numbers))) if len(numbers) == 3 else None


def _of_products(data: Numbers, *parameters: Term) -> _Grid | None:
    """The grid of sums of parameters, and of their products with entries of the data."""
    table = Members.of(data.rearranged(dense)).exact
    numbers = [x.number for x in parameters if x.number is not None]
    if table is None or len(numbers) < len(parameters):
        return None
    largest = max(abs(x) for x in [Fraction(1), *numbers])
    height = np.abs(table.numerators).sum(axis=-1).max() * largest
    denominator = math.lcm(*(x.denominator for x in numbers)) * table.denominator
    return _Grid(denominator, Fraction(height, table.denominator))
