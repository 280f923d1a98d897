"""One portfolio's ledger: drift, fills, costs and cash."""

import numpy as np

from .arrays import Bools, Floats


class Book:
    """Each day, call `drift`, then `fill` for any order that is due, then `close`.

    gross(t) = weights(t-1) . r(t) + cash(t-1) x rate, turnover(t) = sum |weights(t) - drifted weights|, and
    net(t) = (1 + gross)(1 - cost x turnover) - 1. The book starts in cash with a NAV of 1.
    """

    def __init__(self, days: int, size: int, cost: float, cash_rate: float) -> None:
        self.weights: Floats = np.zeros(size)
        self.ruined = False
        self._cost, self._cash_rate = cost, cash_rate
        self._drifted, self._gross = self.weights, 0.0
        self._held = np.zeros((days, size))
        self._rows: list[tuple[float, float, float]] = []

    def drift(self, returns: Floats, gone: Bools) -> None:
        """Earn today's `returns`, which are zero without a quote. Holdings that are `gone` turn into cash."""
        self._gross = float(self.weights @ returns)
        if self._cash_rate:
            self._gross += (1 - float(self.weights.sum())) * self._cash_rate
        self.ruined = self._gross <= -1
        self._drifted = np.zeros(len(returns)) if self.ruined else self.weights * (1 + returns) / (1 + self._gross)
        self.weights = np.where(gone, 0.0, self._drifted)

    def fill(self, target: Floats, tradable: Bools) -> None:
        """Trade to `target` where there is a quote.

        Money for an asset that cannot be bought stays in cash. Money locked in one that cannot be sold is
        taken from the other long positions, so that the book never borrows more than the target does.
        """
        weights = np.where(tradable, target, self.weights)
        excess = (weights - target).sum()
        if excess > 0:
            long = tradable & (weights > 0)
            weights[long] *= max(0.0, 1 - excess / weights[long].sum()) if long.any() else 1
        self.weights = weights

    def close(self) -> None:
        """Pay for the day's trades and write the day down."""
        turnover = float(np.abs(self.weights - self._drifted).sum())
        net = (1 + self._gross) * (1 - self._cost * turnover) - 1
        if net <= -1:
            self.ruined, self.weights = True, np.zeros(len(self.weights))
        self._held[len(self._rows)] = self.weights
        self._rows.append((self._gross, net, turnover))

    @property
    def held(self) -> Floats:
        """The weights after each day's trades, days x assets. A ruined book's last row is its day of ruin."""
        return self._held[: len(self._rows)]

    def daily(self) -> dict[str, Floats]:
        """The columns of `run.daily`."""
        gross, net, turnover = np.array(self._rows).reshape(-1, 3).T
        return {"gross_return": gross, "net_return": net, "turnover": turnover, "nav": np.cumprod(1 + net)}
