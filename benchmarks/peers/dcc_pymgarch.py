"""Rolling DCC in pymgarch, the quickest way that it offers: compiled, without standard errors, one filter a refit."""

import sys
import time

import numpy as np
import pandas as pd
import pymgarch

# pymgarch falls back to plain Python without numba, which would not be a fair comparison.
__import__("numba")


def roll(returns: pd.DataFrame, window: int, refit_every: int, method: str) -> dict[str, list]:
    """As pymgarch's own `roll`, keeping the parameters. Each day gets a 1-day forecast."""
    made: dict[str, list] = {"marginals": [], "dynamics": [], "covariances": []}
    for stop in range(window, len(returns), refit_every):
        fit = pymgarch.DCC().fit(returns.iloc[stop - window : stop], compute_se=False, method=method)
        path = fit.filter(returns.iloc[stop - window : stop + refit_every])
        volatility = path.sigma[window:]
        made["covariances"].extend(path.R[window:] * volatility[:, :, None] * volatility[:, None, :])
        made["marginals"].append([result.params.to_numpy() for result in fit.mset.results])
        made["dynamics"].append(fit.psi)
    return made


def main() -> None:
    given = np.load(sys.argv[1])
    percent, window, method = pd.DataFrame(100 * given["returns"]), int(given["window"]), str(given["method"])
    roll(percent.iloc[:201, :3], 200, 1, method)
    began = time.process_time()
    made = roll(percent, window, int(given["refit_every"]), method)
    np.savez(
        sys.argv[2],
        seconds=time.process_time() - began,
        marginals=np.array(made["marginals"]) / [100, 1e4, 1, 1],
        dynamics=made["dynamics"],
        covariances=np.array(made["covariances"]) / 1e4,
    )


if __name__ == "__main__":
    main()
