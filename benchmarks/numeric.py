"""`estimate` and `exact` beside vectorised float64 NumPy.

Our side is the whole call, from the user's arrays: building the class, checking the input, and the
interval. NumPy makes the same number of draws in blocks, with one matrix product for finite, linear
and kernel classes, and one sort and one batched `cumsum` per feature for ordered ones. Where that
would take long, it is timed on the first draws and scaled up; its sorting is counted once. "Same
width" gives NumPy the draws that sub-Gaussian concentration needs for the default `rtol`,
and the Gram matrix's top eigenvalue for free. The two sides take turns, and each time is the best
of 3 to 15 first calls, after compiling.
"""

import math
import subprocess
import sys
from functools import partial
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh
from sklearn.metrics.pairwise import rbf_kernel

import boundcalc as bc
from benchmarks import timing

RANDOM = np.random.default_rng(0)
NOISES = ("rademacher", "gaussian")


def best(run):
    run()
    return timing.best(run, 7, budget=0.7)


def noise_block(noise, draws, n):
    if noise == "gaussian":
        return RANDOM.standard_normal((draws, n))
    return RANDOM.integers(0, 2, (draws, n), dtype=np.int8) * 2.0 - 1.0


def make_draws(supremum, n, noise, block, count):
    for at in range(0, count, block):
        supremum(noise_block(noise, min(block, count - at), n)).mean()


def by_numpy(prepare, n, noise, draws, block):
    """NumPy's call, and how to scale its time up if it makes only the first draws.

    `prepare()` does the work that is needed once, and returns the supremum of a block.
    """
    block = min(block, draws)
    run = partial(make_draws, prepare(), n, noise, block)
    timed = min(block * math.ceil(0.5 / timing.best(lambda: run(block), 1)), draws)
    once = timing.best(prepare, 1)
    return lambda: run(timed), lambda seconds: once + seconds * draws / timed


def compare(name, ours, theirs, whole=lambda seconds: seconds):
    """The two take turns, so that a busy spell of the machine slows both."""
    ours()
    rounds = []
    while len(rounds) < 3 or (len(rounds) < 15 and np.sum(rounds) < 4):
        rounds.append([timing.best(run, 1) for run in (ours, theirs)])
    mine, other = np.min(rounds, axis=0)
    other = whole(other)
    return name, timing.duration(other), timing.duration(mine), f"{other / mine:.1f}×"


def table(rows):
    return lambda: lambda noise: (noise @ rows.T).max(axis=1)


def ball(X, q):
    return lambda: lambda noise: np.linalg.norm(noise @ X, q, axis=1)


def kernel(gram):
    return lambda: lambda noise: np.sqrt(np.einsum("ij,ij->i", noise @ gram, noise))


def ordered(X, finish):
    def prepare():
        orders = np.argsort(X.T, axis=1)
        return lambda noise: np.max(
            [finish(noise.take(o, axis=1).cumsum(axis=1)) for o in orders], 0
        )

    return prepare


def split(sums):
    return np.maximum(2 * sums.max(axis=1) - sums[:, -1], sums[:, -1] - 2 * sums.min(axis=1))


def stretch(sums):
    return 2 * (sums - np.minimum.accumulate(np.minimum(sums, 0), axis=1)).max(axis=1) - sums[:, -1]


def cases():
    """Name, class, data, NumPy's way, n, draws, NumPy's block."""
    for size, n in ((1500, 9000), (100, 100)):
        real, draws = RANDOM.standard_normal((size, n)), 4000 if n == 100 else 2000
        for name, rows in (("real", real), ("two-valued", np.sign(real))):
            make = lambda rows=rows: bc.Finite(rows)  # noqa: E731
            yield f"finite, {name}, {size:,} × {n:,}", make, None, table(rows), n, draws, 1000
    for n, d in ((20_000, 30), (100, 5)):
        X = RANDOM.random((n, d))
        yield f"stumps, {n:,} × {d}", bc.Stumps, X, ordered(X, split), n, 4000, 10**6 // n
        x = X[:, :1]
        yield f"intervals, {n:,}", bc.Intervals, x, ordered(x, stretch), n, 4000, 10**6 // n
    for n, d in ((100_000, 50), (100, 5)):
        X = RANDOM.standard_normal((n, d))
        for p, q in ((1, math.inf), (2, 2)):
            make = lambda p=p: bc.Linear(p=p)  # noqa: E731
            yield f"ℓ{p} linear, {n:,} × {d}", make, X, ball(X, q), n, 4000, 10**7 // n
    X = sparse.random_array((20_000, 20_000), density=1e-3, format="csr", rng=RANDOM)
    yield (
        "ℓ1 linear, sparse, 20,000 × 20,000",
        lambda: bc.Linear(p=1),
        X,
        ball(X, math.inf),
        20_000,
        2000,
        250,
    )
    for n in (3500, 100):
        gram = rbf_kernel(RANDOM.standard_normal((n, 10)))
        yield (
            f"RKHS, {n:,}",
            lambda: bc.RKHS(kernel="precomputed"),
            gram,
            kernel(gram),
            n,
            4000,
            1000,
        )


def fixed_draws():
    for name, make, data, prepare, n, draws, block in cases():
        for noise in NOISES:
            ours = lambda: bc.estimate(make(), data, noise=noise, draws=draws)  # noqa: B023, E731
            yield compare(f"{name}, {noise}", ours, *by_numpy(prepare, n, noise, draws, block))


def in_a_loop(count=50):
    real = RANDOM.standard_normal((count, 100, 100))
    grams = [rbf_kernel(X[:, :10]) for X in real]
    points = real[:, :, :5].copy()
    for name, samples, read, numpy_way in [
        ("finite, real, 100 × 100", real, lambda rows: [bc.Finite(rows)], table),
        ("finite, two-valued, 100 × 100", np.sign(real), lambda rows: [bc.Finite(rows)], table),
        ("ℓ1 linear, 100 × 5", points, lambda X: [bc.Linear(p=1), X], partial(ball, q=math.inf)),
        ("ℓ2 linear, 100 × 5", points, lambda X: [bc.Linear(), X], partial(ball, q=2)),
        ("RKHS, 100", grams, lambda gram: [bc.RKHS(kernel="precomputed"), gram], kernel),
    ]:
        for noise in NOISES:
            yield _looped(f"{name}, {noise}", samples, read, numpy_way, noise)


def _looped(name, samples, read, numpy_way, noise):
    def ours():
        for sample in samples:
            bc.estimate(*read(sample), noise=noise, draws=4000)

    def theirs():
        for sample in samples:
            make_draws(numpy_way(sample)(), 100, noise, 1000, 4000)

    return compare(name, ours, theirs)


def same_width():
    X = RANDOM.standard_normal((4000, 10))
    for gamma in (0.3, 0.1, 0.03):
        gram, F = rbf_kernel(X, gamma=gamma), bc.RKHS(kernel="precomputed")
        found = bc.estimate(F, gram)
        variance = 2 * eigsh(gram, 1)[0][0] / len(X) ** 2
        draws = math.ceil(2 * math.log(2e3) * variance / (0.02 * found.value) ** 2)
        theirs = by_numpy(kernel(gram), len(X), "rademacher", draws, 1000)
        name = f"RKHS, 4,000, γ = {gamma}, same width: {found.draws:,} draws against {draws:,}"
        yield compare(name, partial(bc.estimate, F, gram), *theirs)


def enumeration():
    rows = RANDOM.standard_normal((50, 21))

    def in_blocks():
        for start in range(0, 2**21, 2**13):
            signs = ((np.arange(start, start + 2**13)[:, None] >> np.arange(21)) & 1) * 2.0 - 1
            (signs @ rows.T).max(axis=1).sum()

    yield compare("`exact`, finite, 50 × 21", lambda: bc.exact(bc.Finite(rows)), in_blocks)


FIRST_CALL = """
import time, numpy as np, boundcalc as bc
F, X = bc.Stumps(), np.random.default_rng(0).random((100, 5))
start = time.perf_counter()
bc.estimate(F, X)
print(time.perf_counter() - start)
"""


def without_a_baseline():
    X = RANDOM.random((2000, 5))
    for name, F, data in [
        ("Lipschitz functions, 2,000", bc.LipschitzFunctions(), X[:, 0]),
        ("boxes, exact, 200 × 2", bc.Boxes(), X[:200, :2]),
        ("half-spaces, exact, 200 × 2", bc.Halfspaces(), X[:200, :2]),
        ("boxes, by search, 2,000 × 5", bc.Boxes(), X),
        ("half-spaces, by search, 2,000 × 5", bc.Halfspaces(), X),
    ]:
        yield name, timing.duration(best(lambda: bc.estimate(F, data)))  # noqa: B023
    runs = [float(subprocess.check_output([sys.executable, "-c", FIRST_CALL])) for _ in range(3)]
    yield "a new process's first call, stumps, 100 × 5", timing.duration(min(runs))


def main():
    header = "Class, size and noise", "NumPy", "boundcalc", "Ratio"
    timing.table(
        "Complexities from data", header, chain(fixed_draws(), same_width(), enumeration())
    )
    timing.table("50 small calls in a loop, each on a new sample", header, in_a_loop())
    timing.table("`estimate` to the default width", ("Class", "Time"), without_a_baseline())


if __name__ == "__main__":
    main()
