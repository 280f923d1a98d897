"""CM-IEWMA by cvxcovariance. Given `returns`, it gives the last forecasts, their weights, and its time.

Run with the peers' Python. With `--fixture PATH` it writes the reference that tests/test_cm_iewma.py reads:

    benchmarks/.peers/bin/python benchmarks/peers/cm_iewma.py --fixture tests/fixtures/cm_iewma.npz
"""

import sys
import time

import numpy as np
import pandas as pd
from cvx.covariance.combination import from_sigmas
from cvx.covariance.ewma import iterated_ewma

PAIRS = [(10, 21), (21, 63), (63, 125), (125, 250), (250, 500)]


def forecasts(returns: np.ndarray, keep: int) -> dict[str, object]:
    """The forecasts at the last `keep` closes. `days` is how many it made in `seconds`."""
    frame = pd.DataFrame(returns, pd.bdate_range("2000-01-03", periods=len(returns)))
    began = time.process_time()
    experts = {}
    for fast, slow in PAIRS:
        days = iterated_ewma(frame, fast, slow, min_periods_cov=3 * frame.shape[1], clip_at=4.2)
        inflation = 1 + 0.05 * np.eye(frame.shape[1]) * ((fast, slow) == PAIRS[0])
        experts[f"{fast}-{slow}"] = {day.time: day.covariance * inflation for day in days}
    results = list(from_sigmas(experts, frame).solve(window=10, solver="CLARABEL"))
    return {
        "seconds": time.process_time() - began,
        "days": len(results),
        "covariances": np.array([result.covariance for result in results[-keep:]]),
        "weights": np.array([result.weights for result in results[-keep:]]),
    }


def fixture(path: str) -> None:
    """Fat-tailed returns whose volatility doubles halfway, and the last 40 forecasts."""
    rng = np.random.default_rng(0)
    shocks = rng.standard_t(3, (160, 4)) + rng.standard_normal((160, 1))
    returns = 0.005 * shocks * np.repeat([1, 2], 80)[:, None]
    made = forecasts(returns, 40)
    np.savez_compressed(path, returns=returns, covariances=made["covariances"], weights=made["weights"])


if __name__ == "__main__":
    if sys.argv[1] == "--fixture":
        fixture(sys.argv[2])
    else:
        given = np.load(sys.argv[1])
        np.savez(sys.argv[2], **forecasts(given["returns"], int(given["keep"])))
