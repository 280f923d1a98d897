"""The rankers walk-forward on stocknet and nasdaq: their own metrics, and daily top-5 books before and after costs.

Each run is `rw.backtest`, as `riskwalk run` calls it, and is stored under --out, so a stopped study goes on where it
was. `--profile` times one fit of each model with its default settings instead.
"""

import argparse
import re
import time
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from harness import show, stored_run

import riskwalk as rw
from riskwalk.reports.stats.accuracy import diebold_mariano
from riskwalk.reports.stats.performance import sharpe
from riskwalk.reports.stats.sharpe_intervals import sharpe_errors

NAIVE = ("momentum", "random")
ON_PRICES = ("mgrn", "sgrn", "lstm", "bilstm", "da-rnn", "fingat")
MODELS = {"stocknet": (*ON_PRICES, "hisn", "msin", *NAIVE), "nasdaq": (*ON_PRICES, *NAIVE)}
# Stocknet's first window begins with its news.
PERIODS = {"stocknet": ("2015-04-01", "2015-12-31"), "nasdaq": ("2017-01-03", "2017-12-07")}
WINDOW, NASDAQ_WINDOW = 315, 168
NASDAQ_TRAINING = "epochs=3,batch_days=8,retrain_every=none"
TOP, EQUAL = "top-k:k=5", "equal-weight"
METRICS = {
    "Accuracy": ("accuracy", "{:.1%}"),
    "MCC": ("mcc", "{:+.3f}"),
    "MRR of the pick": ("mrr_pick", "{:.3f}"),
    "MRR of the best": ("mrr_best", "{:.3f}"),
    "nDCG@5": ("ndcg_5", "{:.3f}"),
    "Top 5, cumulative": ("top5_cumulative", "{:+.1%}"),
    "Top 50, excess a year": ("annual_excess", "{:+.1%}"),
    "Rank IC": ("rank_ic", "{:+.4f}"),
}


def one_run(market: rw.Market, name: str, model: str, seed: int, options: argparse.Namespace) -> rw.Run:
    """One model's backtest, from the folder if it is there. `riskwalk report` renders any of them."""
    reduced = name == "nasdaq" and model not in NAIVE and not options.full
    spec, window = (f"{model}:{NASDAQ_TRAINING}", NASDAQ_WINDOW) if reduced else (model, WINDOW)
    folder = options.out / name / re.sub(r"\W", "-", f"{spec} window{window} lag{options.execution_lag} seed{seed}")
    settings = {"horizon": 1, "window": window, "execution_lag": options.execution_lag, "var_methods": "normal"}
    start, end = PERIODS[name]
    return stored_run(folder, market, spec, strategies=[TOP, EQUAL], start=start, end=end, seed=seed, **settings)


def metrics_row(model: str, runs: list[rw.Run]) -> dict[str, object]:
    """Means over origins and seeds. The p-value is that of a zero mean for the seeds' average daily rank IC."""
    daily = pd.concat([run.scores for run in runs]).drop(columns="forecaster").groupby("origin").mean()
    means = daily.mean().to_dict()
    means |= {"top5_cumulative": daily["top5_return"].sum(), "annual_excess": 252 * means["top50_excess"]}
    ic = daily["rank_ic"].dropna().to_numpy()
    return {
        "Model": f"`{model}`",
        **{title: form.format(means[column]) for title, (column, form) in METRICS.items()},
        "p of IC": f"{diebold_mariano(ic, np.zeros(len(ic)), 1).p:.3f}",
    }


def book_rows(runs: dict[str, list[rw.Run]]) -> list[dict[str, object]]:
    """Sharpe ratios by seed. The tests compare books that hold each seed's picks in equal parts."""
    books = {model: [run.daily[run.daily["strategy"] == TOP] for run in seeds] for model, seeds in runs.items()}
    daily = runs["momentum"][0].daily
    books[EQUAL] = [daily[daily["strategy"] == EQUAL]]
    rows = {model: {"Model": f"`{model}`"} for model in books}
    tests = []
    for title, column in (("Sharpe before costs", "gross_return"), ("after costs", "net_return")):
        returns = {model: np.array([book[column] for book in seeds]) for model, seeds in books.items()}
        for model, seeds in returns.items():
            rows[model][title] = _with_range([sharpe(each, 252) for each in seeds])
        pooled = np.column_stack([seeds.mean(axis=0) for seeds in returns.values()])
        tests.append(pd.DataFrame(sharpe_errors(pooled).pair_p, list(books), list(books)))
    for model, row in rows.items():
        row["Daily turnover"] = f"{np.mean([book['turnover'].mean() for book in books[model]]):.2f}"
        for rival in (EQUAL, *NAIVE):
            row[f"p, {rival}"] = "" if rival == model else " / ".join(f"{p.at[model, rival]:.2f}" for p in tests)
    return list(rows.values())


def _with_range(values: list[float]) -> str:
    return f"{np.mean(values):.2f}" + (f" ({min(values):.2f} to {max(values):.2f})" if len(values) > 1 else "")


def study(name: str, options: argparse.Namespace) -> None:
    market, runs = harness.market(name, everything=True), {}
    for model in MODELS[name]:
        if model in NAIVE or model in (options.models or MODELS[name]):
            seeds = range(1 if model == "momentum" else options.seeds)
            runs[model] = [one_run(market, name, model, seed, options) for seed in seeds]
    show(f"{name}: ranking", [metrics_row(model, seeds) for model, seeds in runs.items()])
    show(f"{name}: daily top 5, with p-values before / after costs", book_rows(runs))
    every = [run for seeds in runs.values() for run in seeds]
    failures = pd.concat([run.failures for run in every])["kind"].value_counts().to_dict()
    minutes = sum(run.manifest["cpu_seconds"] for run in every) / 60
    print(f"\n{len(every[0].scores)} origins, {minutes:.1f} core-minutes, failures: {failures or 'none'}")


def profile(models: list[str]) -> None:
    """The first origin of a default walk on stocknet, which trains on all 835 days before it, and the next ten."""
    market, rows = harness.market("stocknet", everything=True), []
    for model in models:
        next(rw.walk(market, f"{model}:epochs=1", window=60, start="2015-12-31"))
        began, forecasts = time.process_time(), rw.walk(market, model, start="2015-12-31", end="2016-01-15")
        next(forecasts)
        fitted, later = time.process_time(), len(list(forecasts))
        each = 1000 * (time.process_time() - fitted) / later
        rows.append({"Model": f"`{model}`", "Fit, s": f"{fitted - began:.0f}", "Each later origin, ms": f"{each:.0f}"})
    show("Default settings on stocknet, CPU time on one core", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("riskwalk-runs"), help="where the runs are stored")
    parser.add_argument("--markets", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--models", nargs="+", choices=MODELS["stocknet"], help="default: all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--execution-lag", type=int, default=0, help="0, as in the papers, trades at the origin")
    parser.add_argument("--full", action="store_true", help="train on nasdaq as on stocknet")
    parser.add_argument("--profile", action="store_true")
    options = parser.parse_args()
    if options.profile:
        profile(options.models or list(ON_PRICES))
    else:
        for name in options.markets:
            study(name, options)


if __name__ == "__main__":
    main()
