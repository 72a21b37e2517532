"""`estimate` with default arguments on 18 composed classes: the ratio of the interval's ends.

Each data set is 10 standardised features, scaled into the unit ball. L is `Linear()`, and networks
have no biases. `python -m benchmarks.brackets NAME...` runs some classes or data sets. The
further classes have an intercept of at most 0.2, or the target scaled to a range of length 1, or
another activation.
"""

import itertools
import math
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn import datasets

import boundcalc as bc
from benchmarks.timing import best, duration, table
from boundcalc.classes.base import FunctionClass
from boundcalc.classes.maps import Map
from boundcalc.data.arrays import Array

L = bc.Linear()


def network(layers: int, activation: Map = bc.relu, **norm: float) -> FunctionClass:
    hidden = [bc.Dense(32, **norm), activation] * (layers - 1)
    return bc.Sequential(bc.Input(10), *hidden, bc.Dense(1, **norm))


def in_unit_square(points: Array) -> Array:
    return (points[:, :2] + 1) / 2


CLASSES = {
    "square": L**2,
    "product": L * L,
    "lipschitz": bc.LipschitzFunctions(dim=2).on(in_unit_square),
    "tree-depth-2": bc.Trees(bc.Stumps(), depth=2),
    "and-of-stumps": bc.boolean(min, bc.Stumps(), bc.Stumps()),
    "tree-depth-3": bc.Trees(bc.Stumps(), depth=3),
    "tanh": bc.tanh(3 * L),
    "relu": bc.relu(L),
    "two-layer": bc.Sequential(bc.Input(10), bc.Dense(32, frobenius=1), bc.relu, bc.Dense(1, l1=1)),
    "frobenius-3": network(3, frobenius=1),
    "frobenius-6": network(6, frobenius=1),
    "max-of-3": bc.maximum(L, L, L),
    "tree-8-leaves": bc.Trees(bc.Stumps(), leaves=8),
    "sign": bc.sign(L),
    "half-spaces": bc.Halfspaces(),
    "boxes": bc.Boxes(),
    "ramp": bc.ramp(0.05)(L),
    "spectral-3": network(3, spectral=1),
}


def further_classes() -> dict[str, FunctionClass]:
    target = datasets.load_diabetes().target
    y, affine = bc.Finite([(target - target.mean()) / np.ptp(target)]), bc.Linear(intercept=0.2)
    return {
        "square with an intercept": affine**2,
        "squared error": (affine - y) ** 2,
        "squared error, ℓ1 ball": (bc.Linear(p=1) - y) ** 2,
        "tanh, frobenius-2": network(2, bc.tanh, frobenius=2),
        "gelu, frobenius-2": network(2, bc.gelu, frobenius=1),
        "gelu, frobenius-3": network(3, bc.gelu, frobenius=1),
    }


def digits() -> Array:
    """The pixels that vary most, which have many ties."""
    pixels = datasets.load_digits().data[:600]
    return pixels[:, np.argsort(pixels.var(axis=0))[-10:]]


DATA: dict[str, Callable[[], Array]] = {
    "breast-cancer": lambda: datasets.load_breast_cancer().data[:, :10],
    "diabetes": lambda: datasets.load_diabetes().data,
    "digits": digits,
}


def rows(points: Array, classes: dict[str, FunctionClass]) -> Iterator[list[str]]:
    ratios = []
    for name, F in classes.items():
        wall, cpu = time.perf_counter(), time.process_time()
        found = bc.estimate(F, points)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        ratios.append(found.upper / found.lower if found.lower else math.inf)
        interval = f"[{found.lower:.4g}, {found.upper:.4g}]"
        yield [name, interval, f"{ratios[-1]:.2f}", f"{found.draws:,}", *map(duration, (wall, cpu))]
    yield ["geometric mean", "", f"{geometric_mean(ratios):.2f}", "", "", ""]


def by_eigenvalues(points: Array, signs: Array) -> float:
    return float(np.linalg.eigvalsh(points.T * signs @ points)[-1])


def by_assignment(points: Array, signs: Array) -> float:
    plane = in_unit_square(points)
    costs = cdist(plane[signs > 0], plane[signs < 0], "chebyshev")
    return float(costs[linear_sum_assignment(costs)].sum() + abs(signs.sum()) / 2)


def by_running_sums(points: Array, signs: Array) -> float:
    """The best corner, from the two-dimensional running sums of each pair of features."""
    ranks, best = points.argsort(axis=0).argsort(axis=0).T, 0
    for first, second in itertools.combinations_with_replacement(ranks, 2):
        grid = np.zeros((len(signs), len(signs)), np.int16)
        grid[first, second] = signs
        sums = grid.cumsum(axis=0, dtype=np.int16).cumsum(axis=1, dtype=np.int16)
        for side in (sums, sums[-1] - sums):
            best = max(best, side.max(), (side[:, -1:] - side).max())
    return float(best)


LOOPS = {
    "square": (by_eigenvalues, 20_000),
    "lipschitz": (by_assignment, 256),
    "and-of-stumps": (by_running_sums, 32),
}


def speeds(points: Array, names: list[str]) -> Iterator[list[str]]:
    def loop(supremum: Callable[[Array, Array], float], draws: int) -> float:
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (draws, len(points)))
        return sum(supremum(points, row) for row in signs)

    for name in (name for name in LOOPS if name in names):
        supremum, draws = LOOPS[name]
        ours = best(partial(bc.estimate, CLASSES[name], points, draws=draws, n_jobs=1))
        theirs = best(partial(loop, supremum, draws))
        yield [name, f"{draws:,}", duration(ours), duration(theirs), f"{theirs / ours:.1f}×"]


def main(names: list[str]) -> None:
    if unknown := set(names) - {*CLASSES, *DATA}:
        sys.exit(f"unknown: {', '.join(unknown)}; choose from {', '.join([*CLASSES, *DATA])}")
    classes = [name for name in CLASSES if name in names] or list(CLASSES)
    for name in [name for name in DATA if name in names] or DATA:
        points = DATA[name]()
        points = (points - points.mean(axis=0)) / points.std(axis=0)
        points /= np.linalg.norm(points, axis=1).max()
        header = ["Class", "Interval", "Ratio", "Draws", "Time", "CPU time"]
        table(f"{name}, n = {len(points)}", header, rows(points, {x: CLASSES[x] for x in classes}))
        if name == "diabetes" and len(classes) == len(CLASSES):
            table("Further classes, on diabetes", header, rows(points, further_classes()))
        if name == "breast-cancer" and set(classes) & set(LOOPS):
            header = ["Class", "Draws", "`estimate`", "NumPy or SciPy loop", "Speed-up"]
            table("Exact oracles, on one core", header, speeds(points, classes))


if __name__ == "__main__":
    main(sys.argv[1:])
