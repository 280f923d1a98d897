"""`run.comparison`: the run's statistics, each worked out when first asked for."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from ..engine.tables import Tables
from . import comparison
from .summary import BOOK, headline_risk

SIGNIFICANCE = 0.05


class Findings:
    """Everything here comes from the run's tables and manifest, so a stored run gives the same."""

    def __init__(self, tables: Tables, manifest: Mapping[str, Any]) -> None:
        self.tables, self.manifest, self.config = tables, manifest, manifest["config"]
        self.horizon, self.periods_per_year = self.config["horizon"], manifest["data"]["periods_per_year"]
        self._seed, self._risk_free = self.config["seed"], self.config["risk_free"]

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """A row per forecaster: mean scores on the common origins, Diebold-Mariano and the model confidence set."""
        return comparison.forecast_table(self.tables["scores"], self.horizon, self.periods_per_year, self._seed)

    @cached_property
    def books(self) -> pd.DataFrame:
        """A row per book: the Sharpe ratio, its interval, its gap to the best, and the deflated Sharpe ratio."""
        return comparison.performance_table(self.tables["daily"], self.periods_per_year, self._risk_free, self._seed)

    @cached_property
    def overfitting(self) -> pd.DataFrame:
        """One row: the probability that the best book in sample is below the median out of sample."""
        return comparison.overfitting(self.tables["daily"], self.periods_per_year, self._risk_free)

    @cached_property
    def var(self) -> pd.DataFrame:
        """A row per book, VaR method, horizon and level, with the tests and losses of `validate_var`."""
        return comparison.var_table(self.tables["risk"])

    @cached_property
    def headline_risk(self) -> pd.DataFrame:
        """The rows of `run.risk` for the default method at the run's horizon."""
        return headline_risk(self.tables["risk"], self.horizon)

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """`run.summary`, with each Sharpe ratio's interval and p-value, and each breach rate's p-value."""
        books = self.books[[*BOOK, "sharpe_low", "sharpe_high", "p_difference", "deflated_sharpe"]]
        table = self.tables["summary"].merge(books.astype(dict.fromkeys(BOOK, "str")), "left", BOOK)
        tests = comparison.var_table(self.headline_risk).set_index([*BOOK, "level"])["p_coverage"].to_dict()
        for column, level in (("p_coverage_95", 0.95), ("p_coverage_99", 0.99)):
            table[column] = [tests.get((*book, level), float("nan")) for book in table[BOOK].to_numpy()]
        return table

    def pairwise(self, loss: str = "log_loss") -> pd.DataFrame:
        """The Diebold-Mariano test of `loss` for each pair of forecasters."""
        return comparison.pairwise(self.tables["scores"], loss, self.horizon)

    def spa(self, loss: str = "log_loss") -> pd.DataFrame:
        """For each forecaster, the p-value of the hypothesis that no other beats it on `loss`."""
        return comparison.spa_table(self.tables["scores"], loss, self.horizon, self._seed)
