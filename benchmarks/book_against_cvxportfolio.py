"""Our book against cvxportfolio's simulator, with the same weights and costs, on 30 real stocks."""

import numpy as np
import pandas as pd
from harness import clean_returns, data_file, run_peer, show

import riskwalk as rw

CAPITAL = 5e7
CASES = {
    "No costs": {},
    "Cash at 3% a year": {"risk_free": 0.03},
    "Commission and spread": {"cost_bps": 5, "spread_bps": 10},
    "Impact": {"impact": 1},
    "Borrow at 2% a year": {"borrow_bps": 200},
    "All of them": {"risk_free": 0.03, "cost_bps": 5, "spread_bps": 10, "impact": 1, "borrow_bps": 200},
}


def compare(market: rw.Market, name: str, terms: dict[str, float]) -> dict[str, object]:
    terms = {"cost_bps": 0, "spread_bps": 0, "impact": 0, "borrow_bps": 0, "risk_free": 0} | terms
    run = rw.backtest(market, "ewma", "top-k:k=5,long_short=true", capital=CAPITAL, end=market.dates[1249], **terms)
    daily, returns = run.daily.set_index("date"), market.returns
    weights = run.weights.pivot(index="date", columns="asset", values="weight")
    panels = {
        # cvxportfolio's row t trades first and then earns, so it earns our next day's return.
        "returns": returns.shift(-1),
        "weights": weights.reindex(index=returns.index, columns=returns.columns).fillna(0),
        "depth": pd.DataFrame(market.traded_value, returns.index).rolling(21).mean().shift(),
        "volatility": (returns**2).rolling(63).mean().shift() ** 0.5,
    }
    theirs = run_peer(
        "book.py",
        dates=daily.index.to_numpy(),
        **{key: panel.loc[daily.index].to_numpy() for key, panel in panels.items()},
        rate=(1 + terms["risk_free"]) ** (1 / 252) - 1,
        linear=(terms["cost_bps"] + terms["spread_bps"] / 2) / 1e4,
        impact=terms["impact"],
        borrow_percent=terms["borrow_bps"] / 100,
        capital=CAPITAL,
    )["nav"]
    # It states NAV before the day's trades, and earns no interest before its first day.
    ours = (daily["nav"] / (1 - daily[["commission", "spread", "impact"]].sum(axis=1))).to_numpy()[1 : len(theirs) + 1]
    ours = ours / ours[0]
    figures = {"riskwalk NAV": f"{ours[-1]:.6f}", "cvxportfolio NAV": f"{theirs[len(ours) - 1]:.6f}"}
    return {"Costs": name, **figures, "Largest gap": f"{np.abs(ours / theirs[: len(ours)] - 1).max():.0e}"}


def main() -> None:
    table = pd.read_parquet(data_file("stocknet/prices.parquet"))
    market = rw.load_market(table[table["ticker"].isin(clean_returns("stocknet", 30).columns)])
    show("A long-short book over one year", [compare(market, name, terms) for name, terms in CASES.items()])


if __name__ == "__main__":
    main()
