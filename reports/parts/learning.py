"""What neural models learnt: their loss curves, the relations they weigh, and the news behind their largest moves."""

import numpy as np
import pandas as pd

from ..charts import FAINT, INK, Axis, Chart, Series, Style
from ..document import Block, Fold, Gallery, Table
from ..findings import Findings
from .common import columns

_MOST_RELATIONS = 12
_MOST_OPEN = 4


def blocks(findings: Findings) -> list[Block]:
    """Nothing for a run without such models."""
    found: list[Block] = []
    for gallery in (loss_curves(findings), relation_weights(findings)):
        if gallery.charts:
            found.append(gallery if len(gallery.charts) <= _MOST_OPEN else Fold(gallery.title, [gallery]))
    if len(moves := findings.detail("news_moves")):
        found.append(_news(findings, moves))
    if len(shares := findings.detail("corrections")):
        found.append(Fold("How much of each network's correction was used", [_corrections(findings, shares)]))
    return found


def loss_curves(findings: Findings) -> Gallery:
    """For each model, the losses of its first training by epoch, for each member of its ensemble."""
    curves, charts = findings.detail("loss_curves"), []
    for name, trainings in curves.groupby("forecaster", sort=False) if len(curves) else ():
        origin, series = trainings["origin"].min(), []
        first = trainings[trainings["origin"] == origin]
        for _, curve in first.groupby("seed"):
            series.append(Series("Training", curve["epoch"], curve["training_loss"], FAINT, width=2))
            if curve["validation_loss"].notna().any():
                look = Style(findings.styles[name].colour)
                series.append(Series("Validation", curve["epoch"], curve["validation_loss"], look, width=2))
        kept = first[first["kept"]]
        loss = kept["validation_loss"].fillna(kept["training_loss"])
        series.append(Series("Epoch kept", kept["epoch"], loss, INK, "points"))
        title = f"{name}: training 1 of {trainings['origin'].nunique()}, on {origin:%Y-%m-%d}"
        charts.append(Chart(title, Axis("Epoch", "count"), Axis("The model's own loss"), series))
    note = (
        "Epoch 0 is the network before training. A validation loss that does not fall from there means that nothing "
        "learnt carried over to later days. The two losses cover different days, so compare their slopes."
    )
    return Gallery("Loss curves", charts, note)


def relation_weights(findings: Findings) -> Gallery:
    """For each model, the relations or graphs to which it gave most attention, averaged over its refits."""
    charts = []
    for detail, key in (("relation_weights", "relation"), ("graph_weights", "graph")):
        weights = findings.detail(detail)
        for name, own in weights.groupby("forecaster", sort=False) if len(weights) else ():
            means = own.groupby(key)["attention"].mean().dropna()
            top = means.nlargest(_MOST_RELATIONS)
            x = Axis("Mean share of a stock's attention", "percent", include=[0])
            bars = Series("", top, np.arange(len(top)), findings.styles[name], "bars")
            title = name if len(top) == len(means) else f"{name}: the top {len(top)} of {len(means)}"
            charts += [Chart(title, x, Axis(key.capitalize(), names=top.index.tolist()), [bars])] * bool(len(top))
    note = (
        "A relation's share is taken over the stocks that it reaches, so shares need not add up to 100%. "
        "(self) is the stock's own state. Attention shows what a model reads, not what causes a move."
    )
    return Gallery("Relation weights", charts, note)


def _news(findings: Findings, moves: pd.DataFrame) -> Table:
    annual = findings.periods_per_year**0.5
    table = moves.assign(
        before=annual * moves["volatility_before"],
        after=annual * moves["volatility"],
        rise=moves["volatility"] / moves["volatility_before"] - 1,
    )
    shown = columns(
        table.sort_values("rise", ascending=False, kind="stable"),
        ("Origin", "origin", "date"),
        ("Forecaster", "forecaster", "model"),
        ("Asset", "asset", "text"),
        ("Volatility before", "before", ".1%"),
        ("After", "after", ".1%"),
        ("Rise", "rise", ".0%"),
        ("News", "text", "prose"),
        ("Weight", "weight", ".1%"),
    )
    note = (
        "The largest overnight rises in a forecast of annual volatility, with the items of that day to which the model "
        "gave most weight. The day's price move also enters the forecast, so the news need not be the cause."
    )
    return Table("News behind the largest moves", shown, note, printed=60)


def _corrections(findings: Findings, shares: pd.DataFrame) -> Table:
    parts = ["mean", "volatility", "one_day_volatility", "correlation"]
    table = shares.groupby("forecaster", as_index=False, sort=False)[parts].mean()
    specs = ((part.replace("one_day_", f"1-{findings.unit} ").capitalize(), part, ".0%") for part in parts)
    note = (
        "These networks correct a classical forecast, as far as their validation days support it. This is the mean "
        "share used over all trainings; at 0% the forecast is the classical one."
    )
    return Table("Corrections used", columns(table, ("Forecaster", "forecaster", "model"), *specs), note)
