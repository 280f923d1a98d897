"""What a correct VaR looks like: overlapping sums of Student t shocks, simulated once and shared by the tests.

The simulated history is cut into stretches much longer than the horizon, which are all but independent. The
distribution of a total over any set of origins is then the convolution of its distributions over stretches.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from ...engine.arrays import Bools, Floats, Ints

DEGREES = (12.0, 7.0, 5.0, 4.0, 3.0)
_STRETCHES, _MOST_DAYS = 2048, 2**22


class Null:
    """The breaches of a correct `horizon`-day VaR when daily shocks are t with `degrees` of freedom."""

    def __init__(self, degrees: float, horizon: int) -> None:
        self._length = 150 + 10 * horizon
        self._stretches = max(64, min(_STRETCHES, _MOST_DAYS // self._length))
        sums = _sums(degrees, horizon, self._stretches * self._length)
        worst = np.argsort(sums)[: len(sums) // 2 + 1]
        self._sums = sums[worst]
        self._stretch, self._day = np.divmod(worst.astype(np.int32), self._length)

    def counts(self, days: Ints, rate: float) -> Floats:
        """The probabilities of 0, 1, ... breaches at the origins `days`, each breached with probability `rate`."""
        size = 1 << len(days).bit_length()
        return self._convolve(days, rate, size, size - 1, np.ones_like)

    def excess_p(self, days: Ints, rate: float, total: float) -> float:
        """The chance that the losses beyond VaR add up to `total` or more, in units of their mean ES - VaR."""
        steps = max(512, 1 << (len(days) // 8).bit_length())
        step = max(total, rate * len(days)) / steps
        chances = self._convolve(days, rate, 8 * steps, steps, lambda excess: excess / (excess.mean() * step))
        return float(chances[round(total / step) :].sum())

    def _convolve(self, days: Ints, rate: float, size: int, cap: int, weigh: Callable[[Floats], Floats]) -> Floats:
        """The distribution on 0..size-1 of the sum of weigh(loss - VaR) over breaches, at most `cap` a stretch.

        VaR is set anew for each pattern of days, so that simulation error cannot shift the expected count.
        """
        spectrum = np.ones(size // 2 + 1, complex)
        candidates = self._day[: self._length * (50 + round(1.5 * rate * self._stretches))]
        for counted, repeats in self._patterns(days):
            breaches = max(1, round(rate * self._stretches * int(counted.sum())))
            worst = np.flatnonzero(counted[candidates])[: breaches + 1]
            weights = weigh(self._sums[worst[-1]] - self._sums[worst[:-1]])
            totals = np.bincount(self._stretch[worst[:-1]], weights, self._stretches)
            shares = np.bincount(np.minimum(totals.round().astype(int), cap)) / self._stretches
            spectrum *= np.fft.rfft(shares, size) ** repeats
        return np.maximum(np.fft.irfft(spectrum, size), 0)

    def _patterns(self, days: Ints) -> Iterator[tuple[Bools, int]]:
        """Each pattern of counted days within a stretch, and how many stretches have it."""
        stretch, day = np.divmod(days - days[0], self._length)
        counted = np.zeros((stretch[-1] + 1, self._length), bool)
        counted[stretch, day] = True
        for pattern, repeats in Counter(row.tobytes() for row in counted if row.any()).items():
            yield np.frombuffer(pattern, bool), repeats


def fitted_null(pnl: Floats, scale: Floats, days: Ints, horizon: int) -> Null:
    """The null with the thinnest tails that are at least as heavy as the data's.

    Neighbouring origins share all but a few days, so the change in P&L between them shows the tails of those
    few days. `scale` takes out the volatility that the model foresaw. Neither a bias in VaR nor the units
    affect the choice.
    """
    if len(days) < 3:
        return _null(DEGREES[-1], horizon)
    gaps = np.diff(days)
    gap = int(np.bincount(np.minimum(gaps, horizon)).argmax())
    if gap < horizon:
        changes = (np.diff(pnl) / scale[:-1])[gaps == gap]
    else:
        changes, gap = np.diff(pnl / scale), horizon
    heaviness = _heaviness(changes) if changes.any() else np.inf
    return _null(next((each for each in DEGREES if _typical(each, gap) >= heaviness), DEGREES[-1]), horizon)


@lru_cache(maxsize=20)
def _null(degrees: float, horizon: int) -> Null:
    return Null(degrees, horizon)


@lru_cache(maxsize=256)
def _typical(degrees: float, gap: int) -> float:
    """The median heaviness of 1,000 changes in P&L between origins `gap` days apart."""
    sums = _sums(degrees, gap, 65_000 + gap)
    return float(np.median([_heaviness(part) for part in (sums[gap:] - sums[:-gap]).reshape(-1, 1000)]))


def _heaviness(changes: Floats) -> float:
    """Root mean square over mean absolute value: it rises with the tails and, unlike kurtosis, is stable."""
    return float(np.sqrt(np.mean(changes**2)) / np.abs(changes).mean())


def _sums(degrees: float, horizon: int, count: int) -> Floats:
    path = np.cumsum(np.random.default_rng(0).standard_t(degrees, count + horizon))
    return path[horizon:] - path[:-horizon]
