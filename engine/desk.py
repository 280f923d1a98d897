"""A strategy and its book: when it decides, what it is shown, and when its orders fill."""

import numpy as np

from .arrays import Floats, Ints, Labels, frozen
from .book import Book
from .checking import labelled_vector
from .clock import Clock
from .contracts import Holdings, PassiveStrategy, Strategy
from .errors import ModelError, some
from .forecast import FullForecast
from .market import Market
from .settings import Settings, per_period


class Desk:
    """A target decided at t fills at the close of t + execution_lag. Without a target, the book is kept."""

    def __init__(
        self, name: str, strategy: Strategy | PassiveStrategy, market: Market, clock: Clock, settings: Settings
    ) -> None:
        self.name = name
        cash_rate = per_period(settings.risk_free, market.periods_per_year)
        self.book = Book(len(clock.origins), len(market.assets), settings.cost_bps / 1e4, cash_rate)
        self._strategy, self._clock, self._assets = strategy, clock, market.assets
        self._every, self._lag = settings.rebalance_every or settings.horizon, settings.execution_lag
        self._orders: dict[int, Floats] = {}
        strategy.start(clock.setup, len(market.assets))

    def trade(self, day: int, returns: Floats, forecast: FullForecast | None) -> None:
        """Take the book through `day`, whose `returns` are zero where there is no quote."""
        book, clock = self.book, self._clock
        if book.ruined:
            return
        book.drift(returns, clock.universe.gone[day])
        if not book.ruined:
            self._fill(day)
            if (day - clock.origins.start) % self._every == 0:
                try:
                    self._decide(day, forecast)
                except Exception as error:
                    clock.journal.failure("strategy", error, self.name)
                self._fill(day)
        book.close()
        if book.ruined:
            clock.journal.failure("ruin", "The NAV fell to zero or below, which ends this book.", self.name)

    def _fill(self, day: int) -> None:
        if day in self._orders:
            self.book.fill(self._orders.pop(day), self._clock.universe.tradable[day])

    def _decide(self, day: int, forecast: FullForecast | None) -> None:
        clock = self._clock
        tradable = clock.universe.tradable[day]
        target = np.where(tradable, 0.0, self.book.weights)
        if isinstance(self._strategy, PassiveStrategy):
            columns = clock.listed[~clock.universe.excluded[day, clock.listed]]
            book = self._holdings(day, columns, frozen(self._assets[columns]), target)
            wanted = self._strategy.target(book)
        elif forecast is not None and clock.history is not None:
            columns = clock.market_columns(forecast)
            book = self._holdings(day, columns, forecast.assets, target)
            wanted = self._strategy.target(forecast, book, clock.history)
        else:
            return
        if wanted is None:
            raise ModelError("target() returned None. Return the weights, or book.weights to keep them.")
        weights = labelled_vector(wanted, book.assets, absent=0.0)
        if not np.isfinite(weights).all():
            raise ModelError(f"The target is not finite for {some(book.assets[~np.isfinite(weights)])}.")
        target[columns] = np.where(book.tradable, weights, book.weights)
        self._orders[day + self._lag] = target

    def _holdings(self, day: int, columns: Ints, assets: Labels, locked: Floats) -> Holdings:
        weights, tradable = self.book.weights.take(columns), self._clock.universe.tradable[day].take(columns)
        return Holdings(assets, frozen(weights), frozen(tradable), 1 - float(locked.sum()), len(locked.nonzero()[0]))
