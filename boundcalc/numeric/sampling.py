"""The Monte Carlo loop: from an oracle to an interval for its complexity."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from boundcalc.data.arrays import Array
from boundcalc.numeric.confidence import Betting, Residuals, SubGaussian
from boundcalc.numeric.noise import NORMAL_COST, Kind, Noise, draw, draw_by_numpy
from boundcalc.numeric.oracles.base import SupOracle, post_order, suprema, total_cost
from boundcalc.numeric.oracles.composite import SumOracle, summands
from boundcalc.numeric.progress import progress
from boundcalc.rounding import down, times, up
from boundcalc.workers import spread

_BUDGET = 1.2e11  # nanoseconds by the oracles' own cost figures, so that a seed fixes the answer
_MOST_DRAWS, FEWEST_DRAWS = 2**24, 64
_BLOCK_FLOATS = 2**24
_BLOCK_TIME = 2.5e8


class Look(NamedTuple):
    """The interval after so many draws."""

    draws: int
    lower: float
    upper: float
    value: float


@dataclass(frozen=True)
class Settings:
    kind: Kind
    delta: float
    draws: int | None
    rtol: float
    max_draws: int | None
    seed: int
    n_jobs: int | None
    mixed: bool = True  # if not, the noise is normal, and the seed alone fixes it
    budget: float | None = None  # nanoseconds, for draws that could never close the interval


@dataclass(frozen=True)
class Run:
    """What sampling found. `delta` is what it spent: nothing, if it needed no draw."""

    history: tuple[Look, ...]
    delta: float
    exact: bool
    out_of_budget: bool
    methods: tuple[str, ...]
    inequality: str
    rounding: float
    relaxation: str = ""  # how its quantity lies above the complexity, if it is not the complexity


def _block(
    program: Sequence[SupOracle], source: Callable[..., Noise], draws: int, key: tuple[int, ...]
) -> tuple[Array, float]:
    """Half the width of the class along each draw, and the rounding error of those values.

    That is the mean of the suprema at ξ and at −ξ: it has the same expectation as one of them,
    less variance, and no part that depends on the centre.
    """
    noise = source(program[-1].n, draws, key)
    plus, minus = suprema(program, noise)
    return plus / 2 + minus / 2, times(program[-1].error, up(noise.norm, noise.n))


def pilot(oracle: SupOracle, kind: Kind, draws: int) -> Array:
    """Half-widths along noise that no interval uses, so that a method may be chosen by them."""
    tasks = [(post_order(oracle), partial(draw, kind), draws, (1,))]
    return next(values for values, _ in list(spread(_block, tasks, 1, 0)))


class _Sampler:
    """Splits the complexity into a part known for certain and a part to be sampled."""

    def __init__(self, oracle: SupOracle, settings: Settings, stream: Callable[[], int]) -> None:
        self._stream = stream
        self.settings, self.n, self.exact = settings, oracle.n, oracle.exact
        terms = [(w, part, part.known(settings.kind)) for w, part in summands(oracle)]
        self.certain = _weighted(terms)
        unsettled = [term for term in terms if not _closed(*term[2])]
        self.settled = _weighted([term for term in terms if unsettled and _closed(*term[2])])
        unsettled = unsettled or terms  # a number of draws was asked for, needed or not
        self.weight, self.rounding = Fraction(1), 0.0  # the most that it has moved the complexity
        if len(unsettled) == 1:
            self.weight, oracle = unsettled[0][0], unsettled[0][1].alone(0)
        elif unsettled:
            oracle = SumOracle([term[:2] for term in unsettled])
        self.may_change = settings.mixed
        self._use(oracle)

    def _use(self, oracle: SupOracle) -> None:
        self.oracle, self.program = oracle, post_order(oracle)
        per_point = NORMAL_COST if self.settings.kind == "gaussian" else 0.05
        self.cost = total_cost(oracle) + per_point * oracle.n + 30
        self.uses_workers = any(part.uses_workers for part in self.program)
        self.block, self.batch = self._block_sizes()

    def expect(self, draws: float, value: float) -> None:
        """Change to a cheaper oracle if so many further draws repay it, and its rounding is small.

        Only past draws decide that, and the law of the next ones stays, so every inequality holds.
        """
        settings, oracle = self.settings, self.oracle
        if not self.may_change or (cheaper := oracle.alone(draws)) is oracle:
            return
        self.may_change = False
        half_width = settings.rtol * value * self.n / float(self.weight)
        if settings.draws:
            half_width = 2 * oracle.deviation(settings.kind) / math.sqrt(settings.draws)
        added = cheaper.error * math.sqrt(cheaper.n) - oracle.error * math.sqrt(oracle.n)
        if added <= half_width / 8:
            self._use(cheaper)

    @cached_property
    def stream(self) -> int:
        return self._stream()

    def _block_sizes(self) -> tuple[int, int]:
        """The usual and the least number of draws in a task. Neither depends on the workers."""
        noise = self.oracle.n * (1 if self.settings.kind == "gaussian" else 1 / 8)
        fitting = _BLOCK_FLOATS / (noise + max(part.width for part in self.program))
        least = min(max(part.batch for part in self.program), 4 * fitting)
        timely = min(_BLOCK_TIME / self.cost, max(256, 4e6 / self.cost), 8192)
        usual = max(fitting if self.uses_workers else min(fitting, timely), least)
        return _power_of_two(min(usual, 8192)), _power_of_two(least)

    def tally(self) -> Betting | Residuals | SubGaussian:
        settings, oracle = self.settings, self.oracle
        x = up(math.log(2 if self.exact else 1) - math.log(settings.delta))
        if not self.exact:
            return Betting(x)
        if oracle.moments is not None:
            return Residuals(oracle.moments, x)
        return SubGaussian(oracle.deviation(settings.kind) or 1.0, x, settings.draws)

    def _spans(self, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """The first draw and the number of draws of each task between two looks."""
        size = self.block
        if not self.uses_workers and stop - start <= size and self.cost * size > 5e7:
            size = max(size // 2, self.batch)  # two workers can share even a first look
        return ((at, min(size, stop - at)) for at in range(start, stop, size))

    def blocks(self, counts: Sequence[int]) -> Iterator[tuple[Array, float]]:
        """The draws from the first count to the last, in blocks that end at each of the others."""
        settings, stream = self.settings, self.stream
        source = partial(draw, settings.kind) if settings.mixed else draw_by_numpy
        tasks = (
            (self.program, source, size, (settings.seed, stream, at))
            for ends in pairwise(counts)
            for at, size in self._spans(*ends)
        )
        threaded = all(part.threaded for part in self.program)
        work = self.cost * (counts[-1] - counts[0]) if threaded else math.inf
        return spread(_block, tasks, 1 if self.uses_workers else settings.n_jobs, work, threaded)

    def look(self, draws: int, ends: tuple[float, float, float] | None, last: Look | None) -> Look:
        """The interval for the whole complexity, which never widens from one look to the next."""
        lower, upper = down(self.certain[0] / self.n), times(self.certain[1], 1 / self.n)
        upper = upper if self.exact else math.inf
        value = lower / 2 + upper / 2
        if last is not None and ends is not None:
            weight = float(self.weight)
            value = (self.settled[0] + weight * ends[1]) / self.n
            low = down((self.settled[0] + weight * ends[0]) / self.n)
            high = times(self.settled[1] + times(weight, ends[2]), 1 / self.n)
            high = high if self.exact else upper
            lower, upper = narrowed((last.lower, last.upper), (low, high))
        return Look(draws, lower, upper, min(max(value, lower), upper))

    def excess(self, look: Look) -> float:
        """How many times too wide the interval is. A heuristic has only its lower end to settle."""
        half = look.upper / 2 - look.lower / 2 if self.exact else look.value - look.lower
        if not look.draws and not self.exact:
            return math.inf
        if half <= 2 * self.rounding:  # no number of draws would do much better
            return 0.0
        return half / look.value / self.settings.rtol if look.value else math.inf


def _power_of_two(limit: float) -> int:
    return 2 ** int(math.log2(max(limit, 1)))


def _closed(lower: float, upper: float) -> bool:
    return lower >= upper * (1 - 1e-7)


def narrowed(old: tuple[float, float], new: tuple[float, float]) -> tuple[float, float]:
    """The intersection; if that is empty, a rare failure has shown itself, and `old` stands."""
    lower, upper = max(old[0], new[0]), min(old[1], new[1])
    return (lower, upper) if lower <= upper else old


def _weighted(
    terms: Sequence[tuple[Fraction, SupOracle, tuple[float, float]]],
) -> tuple[float, float]:
    lower = sum(float(weight) * ends[0] for weight, _, ends in terms)
    upper = sum(times(float(weight), ends[1]) for weight, _, ends in terms)
    return down(lower, 2 * len(terms)), up(upper, 2 * len(terms))


def _next_count(done: int, excess: float, sampler: _Sampler) -> int:
    """Where to look next. The width falls no faster than 1/draws, so this seldom overshoots."""
    step = min(sampler.block, 128)
    planned = sampler.settings.draws
    if planned is not None:
        return max(4 * done, planned // 16, 2 * sampler.block) // step * step
    wanted = done * min(max(1.05 * excess, 1.15), 4) if done else min(2 * sampler.block, 256)
    return math.ceil(wanted / step) * step


def sample(oracle: SupOracle, settings: Settings, stream: Callable[[], int]) -> Run:
    """Draw until the interval meets `rtol`, or exactly `draws` times.

    `stream` names the noise, together with the seed. It is asked only if a draw is needed.
    """
    sampler = _Sampler(oracle, settings, stream)
    affordable = int(min(max(_BUDGET / sampler.cost, 256), _MOST_DRAWS))
    if settings.budget is not None:
        affordable = int(min(max(settings.budget / sampler.cost, FEWEST_DRAWS), _MOST_DRAWS / 16))
    limit = settings.draws or settings.max_draws or affordable
    planned = settings.budget is not None and settings.max_draws is None
    tally, history = sampler.tally(), [sampler.look(0, None, None)]
    done, excess = 0, sampler.excess(history[0])
    with progress("drawing noise") as report:
        while done < limit and (settings.draws or excess > 1):
            expected = settings.draws or (done and min(done * excess**1.5, limit))
            sampler.expect(expected - done, history[-1].value)
            counts = [done]  # if their number is fixed, the draws do not wait for the looks
            while len(counts) == 1 or (settings.draws and counts[-1] < limit):
                counts.append(min(_next_count(counts[-1], excess, sampler), limit))
            for values, error in sampler.blocks(counts):
                tally.add(values, error)
                done += len(values)
                sampler.rounding = max(sampler.rounding, float(sampler.weight) * error / oracle.n)
                report(done, max(expected, counts[-1]))
                if done in counts:
                    history.append(sampler.look(done, tally.interval(), history[-1]))
            excess = sampler.excess(history[-1])
    return Run(
        history=tuple(history),
        delta=settings.delta if done else 0.0,
        exact=sampler.exact,
        out_of_budget=not settings.draws and excess > 1 and not planned,
        methods=tuple(dict.fromkeys(part.method for part in sampler.program)),
        inequality=tally.method,
        rounding=sampler.rounding,
    )
