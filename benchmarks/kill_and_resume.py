"""Kills a run at random moments, gives the same command again, and compares with an uninterrupted run."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import show

import riskwalk as rw

SCRIPT = """
import sys, riskwalk as rw
from riskwalk.engine.generated import planted_market
forecasters = ["glam:encoder=hashing,epochs=12,patience=none,prior=none", "dcc", "blend"]
rw.backtest(planted_market(size=12, days=900)[0], forecasters, window=600, out=sys.argv[1], workers=int(sys.argv[2]))
"""


def attempt(out: Path, workers: int, kill_after: float | None = None, how: int = signal.SIGKILL) -> bool:
    """Whether the run was still going when its time came."""
    with subprocess.Popen([sys.executable, "-c", SCRIPT, out, str(workers)], stderr=subprocess.PIPE) as process:
        try:
            errors = process.communicate(timeout=kill_after)[1]
        except subprocess.TimeoutExpired:
            process.send_signal(how)
            process.communicate()
            return True
    if process.returncode:
        raise RuntimeError(errors.decode())
    return False


def tables(directory: Path) -> dict[str, bytes]:
    rw.open_run(directory)
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*.parquet")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    wanted, rng, kills, same, runs = parser.parse_args().kills, np.random.default_rng(0), 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        attempt(Path(folder, "whole"), 1)
        seconds, whole = time.monotonic() - started, tables(Path(folder, "whole"))
        while kills < wanted:
            out, workers = Path(folder, f"run-{runs}"), 1 + runs % 2
            while attempt(out, workers, rng.uniform(0.1, 0.6) * seconds, rng.choice([signal.SIGKILL, signal.SIGINT])):
                kills += 1
            runs, same = runs + 1, same + (tables(out) == whole)
    show("Killed and resumed", [{"Kills": kills, "Runs finished": runs, "Identical, byte for byte": same}])
    sys.exit(same != runs)


if __name__ == "__main__":
    main()
