"""The two kinds of plug-in: forecasters and strategies."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Bools, Floats, Labels
from .forecast import Forecast, FullForecast
from .history import History, Setup


class Forecaster(ABC):
    """A model of the coming returns. Only `forecast` is required.

    The engine calls `start` once. Then, at each origin, it calls `fit` on a refit date and `update` on any
    other, and then `forecast`. If `fit` raises, the model keeps its last parameters and its last assets and
    gets `update` instead, so `fit` should change nothing until it has succeeded.
    """

    #: True if the per-day forecast is the same at every horizon, which saves asking for the 1-day one.
    flat: ClassVar[bool] = False

    def start(self, setup: Setup) -> None:  # noqa: B027
        """Forget any earlier walk. Raise `InputError` to refuse `setup` before the loop begins."""

    def fit(self, history: History) -> None:  # noqa: B027
        """Estimate parameters and bring the state up to the origin. `history.assets` may have changed."""

    def update(self, history: History) -> None:  # noqa: B027
        """Take in one new day, `history.returns[-1]`. The assets are those of the last fit."""

    @abstractmethod
    def forecast(self, history: History, horizon: int) -> Forecast:
        """Forecast the next `horizon` days. A backtest asks for H and for 1, so leave the state as it is."""


@runtime_checkable
class Simulator(Protocol):
    """A forecaster that can draw paths, which Monte Carlo VaR needs."""

    def simulate(self, history: History, horizon: int, paths: int, rng: np.random.Generator) -> Floats:
        """Daily simple returns, paths x horizon x `history.assets`. NaN for an asset that was set aside."""


@dataclass(frozen=True, eq=False, slots=True)
class Holdings:
    """The book as a strategy sees it at the origin. The arrays follow `assets`.

    An asset without a quote today is not `tradable` and keeps its weight whatever the target says.
    `budget` is the share of NAV that such holdings leave for the rest, and `locked` is how many there are.
    """

    assets: Labels
    weights: Floats
    tradable: Bools
    budget: float
    locked: int


class Strategy(ABC):
    """Turns a forecast into target weights. If `target` raises, the book is kept and a failure is recorded."""

    def start(self, setup: Setup, size: int) -> None:  # noqa: B027
        """Forget any earlier walk. Raise `InputError` to refuse a market of `size` assets before the loop."""

    @abstractmethod
    def target(self, forecast: FullForecast, book: Holdings, history: History) -> ArrayLike:
        """Fractions of NAV, following `forecast.assets` or labelled in a Series. The rest is cash."""


class PassiveStrategy(ABC):
    """A strategy that needs no forecast, so it holds the same book under every forecaster."""

    def start(self, setup: Setup, size: int) -> None:  # noqa: B027
        """As `Strategy.start`."""

    @abstractmethod
    def target(self, book: Holdings) -> ArrayLike:
        """Fractions of NAV, following `book.assets`, which are all the listed assets."""
