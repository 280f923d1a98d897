"""Every forecaster, walk-forward on each real market that has its inputs.

By default the three large markets are cut to a sample of their stocks, so that this takes about 25 core-minutes.
Each model's run is stored under --out, and a stopped study goes on where it was.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from harness import market, show, stored_run

import riskwalk as rw
from riskwalk import registry
from riskwalk.engine.subset import take_assets
from riskwalk.reports import comparison

# Stocknet's news ends with 2015. The others give their last two years.
PERIODS = {
    "stocknet": ("2015-04-01", "2015-12-31"),
    "sp500": ("2018-05-22", "2020-05-22"),
    "nasdaq": ("2015-12-08", "2017-12-08"),
    "nyse": ("2015-12-08", "2017-12-08"),
}
STRATEGIES, WINDOW, HORIZON = ["min-variance", "top-k"], 500, 10
SAME_AS_ANOTHER = ("tgc",)


def sample(name: str, size: int) -> rw.Market:
    """Random stocks with their faults. Where there are relations, they are drawn from the stocks that have any."""
    whole = market(name, everything=True)
    if name == "stocknet" or not size:
        return whole
    linked = np.isin(whole.assets, whole.assets if whole.relations is None else whole.relations["source"])
    return take_assets(whole, np.sort(np.random.default_rng(0).choice(np.flatnonzero(linked), size, replace=False)))


def runs_on(data: rw.Market, name: str, folder: Path) -> dict[str, rw.Run]:
    runs, (start, end) = {}, PERIODS[name]
    for model in registry.forecasters.built_in:
        options = registry.option_defaults(registry.forecasters.load(model))
        spec = f"{model}:retrain_every=252" if "retrain_every" in options else model
        settings = {"strategies": STRATEGIES, "window": WINDOW, "start": start, "end": end, "var_methods": "normal"}
        try:
            if model not in SAME_AS_ANOTHER:
                runs[model] = stored_run(folder / model, data, {model: spec}, **settings)
        except rw.InputError as refusal:
            print(f"{name}: {refusal}", flush=True)
    return runs


def rows(runs: dict[str, rw.Run]) -> list[dict[str, object]]:
    """The statistics that one run of all the models would give. A ranker has blend's risk, so no losses of its own."""

    def joined(table: str, names: list[str]) -> pd.DataFrame:
        return pd.concat([getattr(runs[name], table).assign(forecaster=name) for name in names], ignore_index=True)

    risk_models = [name for name, run in runs.items() if "+" not in run.summary["forecaster"][0]]
    scores = joined("scores", risk_models)
    losses = comparison.forecast_table(scores, HORIZON, 252).set_index("forecaster")
    pairs = comparison.pairwise(scores, "log_loss", HORIZON).query("forecaster == 'blend' or rival == 'blend'")
    p_values = dict(zip(pairs["rival"].where(pairs["rival"] != "blend", pairs["forecaster"]), pairs["p"], strict=True))
    books = comparison.performance_table(joined("daily", list(runs)), 252).set_index(["forecaster", "strategy"])
    risk = joined("risk", risk_models).query("strategy == 'min-variance' and method == 'calibrated' and horizon == 10")
    tests = comparison.var_table(risk).set_index(["forecaster", "level"])

    def starred(value: float, form: str, p: float) -> str:
        return format(value, form) + ("*" if p < 0.05 else "")

    def sharpe(name: str, strategy: str) -> str:
        return starred(books["sharpe"][name, strategy], "z.2f", books["p_difference"][name, strategy])

    def breaches(name: str) -> str:
        return " / ".join(starred(row.rate, ".1%", row.p_coverage) for row in tests.loc[name].itertuples())

    found = []
    for name in [*losses.index, *(name for name in runs if name not in risk_models)]:
        row = dict.fromkeys(
            ("Model", "Log loss less blend's", "MCS p", "Volatility", "Breaches", "Sharpe, min-variance"), ""
        )
        if name in risk_models:
            gap = losses["log_loss"][name] - losses["log_loss"]["blend"]
            own = (starred(gap, "+z.4f", p_values.get(name, 1)), f"{losses['log_loss_p_mcs'][name]:.2f}")
            own += (f"{losses['min_variance_volatility'][name]:.2%}", breaches(name), sharpe(name, "min-variance"))
            row = dict(zip(row, ("", *own), strict=True))
        found.append(row | {"Model": f"`{name}`", "Sharpe, top 5": sharpe(name, "top-k")})
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("riskwalk-runs"), help="where the runs are stored")
    parser.add_argument("--markets", nargs="+", choices=PERIODS, default=list(PERIODS))
    parser.add_argument("--stocks", type=int, default=50, help="the size of each sample; 0 takes whole markets")
    given = parser.parse_args()
    for name in given.markets:
        data = sample(name, given.stocks)
        runs = runs_on(data, name, given.out / f"study-{name}-{len(data.assets)}")
        failures = pd.concat([run.failures for run in runs.values()]).query("kind != 'set-aside'")
        show(f"{name}: {len(data.assets)} stocks, origins {' to '.join(PERIODS[name])}", rows(runs))
        print("\nFailures:", failures.groupby(["forecaster", "kind"]).size().to_dict() or "none")


if __name__ == "__main__":
    main()
