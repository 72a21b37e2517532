"""Heuristic oracles for any class: the search, at the effort that certifies most for its work."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from boundcalc.calculus.engine import Engine
from boundcalc.classes.base import Node, nodes
from boundcalc.data.arrays import Array
from boundcalc.numeric.building import Builder, coarse, listed, signature
from boundcalc.numeric.noise import Noise
from boundcalc.numeric.oracles.base import NoOracle, SupOracle, Suprema, total_cost
from boundcalc.numeric.oracles.composite import UnionOracle
from boundcalc.numeric.restriction import Restriction
from boundcalc.numeric.sampling import FEWEST_DRAWS, pilot
from boundcalc.numeric.search.ascent import Effort, Graph, best_sums
from boundcalc.numeric.search.expressions import Unsearchable
from boundcalc.numeric.subclasses import subclasses

_BUDGET, _FULL_SAMPLE = 8e9, 400
_PILOT = 16  # draws
_EFFORTS = (2, 12), (4, 24), (8, 48), (32, 48), (64, 96)  # starts and steps
_FEW_STARTS = (1, 12), (1, 32), (1, 80), (2, 160)  # many weights have few poor local maxima
_MANY_WEIGHTS = 100
_HEAT = 0.7
_SLACK = 2.0**-30  # of each value, for the rounding in any sums and unions that it enters


def budget(n: int) -> float:
    """Nanoseconds for all draws, by the oracles' own figures. A small sample gets fewer."""
    return _BUDGET * min(max(n / _FULL_SAMPLE, 1 / 16), 1)


class AscentOracle(SupOracle):
    """About one member as its centre, or about 0 for a symmetric class."""

    exact, error = False, 0.0

    def __init__(self, graph: Graph, effort: Effort, *, symmetric: bool) -> None:
        self.graph, self.effort, self.symmetric, self.n = graph, effort, symmetric, graph.size
        self.cost, self.width = graph.cost(effort) * (1 if symmetric else 2), 4 * self.n
        with np.errstate(all="ignore"):
            member = graph.enclosed(graph.start(1, np.random.default_rng(0)))
        self.member, self.doubt = (x.reshape(-1) for x in member)
        if not np.isfinite(self.member + self.doubt).all():
            raise Unsearchable
        self.centre = 0.0 if symmetric else self.member
        self.radius = float(np.abs(self.member).max()) or 1.0  # `_SLACK` leaves it nothing to do
        kinds = ["projected ascent"] * bool(graph.weights) + ["local search"] * bool(graph.discrete)
        self.method = f"{' and '.join(kinds)}, {effort.steps} steps from {effort.starts} starts"

    def __getstate__(self) -> dict[str, object]:
        """A graph holds closures, which only some of joblib's backends would take as they are."""
        from joblib import wrap_non_picklable_objects

        return vars(self) | {"graph": wrap_non_picklable_objects(self.graph, keep_wrapper=False)}

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        rows = noise.values if self.symmetric else np.concatenate([noise.values, -noise.values])
        found = best_sums(self.graph, rows, self.effort, self.centre)
        least = 0.0 if self.symmetric else -2 * np.abs(rows) @ self.doubt
        found = np.where(np.isfinite(found), found, np.nan)
        found = np.fmax(found - _SLACK * np.abs(found), least)
        return found[: noise.draws], found[-noise.draws :]


class _Trial(NamedTuple):
    """An oracle's mean on the pilot noise, and about what lower end the budget would buy."""

    oracle: SupOracle
    mean: float
    worth: float


class Searcher(Builder):
    """Builds oracles for lower ends: that of `exact`, or else the best heuristic."""

    def __init__(self, exact: Builder, draws: int | None = None) -> None:
        """Where the user has fixed the number of `draws`, each gets less work."""
        super().__init__(exact.kind, exact.n_jobs)
        self.exact, self.draws = exact, 256 if draws is None else max(draws, 2000)

    def _below(self, restriction: Restriction) -> list[Restriction]:
        if self.exact(restriction):
            return []
        return super()._below(restriction) or subclasses(restriction, of_hull=True)

    def _oracle(self, restriction: Restriction) -> SupOracle:
        if oracle := self.exact(restriction):
            self.seen[restriction] = lambda: [self.exact.key(restriction).to_bytes(16)]
            return oracle
        if super()._below(restriction):
            return super()._oracle(restriction)
        simpler = [oracle for part in self._below(restriction) if (oracle := self.built[part])]
        trials = [self._tried(oracle) for oracle in simpler]
        with suppress(Unsearchable):
            if not self.exact.frozen:
                self._try_efforts(restriction, trials)
        short_of_draws = not simpler and all(x.worth < 0.97 * x.mean for x in trials[:1])
        if short_of_draws and (some := self.some_members(restriction)):
            few = listed(restriction, some, self, exact=False)
            if not trials:
                return few
            trials.append(self._tried(few))
        if not trials:
            raise NoOracle(restriction.node.text(limit=80))
        best = max(trials, key=lambda trial: trial.worth).oracle
        if best in simpler:
            best = UnionOracle([best])
            best.exact, best.method = False, "within a simpler class, such as one path of units"
        return best

    def graphs(self, restriction: Restriction) -> Iterator[Graph]:
        from boundcalc.numeric.search import regions  # noqa: F401
        from boundcalc.numeric.search.recorder import Place, Recorder

        for balanced in (True, False):
            record = Recorder(self.some_members, balanced=balanced)
            try:
                graph = Graph(record(Place(restriction, record)))
            except Unsearchable:
                return
            if graph.variables and graph.size == graph.outputs * restriction.n:
                yield graph
            if not record.has_trees:
                return

    def _tried(self, oracle: SupOracle) -> _Trial:
        values = np.maximum(pilot(oracle, self.kind, _PILOT), 0) / oracle.n
        draws = max(budget(oracle.n) / total_cost(oracle), FEWEST_DRAWS)
        mean = float(values.mean())
        lost = mean and float((values / mean).std()) * math.sqrt(18 / draws) + 9 / draws
        return _Trial(oracle, mean, mean * (1 - max(lost, 0.02)))

    def _try_efforts(self, restriction: Restriction, trials: list[_Trial]) -> None:
        """Add trials at growing effort, for as long as that pays and may yet beat the others."""
        node, graphs = restriction.node, list(self.graphs(restriction))
        if not graphs:
            return
        symmetric = bool(Engine(node, restriction.sample).facts_of(node).symmetric)
        many = any(math.prod(W.shape) > _MANY_WEIGHTS for W in graphs[0].weights)
        heats = (0.0, _HEAT) if graphs[0].discrete else (0.0,)
        worths = dict.fromkeys(itertools.product(graphs, heats), 0.0)
        for level, (starts, steps) in enumerate(_FEW_STARTS if many else _EFFORTS):
            earlier, worths = worths, {}
            for (graph, heat), last in earlier.items():
                effort = Effort(starts, steps if graph.weights else steps // 3, heat)
                oracle = AscentOracle(graph, effort, symmetric=symmetric)
                if oracle.cost > budget(oracle.n) / (self.draws if level else FEWEST_DRAWS):
                    continue
                trial = self._tried(oracle)
                oracle.radius = trial.mean or oracle.radius
                self.seen[restriction] = partial(_names, oracle.member, node)
                if not level or trial.worth > 1.015 * last:
                    trials.append(trial)
                    if trial.worth + 3 * (trial.worth - last) >= max(x.worth for x in trials):
                        worths[graph, heat] = trial.worth
            if level > 1:
                worths = dict(sorted(worths.items(), key=lambda item: item[1])[-1:])


def _names(member: Array, node: Node) -> list[Array | bytes]:
    return [coarse(member), *map(signature, nodes(node))]
