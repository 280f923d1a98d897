"""Which assets take part on each day, decided from the past alone."""

from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats, Ints
from .market import Market
from .settings import WalkSettings

_STALE_DAYS = 126
# By a number of days: how far an asset's share of unchanged prices may exceed the median asset's.
_MOST_UNCHANGED = {7: 0.8, 21: 0.5, _STALE_DAYS: 1 / 3}
_MOST_UNCHANGED_EVER = 2 / 3
_WILD_MOVE = 0.5
_WILD_MULTIPLE = 25
_MOST_REVERSALS = 2


@dataclass(frozen=True)
class Members:
    """Market columns on one refit date. `modelled` is `listed` without the stale assets."""

    listed: Ints
    modelled: Ints
    set_aside: dict[int, str]


class Universe:
    """An asset is listed once it has `min_history` quotes in the window, and until it is gone.

    It is gone from its delisting day, or after more than `max_gap` days without a quote. Whether it will
    be quoted again is the future, so that is never consulted. An asset that is not a member is not listed,
    but it still has its prices, so a holding earns them until it is sold.
    """

    def __init__(self, market: Market, window: int, min_history: int, max_gap: int) -> None:
        self._returns, self._window, self._min_history = market.values, window, min_history
        self.quoted: Bools = ~np.isnan(market.values)
        days = np.arange(len(market.dates), dtype=np.int32)[:, None]
        last_quote = np.maximum.accumulate(np.where(self.quoted, days, -max_gap - 1), axis=0)
        ended = np.take_along_axis(market.delisted, np.maximum(last_quote, 0), axis=0)
        self.gone: Bools = ended | (days - last_quote > max_gap)
        #: Left out of forecasts and targets from that day, without waiting for a refit.
        self.excluded: Bools = self.gone if market.membership is None else self.gone | ~market.membership
        self.tradable: Bools = self.quoted & ~self.gone

    @classmethod
    def of(cls, market: Market, settings: WalkSettings) -> "Universe":
        """By default an asset needs half a year of quotes, and is gone after a month without one."""
        year = market.periods_per_year
        max_gap = max(2, year // 12) if settings.max_gap is None else settings.max_gap
        return cls(market, settings.window, settings.min_history or max(12, year // 2), max_gap)

    def members(self, day: int) -> Members:
        """The assets to model and to trade from `day` until the next refit."""
        rows = slice(max(0, day + 1 - self._window), day + 1)
        returns = self._returns[rows]
        needed = min(self._min_history, np.ceil(0.8 * len(returns)))
        seasoned = (self.quoted[rows].sum(axis=0) >= needed) & ~self.excluded[day]
        erratic = seasoned & _erratic(returns)
        listed = seasoned & ~erratic
        stale = listed & _stale(returns)
        if np.array_equal(stale, listed):
            stale[:] = False
        reasons = {
            "its price is too often unchanged": stale,
            "its price keeps jumping and jumping back": erratic,
        }
        set_aside = {int(column): why for why, mask in reasons.items() for column in np.flatnonzero(mask)}
        return Members(np.flatnonzero(listed), np.flatnonzero(listed & ~stale), set_aside)


def _stale(returns: Floats) -> Bools:
    """Assets whose prices move too seldom to show their risk, lately or over the window that a model sees."""
    recent = returns[-_STALE_DAYS:]
    constant = np.fmax.reduce(recent) - np.fmin.reduce(recent) < 1e-12
    zero, spans = returns == 0, (*_MOST_UNCHANGED.items(), (len(returns), _MOST_UNCHANGED_EVER))
    # No share below can reach its bound with so few unchanged days.
    if all(
        zero[-days:].sum(axis=0, dtype=np.int32).max() <= most * ((days + 1) // 2)
        for days, most in (*spans, (len(recent), 0.5))
    ):
        return constant
    quoted = ~np.isnan(returns)

    def unchanged(days: int) -> Floats:
        return np.count_nonzero(zero[-days:], axis=0) / np.maximum(
            np.count_nonzero(quoted[-days:], axis=0), (days + 1) // 2
        )

    stale = constant | (unchanged(len(recent)) > 0.5)
    # Coarse price steps and filled holidays leave every asset unchanged now and then, so these are relative.
    for days, most in spans:
        share = unchanged(days)
        if share.max() > most:
            stale |= share - np.median(share[quoted[-days:].any(axis=0)]) > most
    return stale


def _erratic(returns: Floats) -> Bools:
    """Assets with repeated moves, beyond 50% and far beyond the market's usual, that the next day undoes."""
    wild = returns > _WILD_MOVE
    if not wild.any():
        return np.zeros(returns.shape[1], bool)
    rows, columns = np.nonzero(wild[1:] | wild[:-1])
    first, second = returns[rows, columns], returns[rows + 1, columns]
    usual = np.nanmedian(np.abs(returns[-_STALE_DAYS:]))
    rise = np.fmax(first, second)
    undone = (rise > _WILD_MULTIPLE * usual) & (np.abs((1 + first) * (1 + second) - 1) < 0.25)
    return np.bincount(columns[undone], minlength=returns.shape[1]) > _MOST_REVERSALS
