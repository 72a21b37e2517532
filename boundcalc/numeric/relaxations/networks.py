"""Networks: contraction of tail means, and transport for their Lipschitz constant."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import numpy as np

from boundcalc.calculus.engine import Engine
from boundcalc.calculus.measure import GAUSSIAN, LIPSCHITZ, RADEMACHER
from boundcalc.classes.chains import Repeat, Residual, all_layers
from boundcalc.classes.contract import Layer, Shape, size
from boundcalc.classes.layers import Dense
from boundcalc.classes.leaves import Linear
from boundcalc.classes.maps import Map
from boundcalc.classes.networks import Sequential
from boundcalc.classes.notes import Inapplicable
from boundcalc.data.arrays import Array, dense
from boundcalc.numeric.building import Builder
from boundcalc.numeric.noise import Kind, Noise
from boundcalc.numeric.oracles.balls import InterceptOracle
from boundcalc.numeric.oracles.base import NoOracle, SupOracle, Suprema
from boundcalc.numeric.relaxations.base import (
    FROM_CONTRACTION,
    MUST_GAIN,
    above,
    affordable_pilot,
    relaxation,
    total,
)
from boundcalc.numeric.relaxations.transport import TransportPlans
from boundcalc.numeric.restriction import Restriction
from boundcalc.numeric.sampling import pilot
from boundcalc.numeric.subclasses import plain_layers
from boundcalc.rounding import MARGIN, UNIT, times, up
from boundcalc.symbolic.terms import ONE, ZERO, term

_TRANSPORTED_POINTS, _TRANSPORTED_ENTRIES = 2000, 2**21
_SCALE_BITS = 4  # a unit whose activation is not homogeneous gets one of 16 scales


class TailMeans(SupOracle):
    """Above Σ weights[j]·T(2⁻ʲ), where T(α) is the mean of the top share α of a symmetric part's G.

    T(α) ≤ t + E(G − t)₊/α for any t, and pilot draws fix each t. Each draw is thus a convex
    Lipschitz function of the noise, like a supremum. Where the pilot is too short to find t,
    T(α) ≤ E G + σ·√(2 ln(1/α)) serves.
    """

    symmetric = True
    method = "tail means of the first layer's supremum, by contraction with convex costs"

    def __init__(self, part: SupOracle, weights: Array, kind: Kind) -> None:
        self.parts, self.n = (part,), part.n
        draws = affordable_pilot(part, kind, 64)
        near, far = np.split(weights, [int(math.log2(len(draws) / 16))])
        shares = 0.5 ** np.arange(len(near))
        self.cuts, self.slopes = np.quantile(draws, 1 - shares) * (shares < 1), near / shares
        self.slopes[0] += far.sum()
        tails = np.sqrt(2 * math.log(2) * np.arange(len(near), len(weights)))
        self.constant = up(near @ self.cuts + part.deviation(kind) * (far @ tails), len(weights))
        self.gain, self.cost = up(self.slopes.sum(), len(weights)), 3.0 * len(near)
        self.radius, self.envelope = times(self.gain, part.radius), self.gain * part.envelope
        self.error = times(self.gain, part.error + UNIT * part.radius)
        self.mean = float(self._of(draws).mean())

    def _of(self, sizes: Array) -> Array:
        excess = np.maximum(sizes[:, None] - self.cuts, 0)
        found: Array = (self.constant + excess @ self.slopes) * (1 + 64 * MARGIN)
        return found

    def sup(self, noise: Noise, *parts: Suprema) -> Suprema:
        return (self._of(parts[0][0]),) * 2

    def known(self, kind: Kind) -> tuple[float, float]:
        return 0.0, up(self.constant + self.gain * self.parts[0].known(kind)[1], 2**15)


def _slopes(phi: Map, *, linear: bool) -> tuple[float, float]:
    """a and b such that φ − φ(0) is an odd a-Lipschitz map plus a b-Lipschitz one.

    The first is `linear` if asked.
    """
    if phi.homogeneous and (right := phi.formula(ONE)) is not None:
        left = term(phi.formula(-ONE))
        return above(abs(right - left) / 2), above(abs(right + left) / 2)
    slope = above(phi.slope())
    if (c := phi.odd_part_slope) is not None:  # φ′(t) + φ′(−t) = 2c
        return above(abs(c)), above(term(Fraction(slope)) - abs(c))
    if phi.odd_about_centre and not linear:
        return slope, 0
    return (slope / 2,) * 2 if phi.direction else (0, slope)


def _rounded_scales(units: float) -> float:
    """The norm that a unit vector may have once its entries are rounded up to powers of ρ."""
    steps = 2**_SCALE_BITS - 1
    rho = (steps * units) ** (1 / (2 * steps + 2))
    return up(math.sqrt(rho**2 + units / rho ** (2 * steps)))


def _tail_weights(layers: list[Layer], dim: int, p: int, euclidean: int, ratio: float) -> Array:
    """Two rows: the weights of the tail means of the unit ℓp ball, and of the constants in [−1, 1].

    Layers before `euclidean` are peeled by their Frobenius norms. To choose each λ, `ratio` is
    about that of the ball's supremum to the constants'.
    """
    weights = np.array([[1.0], [0.0]])
    shape: Shape = (term(dim),)
    for place, layer in enumerate(layers):
        if (phi := layer.activation) is not None:
            scaled = place < euclidean and not phi.homogeneous
            if scaled and phi.at_zero is not ZERO:
                raise Inapplicable("{} is not 0 at 0", phi)
            (a, b), bits = _slopes(phi, linear=scaled), 1 + scaled * _SCALE_BITS
            kept, rarer = (np.pad(weights, ((0, 0), pad)) for pad in ((0, bits), (bits, 0)))
            weights = a * kept + b * rarer
            gain = _rounded_scales(above(size(shape))) if scaled else 1.0
            offset = above(None if phi.at_zero is None else abs(phi.at_zero))
        else:
            gain, offset = _gains(layer, shape, p == 2 and not place, place < euclidean)
            shape = layer.output(shape)
        mean = gain * (ratio * weights[0].sum() + weights[1].sum())
        if place < euclidean and offset and shape != (ONE,):
            share = min(max(1 - 1 / (1 + (mean / offset) ** (2 / 3)), 0.01), 0.99)
            gain, offset = gain / math.sqrt(share), offset / math.sqrt(1 - share)
        weights *= gain
        weights[1, 0] += offset
        weights = np.where(weights > 0, np.maximum(weights * (1 + 4 * MARGIN), 1e-200), 0)
        if not (gain == 0 or 1e-50 < gain < 1e50) or weights.max() > 1e200:
            raise OverflowError
    return weights


def _gains(layer: Layer, shape: Shape, first: bool, euclidean: bool) -> tuple[float, float]:
    assert isinstance(layer, Dense)
    if first and not euclidean:
        gain, offset = layer.each_unit(shape)
        return above(gain), above(offset)
    step = layer.peeling(shape, 2 if euclidean else math.inf)
    return above(step.gain), above(step.offset)


def _peelings(
    F: Sequential, at: Restriction, builder: Builder
) -> Iterator[tuple[float, SupOracle]]:
    """Each way to peel the network, with its mean on the pilot draws."""
    layers = plain_layers(F)
    if not layers or layers[0].activation or layers[-1].activation:
        return
    constants = InterceptOracle(at.n)
    for p, euclidean in (2, len(layers)), (2, 0), (1, 0):
        with suppress(NoOracle, Inapplicable, OverflowError):
            ball = builder(at.at(Linear(p=p)))
            if ball is None or not ball.exact or not ball.radius:
                return
            ratio = float(pilot(ball, builder.kind, 16).mean() or 1) / math.sqrt(at.n)
            weights = _tail_weights(layers, at.data.dim, p, euclidean, ratio)
            pairs = zip((ball, constants), weights, strict=True)
            if parts := [TailMeans(x, row, builder.kind) for x, row in pairs if row.any()]:
                yield sum(x.mean for x in parts), total([(Fraction(1), x) for x in parts])


def _ends_in_weights(F: Sequential) -> bool:
    """On the points themselves. The rules take off any last activations."""
    return F.input is not None and not F.ending[1] and not F.has_tokens


@relaxation(
    "tail-means",
    Sequential,
    statement=r"$c(F) \le B\,2^{-k}\,\sum \binom{k}{j}\,T(2^{-j})/n$ for $k$ hidden relu layers "
    r"whose norms have the product $B$, where $T(\alpha)$ is the mean of the top share $\alpha$ of "
    r"$\|\sum \xi_i\,x_i\|$; other activations and biases change the weights",
    source=FROM_CONTRACTION,
)
def tail_means(F: Sequential, at: Restriction, builder: Builder) -> SupOracle | None:
    r"""For a supremum $Z$ let $T(\alpha)$ be the least of $t + \mathbb{E}\max(Z - t, 0)/\alpha$
    over $t$. It is subadditive in $Z$, and $T(1) = \mathbb{E}Z$. Contraction holds for the mean of
    any convex increasing function, and so for $T$; for normals, condition on their sizes.

    A layer's units lie in a symmetric class. Weights multiply its supremum by their rows' $\ell_1$
    norm, and a bias or $\phi(0)$ adds a multiple of $|\sum \xi_i|$, whose tail means are carried
    along in the same way. Write $\phi - \phi(0)$ as an odd $a$-Lipschitz map plus a $b$-Lipschitz
    one; a monotone map with the constant $L$ has $a = b = L/2$. If $\phi(s) - \phi(-s) = 2\,c\,s$,
    as for gelu, then $\phi'(s) + \phi'(-s) = 2\,c$, which gives $a = |c|$ and $b = L - |c|$. In
    both cases the odd map is linear. The next symmetric class has a supremum of at most
    $A + \max(B_1, B_2)$, where $A$ is that of the odd part, and $B_1$ and $B_2$ are those of the
    rest and its negative. The excess of a maximum over $t$ is at most the sum of the excesses, so
    the next $T(\alpha)$ is at most $a\,T(\alpha) + b\,T(\alpha/2)$.

    With positively homogeneous activations, unit $j$ is even $t_j$ times a member, where
    $\|t\|_2 \le 1$. For weights of Frobenius norm $B$ and biases of norm $\beta$, take
    $t_j^2 = \lambda\,\|w_j\|^2/B^2 + (1 - \lambda)\,b_j^2/\beta^2$. The class is then
    $B/\sqrt{\lambda}$ times the last, plus constants up to $\beta/\sqrt{1 - \lambda}$.

    For another activation with $\phi(0) = 0$, on a finite number $W$ of units, fix $\rho > 1$ and
    round each $t_j$ up to one of $1, 1/\rho, \dots, 1/\rho^{15}$; the members may be taken from a
    convex class, which allows that. Then $\|t\|_2^2 \le \rho^2 + W/\rho^{30}$, and unit $j$ is
    $t_j$ times a member under the map $\phi(t_j\,s)/t_j$. Write $\phi$ as a linear map of slope
    $\pm a$ plus a $b$-Lipschitz one. The sixteen maps share the first, and each rest is
    $b$-Lipschitz. So the maximum is over 32 suprema, and the next $T(\alpha)$ is at most
    $a\,T(\alpha) + b\,T(\alpha/32)$, times that norm.

    Pilot draws fix each $t$. What is then averaged is convex and Lipschitz in the noise, so the
    concentration lemma holds for it. That lemma also bounds the far tail means, by
    $\mathbb{E}Z + \sigma\,\sqrt{2 \ln(1/\alpha)}$ for a $\sigma$-sub-Gaussian $Z$.
    """
    found = list(_peelings(F, at, builder)) if _ends_in_weights(F) else []
    return min(found, key=lambda pair: pair[0])[1] if found else None


def _is_homogeneous(layer: Layer) -> bool:
    if layer.activation is not None:
        return layer.activation.homogeneous
    if isinstance(layer, Dense):
        return layer.norms.bias is ZERO
    return layer.identity or isinstance(layer, Repeat | Residual)


@relaxation(
    "transport-plan",
    Sequential,
    statement=r"$c(F) \le (L\,\mathbb{E}W + b\,\mathbb{E}|\sum \xi_i|)/n$ for $L$-Lipschitz "
    r"networks with $|f(0)| \le b$, where $W$ is the cost of any plan that moves the positive "
    r"noise to the negative, or to the origin",
)
def transport_plan(F: Sequential, at: Restriction, builder: Builder) -> SupOracle | None:
    r"""Put $g = (f - f(0))/L$. Then $|g(x)| \le \|x\|$ and $g(x) - q\,g(y) \le \|x - q\,y\|$ for
    $q = 1$, and for every $q > 0$ if the network is positively homogeneous.

    Add up the second inequality over pairs of points, with any non-negative weights. Where the
    coefficient of $g(x_i)$ misses $\xi_i$ by $r_i$, the first pays $|r_i|\,\|x_i\|$. The total $W$
    is at least $\sum \xi_i\,g(x_i)$, however the weights were found. So each draw is at least the
    supremum over all such $g$, which concentrates, and draws that err high leave an upper end true.
    """
    if not _ends_in_weights(F):
        return None
    if at.n > _TRANSPORTED_POINTS or at.n * at.data.dim > _TRANSPORTED_ENTRIES:
        return None
    engine = Engine(F, at.sample)
    constant = above(engine.step(LIPSCHITZ))
    homogeneous = all(map(_is_homogeneous, all_layers(F.layers)))
    origin = np.zeros((1, *at.data.shape))
    offset = 0.0 if homogeneous else above(Engine(F, origin).facts_of(F).radius)
    if not 1e-200 < constant < 1e200 or not offset < 1e200:
        raise OverflowError
    plans = TransportPlans(dense(at.points), homogeneous=homogeneous)
    found = total([(Fraction(constant), plans), (Fraction(offset), InterceptOracle(at.n))])
    by_rule = engine.step(GAUSSIAN if builder.kind == "gaussian" else RADEMACHER)
    to_beat = above(by_rule) * at.n if by_rule is not None and by_rule.is_constant else math.inf
    return found if pilot(found, builder.kind, 2).mean() < MUST_GAIN * to_beat else None
