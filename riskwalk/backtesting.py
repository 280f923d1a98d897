"""`backtest`: forecasters and strategies, walked through a market and compared."""

import copy
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from . import registry
from .catalogue import DEFAULT_FORECASTER, DEFAULT_STRATEGIES
from .engine import store, tables
from .engine.errors import InputError
from .engine.loading.tables import Source
from .engine.market import Market
from .engine.settings import Settings
from .engine.task import Task
from .engine.workers import run_tasks
from .manifest import manifest_of
from .progress import progress_bars
from .reports.summary import summarise
from .run import Run
from .walking import as_market, checked_settings


def backtest(
    market: Market | Source,
    forecasters: object = DEFAULT_FORECASTER,
    strategies: object = DEFAULT_STRATEGIES,
    horizon: int = 10,
    window: int = 1000,
    refit_every: int = 21,
    rebalance_every: int | None = None,
    execution_lag: int = 1,
    cost_bps: float = 5,
    start: object = None,
    end: object = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
    *,
    risk_free: float = 0,
    partner: object = DEFAULT_FORECASTER,
    var_methods: Sequence[str] | str | None = None,
    paths: int = 2000,
    min_history: int | None = None,
    max_gap: int | None = None,
    progress: bool | None = None,
) -> Run:
    """Run every strategy on every forecaster's forecasts, from the origin `start` to the origin `end`.

    `forecasters` and `strategies` each take one model, a list, or a dict that names them. A model is a
    string such as "top-k:k=5" or an object, which is copied and so never changed. With `out`, the tables,
    the manifest and the report are stored in that directory. docs/settings.md explains each setting.
    """
    if scheduler is not None:
        raise InputError("This release runs on one machine only. Leave scheduler out, and set workers instead.")
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise InputError(f"workers={workers!r} is not valid. Give 1 or more, or leave it out to use every core.")
    settings = checked_settings(
        Settings,
        horizon=horizon,
        window=window,
        refit_every=refit_every,
        rebalance_every=rebalance_every,
        execution_lag=execution_lag,
        cost_bps=cost_bps,
        start=start,
        end=end,
        seed=seed,
        risk_free=risk_free,
        var_methods=var_methods,
        paths=paths,
        min_history=min_history,
        max_gap=max_gap,
    )
    partner_name, partner_model = registry.forecasters.resolve(partner)
    books = registry.strategies.resolve_all(strategies)
    tasks = [
        Task(name, model, partner_name, partner_model, books, settings)
        for name, model in registry.forecasters.resolve_all(forecasters).items()
    ]
    market = as_market(market)
    origins = settings.origins(market)
    _rehearse(tasks, market)
    manifest = manifest_of(tasks, market)
    directory = None if out is None else Path(out).expanduser()
    if directory is not None:
        store.claim(directory, manifest)
    with progress_bars([task.name for task in tasks], len(origins), progress) as advance:
        results = run_tasks(tasks, market, workers, advance)
    notes = pd.DataFrame({"note": _notes(market, settings), "forecaster": None}, dtype="str")
    merged = tables.merge([{"notes": notes}, *(result.tables for result in results)])
    del results
    run = Run({"summary": summarise(merged, manifest), **merged}, manifest)
    if directory is not None:
        run.save(directory)
    return run


def _rehearse(tasks: list[Task], market: Market) -> None:
    """Let every model refuse the market or the settings now, before any work is done."""
    first = tasks[0]
    setup = first.settings.setup(market)
    days, columns = (market.values < -1).nonzero()
    if len(days):
        raise InputError(
            f"{market.assets[columns[0]]} returns {market.values[days[0], columns[0]]:.4g} on "
            f"{market.dates[days[0]]:%Y-%m-%d}, a loss of more than everything. Returns must be simple returns "
            "as fractions: divide percentages by 100."
        )
    if setup.horizon > len(market.dates):
        raise InputError(f"horizon={setup.horizon} is longer than the data, which has {len(market.dates)} returns.")
    for task in tasks:
        _start_copy(task.name, task.forecaster, setup)
    _start_copy(first.partner_name, first.partner, setup)
    for name, strategy in first.strategies.items():
        _start_copy(name, strategy, setup, len(market.assets))


def _start_copy(name: str, model: Any, *arguments: object) -> None:
    try:
        copy.deepcopy(model).start(*arguments)
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(name) else f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"{name} cannot be copied and started: {type(error).__name__}: {error}") from error


def _notes(market: Market, settings: Settings) -> list[str]:
    origins, notes = settings.origins(market), list(market.notes)
    if origins.start + 1 < settings.window:
        notes.append(
            f"The first fit had {origins.start + 1} days of history, fewer than the window of {settings.window}."
        )
    if len(origins) < market.periods_per_year:
        notes.append(
            f"The run has {len(origins)} origins, under a year, so its figures are rough. "
            "An earlier start or a shorter window gives more."
        )
    return notes
