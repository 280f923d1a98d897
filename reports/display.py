"""The run's comparison tables as text, shared by the terminal and the page."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from .findings import SIGNIFICANCE, Findings

_ABSENT = "n/a"
_YES = ("no", "yes")


@dataclass(frozen=True)
class Grid:
    """A table ready to show. Its first `labels` columns are names, and the rest are figures."""

    title: str
    headers: list[str]
    rows: list[list[str]]
    labels: int
    key: str = ""


def number(value: float, form: str) -> str:
    """`value` in the format `form`, or n/a."""
    return _ABSENT if pd.isna(value) else format(value, form)


def p_value(value: float) -> str:
    """A p-value to three places."""
    return "<0.001" if value < 0.001 else number(value, ".3f")


def _starred(value: float, form: str, p: float) -> str:
    return number(value, form) + ("*" if p < SIGNIFICANCE else " ")


def _grid(title: str, table: pd.DataFrame, columns: dict[str, Callable[[Any], str]], labels: int, key: str) -> Grid:
    rows = [[cell(row) for cell in columns.values()] for row in table.itertuples()]
    return Grid(title, list(columns), rows, labels, key)


def books(findings: Findings, *, brief: bool = False) -> Grid:
    """The ranked table. `brief` leaves out what a narrow terminal has no room for."""
    columns: dict[str, Callable[[Any], str]] = {
        "Forecaster": lambda row: row.forecaster,
        "Strategy": lambda row: row.strategy + (" (ruined)" if row.ruined else ""),
        "Sharpe": lambda row: _starred(row.sharpe, ".2f", row.p_difference),
        "95% interval": lambda row: (
            _ABSENT if pd.isna(row.sharpe_low) else f"{row.sharpe_low:.2f} to {row.sharpe_high:.2f}"
        ),
        "Deflated Sharpe": lambda row: number(row.deflated_sharpe, ".2f"),
        "Return": lambda row: number(row.annual_return, ".1%"),
        "Volatility": lambda row: number(row.annual_volatility, ".1%"),
        "Drawdown": lambda row: number(row.max_drawdown, ".1%"),
        "Turnover": lambda row: number(row.turnover, ".1f"),
        "Breach 95%": lambda row: _starred(row.breach_rate_95, ".1%", row.p_coverage_95),
        "Breach 99%": lambda row: _starred(row.breach_rate_99, ".1%", row.p_coverage_99),
        "Failures": lambda row: str(row.failures),
    }
    if brief:
        for header in ("95% interval", "Deflated Sharpe", "Volatility", "Drawdown", "Turnover"):
            del columns[header]
    key = (
        "* Significant at 5%: a Sharpe ratio below the best, or a breach rate off its aim of 5% or 1%. "
        f"Figures are annual and net of costs. Breaches are of the calibrated {findings.horizon}-day VaR."
    )
    return _grid("Books, best Sharpe ratio first", findings.ranked, columns, 2, key)


def forecasts(findings: Findings) -> Grid:
    """Forecast quality, apart from any strategy."""
    columns: dict[str, Callable[[Any], str]] = {
        "Forecaster": lambda row: row.forecaster,
        "Log loss": lambda row: _starred(row.log_loss, ".4f", row.log_loss_p_dm),
        "In confidence set": lambda row: (
            _ABSENT if pd.isna(row.log_loss_p_mcs) else _YES[row.log_loss_p_mcs >= SIGNIFICANCE]
        ),
        "QLIKE": lambda row: _starred(row.qlike, ".4f", row.qlike_p_dm),
        "Min-variance volatility": lambda row: number(row.min_variance_volatility, ".2%"),
        "Real / forecast risk": lambda row: number(row.z_equal_std, ".2f"),
        "Rank IC": lambda row: number(row.rank_ic, ".3f"),
    }
    key = (
        "* Worse than the best at 5% significance (Diebold-Mariano). The 95% model confidence set holds those whose "
        "log loss cannot be ruled out as best, allowing for all the comparisons. Lower losses and volatility are "
        "better. Real / forecast risk is for equal weights and should be 1."
    )
    return _grid("Forecasts, best log loss first", findings.forecasts, columns, 1, key)


def var_methods(findings: Findings) -> Grid:
    """Each VaR method's breach rates and quantile loss at the run's horizon, averaged over the books."""
    table = findings.var[findings.var["horizon"] == findings.horizon]
    table = table.assign(rejected=table["p_coverage"] < SIGNIFICANCE)
    by_method = table.groupby(["level", "method"], as_index=False).agg(
        rate=("rate", "mean"), loss=("quantile_loss", "mean"), rejected=("rejected", "sum"), books=("rate", "count")
    )
    columns: dict[str, Callable[[Any], str]] = {
        "Level": lambda row: f"{row.level:.0%}",
        "Method": lambda row: row.method,
        "Mean breach rate": lambda row: number(row.rate, ".2%"),
        "Books rejected": lambda row: f"{row.rejected} of {row.books}",
        "Quantile loss (bp)": lambda row: number(1e4 * row.loss, ".2f"),
    }
    key = (
        "A book is rejected when its breach count is off its aim at 5% significance. "
        "The quantile loss penalises both breaches and a VaR that is too wide; lower is better."
    )
    title = f"{findings.horizon}-day VaR methods, best quantile loss first"
    return _grid(title, by_method.sort_values(["level", "loss"], ascending=[False, True]), columns, 2, key)


def failures(findings: Findings) -> Grid:
    """The failures of each forecaster and kind, with the first of each."""
    table = findings.tables["failures"].fillna({"strategy": "all"})
    groups = table.groupby(["forecaster", "strategy", "kind"], as_index=False, sort=False)
    first = groups.agg(times=("date", "size"), date=("date", "first"), cause=("cause", "first"))
    columns: dict[str, Callable[[Any], str]] = {
        "Forecaster": lambda row: row.forecaster,
        "Strategy": lambda row: row.strategy,
        "Kind": lambda row: row.kind,
        "First": lambda row: f"{row.date:%Y-%m-%d}: {row.cause}",
        "Times": lambda row: str(row.times),
    }
    key = "After a failed fit a model keeps its last parameters. Without a forecast or a target, the book is kept."
    return _grid("Failures", first, columns, 4, key)


def notes(findings: Findings) -> list[str]:
    """What the data and the models had to say, each remark once."""
    grouped = findings.tables["notes"].groupby("note", sort=False)["forecaster"]
    return [f"{', '.join(names.dropna())}: {note}".removeprefix(": ") for note, names in grouped]
