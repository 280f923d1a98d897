"""What a run records about itself, so that it can be repeated and told apart from another."""

import hashlib
import inspect
import platform
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import cloudpickle

from .engine.market import Market
from .engine.task import Task
from .plain import unwrapped
from .registry import option_defaults

_PACKAGES = ("riskwalk", "numpy", "pandas", "scipy", "numba", "piqp", "arch", "scikit-learn", "skfolio", "torch")


def manifest_of(tasks: list[Task], market: Market) -> dict[str, Any]:
    """The resolved config, the models' options, the data's hashes and the packages' versions."""
    first = tasks[0]
    settings, origins = first.settings, first.settings.origins(market)
    config = {
        "forecasters": [task.name for task in tasks],
        "strategies": list(first.strategies),
        "partner": first.partner_name,
        **asdict(settings),
        "var_methods": list(settings.var_methods),
        "start": f"{market.dates[origins[0]]:%Y-%m-%d}",
        "end": f"{market.dates[origins[-1]]:%Y-%m-%d}",
        "rebalance_every": settings.rebalance_every or settings.horizon,
    }
    models = {
        "forecasters": {task.name: _describe(task.forecaster) for task in tasks},
        "strategies": {name: _describe(strategy) for name, strategy in first.strategies.items()},
        "partner": _describe(first.partner),
    }
    data = {
        "assets": len(market.assets),
        "first_date": f"{market.dates[0]:%Y-%m-%d}",
        "last_date": f"{market.dates[-1]:%Y-%m-%d}",
        "periods_per_year": market.periods_per_year,
        "inputs": sorted(market.inputs),
        "hashes": market.hashes,
    }
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {"config": config, "seed": settings.seed, "models": models, "data": data, "versions": versions}


def _describe(wrapped: object) -> dict[str, Any]:
    """A built-in model by its options. A user's own by hashes of its code and state, which may be private."""
    model = unwrapped(wrapped)
    cls = type(model)
    if cls.__module__.startswith("riskwalk."):
        return {"class": cls.__name__, "options": {key: getattr(model, key) for key in option_defaults(cls)}}
    described = {"class": cls.__qualname__}
    with suppress(OSError, TypeError):
        described["code"] = hashlib.sha256(inspect.getsource(inspect.getmodule(cls) or cls).encode()).hexdigest()
    with suppress(Exception):
        described["state"] = hashlib.sha256(cloudpickle.dumps(vars(model))).hexdigest()
    return described
