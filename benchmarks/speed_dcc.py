"""Rolling DCC against pymgarch on one core: the time, the likelihood of both fits, and how the forecasts agree.

python benchmarks/speed_dcc.py [--quick]
"""

import argparse
import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from harness import clean_returns, run_peer, show
from scipy.signal import lfilter

import riskwalk as rw
from riskwalk.forecasters.dcc import DCC

WINDOW, REFIT_EVERY, REPEATS = 1000, 21, 3
# Likelihood, stocks, refits. pymgarch sets the number of refits that there is time for.
JOBS = [("composite", 20, 20), ("composite", 64, 8), ("composite", 374, 2), ("full", 20, 8), ("full", 64, 4)]
QUICK = [("composite", 64, 3)]


class Fits(NamedTuple):
    """For each refit (mu, omega, alpha, beta) by asset and (a, b), and for each origin the 1-day covariance."""

    marginals: np.ndarray
    dynamics: np.ndarray
    covariances: np.ndarray


def our_seconds(market: rw.Market, likelihood: str) -> float:
    """The median time of a whole walk with a 10-day forecast each day, after one walk that loads the kernels."""
    times = []
    for _ in range(REPEATS + 1):
        began = time.process_time()
        for forecast in rw.walk(market, f"dcc:likelihood={likelihood}", window=WINDOW, refit_every=REFIT_EVERY):
            forecast.covariance()
        times.append(time.process_time() - began)
    return float(np.median(times[1:]))


def our_fits(market: rw.Market, model: DCC) -> Fits:
    marginals, dynamics, covariances = [], [], []
    for step, forecast in enumerate(rw.walk(market, model, horizon=1, window=WINDOW, refit_every=REFIT_EVERY)):
        covariances.append(forecast.covariance())
        if step % REFIT_EVERY == 0:
            marginals.append(model.parameters[["mu", "omega", "alpha", "beta"]].to_numpy())
            dynamics.append((model.a, model.b))
    return Fits(np.array(marginals), np.array(dynamics), np.array(covariances))


def filtered(news: np.ndarray, decay: float, first: np.ndarray) -> np.ndarray:
    """x[0] = first and x[t + 1] = news[t] + decay x[t]."""
    return lfilter([1], [1, -decay], np.concatenate([first[None], news[:-1]]), axis=0)


def normal_log_likelihood(x: np.ndarray, covariance: np.ndarray) -> float:
    """The sum over all leading axes, without the constant."""
    distances = (x * np.linalg.solve(covariance, x[..., None])[..., 0]).sum()
    return float(-(np.linalg.slogdet(covariance)[1].sum() + distances) / 2)


def log_likelihood(
    returns: np.ndarray, marginals: np.ndarray, a: float, b: float, joint: bool, backcast: bool
) -> float:
    """One window's likelihood in plain NumPy: the marginals' plus the correlation stage's, with a sample target."""
    errors = returns - marginals[:, 0]
    variances = np.empty_like(errors)
    for i, (_, omega, alpha, beta) in enumerate(marginals):
        squares = errors[:, i] ** 2
        before = returns[:75, i] - returns[:, i].mean()
        first = np.average(before**2, weights=0.94 ** np.arange(75)) if backcast else squares.mean()
        variances[:, i] = filtered(omega + alpha * squares, beta, omega + (alpha + beta) * first)
    z = errors / np.sqrt(variances)
    groups = z[:, None, :] if joint else np.stack([z[:, 1:], z[:, :-1]], axis=-1)
    products = groups[..., :, None] * groups[..., None, :]
    target = unit_diagonal(products.mean(axis=0))
    correlations = unit_diagonal(filtered((1 - a - b) * target + a * products, b, target))
    dependence = normal_log_likelihood(groups, correlations) + (groups**2).sum() / 2
    return float(dependence - (np.log(variances) + z * z).sum() / 2)


def unit_diagonal(matrices: np.ndarray) -> np.ndarray:
    scale = np.sqrt(np.einsum("...ii->...i", matrices))
    return matrices / scale[..., :, None] / scale[..., None, :]


def advantage(returns: np.ndarray, ours: Fits, theirs: Fits, joint: bool, backcast: bool) -> str:
    """Our log-likelihood less theirs, as the mean over the refits."""
    gaps = []
    for refit in range(len(ours.dynamics)):
        window = returns[refit * REFIT_EVERY :][:WINDOW]
        mine, other = (
            log_likelihood(window, f.marginals[refit], *f.dynamics[refit], joint, backcast) for f in (ours, theirs)
        )
        gaps.append(mine - other)
    return f"{np.mean(gaps):+.2f}"


def agreement(ours: Fits, theirs: Fits) -> str:
    """The median gap in the 1-day volatilities, relative, and in the correlations."""
    mine, other = (np.sqrt(np.einsum("tii->ti", fits.covariances)) for fits in (ours, theirs))
    rows, columns = np.triu_indices(mine.shape[1], 1)
    gaps = np.abs(unit_diagonal(ours.covariances) - unit_diagonal(theirs.covariances))[:, rows, columns]
    return f"{np.median(np.abs(mine / other - 1)):.3%} / {np.median(gaps):.4f}"


def compare(returns: pd.DataFrame, likelihood: str, refits: int) -> tuple[dict[str, object], dict[str, object]]:
    """A row of the table of times, and a row of the table of answers."""
    values, joint = returns.to_numpy()[: WINDOW + refits * REFIT_EVERY], likelihood == "full"
    market = rw.load_market(returns.iloc[: len(values) - 1], kind="returns")
    seconds = our_seconds(market, likelihood)
    peer = run_peer("dcc_pymgarch.py", returns=values, window=WINDOW, refit_every=REFIT_EVERY, method=likelihood)
    theirs = Fits(*(peer[name] for name in Fits._fields))
    default = our_fits(market, DCC(likelihood=likelihood))
    matched = our_fits(market, DCC(likelihood=likelihood, startup="backcast", target="sample", select=False))
    job = {"Likelihood": likelihood, "Stocks": values.shape[1]}
    return job | {
        "Refits": refits,
        "riskwalk, ms a refit": f"{1000 * seconds / refits:,.1f}",
        "pymgarch, ms a refit": f"{1000 * peer['seconds'] / refits:,.0f}",
        "Ratio": f"{peer['seconds'] / seconds:.0f}x",
    }, job | {
        "Default, our start-up": advantage(values, default, theirs, joint, backcast=False),
        "Default, their start-up": advantage(values, default, theirs, joint, backcast=True),
        "Same model": advantage(values, matched, theirs, joint, backcast=True),
        "Forecast gap, default": agreement(default, theirs),
        "Forecast gap, same model": agreement(matched, theirs),
    }


def main(quick: bool = False) -> None:
    stocks = clean_returns("nyse", 374)
    rows = []
    for likelihood, size, refits in QUICK if quick else JOBS:
        chosen = sorted(np.random.default_rng(0).choice(stocks.columns, size, replace=False))
        rows.append(compare(stocks[chosen], likelihood, refits))
    times, answers = map(list, zip(*rows, strict=True))
    show(f"Rolling DCC: window {WINDOW}, a refit and its {REFIT_EVERY} daily forecasts, one core", times)
    show("Log-likelihood over pymgarch's, and the median gap in volatility / correlation", answers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="64 stocks only")
    main(parser.parse_args().quick)
