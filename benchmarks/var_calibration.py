"""How often the default 10-day VaR is breached on real markets, and what that costs in quantile loss."""

import argparse

from harness import market, show

import riskwalk as rw

# The short sets get a shorter window, or they would have only a year or two of origins.
WINDOWS = {"skfolio": 1000, "sp500": 1000, "stocknet": 500, "nasdaq": 500, "nyse": 500}
RIVALS = ("normal", "historical")


def rows_for(name: str, forecasters: list[str]) -> list[dict[str, object]]:
    run = rw.backtest(
        market(name), forecasters, ["min-variance", "mean-variance"], window=WINDOWS[name], var_methods=RIVALS
    )
    rows = []
    for (forecaster, strategy), tests in run.comparison.var.query("horizon == 10").groupby(["forecaster", "strategy"]):
        row = {"Market": name, "Forecaster": forecaster, "Book": strategy, "Origins": tests["observations"].iloc[0]}
        for level, at_level in tests.groupby("level"):
            rate, loss = (at_level.set_index("method")[column] for column in ("rate", "quantile_loss"))
            row[f"Breached at {level:.0%}"] = " / ".join(f"{rate[each]:.2%}" for each in ("calibrated", *RIVALS))
            row[f"Loss ratio at {level:.0%}"] = " / ".join(f"{loss['calibrated'] / loss[each]:.3f}" for each in RIVALS)
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=list(WINDOWS), choices=WINDOWS)
    parser.add_argument("--forecasters", nargs="+", default=["blend"])
    arguments = parser.parse_args()
    title = "Breach rates: calibrated / normal / historical. Loss ratios: calibrated over normal / over historical."
    show(title, [row for name in arguments.sets for row in rows_for(name, arguments.forecasters)])


if __name__ == "__main__":
    main()
