"""The report's charts. Each is a function of the run's findings that returns a matplotlib figure."""

from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from .findings import Findings

# Okabe and Ito's colours, which colour-blind readers can tell apart, without their faint yellow.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000")
_DASHES = ("-", "--", ":", "-.")
_WIDTH = 10


def line_styles(findings: Findings) -> dict[str, dict[str, Any]]:
    """One colour and dash for each forecaster, the same in every chart."""
    pairs = zip(findings.tables["daily"]["forecaster"].unique(), cycle(product(_DASHES, _COLOURS)))
    return {name: {"color": colour, "linestyle": dash} for name, (dash, colour) in pairs}


def growth_and_drawdown(findings: Findings, strategy: str) -> Figure:
    """The NAV of each forecaster's book under `strategy`, and its fall from its peak."""
    daily, styles = findings.tables["daily"], line_styles(findings)
    figure = Figure(figsize=(_WIDTH, 4.8 + 0.07 * len(styles)), layout="constrained")
    growth, drawdown = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    books = daily[daily["strategy"] == strategy]
    for name, book in books.groupby("forecaster", sort=False):
        nav = np.maximum(book["nav"].to_numpy(), 0)
        growth.plot(book["date"], nav, linewidth=1.1, **styles[name])
        drawdown.plot(book["date"], nav / np.maximum.accumulate(np.maximum(nav, 1)) - 1, linewidth=0.9, **styles[name])
    growth.set_ylabel("NAV, net of costs")
    if books["nav"].max() > 4 * books["nav"].min() > 0:
        growth.set(yscale="log", ylabel="NAV, net of costs (log scale)")
        growth.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        growth.yaxis.set_major_formatter("{x:g}")
    drawdown.set_ylabel("Drawdown")
    drawdown.yaxis.set_major_formatter(PercentFormatter(1))
    _finish(growth, drawdown)
    _legend(figure, {name: Line2D([], [], **style) for name, style in styles.items()})
    return figure


def pnl_against_var(findings: Findings, strategy: str) -> Figure:
    """For each forecaster: the P&L over the horizon, the VaR made before it, and the breaches at 99%."""
    risk, styles = findings.headline_risk, line_styles(findings)
    books = dict(list(risk[risk["strategy"] == strategy].groupby("forecaster", sort=False)))
    columns = 1 if len(books) < 2 else 2
    rows = max(1, -(-len(books) // columns))
    figure = Figure(figsize=(_WIDTH, 0.7 + 2.3 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, (name, book) in zip(panels, books.items(), strict=False):
        _breach_panel(axes, name, book, styles[name]["color"])
    for axes in panels[len(books) :]:
        axes.remove()
    figure.supylabel(f"{findings.horizon}-day P&L, share of NAV, by origin", fontsize="medium")
    handles = {
        "P&L": Line2D([], [], color="0.6"),
        "95% VaR": Line2D([], [], color="0.2", linewidth=0.6, alpha=0.6),
        "99% VaR": Line2D([], [], color="0.2"),
        "Breach at 99%": Line2D([], [], color="#C00000", marker="x", linestyle=""),
    }
    _legend(figure, handles)
    return figure


def _breach_panel(axes: Axes, name: str, book: pd.DataFrame, colour: str) -> None:
    wide, tight = (book[book["level"] == level] for level in (0.99, 0.95))
    breaches = wide[wide["breach"].fillna(False)]
    axes.plot(wide["origin"], wide["pnl"], color="0.6", linewidth=0.5)
    axes.plot(tight["origin"], -tight["var"], color=colour, linewidth=0.5, alpha=0.6)
    axes.plot(wide["origin"], -wide["var"], color=colour, linewidth=1)
    axes.plot(breaches["origin"], breaches["pnl"], "x", color="#C00000", markersize=4)
    count = f"{len(breaches)} of {wide['pnl'].count():,} breached"
    axes.set_title(f"{_short(name)}: {count}", loc="left", fontsize="medium", parse_math=False)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _finish(axes)


def _finish(*panels: Axes) -> None:
    for axes in panels:
        locator = AutoDateLocator(minticks=3, maxticks=7)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="0.92")
        axes.margins(x=0.01)


def _legend(figure: Figure, handles: dict[str, Line2D]) -> None:
    """Labels are set afterwards, since matplotlib would hide one that starts with an underscore."""
    names = [_short(name) for name in handles]
    columns = max(1, min(len(names), 110 // (max(map(len, names)) + 8)))
    legend = figure.legend(
        handles.values(), ["x"] * len(names), loc="outside upper center", ncols=columns, frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)


def _short(name: str, most: int = 36) -> str:
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"
