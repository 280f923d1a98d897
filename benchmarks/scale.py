"""The whole-market job, growth with size, two workers against one, and the command line's own times.

Each figure is the wall time or peak memory of a fresh process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import clean_returns, data_file, show

RISKWALK = [sys.executable, "-m", "riskwalk"]
GROWTH = """
import sys, time, numpy as np, pandas as pd, riskwalk as rw
def market(days, size):
    rng = np.random.default_rng(0)
    returns = rng.normal(0, 0.004, (days, 8)) @ rng.normal(0.3, 1, (8, size)) + rng.normal(0, 0.012, (days, size))
    return rw.load_market(pd.DataFrame(returns, pd.bdate_range("1950-01-02", periods=days)), kind="returns")
def run(data):
    rw.backtest(data, "blend:form=factor", ["mean-variance", "top-k:k=50"], window=500, workers=1, progress=False)
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
run(market(530, 120))
before, data, began = peak(), market(500 + int(sys.argv[1]), int(sys.argv[2])), time.monotonic()
run(data)
print(time.monotonic() - began, peak() - before)
"""


def measured(command: list[object], folder: str | Path) -> tuple[float, float]:
    """Seconds, and peak resident GiB."""
    began = time.monotonic()
    process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise RuntimeError(f"{command} failed")
    return time.monotonic() - began, usage.ru_maxrss / 2**20


def whole_market(folder: str) -> dict[str, object]:
    tables = [pd.read_parquet(data_file(f"{name}/prices.parquet")) for name in ("nyse", "nasdaq")]
    both = pd.concat(tables, ignore_index=True).astype({"ticker": "str"})
    both.to_parquet(Path(folder, "both.parquet"))
    flags = "-f blend -s mean-variance -s top-k:k=50 --start 2013-01-01 --end 2017-12-08 --workers 1"
    seconds, memory = measured([*RISKWALK, "run", "both.parquet", *flags.split()], folder)
    return {"Job": f"{both['ticker'].nunique():,} stocks, 2013 to 2017", "Result": f"{seconds:.0f} s, {memory:.1f} GiB"}


def growth(folder: str) -> dict[str, object]:
    def one(origins: int, size: int) -> np.ndarray:
        return np.array(
            subprocess.check_output([sys.executable, "-c", GROWTH, str(origins), str(size)], cwd=folder).split(), float
        )

    base = one(500, 270)
    found = [
        f"{what}: {ratio[0]:.1f}x the time, {ratio[1]:.1f}x the memory"
        for what, ratio in (("days", one(5000, 270) / base), ("assets", one(500, 2700) / base))
    ]
    return {"Job": "Ten times 500 origins of 270 assets", "Result": "; ".join(found)}


def two_workers(folder: str) -> dict[str, object]:
    """The median of three pairs of runs. A process's start and the report are serial, so the job's length matters."""
    (1 + clean_returns("sp500", 300)).cumprod().to_parquet(Path(folder, "clean.parquet"))
    models, found = "ewma:halflife=60|61|62|63", []
    for job, prices in (("300 stocks", "clean.parquet"), ("all of sp500", data_file("sp500/prices.parquet").resolve())):
        call = f"rw.backtest(sys.argv[1], '{models}', 'mean-variance', workers=int(sys.argv[2]))"
        ways = {
            "Python": [sys.executable, "-c", f"import sys, riskwalk as rw; {call}", prices],
            "command": [*RISKWALK, "run", prices, "-f", models, "-s", "mean-variance", "--workers"],
        }
        for way, command in ways.items():
            pairs = [[measured([*command, workers], folder)[0] for workers in (1, 2)] for _ in range(3)]
            one, two = sorted(pairs, key=lambda pair: pair[0] / pair[1])[1]
            found.append(f"{job}, {way}: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f}x")
    return {"Job": "Four equal forecasters", "Result": "; ".join(found)}


def commands(folder: str) -> dict[str, object]:
    measured([*RISKWALK, "demo"], folder)
    names = pd.read_parquet(data_file("sp500/prices.parquet")).query("date == date.max()")["ticker"].unique()[:500]
    pd.DataFrame({"ticker": names, "weight": 1 / len(names)}).to_csv(Path(folder, "book.csv"), index=False)
    risk = ["risk", data_file("sp500/prices.parquet").resolve(), "--holdings", "book.csv"]
    measured([*RISKWALK, *risk], folder)
    jobs = {
        "--help": ["--help"],
        "a second demo": ["demo"],
        "its report": ["report", "riskwalk-demo"],
        f"risk of {len(names)} stocks": risk,
    }
    times = [f"{name}: {measured([*RISKWALK, *words], folder)[0]:.2f} s" for name, words in jobs.items()]
    return {"Job": "Commands", "Result": "; ".join(times)}


JOBS = {job.__name__: job for job in (whole_market, growth, two_workers, commands)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    with tempfile.TemporaryDirectory() as folder:
        show("Scale", [JOBS[name](folder) for name in parser.parse_args().jobs])


if __name__ == "__main__":
    main()
