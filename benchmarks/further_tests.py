"""Size and power, at 5%, of the tests that `riskwalk validate` adds for horizons that do not overlap."""

import numpy as np
from harness import show
from scipy import stats

from riskwalk.reports.stats import timing

DAYS, HISTORIES, LEVEL = 1000, 400, 0.99


def rejections(case: str, rng: np.random.Generator) -> dict[str, bool]:
    """The VaR and ES are always those of a unit normal."""
    pnl = rng.standard_normal(DAYS) * (1.25 if case == "Volatility 25% higher" else 1)
    if case == "Volatility in spells":
        pnl *= np.repeat(rng.choice([0.7, 1.7], DAYS // 50, p=[0.85, 0.15]), 50)
    var = np.full(DAYS, stats.norm.ppf(LEVEL))
    es, breached = stats.norm.pdf(var) / (1 - LEVEL), pnl < -var
    tests = {
        "Binomial": timing.binomial(breached, LEVEL),
        "First failure": timing.first_failure(breached, LEVEL),
        "Between failures": timing.between_failures(breached, LEVEL, rng),
        "Dynamic quantile": timing.dynamic_quantile(breached, var, LEVEL, rng),
        "ES residuals": timing.exceedance_residuals(pnl, var, es, rng),
    }
    return {name: test.p < 0.05 for name, test in tests.items()}


def main() -> None:
    rng, rows = np.random.default_rng(0), []
    for case in ("A correct VaR", "Volatility 25% higher", "Volatility in spells"):
        found = [rejections(case, rng) for _ in range(HISTORIES)]
        rows.append({"Case": case} | {name: f"{np.mean([each[name] for each in found]):.1%}" for name in found[0]})
    show(f"Rejections of a 99% VaR over {DAYS:,} days, in {HISTORIES} histories", rows)


if __name__ == "__main__":
    main()
