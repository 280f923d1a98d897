"""GLAM, its ablations and its baselines beside the classical models, walk-forward on StockNet.

Each model's run is stored in a folder of its own under --out, so a study that was stopped goes on where it was.
"""

import argparse
import tempfile
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from harness import against, show, stored_run

import riskwalk as rw
from riskwalk.reports.comparison import forecast_table

HORIZON, START, END = 10, "2015-04-01", "2015-12-31"
CLASSICAL = ("blend", "ewma", "dcc", "vector-ar")
NEURAL = {
    "glam": "glam:",
    "glam-no-news": "glam:news=false",
    "glam-no-graph": "glam:graph=none",
    "glam-no-inner-weight": "glam:inner_weight=false",
    "glam-no-guidance": "glam:auxiliary=false,alpha=false",
    "glam-no-prior": "glam:prior=none",
    "glam-literal": "glam:literal=true",
    **{name: f"{name}:" for name in ("tst", "han", "se", "fast", "rsr", "kece", "gru-hgt")},
}


def against_blend(scores: pd.DataFrame, loss: str) -> dict[str, str]:
    """Each model's mean `loss` less blend's, with the p-value of the Diebold-Mariano test."""
    gaps = against(scores, loss, "blend", HORIZON)
    return {gap.Index: f"{gap.difference:+z.4f} ({gap.p:.3f})" for gap in gaps.itertuples()}


def study_rows(runs: dict[str, rw.Run], periods_per_year: int) -> list[dict[str, object]]:
    """What `run.comparison` would give if the models had shared one run."""
    scores = pd.concat([run.scores for run in runs.values()], ignore_index=True)
    table = forecast_table(scores, HORIZON, periods_per_year).set_index("forecaster").reindex(runs)
    rmse = np.sqrt((scores.set_index("forecaster").filter(like="_rmse") ** 2).groupby(level=0).mean()).reindex(runs)
    qlike, log_loss = against_blend(scores, "qlike"), against_blend(scores, "log_loss")
    return [
        {
            "Model": f"`{name}`",
            "QLIKE": f"{row.qlike:.4f}",
            "QLIKE less blend's (p)": qlike.get(name, ""),
            "Log loss": f"{row.log_loss:.4f}",
            "Log loss less blend's (p)": log_loss.get(name, ""),
            "MCS p: QLIKE, log loss": f"{row.qlike_p_mcs:.2f}, {row.log_loss_p_mcs:.2f}",
            "Mean RMSE, %": f"{100 * rmse.mean_rmse[name]:.3f}",
            "Volatility RMSE, %": f"{100 * rmse.volatility_rmse[name]:.3f}",
            "Correlation RMSE": f"{rmse.correlation_rmse[name]:.4f}",
            "Min-variance volatility, %": f"{100 * row.min_variance_volatility:.2f}",
            "Failures": len(runs[name].failures),
            "Seconds": f"{runs[name].manifest['cpu_seconds']:.0f}",
        }
        for name, row in table.iterrows()
    ]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="where to keep the runs; default: a temporary folder")
    parser.add_argument("--rerun", nargs="+", default=[], choices=[*CLASSICAL, *NEURAL], metavar="MODEL")
    parser.add_argument("--epochs", type=int, help="in place of each network's default, for a quick trial")
    parser.add_argument("--origins", nargs=2, default=[START, END], metavar=("FIRST", "LAST"))
    given = parser.parse_args(arguments)
    market = harness.market("stocknet", everything=True)
    extra = "" if given.epochs is None else f",epochs={given.epochs}"
    models = {name: name for name in CLASSICAL} | {
        name: (model + extra).replace(":,", ":") for name, model in NEURAL.items()
    }
    runs = {}
    with tempfile.TemporaryDirectory() as spare:
        for name, model in models.items():
            folder = (given.out or Path(spare)) / name
            if name in given.rerun:
                (folder / "manifest.json").unlink(missing_ok=True)
            span = dict(zip(("start", "end"), given.origins, strict=True))
            runs[name] = stored_run(folder, market, {name: model}, strategies="min-variance", horizon=HORIZON, **span)
    title = f"StockNet, {len(market.assets)} stocks, origins {' to '.join(given.origins)}, horizon {HORIZON}"
    show(title, study_rows(runs, market.periods_per_year))


if __name__ == "__main__":
    main()
