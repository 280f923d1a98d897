"""Loading and cleaning a long CSV file, against pandas' bare read and pivot. --scale adds ten times the rows."""

import multiprocessing
import resource
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from harness import data_file, show

from riskwalk import load_market


def bare(path: Path) -> None:
    """pandas' fastest engine, and one field pivoted. Nothing is checked."""
    pd.read_csv(path, engine="pyarrow").pivot(index="date", columns="ticker", values="close")


def measure(name: str, path: Path, repeats: int) -> tuple[float, float, float]:
    """The least CPU seconds of `repeats` reads, the kernel's part of them, and the GB that the first read took."""
    pa.set_cpu_count(1)
    usage = [resource.getrusage(resource.RUSAGE_SELF)]
    for _ in range(repeats):
        (load_market if name == "riskwalk" else bare)(path)
        usage.append(resource.getrusage(resource.RUSAGE_SELF))
    spent = [(new.ru_utime - old.ru_utime, new.ru_stime - old.ru_stime) for old, new in pairwise(usage)]
    user, kernel = min(spent, key=sum)
    unit = 1 if sys.platform == "darwin" else 1024
    return user + kernel, kernel, (usage[1].ru_maxrss - usage[0].ru_maxrss) * unit / 1e9


def write(source: Path, path: Path, copies: int) -> int:
    """The market's rows, `copies` times under new tickers. Returns their number."""
    frame = pd.read_parquet(source)
    frame["date"] = pd.to_datetime(frame["date"]).dt.date
    with path.open("wb") as file:
        for copy in range(copies):
            table = pa.Table.from_pandas(frame.assign(ticker=frame["ticker"].astype(str) + str(copy)))
            pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=not copy, quoting_style="none"))
    return copies * len(frame)


def main() -> None:
    source, rows = data_file("nyse/prices.parquet"), []
    # A process for each task, so that no peak of memory hides the next.
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        path = Path(folder, "prices.csv")
        for copies in (1, 10) if "--scale" in sys.argv else (1,):
            row: dict[str, object] = {"Rows": f"{pool.apply(write, (source, path, copies)):,}"}
            seconds = {}
            for name in ("riskwalk", "pandas"):
                seconds[name], kernel, memory = pool.apply(measure, (name, path, 3 if copies == 1 else 1))
                row[name] = f"{seconds[name]:.2f} s ({kernel:.2f} s in the kernel), {memory:.2f} GB"
            rows.append(row | {"Ratio of times": f"{seconds['riskwalk'] / seconds['pandas']:.2f}"})
    show("Loading a long CSV file", rows)


if __name__ == "__main__":
    main()
