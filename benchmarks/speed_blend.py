"""Time per daily forecast of `blend` and `cm-iewma` against cvxcovariance, for 64 stocks on one core."""

import time

import harness
import numpy as np
import pandas as pd

import riskwalk as rw

SIZE, WINDOW, ORIGINS = 64, 1000, 1000


def seconds_per_forecast(market: rw.Market, model: str) -> float:
    """CPU time of a whole walk, fits included, after one refit period that loads any compiled code."""
    list(rw.walk(market, model, window=WINDOW, end=market.dates[WINDOW + 21]))
    began = time.process_time()
    count = sum(1 for forecast in rw.walk(market, model, window=WINDOW) if forecast.covariance().size)
    return (time.process_time() - began) / count


def agreement(returns: pd.DataFrame, theirs: np.ndarray) -> dict[str, object]:
    """Each day's largest difference in a covariance, over the product of the two volatilities."""
    walk = rw.walk(rw.load_market(returns, kind="returns"), "cm-iewma:shrinkage=0", window=WINDOW)
    ours = np.array([forecast.covariance() for forecast in walk])
    volatility = np.sqrt(theirs.diagonal(axis1=1, axis2=2))
    gaps = (np.abs(ours - theirs) / (volatility[:, :, None] * volatility[:, None, :])).max(axis=(1, 2))
    return {"Days": len(gaps), "Median difference": f"{np.median(gaps):.1e}", "Largest": f"{gaps.max():.1e}"}


def main() -> None:
    returns = harness.clean_returns("sp500", SIZE).iloc[-(WINDOW + ORIGINS - 1) :]
    market = rw.load_market(returns, kind="returns")
    peer = harness.run_peer("cm_iewma.py", returns=returns.to_numpy(), keep=ORIGINS)
    seconds = {"cvxcovariance": float(peer["seconds"] / peer["days"])}
    seconds |= {model: seconds_per_forecast(market, model) for model in ("cm-iewma", "blend")}
    rows: list[dict[str, object]] = [
        {"Model": name, "ms per forecast": f"{1e3 * each:.2f}", "Speed": f"{seconds['cvxcovariance'] / each:.1f}x"}
        for name, each in seconds.items()
    ]
    harness.show(f"A forecast each day, {SIZE} stocks, one core", rows)
    harness.show("cm-iewma:shrinkage=0 against cvxcovariance", [agreement(returns, peer["covariances"])])


if __name__ == "__main__":
    main()
