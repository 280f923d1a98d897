"""The unit of work: one forecaster's walk, feeding every strategy, every VaR method and the scores."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from . import tables
from .arrays import Floats, Ints
from .clock import Clock, one_thread
from .contracts import Forecaster, PassiveStrategy, Simulator, Strategy
from .desk import Desk
from .errors import ModelError
from .forecast import Forecast, FullForecast
from .history import History
from .market import Market
from .scores import Scorer
from .settings import Settings, per_period
from .stash import Stash
from .var.exposure import Exposures, unmodelled
from .var.methods import book_risk
from .var.names import MONTE_CARLO
from .var.outcomes import Outcomes

_CHECKPOINT = "walk"
_CRASH = "The model's process died, from a crash or a lack of memory, and its forecasts were lost."


@dataclass(frozen=True)
class Task:
    """What to run. It holds no market, so that a market is sent to a worker once, and it is never changed."""

    name: str
    forecaster: Forecaster
    partner_name: str
    partner: Forecaster
    strategies: Mapping[str, Strategy | PassiveStrategy]
    settings: Settings


@dataclass(frozen=True)
class Result:
    """One task's share of each of the run's tables, under the name that it has in them."""

    name: str
    tables: dict[str, pd.DataFrame]

    @property
    def crashed(self) -> bool:
        """Whether this stands in for a task whose process died, which is worth trying again."""
        return bool((self.tables["failures"]["cause"] == _CRASH).any())


def run_task(task: Task, market: Market, progress: Callable[[int], object] = int, stash: Stash | None = None) -> Result:
    """Walk the task through `market`, telling `progress` how many origins are done.

    The walk is checkpointed in `stash` before refits, and carries on from the last checkpoint there.
    """
    stash = stash or Stash()
    with one_thread():
        walk = _Walk(task, market, stash)
        origins, given = walk.clock.origins, [task, stash, *walk.market_data()]
        first, walk = stash.load(_CHECKPOINT, given) or (0, walk)
        for row in range(first, len(origins)):
            if row % task.settings.refit_every == 0 and stash.due(_CHECKPOINT):
                stash.save(_CHECKPOINT, (row, walk), given)
            walk.step(row, origins[row])
            progress(row + 1)
        return walk.result()


def crashed(task: Task, market: Market) -> Result:
    """The result of a task that took its process down: it shows as failed throughout."""
    return run_task(replace(task, forecaster=_Crashed()), market)


class _Crashed(Forecaster):
    def fit(self, history: History) -> None:
        raise ModelError(_CRASH)

    def forecast(self, history: History, horizon: int) -> Forecast:
        raise ModelError(_CRASH)


class _Walk:
    def __init__(self, task: Task, market: Market, stash: Stash) -> None:
        settings = task.settings
        self._task, self._market, self._horizon = task, market, settings.horizon
        self.clock = Clock(market, copy.deepcopy(task.forecaster), task.partner, settings, stash)
        self._returns = np.nan_to_num(market.values)
        self._desks = [
            Desk(name, copy.deepcopy(strategy), market, self.clock, settings)
            for name, strategy in task.strategies.items()
        ]
        origins = self.clock.origins
        self._scorer = Scorer(market, origins, settings.horizon)
        self._exposures = {days: Exposures.empty(len(origins), len(self._desks)) for days in {1, settings.horizon}}
        self._simulator = None
        if MONTE_CARLO in settings.var_methods:
            if isinstance(self.clock.model, Simulator):
                self._simulator = self.clock.model
            else:
                self.clock.journal.note("This model cannot simulate paths, so it has no Monte Carlo VaR.")

    def market_data(self) -> list[object]:
        """The large parts that follow from the market alone, which a checkpoint leaves out."""
        market, news = self._market, self._market.news
        items = [] if news is None else [part for part in vars(news).values() if part is not None]
        return [market, market.values, *market.bars.values(), *items, self._returns, self.clock.universe]

    def step(self, row: int, day: int) -> None:
        clock = self.clock
        clock.advance(day)
        forecast = clock.forecast(self._horizon)
        for desk in self._desks:
            desk.trade(day, self._returns[day], forecast)
        if forecast is None:
            return
        columns = clock.market_columns(forecast)
        self._scorer.note(day, forecast, columns)
        weights = np.array([desk.book.weights for desk in self._desks]).T
        held, margin = self._split(weights, columns, day)
        self._exposures[self._horizon].note(row, forecast, self._horizon, held, margin)
        if self._simulator is not None:
            self._simulate(self._simulator, row, forecast, held, margin)
        if self._horizon > 1 and (next_day := forecast if clock.flat else clock.forecast(1)) is not None:
            if next_day.assets is not forecast.assets:
                held, margin = self._split(weights, clock.market_columns(next_day), day)
            self._exposures[1].note(row, next_day, 1, held, margin)

    def _split(self, weights: Floats, columns: Ints, day: int) -> tuple[Floats, Floats | float]:
        """The weights of the forecast's assets, and the volatility of the holdings outside it."""
        held = weights.take(columns, 0)
        covered = len(held) == len(weights) or np.count_nonzero(held) == np.count_nonzero(weights)
        return held, 0.0 if covered else unmodelled(weights, columns, self._returns[: day + 1])

    def _simulate(
        self, model: Simulator, row: int, forecast: FullForecast, held: Floats, margin: Floats | float
    ) -> None:
        history, settings = self.clock.history, self._task.settings
        assert history is not None
        rng = np.random.default_rng([settings.seed, history.origin.toordinal()])
        try:
            paths = np.asarray(model.simulate(history, self._horizon, settings.paths, rng), float)
            if paths.shape != (settings.paths, self._horizon, len(history.assets)):
                raise ModelError(f"simulate() must return paths x horizon x assets, not {paths.shape}.")
            paths = paths.take(forecast.columns, 2)
            if not np.isfinite(paths).all():
                raise ModelError("simulate() returned NaN or infinite returns.")
        except Exception as error:
            self.clock.journal.failure("simulate", error)
            return
        for horizon, exposure in self._exposures.items():
            exposure.note_paths(row, paths, horizon, held, margin)

    def result(self) -> Result:
        task, market, clock = self._task, self._market, self.clock
        name = f"{task.name}+{task.partner_name}" if clock.used_partner else task.name
        cash_rate = per_period(task.settings.risk_free, market.periods_per_year)
        outcomes = Outcomes(self._returns, ~clock.universe.gone, task.settings.window, cash_rate)
        first = clock.origins.start
        books = []
        for at, desk in enumerate(self._desks):
            risk = book_risk(desk.book.held, first, at, self._exposures, outcomes, task.settings.var_methods)
            books.append(tables.of_book(desk.book, risk, market.dates[first:], market.assets, name, desk.name))
        scores = tables.labelled(self._scorer.table(), forecaster=name)
        return Result(name, tables.merge([*books, {"scores": scores}, tables.of_journal(clock.journal, name)]))
