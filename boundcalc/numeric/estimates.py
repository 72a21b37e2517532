"""`estimate`: a certified interval for the complexity on a sample."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial

from boundcalc import arguments as read
from boundcalc.calculus.bound import Bound
from boundcalc.calculus.declarations import Declarations
from boundcalc.calculus.engine import Engine
from boundcalc.calculus.measure import GAUSSIAN, RADEMACHER, Measure
from boundcalc.calculus.registry import Rule
from boundcalc.classes.base import FunctionClass, Node, nodes
from boundcalc.classes.leaves import Abstract
from boundcalc.classes.notation import cut
from boundcalc.conventions import convention_named
from boundcalc.data.arrays import Data
from boundcalc.data.sample import TOLERANCE, Sample, fingerprint
from boundcalc.errors import BoundcalcError, choice
from boundcalc.graph import postorder
from boundcalc.ledger import Ledger, Share
from boundcalc.numeric import inputs, propagation
from boundcalc.numeric.building import Builder, signature
from boundcalc.numeric.inputs import Supplied
from boundcalc.numeric.noise import Kind
from boundcalc.numeric.oracles.base import total_cost
from boundcalc.numeric.oracles.composite import with_negatives
from boundcalc.numeric.oracles.supplied import is_classifier, is_estimator
from boundcalc.numeric.propagation import Subproblem
from boundcalc.numeric.restriction import Restriction
from boundcalc.numeric.result import Estimate
from boundcalc.numeric.sampling import Look, Run, Settings, narrowed, sample
from boundcalc.numeric.search.oracle import Searcher, budget
from boundcalc.numeric.slack import Loss, losses

NOISES = {measure.name: measure for measure in (RADEMACHER, GAUSSIAN)}
# The rules seldom beat an exact oracle's interval, unless the sample is tiny or draws did little.
_TINY_SAMPLE, _WIDE = 64, 0.3
_CHEAP = 2e4  # nanoseconds for a draw
_WORTH_SHOWING = 1e-6  # the share by which a rule must improve an end


def estimate(
    F: FunctionClass,
    data: Data | None = None,
    noise: str = "rademacher",
    delta: float = 1e-3,
    draws: int | None = None,
    rtol: float = 0.02,
    seed: int = 0,
    n_jobs: int | None = None,
    *,
    convention: str = "standard",
    max_draws: int | None = None,
    oracle: inputs.Oracles | None = None,
) -> Estimate:
    """An interval that holds the complexity on this sample, with probability 1 − `delta`.

    The noise comes from a hash of the seed, the class and the data, so a search over classes cannot
    fit it. Your functions, kernels and oracles enter the hash by their values.

    Without an exact oracle, the lower end comes from a search. Weights follow projected gradients,
    stumps and listed functions are replaced by their best response, and a `parametrisation` gets
    random moves. Pilot draws choose the effort, within about ten CPU-seconds by counted work, and
    choose between a network, a copy of width 24 and one path of units. Each member found is
    evaluated again with running error bounds. A class of over 300 parts, or one that says nothing
    of its members, gets only seeded members or the rules' lower bound.

    A stored Gram matrix, or a callable kernel on up to 6,000 points, is checked by factoring it. On
    more points the kernel is computed in tiles and never held. Then its diagonal blocks and a
    spread-out block are factored, each entry is checked against Cauchy–Schwarz, and each quadratic
    form for its sign; a kernel can pass these and still be indefinite.

    Args:
        F: A class with numbers for its parameters, or a scikit-learn classifier to refit.
        data: The sample, one row per point; not needed by a class that holds its own values.
        noise: "rademacher" or "gaussian".
        delta: The probability, over the draws, that the interval misses.
        draws: Make exactly this many draws, instead of stopping by `rtol`.
        rtol: Stop when half the width is at most this share of the value.
        seed: With the class and the data it fixes the draws, for any number of workers.
        n_jobs: The number of joblib workers; by default, a thread on every core.
        convention: "standard", "absolute" or "bartlett-mendelson".
        max_draws: The budget; by default about a minute's worth.
        oracle: An `Oracle` or a scikit-learn estimator for F, or a mapping from its parts to such.

    >>> import boundcalc as bc
    >>> F, X = bc.Intervals(), list(range(12))
    >>> found = bc.estimate(F, X)
    >>> found.lower <= bc.exact(F, X) <= found.upper
    True
    """
    measure = NOISES[choice(noise, NOISES, "noise")].within(convention_named(convention))
    settings = Settings(
        kind=_kind(measure),
        delta=read.positive_number(delta, "delta", below=1),
        draws=None if draws is None else read.whole_number(draws, "draws", 1),
        rtol=read.positive_number(rtol, "rtol"),
        max_draws=None if max_draws is None else read.whole_number(max_draws, "max_draws", 1),
        seed=read.whole_number(seed, "seed", 0),
        n_jobs=read.jobs(n_jobs),
    )
    if is_estimator(F):
        values = (-1, 1) if is_classifier(F) else None
        F, oracle = Abstract(type(F).__name__, values=values), F
    at = inputs.restriction(F, data, "estimate", borrow=True)
    result = _estimate(at, measure, settings, Supplied(at, oracle))
    if result.out_of_budget:
        warnings.warn(
            f"the budget ran out after {result.draws:,} draws, before the width met rtol={rtol}; "
            "the interval holds, and a larger max_draws narrows it",
            stacklevel=2,
        )
    return result


def gaussian_by_seed(at: Restriction, delta: float, draws: int, seed: int) -> Estimate:
    """The Gaussian complexity from noise that the seed alone fixes, as a stored scheme needs.

    The seed must then be chosen without regard to the class and the sample.
    """
    settings = Settings("gaussian", delta, draws, 0.02, None, seed, None, mixed=False)
    return _estimate(at, GAUSSIAN, settings, Supplied(at, None))


def estimates_as_rule(root: Node, data: Sample | None, measure: Measure, delta: float) -> Rule:
    """Upper ends for the complexities that the rules for `measure` ask about, as a further rule.

    Given the sample, they all hold with probability 1 − `delta` over the draws.
    """
    n = Declarations(root, data).n
    if n is None:
        raise BoundcalcError("estimate= needs the sample; pass it as data=, one row per point")
    noise = measure if measure.is_complexity else RADEMACHER
    settings = Settings(_kind(noise), delta, None, 0.02, None, 0, None)
    searcher = Searcher(Builder(settings.kind))
    subproblems = propagation.subproblems(root, data, n, [measure], searcher, symbols=True)
    parts = {part: _for_part(settings, part) for part in subproblems}
    runs, _ = _sampled(parts, _Names(noise), searcher)
    return propagation.sampled_rule(noise, runs)


def _kind(measure: Measure) -> Kind:
    return "gaussian" if measure.name == "gaussian" else "rademacher"


def _sampled(
    parts: Mapping[Subproblem, Settings], names: _Names, searcher: Searcher
) -> tuple[dict[Subproblem, Run], tuple[Share[float], ...]]:
    """Each class gets its own stream of noise and an equal share of delta, which they all state.

    A relaxation that is a number takes neither.
    """
    ledger, runs = Ledger(max((settings.delta for settings in parts.values()), default=0.0)), {}
    drawn = [part for part in parts if not _is_number(part, searcher.kind)]
    for place, (part, settings) in enumerate(parts.items()):
        if part in drawn:
            end = "" if part.ends == "both" else f"the {part.ends} end of "
            purpose = f"the draws for {end}{names.of_part(part)}"
            settings = replace(settings, delta=ledger.spend(purpose, Fraction(1, len(drawn))))
        else:
            settings = replace(settings, draws=None, rtol=1.0)
        stream = partial(_key, part, searcher) if settings.mixed else partial(int, place)
        oracle = with_negatives(part.oracle) if part.absolute else part.oracle
        run = sample(oracle, settings, stream)
        runs[part] = replace(run, relaxation=oracle.method if part.ends == "upper" else "")
    return runs, tuple(x for x, part in zip(ledger.shares, drawn, strict=True) if runs[part].delta)


def _is_number(part: Subproblem, kind: Kind) -> bool:
    return part.ends == "upper" and len(set(part.oracle.known(kind))) == 1


def _estimate(at: Restriction, measure: Measure, settings: Settings, given: Supplied) -> Estimate:
    builder = Builder(settings.kind, settings.n_jobs, given, frozen=not settings.mixed)
    oracle, searcher = builder(at), Searcher(builder, settings.draws or settings.max_draws)
    direct, supplied = oracle is not None and oracle.exact, bool(given.oracles)
    if oracle is not None and direct:
        parts = {Subproblem.of(at, oracle, measure): settings}
    else:
        sides = measure, measure.on_side("lower")
        found = propagation.subproblems(at.node, at.sample, at.n, sides, searcher)
        parts = {x: settings if given.within(x.at) else _for_part(settings, x) for x in found}
    names = _Names(measure)
    runs, spent = _sampled(parts, names, searcher)
    whole = (part for part in runs if part.at == at and part.ends != "upper")
    own = next(
        (part for part in whole if part.symmetric or part.absolute == measure.absolute), None
    )
    factor = measure.convention.factor
    history = [Look(0, 0.0, math.inf, math.inf)]
    if own is not None:
        history = [Look(look.draws, *(factor * x for x in look[1:])) for look in runs[own].history]
    last = history[-1]
    bounds: list[Bound] = []
    lost: tuple[Loss, ...] = ()
    loose = last.upper == history[0].upper or last.upper - last.lower > _WIDE * last.value
    if not direct or loose or supplied or at.n <= _TINY_SAMPLE:
        below, above = propagation.bounds(at, measure, runs)
        if supplied and below and above and below.evaluate() > above.evaluate() * (1 + TOLERANCE):
            raise BoundcalcError(
                f"oracle does not fit {at.node.text(limit=60)}: with its values the complexity "
                f"is at least {below.evaluate():.4g}, and also at most {above.evaluate():.4g}; it "
                "must use only members of the class, and find the best one if it is exact"
            )
        history, bounds = _with_rules(history, below, above)
        if above and not direct and not builder.frozen:
            lost = losses(at, above, last, runs, searcher)
    if own is None:
        most = max((run.history[-1].draws for run in runs.values()), default=0)
        history = [history[-1]._replace(draws=most)]
    if history[-1].upper == math.inf:
        Engine(at.node, at.sample).bound(measure)  # names the missing fact, if it knows one
        raise BoundcalcError(
            f"nothing bounds {at.node.text(limit=60)} by a number; give its symbols values, and "
            "its abstract classes a range or a complexity"
        )
    return Estimate(
        history=tuple(history),
        delta=settings.delta,
        ledger=spent,
        noise=measure.name,
        convention=measure.convention.name,
        n=at.n,
        rtol=settings.rtol,
        subject=measure.notation.format(names[at.node]),
        scope=f"{measure.title}, on this sample of n = {at.n} points",
        runs=tuple((names.of_part(part), run) for part, run in runs.items()),
        bounds=tuple(bounds),
        losses=lost,
        remarks=() if direct else (_BY_RULE,),
    )


def _key(part: Subproblem, searcher: Searcher) -> int:
    if part.ends == "upper":
        names = map(signature, nodes(part.at.node))
        below = postorder(part.at, Restriction.parts)  # their keys hold tables and kernels
        keys = (searcher.exact.key(x).to_bytes(16) for x in below if searcher.exact(x))
        return int.from_bytes(fingerprint(part.at.data.fingerprint, *names, *keys)[:16])
    return (searcher.exact if searcher.exact(part.at) else searcher).key(part.at)


def _for_part(settings: Settings, part: Subproblem) -> Settings:
    """A part's width adds to the rules' slack, so it is made small where that is cheap."""
    cheap = total_cost(part.oracle) < _CHEAP
    finer = cheap and part.ends != "lower" and settings.max_draws is None
    if finer:
        return replace(settings, budget=budget(part.oracle.n) / 8, rtol=settings.rtol / 4)
    return replace(settings, budget=budget(part.oracle.n))


_BY_RULE = (
    "This class has no exact oracle, so its lower end comes from a search and its upper end from "
    "inequalities; "
    "more draws will not close the gap."
)


def _with_rules(
    history: list[Look], below: Bound | None, above: Bound | None
) -> tuple[list[Look], list[Bound]]:
    """The looks within the rules' ends, and the derivations of those ends that are better."""
    lower = max(below.evaluate(), 0.0) if below else 0.0
    upper = above.evaluate() if above else math.inf
    last = history[-1]
    better = [
        below if lower > last.lower * (1 + _WORTH_SHOWING) else None,
        above if upper < last.upper * (1 - _WORTH_SHOWING) else None,
    ]
    looks = []
    for look in history:
        # The rules have the last look among their candidates, which earlier looks must not borrow.
        own_lower = lower if look is last or better[0] else 0.0
        own_upper = upper if look is last or better[1] else math.inf
        low, high = narrowed((look.lower, look.upper), (own_lower, own_upper))
        if high == math.inf > own_upper:  # a heuristic's draws have failed, as they rarely may
            low, high = 0.0, own_upper
        value = min(max(look.value, low), high) if look.draws else low / 2 + high / 2
        looks.append(Look(look.draws, low, high, value))
    return looks, [bound for bound in better if bound is not None]


class _Names(dict[FunctionClass, str]):
    """The classes of one call, each written once."""

    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    def __missing__(self, F: FunctionClass) -> str:
        return self.setdefault(F, F.text(limit=120))

    def of_part(self, part: Subproblem) -> str:
        """A sampled complexity, with a suffix in any convention but the result's."""
        name = "absolute" if part.absolute else "standard"
        suffix = "" if self.measure.convention.name == name else "_abs" if part.absolute else "_std"
        return f"{self.measure.notation[0]}{suffix}({cut(self[part.at.node], 60)})"
