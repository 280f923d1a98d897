"""What the forecast said about each book, noted inside the loop so that the forecast need not be kept."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..forecast import FullForecast
from .tails import LEVELS, Sample

_TRAILING_DAYS = 63


@dataclass
class Exposures:
    """Origins x books: the mean and standard deviation of the P&L over one horizon, before interest on cash.

    All are NaN at an origin without a forecast. `simulated` holds the Monte Carlo VaR and ES.
    """

    mean: Floats
    deviation: Floats
    dof: Floats
    simulated: Floats

    @classmethod
    def empty(cls, origins: int, books: int) -> "Exposures":
        shapes = ((origins, books), (origins, books), (origins,), (2, origins, books, len(LEVELS)))
        return cls(*(np.full(shape, np.nan) for shape in shapes))

    def note(self, row: int, forecast: FullForecast, horizon: int, held: Floats, margin: Floats | float) -> None:
        """`held` is forecast assets x books. `margin` is the daily volatility that `unmodelled` adds."""
        self.mean[row] = horizon * (forecast.mean @ held)
        self.deviation[row] = horizon**0.5 * (np.sqrt((held * forecast.risk.times(held)).sum(axis=0)) + margin)
        if forecast.dof is not None:
            self.dof[row] = forecast.dof

    def note_paths(self, row: int, paths: Floats, horizon: int, held: Floats, margin: Floats | float) -> None:
        """`paths` is paths x days x forecast assets, of daily returns."""
        pnl = ((1 + paths[:, :horizon]).prod(axis=1) - 1) @ held
        spread = pnl.std(axis=0)
        pnl += (pnl - pnl.mean(axis=0)) * horizon**0.5 * margin / np.where(spread > 0, spread, np.inf)
        self.simulated[:, row] = Sample(pnl.T).empirical()


def unmodelled(weights: Floats, columns: Ints, past: Floats) -> Floats:
    """The daily volatility of holdings outside the forecast, added as if they moved in step with the rest.

    `weights` is market assets x books, and `past` holds the market's returns up to the origin.
    """
    outside = np.abs(weights)
    outside[columns] = 0
    rows = np.flatnonzero(outside.any(axis=1))
    return trailing_volatility(past, rows) @ outside[rows]


def trailing_volatility(past: Floats, columns: Ints) -> Floats:
    """The root mean square of the last 63 returns of those `columns`."""
    return np.sqrt((past[-_TRAILING_DAYS:, columns] ** 2).mean(axis=0))
